"""The peers' figures, kept so that a later run can measure the workbench alone."""

import json
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks import machine
from benchmarks.plan import Plan, Skipped


def write_json(file: Path, figures: Any) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    record = {"date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", "machine": machine.describe()}
    file.write_text(json.dumps(record | {"figures": figures}, default=asdict), encoding="utf-8")


def peer_figures(plan: Plan, name: str, measure: Callable[[], Any]) -> Any:
    """What `measure` returns, as JSON holds it: measured once in this run, or read from an earlier one."""
    file = plan.out / "peers" / f"{name}.json"
    if plan.peers == "measure" and name not in plan.measured:
        write_json(file, measure())
        plan.measured.add(name)
    elif not file.exists():
        raise Skipped(f"{file} does not exist. Run once without --saved-peers.")
    return json.loads(file.read_bytes())["figures"]
