"""Checks each config of a folder under caps on memory and time, and prints how each ended, as JSON."""

import json
import resource
import sys
from pathlib import Path

import psutil

import workbench as wb
from workbench.experiments.run import check

ROOM = 600 * 10**6
SECONDS = 30


def ending(config):
    try:
        return "\n".join(check(config))
    except wb.InputError as error:
        return str(error)


if __name__ == "__main__":
    # The imports come first, since their size is no part of what is tested.
    check({"model": "x ~ Logistic(0, 1)"})
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + ROOM,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS,) * 2)
    print(json.dumps({config.stem: ending(config) for config in Path(sys.argv[1]).glob("*.yaml")}))
