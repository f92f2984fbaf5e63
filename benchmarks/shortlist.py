"""Which of the peers' variants a run tries, by how each did in the survey that survey.yaml records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ruamel.yaml import YAML

from benchmarks.trials import PLAIN, variant_name

SURVEY = Path(__file__).with_name("survey.yaml")
HOPEFUL = 1 / 3  # one chain's least ESS can be out by a factor of two
HEADER = """\
# Written by `python -m benchmarks.survey`. Each variant's ESS per second on one chain, as a share of the best
# that it competes with. It is 0 for one that was stopped because it could no longer win.
"""


def read_survey() -> dict[str, dict[str, float]]:
    return dict(YAML(typ="safe").load(SURVEY)) if SURVEY.exists() else {}


def write_survey(shares: Mapping[str, Mapping[str, float]]) -> None:
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    with SURVEY.open("w", encoding="utf-8") as file:
        file.write(HEADER)
        yaml.dump(shares, file)


@dataclass(frozen=True)
class Shortlist:
    """`dropped` holds the shares of those left out. `also_rans` are as hopeless, but are run to be shown."""

    dropped: Mapping[str, float] = field(default_factory=dict)
    also_rans: frozenset[str] = frozenset()

    @classmethod
    def of(cls, shares: Mapping[str, float], *, every_peer: bool) -> Self:
        """A variant that was never surveyed is tried. `every_peer` keeps each peer's best plain variant."""
        hopeless = {name: share for name, share in shares.items() if share < HOPEFUL}
        plain = [
            name for name in sorted(shares, key=lambda name: -shares[name]) if name.split(", ")[1] in PLAIN
        ]
        best = {name.split(", ")[0]: name for name in reversed(plain) if every_peer}
        also_rans = frozenset(best.values()).intersection(hopeless)
        return cls({name: share for name, share in hopeless.items() if name not in also_rans}, also_rans)

    def select(
        self, sampler: str, forms: Iterable[str], settings: Sequence[str]
    ) -> Iterator[tuple[str, list[str]]]:
        """Each form that has a setting left, with those settings."""
        for form in forms:
            if left := [each for each in settings if variant_name(sampler, form, each) not in self.dropped]:
                yield form, left


EVERY_VARIANT = Shortlist()
