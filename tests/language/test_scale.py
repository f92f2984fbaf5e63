"""Loading takes time in proportion to the rows and to the statements."""

from time import process_time

import numpy as np
import pytest

from workbench.data.columns import Column
from workbench.errors import Source
from workbench.language.building import build
from workbench.language.outline import Outline
from workbench.language.syntax import parse


def seconds(text, columns):
    started = process_time()
    outline = Outline(parse(Source(text)))
    outline.wanted(None)
    build(outline, columns)
    return process_time() - started


def rows(count):
    codes = np.random.default_rng(0).integers(count // 20, size=count)
    names = np.array([f"school {code}" for code in range(count // 20)], object)
    columns = {"g": names[codes], "u": codes / 7, "k": np.arange(count) % 3, "y": np.ones(count)}
    columns["y"][::9] = np.nan
    text = "b ~ Flat(); a[g] ~ Normal(b * u, 1); r = nest(g, k); c[r] ~ Normal(a[g], 1); y ~ Normal(c[r], 1)"
    return text, {name: Column(values) for name, values in columns.items()}


def chain(count):
    return "\n".join(["x0 ~ Flat()", *(f"x{i + 1} ~ Normal(x{i}, 1)" for i in range(count))]), {}


def outcomes_on_a_running_sum(count):
    lines = [f"b{i} ~ Flat(); m{i + 1} = m{i} + b{i}; y{i} ~ Normal(m{i + 1}, 1)" for i in range(count // 3)]
    return "\n".join(["m0 = 0", *lines]), {f"y{i}": Column(np.array([1, np.nan])) for i in range(count // 3)}


@pytest.mark.parametrize(
    ("model", "size"), [(rows, 300_000), (chain, 2000), (outcomes_on_a_running_sum, 2000)]
)
def test_ten_times_the_size_takes_far_less_than_a_hundred_times_as_long(model, size):
    small = min(seconds(*model(size // 10)) for _ in range(3))
    assert seconds(*model(size)) < 30 * small
