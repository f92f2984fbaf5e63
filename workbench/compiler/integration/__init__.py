"""Normal effects under a Normal likelihood are integrated out exactly, and drawn afterwards."""

from workbench.compiler.integration.posterior import integrate_out

__all__ = ["integrate_out"]
