"""`metropolis` on a coin, against PyMC's Metropolis and emcee."""

from benchmarks.contest import run_field
from benchmarks.match_tables import detail_table, notes, ratio_table
from benchmarks.matches import challenge
from benchmarks.peers import peers_of
from benchmarks.plan import Plan, Section
from benchmarks.problems import COIN
from benchmarks.saved import peer_figures
from benchmarks.standings import Field
from benchmarks.tables import held, table

TITLE = "Metropolis on a coin"
TARGET = 100

METHOD = """\
4 chains of 25,000 draws, checked against Beta(16, 8). Warm-up is counted and compilation is not. \
emcee is vectorised and shares the same 100,000 draws among its walkers, each a chain for ESS. \
Its direct form is its default stretch move; `random_walk` is its Gaussian move, scaled from the burn-in."""


def run(plan: Plan) -> Section:
    variants = (each for peer in peers_of("metropolis") for each in peer.variants(COIN))
    saved = peer_figures(plan, "metropolis-coin", lambda: run_field(COIN, variants, plan.seeds, plan.cap))
    match = challenge(plan, COIN, "metropolis", Field.from_json(saved))
    rows = []
    for against, plain in (("the best default move", True), ("the best of all moves", False)):
        rows.append([against, *held(match.ratio(plain=plain), TARGET)])
    matches = {COIN.name: match}
    targets = table(["against", "measured", "target", "result"], rows)
    parts = [METHOD, ratio_table(matches), targets, detail_table(matches, "evaluation"), notes(matches)]
    return Section(parts, matches, match.wrong)
