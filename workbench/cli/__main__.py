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


if __name__ == "__main__":
    start()
