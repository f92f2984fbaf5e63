"""`kind: resample`: a list of analyses of one set of data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import limits
from workbench.choices import Choice, labelled
from workbench.data.columns import Dataset
from workbench.data.orders import as_fingerprinted
from workbench.errors import InputError, Key
from workbench.lab.columns import read_data
from workbench.lab.outcome import Entry, Outcome
from workbench.lab.resample import bootstrap, corrections, ecdf, fisher, options, permutation, wald
from workbench.lab.resample.analysis import Analysis, Context, Finding
from workbench.lab.resample.options import Config, Options, StatisticOptions
from workbench.lab.study import Inputs
from workbench.language.distributions.generator import fast_generator
from workbench.language.nodes import ELEMENT_BYTES
from workbench.language.syntax import Statement, parse_expression
from workbench.samplers.pace import Progress

__all__ = ["Config", "prepare"]


ANALYSES: dict[str, tuple[type[Options], Callable[[Context, Any], Analysis]]] = {
    "bootstrap": (options.BootstrapOptions, bootstrap.prepare),
    "permutation": (options.PermutationOptions, permutation.prepare),
    "wald": (options.WaldOptions, wald.prepare),
    "fisher": (options.FisherOptions, fisher.prepare),
    "ecdf": (options.EcdfOptions, ecdf.prepare),
    "correction": (options.CorrectionOptions, corrections.prepare),
}
_OPTIONS = {name: schema for name, (schema, _) in ANALYSES.items()}


@dataclass(frozen=True)
class Resampling:
    analyses: Sequence[tuple[Choice[Options], Analysis]]
    seed: int
    alpha: float
    data: Dataset

    @property
    def columns(self) -> dict[str, Any]:
        return as_fingerprinted(self.data.columns)

    def describe(self) -> list[str]:
        notices = dict.fromkeys(line for _, analysis in self.analyses for line in analysis.notices)
        descriptions = [f"{choice.label}: {analysis.description}" for choice, analysis in self.analyses]
        return [*descriptions, *self.data.notices, *notices]

    def run(self, cores: int, progress: Progress) -> Outcome:
        done, planned = 0, sum(analysis.resamples for _, analysis in self.analyses)

        def tick(count: int) -> None:
            nonlocal done
            done += count
            progress(done, planned)

        # Each analysis has a stream of its own, so that changing one leaves the others as they were.
        with np.errstate(all="ignore"):
            findings = {
                choice.label: analysis.run(fast_generator(self.seed + (position << 64)), tick)
                for position, (choice, analysis) in enumerate(self.analyses)
            }
        notices = list(self.data.notices)
        entries = {"alpha": self.alpha, "rejected": self._correct(findings), "notices": notices}
        runs, arrays = [], dict[str, Any]()
        for (choice, analysis), finding in zip(self.analyses, findings.values(), strict=True):
            figures = {"analysis": choice.name, **finding.figures}
            notes = (*analysis.notices, *finding.notes)
            runs.append(Entry(choice.label, figures, tuple(finding.problems), notes))
            arrays |= {f"{choice.label}.{name}": array for name, array in finding.arrays.items()}
        return Outcome(tuple(runs), entries, arrays)

    def _correct(self, findings: Mapping[str, Finding]) -> dict[str, list[str]]:
        """Adds the adjusted p-values to each test's figures, and gives the labels that each rejects."""
        tests = {
            label: finding.figures for label, finding in findings.items() if "p_value" in finding.figures
        }
        rejected = {}
        for method, values in corrections.adjusted(
            [figures["p_value"] for figures in tests.values()]
        ).items():
            for figures, value in zip(tests.values(), values, strict=True):
                figures[method] = value
            rejected[method] = [label for label, figures in tests.items() if figures[method] <= self.alpha]
        return rejected


def _choice(entry: Any, key: Key) -> Choice[Options]:
    return Choice.read(entry, _OPTIONS, "an analysis", "bootstrap: {statistic: median, of: y}", key)


def _formula(choice: Choice[Options], inputs: Inputs) -> Statement | None:
    if not isinstance(choice.options, StatisticOptions) or choice.options.statistic.isidentifier():
        return None
    return parse_expression(inputs.source((*choice.key, "statistic"), choice.options.statistic))


def _named_columns(choices: Sequence[Choice[Options]]) -> set[str]:
    names: set[str] = set()
    for choice in choices:
        names.update(choice.options.of or ())
        if isinstance(choice.options, options.GroupOptions) and choice.options.by is not None:
            names.add(choice.options.by)
    return names


def prepare(config: Config, inputs: Inputs) -> Resampling:
    choices = labelled(config.analyses, _choice, ("analyses",))
    if not 0 < len(choices) <= limits.ANALYSES:
        cause = (
            f"`analyses` lists 1 to {limits.ANALYSES:,} of {', '.join(ANALYSES)}, but has {len(choices):,}."
        )
        raise InputError(cause, key=("analyses",))
    formulas = [_formula(choice, inputs) for choice in choices]
    measured = [name for choice in choices if choice.name != "fisher" for name in choice.options.of or ()]
    expressions = list(filter(None, formulas))
    takes_rest = not (expressions or any(choice.options.of or choice.name == "fisher" for choice in choices))
    data = read_data(inputs.data, expressions, _named_columns(choices), (), measured, takes_rest)
    analyses = []
    with np.errstate(all="ignore"):
        for choice, formula in zip(choices, formulas, strict=True):
            context = Context(config, data.columns, choice.key, formula)
            analyses.append((choice, ANALYSES[choice.name][1](context, choice.options)))
    if (stored := sum(analysis.resamples for _, analysis in analyses)) > limits.STORED_RESAMPLES:
        raise InputError(
            f"The analyses are past the limit of {limits.STORED_RESAMPLES:,} resamples in all.",
            key=("analyses",),
        )
    limits.require_memory(ELEMENT_BYTES * stored, "The resamples", "Ask for fewer.", ("analyses",))
    return Resampling(analyses, inputs.seed, config.alpha, data)
