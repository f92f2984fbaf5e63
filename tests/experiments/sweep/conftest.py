import pytest

import workbench as wb

COIN = """\
model: |
  p ~ Beta(a, 2)  # a prior, not a belief
  heads ~ Binomial(n, p)
data: {n: 20, heads: 14, a: 2}
samplers: [exact]
chains: 2
draws: 500
"""


@pytest.fixture
def coin(config):
    """A config whose line 8 is the first of `lines`."""
    return lambda lines: config(COIN + lines)


@pytest.fixture
def sweep(config):
    def sweep(source, *overrides, out="out", **options):
        return wb.run(
            source, out, overrides=overrides, **{"report": False, "quiet": True, "cores": 1} | options
        )

    return sweep
