"""The start of the `workbench` command, and of `python -m workbench.cli`."""

import sys

from workbench.experiments.status import ExitStatus


def start() -> None:
    """Ctrl-C ends it quietly even while the commands are being imported."""
    try:
        from workbench.cli.main import main

        main()
    except KeyboardInterrupt:
        sys.exit(ExitStatus.INTERRUPTED)
    finally:
        # Once a Ctrl-C has landed in code made from a string, as that of a dataclass is, `python -m` ends by
        # the signal even though it was handled. Running another string makes the interpreter forget it.
        exec("")  # noqa: S102


if __name__ == "__main__":
    start()
