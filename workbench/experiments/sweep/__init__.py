"""`sweep`: an experiment of any kind, run once for each combination of the values of some of its keys."""

from workbench.experiments.sweep.experiment import check, rebuild_report, run

__all__ = ["check", "rebuild_report", "run"]
