"""The kernels trust their input. So whatever a user can send towards them must be safe, or be refused."""

import itertools

import numpy as np
import pytest

import workbench as wb
from cython_kernels.tape.code import Program
from cython_kernels.tape.tape import Tape
from workbench.language import drawing
from workbench.samplers import independence

NUMBERS = ("5e-324", "0.5", "9.1e18", "1.7e308")
SHORT = {"chains": 1, "cores": 1, "seed": 1, "diagnose": False}


@pytest.mark.parametrize(
    "sampler", [{"slice": {"width": 1.7e308}}, {"metropolis": {"scale": 1.7e308}}], ids=str
)
@pytest.mark.parametrize("text", ["a ~ Cauchy(0, 1e307)", "a ~ Normal(0, 1e308)"])
def test_a_step_that_overflows_ends_at_a_finite_point(text, sampler):
    draws = wb.sample(text, sampler=sampler, warmup=0, draws=200, **SHORT).posterior["a"]
    assert np.isfinite(draws).all()


@pytest.mark.parametrize("name", ["hmc", "nuts"])
@pytest.mark.parametrize("step_size", [5e-324, 1.7e308])
def test_any_step_size_ends_at_a_finite_point(name, step_size):
    sampler = {name: {"step_size": step_size}}
    draws = wb.sample("a ~ Normal(0, 1)", sampler=sampler, warmup=20, draws=5, **SHORT).posterior["a"]
    assert np.isfinite(draws).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "text",
    [
        "Poisson([{}, {}])",
        "Gamma({}, {})",
        "Beta({}, {})",
        "Beta([{}, 1], {})",
        "NegativeBinomial({}, {})",
        "BetaBinomial(9.1e18, {}, {})",
        "Dirichlet([{}, {}])",
        "LKJCholesky(3, [{}, {}])",
    ],
)
def test_rejection_loops_end_on_any_legal_arguments_and_give_no_nan(text):
    for pair in itertools.product(NUMBERS, NUMBERS):
        assert not np.isnan(wb.variates(text.format(*pair), size=300, seed=1)).any(), pair


def test_a_generator_that_the_ziggurat_always_rejects_is_stopped():
    generator = {"lcg": {"M": 2**64, "a": 0, "c": 2**64 - 1}}
    with pytest.raises(wb.SamplingError, match="rejects nearly all"):
        wb.variates("Normal(0, 1)", size=600, seed=1, method="ziggurat", generator=generator)


@pytest.mark.parametrize(
    "nothing", ["b[2:2]", "sin(c[:, :0])", "c[:0] @ b", "c[:, :0] @ b[:0]", "c[:0].T @ c[:0]"]
)
def test_an_empty_array_adds_nothing_to_a_density(nothing):
    priors, point = "b[3] ~ Normal(0, 1); c[2, 3] ~ Normal(0, 1)", {"b": np.ones(3), "c": np.ones((2, 3))}
    found = wb.Model(f"{priors}; target += sum({nothing})").logp(point)
    assert found == pytest.approx(-4.5 * (1 + np.log(2 * np.pi)))


def misaligned(values):
    shifted = np.zeros(values.nbytes + 1, np.uint8)[1:].view(float).reshape(values.shape)
    shifted[...] = values
    return shifted


LAYOUTS = {
    "misaligned": misaligned,
    "strided backwards": lambda values: np.repeat(values[..., ::-1], 2, axis=-1)[..., ::-2],
    "by columns": np.asfortranarray,
    "read-only": lambda values: np.broadcast_to(values, values.shape),
    "big-endian": lambda values: values.astype(">f8"),
    "half precision": lambda values: values.astype(np.float16),
    "bytes": lambda values: values.astype(np.int8),
}


def answers(layout):
    x, pairs = (layout(np.round(9 * np.random.default_rng(1).normal(size=s))) for s in (40, (40, 2)))
    regression = "b[2] ~ Normal(0, 1); x ~ StudentT(4, X @ b, 9)"
    mixture = "m[2, 2] ~ Normal(0, 9); z[40] ~ Categorical([0.5, 0.5]); X ~ MvNormal(m[z], 50 * eye(2))"
    own = wb.LogDensity(lambda v: (-v @ v / 2, -v), start=x)
    found = [
        wb.sample(regression, {"x": x, "X": pairs}, warmup=20, draws=5, **SHORT).posterior["b"],
        wb.sample(own, warmup=5, draws=5, **SHORT).posterior["x"],
        wb.fit(wb.Model(mixture, {"X": pairs}), method="em", restarts=1, seed=1).log_likelihood,
        wb.Model("a[40] ~ Normal(0, 1)").logp({"a": x}),
        wb.variates("Gamma(1 + abs(x), 1)", size=3, seed=1, data={"x": x}),
        wb.density(x, response=pairs[:, 0], candidates=[2, 5])(x),
        wb.resample(x, seed=1, resamples=99).outcome.runs[0].figures["standard_error"],
    ]
    return np.concatenate([np.ravel(each) for each in found])


@pytest.mark.filterwarnings("ignore::workbench.SuspectRunWarning")
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_layout_of_an_array_in_memory_changes_no_answer(layout):
    np.testing.assert_allclose(answers(layout), answers(np.asarray), rtol=1e-12)


def test_a_failed_allocation_of_proposals_ends_the_run(monkeypatch):
    blocks = itertools.count()

    def draw(*arguments):
        if next(blocks) == 2:
            raise MemoryError
        return drawing.draw(*arguments)

    monkeypatch.setattr(independence, "draw", draw)
    with pytest.raises(wb.InputError, match="does not fit in memory"):
        wb.sample("a ~ Normal(0, 1)", sampler={"metropolis": {"proposal": "Normal(0, 2)"}}, **SHORT)


def test_an_arena_that_cannot_be_allocated_is_a_memory_error():
    with pytest.raises(MemoryError):
        Tape(Program(0, 2**60, [], []))
