"""`do`: the mean outcomes under each setting for each posterior draw, and their contrasts."""

from typing import Any

import numpy as np

from workbench.errors import InputError, SamplingError
from workbench.language.cells import listing
from workbench.language.dimensions import Dimensions
from workbench.language.folding import Array
from workbench.model import Model
from workbench.quiet import ignoring_warnings
from workbench.results.findings import Findings
from workbench.results.predictions import INTERVENTIONS
from workbench.results.wording import level_text
from workbench.workflow.do.scenario import Influence, Mean, Scenario
from workbench.workflow.do.settings import read_settings
from workbench.workflow.fitted import Fitted
from workbench.workflow.rebuilding.reading import Reading
from workbench.workflow.step import Asked

TRIALS = 16
HELD_ELEMENTS = 2**22
DRAWN_ELEMENTS = 200_000_000
REPLICATES = (4, 200)
"""For each posterior draw, of variables that cannot be integrated out: as many as DRAWN_ELEMENTS allow."""


def _has_means(model: Model, scenario: Scenario) -> bool:
    """At any of some arbitrary parameters. An infinity may do no harm, as in `exp(a + log(exposure))`."""
    generator, posterior, graph = np.random.default_rng(0), model.posterior, model.graph
    points = generator.normal(size=(TRIALS, posterior.size))
    drawn = posterior.constrain(points) if points.size else []
    values = {variable.name: each for variable, each in zip(posterior.variables, drawn, strict=True)}
    values |= {latent.name: np.array(latent.states[:1] or [0], float) for latent in graph.latents}
    return any(np.isfinite(each).any() for each in scenario.replicator.draw(generator, TRIALS, values))


