import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench import limits


def test_the_page_states_every_limit_as_it_is():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    stated = {
        name: 10 ** int(figure[3:]) if "^" in figure else int(figure.replace(",", ""))
        for figure, name in re.findall(r"\| ([\d,^]+) \| `(\w+)` \|", page)
    }
    figures = {name: value for name, value in vars(limits).items() if re.fullmatch("[A-Z][A-Z_]*", name)}
    assert stated | {"MEGABYTE": 10**6} == figures


@pytest.mark.parametrize(
    ("listing", "folder", "names", "cache", "none"),
    [
        ("0::/job/step", "", ("memory.max", "memory.current"), "inactive_file", "max"),
        (
            "5:cpu:/\n4:memory:/job/step",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes"),
            "total_inactive_file",
            2**63 - 4096,
        ),
    ],
)
def test_a_cgroup_above_this_one_limits_it_and_its_cache_counts_as_free(
    tmp_path, listing, folder, names, cache, none
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(listing)
    for group, figures in (("job", (1000, 700)), ("job/step", (none, 100))):
        (own := tmp_path / "sys/fs/cgroup" / folder / group).mkdir(parents=True)
        for name, figure in zip(names, figures, strict=True):
            (own / name).write_text(f"{figure}\n")
        (own / "memory.stat").write_text(f"anon 5\n{cache} 50\n")
    assert min(limits._room_in_cgroups(tmp_path)) == 350


@pytest.mark.parametrize(("error", "words"), [(MemoryError, "fit in memory"), (RecursionError, "too deeply")])
def test_running_out_of_memory_or_stack_is_an_input_error(error, words):
    def progress(done, planned):
        raise error

    with pytest.raises(wb.InputError, match=words):
        wb.sample("x ~ Logistic(0, 1)", draws=5, progress=progress)


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(wb.SuspectRunWarning) as warned:
        wb.sample("x ~ Logistic(0, 1)", draws=5, warmup=5, seed=1)
    assert [each.filename for each in warned if each.category is wb.SuspectRunWarning] == [__file__]


@pytest.mark.parametrize(("sign", "rate"), [("*", 1.001**1000), ("+", 1001)])
def test_a_thousand_terms_have_their_density(sign, rate):
    model = wb.Model(f"b ~ Exponential(1); y ~ Poisson({sign.join('b' * 1000)})", {"y": 2})
    assert model.logp({"b": 1.001}) == pytest.approx(stats.poisson.logpmf(2, rate) - 1.001)


def test_a_thousand_statements_are_sampled():
    text = "\n".join(["m0 ~ Normal(0, 1)", *(f"m{n + 1} = m{n} + 1" for n in range(1000))])
    draws = wb.sample(text, draws=2, chains=1, diagnose=False).posterior
    np.testing.assert_allclose(draws["m1000"] - draws["m0"], 1000)
