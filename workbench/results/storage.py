"""The files of a results folder: a netCDF file for each run, and `summary.json`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from math import isfinite, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError, Place
from workbench.results.agreement import Agreement, Comparison, compare
from workbench.results.elements import recorded
from workbench.results.estimates import Fit, fit_entry, read_fit
from workbench.results.labellings import relabelled
from workbench.results.summary import Estimate, Run, failed, summarise

if TYPE_CHECKING:
    from xarray import DataTree

FORMAT = 1
SUMMARY = "summary.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def draws_file(label: str) -> str:
    """`<label>.nc`, with the characters that a file's name cannot hold written as in a URL."""
    return re.sub(r'[\x00-\x1f\\/:*?"<>|]', lambda match: f"%{ord(match[0]):02X}", label) + ".nc"


def save_run(directory: Path, run: Run) -> None:
    """Write the run's DataTree. A failed run has none."""
    if run.tree is not None:
        with replacing(Path(directory, draws_file(run.label))) as path:
            run.tree.to_netcdf(path, engine="h5netcdf")


def save_summary(directory: Path, seed: int, runs: Sequence[Run], fits: Sequence[Fit] = ()) -> None:
    """Write `summary.json` as strict JSON: what is NaN or infinite becomes null."""
    agreement = compare(runs)
    summary = {
        "format": FORMAT,
        "kind": "posterior",
        "seed": int(seed),
        "runs": [_run_entry(run, agreement) for run in runs],
        "estimates": [fit_entry(fit) for fit in fits],
        "agreement": {
            "agree": _all_agree(agreement),
            "tests": agreement.tests,
            "comparisons": [_comparison_entry(each) for each in agreement.comparisons],
        },
    }
    text = json.dumps(_strict(summary), indent=1, allow_nan=False)
    with replacing(Path(directory, SUMMARY)) as path:
        path.write_text(text + "\n", encoding="utf-8")


@contextmanager
def _reading(directory: Path) -> Iterator[Any]:
    """The summary. Whatever the reader fails to find in it counts as damage."""
    path = Path(directory, SUMMARY)
    if not path.is_file():
        cause = f"It holds no {SUMMARY}." if path.parent.is_dir() else "There is no such folder."
        raise InputError(f"Expected the results of `workbench run`. {cause}", Place(str(directory)))
    try:
        summary = json.loads(path.read_bytes())
        if (version := summary["format"]) != FORMAT:
            raise InputError(
                f"This version reads results of format {FORMAT}, not {version}.", Place(str(path))
            )
        yield summary
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        place = Place(str(path), getattr(error, "lineno", None))
        raise InputError(
            "This is not a summary written by `workbench run`, or it is damaged.", place
        ) from None


def load(directory: Path) -> list[Run]:
    """The runs stored in a folder, diagnosed afresh from their draws."""
    with _reading(directory) as summary:
        entries = [
            (str(run["label"]), str(run["sampler"]), run["status"], " ".join(run["problems"]))
            for run in summary["runs"]
        ]
    return [
        failed(label, sampler, cause) if status == "failed" else _load_run(Path(directory, draws_file(label)))
        for label, sampler, status, cause in entries
    ]


def load_fits(directory: Path) -> list[Fit]:
    with _reading(directory) as summary:
        return [read_fit(entry) for entry in summary.get("estimates", ())]


def read_tree(path: Path) -> "DataTree":
    import xarray

    try:
        return xarray.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"This file of draws cannot be read: {error}", Place(str(path))) from None


def _load_run(path: Path) -> Run:
    if not path.is_file():
        raise InputError(f"This file of draws is missing, though {SUMMARY} lists its run.", Place(str(path)))
    tree = read_tree(path)
    if "posterior" not in tree.children or not {"label", "sampler", "method"} <= tree.attrs.keys():
        raise InputError("This file was not written by `workbench run`.", Place(str(path)))
    return summarise(tree)


def _run_entry(run: Run, agreement: Agreement) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "label": run.label,
        "sampler": run.sampler,
        "status": run.status,
        "problems": run.problems,
        "seconds": {"prepare": run.prepare_seconds, "sample": run.sample_seconds},
        "evaluations": run.evaluations,
        "divergences": run.divergences,
    }
    if run.tree is not None:
        entry |= {
            "notes": run.notes,
            "method": run.method,
            "description": run.description,
            "kernel": run.kernel,
            "rewrites": run.rewrites,
            "remedies": run.remedies,
            "file": draws_file(run.label),
            "chains": run.chains,
            "draws": run.draws,
            "acceptance": run.acceptance,
            "least_ess": run.least_ess,
            "ess_per_second": run.ess_per_second,
            "ess_per_evaluation": run.ess_per_evaluation,
            "agreement": agreement.outcome(run.label),
        }
        if groups := relabelled(run.tree):
            entry["relabelled"] = groups
        if "log_evidence" in run.tree.attrs:
            entry["evidence"] = {"log": float(run.tree.attrs["log_evidence"]), "se": 0}
        if forms := recorded(run.tree, "closed_form"):
            entry["closed_form"] = {variable: form["name"] for variable, form in forms.items()}
    return entry | {"variables": {name: _variable_entry(each) for name, each in run.estimates.items()}}


def _variable_entry(estimate: Estimate) -> dict[str, Any]:
    element = estimate.element
    known = {"truth": element.truth, "exact_mean": element.exact_mean, "exact_sd": element.exact_sd}
    states = {f"{state:.15g}": share for state, share in element.probabilities.items()}
    return {
        "mean": estimate.mean,
        "sd": estimate.sd,
        "mcse_mean": estimate.mcse_mean,
        "ess_bulk": element.convergence.ess_bulk,
        "ess_tail": element.convergence.ess_tail,
        "r_hat": element.convergence.r_hat,
        "mcse_sd": estimate.mcse_sd,
        "q5": estimate.q5,
        "median": estimate.median,
        "q95": estimate.q95,
        **({"probabilities": states} if element.is_enumerated else {}),
    } | {key: value for key, value in known.items() if not isnan(value)}


def _comparison_entry(comparison: Comparison) -> dict[str, Any]:
    gap = comparison.gap
    return asdict(comparison) | {"gap": gap and asdict(gap) | {"errors": gap.errors}}


def _all_agree(agreement: Agreement) -> bool | None:
    if agreement.disagreements:
        return False
    return True if {each.outcome for each in agreement.comparisons} == {"agree"} else None


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not isfinite(value) else value