class Do:
    def __init__(self, model: Model, asked: Asked) -> None:
        trained = Reading.of_training(model)
        self._settings, self._notes = read_settings(trained, asked)
        try:
            influence = Influence(trained, self._settings[-1].forced)
            self._scenarios = [Scenario(trained, influence, setting.forced) for setting in self._settings]
        except InputError as error:
            raise InputError(error.cause, error.place, asked.key) from None
        for setting, scenario in zip(self._settings, self._scenarios, strict=True):
            if setting.forced and scenario.has_infinities and not _has_means(model, scenario):
                raise InputError(
                    f"With {setting.label} the model computes something infinite or undefined, such as "
                    f"log(0), so {listing(scenario.means)} has no mean. Force another value.",
                    key=asked.key,
                )
        self._means = self._scenarios[0].means
        self.description = f"the effect of {listing(self._settings[-1].forced)} on {listing(self._means)}"

    def run(self, fitted: Fitted) -> Findings:
        count, scenarios = fitted.count, self._scenarios
        drawn = list({variable.name: None for each in scenarios for variable in each.replicator.drawn})
        replicates = (
            int(np.clip(DRAWN_ELEMENTS // (count * sum(each.size for each in scenarios)), *REPLICATES))
            if drawn
            else 1
        )
        found = {name: np.zeros((count, len(scenarios), *m.value.shape)) for name, m in self._means.items()}
        block = max(HELD_ELEMENTS // sum(v.node.size for v in fitted.model.graph.parameters), 1)
        block = min(block, *(max(each.replicator.block, 16) for each in scenarios))
        needs_states = any(
            v.name in each.replicator.given for v in fitted.model.graph.latents for each in scenarios
        )
        for start in range(0, count, block):
            rows = slice(start, min(start + block, count))
            values = {name: draws[rows] for name, draws in fitted.values.items()}
            if needs_states:
                values = fitted.with_states(rows, fitted.generator("do: states", start))
            for number, scenario in enumerate(scenarios):
                # Each setting gets the same random numbers, whose noise mostly cancels in a contrast.
                generator, repeats = fitted.generator("do", start), 1 if scenario.is_exact else replicates
                for _ in range(repeats):
                    outputs = scenario.replicator.draw(generator, rows.stop - start, values)
                    for name, output in zip(scenario.means, outputs, strict=True):
                        found[name][rows, number] += output / repeats
            fitted.progress(rows.stop, count)
        notes = list(self._notes)
        if drawn:
            notes.append(
                f"{listing(drawn)} cannot be integrated out, "
                f"so each draw averages {replicates} simulations. Their noise widens the intervals a little."
            )
        return Findings(self._record(fitted, found), tuple(self._doubts(found, count)), tuple(notes))

    def _doubts(self, found: dict[str, Array], count: int) -> list[str]:
        lost = {
            name: int((~np.isfinite(draws)).reshape(count, -1).any(axis=1).sum())
            for name, draws in found.items()
        }
        if min(lost.values()) == count:
            raise SamplingError(f"{listing(lost)} has no finite mean under these settings.")
        idle = [name for name, draws in found.items() if (draws == draws[:, :1]).all()]
        unmoved = (
            f"Every setting gives exactly the same {listing(idle)}. The forced value may cancel out, "
            "as it does when it is centred on something that is computed from itself."
        )
        return [unmoved] * (len(idle) == len(found)) + [
            f"In {each:,} of {count:,} draws `{name}` has no finite mean under some setting. "
            "Those are left out."
            for name, each in lost.items()
            if each
        ]

    def _record(self, fitted: Fitted, found: dict[str, Array]) -> dict[str, Any]:
        fitted.groups.clear(INTERVENTIONS)
        dimensions, labels = Dimensions(found), [setting.label for setting in self._settings]
        contrasts = [f"{label} vs {labels[0]}" for label in labels[1:]]
        setting, contrast = dimensions.unused("setting"), dimensions.unused("contrast")
        outcomes: dict[str, Any] = {}
        for name, means in found.items():
            with np.errstate(invalid="ignore"):
                effects = means[:, 1:] - means[:, :1]
            axes, stored = _cell_axes(self._means[name], dimensions), dimensions.unused(f"{name}_effect")
            for title, dimension, names, draws in (
                (name, setting, labels, means),
                (stored, contrast, contrasts, effects),
            ):
                own = fitted.samples | {dimension: np.array(names, object)} | axes
                fitted.groups.add(
                    INTERVENTIONS, title, own, draws.reshape(fitted.chains, -1, *draws.shape[1:])
                )
            for index in np.ndindex(*means.shape[2:]):
                cell = (slice(None), slice(None), *index)
                outcomes[_element(self._means[name], axes, index)] = {
                    "means": dict(zip(labels, map(_summary, means[cell].T), strict=True)),
                    "effects": {
                        title: _summary(draws)
                        | {"p_positive": float((draws > 0).sum() / max(np.isfinite(draws).sum(), 1))}
                        for title, draws in zip(contrasts, effects[cell].T, strict=True)
                    },
                }
        forced = {
            name: [s.forced[name].tolist() for s in self._settings if s.forced]
            for name in self._settings[-1].forced
        }
        return {
            "settings": labels,
            "forced": {n: v for n, v in forced.items() if not np.ndim(v[0])},
            "outcomes": outcomes,
        }


def _cell_axes(mean: Mean, dimensions: Dimensions) -> dict[str, Array]:
    axes = {name: dimensions.coordinates[name] for name in dimensions.of(mean.name, mean.value)}
    if mean.levels is not None:
        axes.popitem()
        axes[dimensions.unused(f"{mean.name}_class")] = mean.levels
    return axes


def _element(mean: Mean, axes: dict[str, Array], index: tuple[int, ...]) -> str:
    labels = [level_text(values.item(at)) for values, at in zip(axes.values(), index, strict=True)]
    level = labels.pop() if mean.levels is not None else None
    name = f"{mean.name}[{', '.join(labels)}]" if labels else mean.name
    return name if level is None else f"P({name}={level})"


def _summary(draws: Array) -> dict[str, float]:
    finite = np.sort(draws[np.isfinite(draws)]) if np.isfinite(draws).any() else np.full(1, np.nan)
    with ignoring_warnings(RuntimeWarning):
        low, median, high = np.quantile(finite, (0.05, 0.5, 0.95)).tolist()
        spread = float((finite - median).std())
        return {"mean": float(finite.mean()), "sd": spread, "q5": low, "median": median, "q95": high}


prepare = Do
