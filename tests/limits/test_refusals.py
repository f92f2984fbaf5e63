"""Past a limit, input is refused with its place and a remedy, in a process that has little memory or time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from workbench import limits

COIN = "model: coin\ndata: {n: 20, heads: 14}\n"
ALIASES = "".join(f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


def model(*lines):
    return "model: |\n" + "".join(f"  {line}\n" for line in lines)


# The config, the line at fault, and words of the message.
CASES = {
    "long config": (COIN + "#" * limits.CONFIG_BYTES, None, "limit of 5 MB"),
    "deep config": (COIN + "keep: " + "[" * 50_000, 3, "limit of 20"),
    "aliases": ("model: coin\ndata:\n  a0: &a0 [1]\n" + ALIASES, 9, "1,000,000 values"),
    "values": (COIN + "keep: [" + "1," * 1_100_000 + "]", None, "1,000,000 values"),
    "alias of itself": ("model: coin\ndata: &a {x: *a}", 2, "limit of 20"),
    "long model": (model(*["x = 1 # " + "." * 990] * 1010), None, "1,000,000 characters"),
    "brackets": (model("x ~ Flat()", "y = " + "(" * 10**5), 3, "limit of 50"),
    "signs": (model("x ~ Flat()", "y = " + "-" * 500 + "x"), 3, "limit of 120"),
    "powers": (model("x ~ Flat()", "y = x" + " ** x" * 20_000), 3, "too long to read"),
    "elements": (model("x[10 ** 6, 10 ** 6] ~ Normal(0, 1)"), 2, "200,000,000 elements"),
    "axes": (model(f"x[{'1, ' * 17}] ~ Normal(0, 1)"), 2, "limit of 16"),
    "broadcast": (model("a = arange(10 ** 5)", "b = a[:, None] * a"), 3, "200,000,000 elements"),
    "identity": (model("x ~ Flat()", "a = eye(10 ** 4)"), 3, "of memory"),
    "product": (model("a = ones((10 ** 4, 1))", "b = a @ a.T"), 3, "of memory"),
    "lags": (model("x ~ Flat()", "a = lags(arange(10 ** 5), 10 ** 3)"), 3, "of memory"),
    "factor": (model("x ~ Flat()", "L ~ LKJCholesky(10 ** 4, 1)"), 3, "of memory"),
    "parameters": (model(*(f"x{n}[10 ** 7] ~ Flat()" for n in range(9))), 3, "The parameters would need"),
    "draws": (COIN + "draws: 1000000000", 3, "larger `thin`, or list fewer names in `keep`"),
    "own draws": (COIN + "samplers:\n  - nuts:\n      draws: 1000000000", 5, "`thin`"),
    "wide draws": (model("x[20000] ~ Normal(0, 1)") + "draws: 1000", 3, "`keep`"),
    "many chains": (model("x[5000] ~ Flat()") + "chains: 1000\ndraws: 1", 3, "fewer `chains`"),
    "dense": (model("x[2000] ~ Flat()") + "draws: 1\nsamplers: {nuts: {metric: dense}}", 4, "diagonal"),
    "check draws": (
        model("x[1000] ~ Normal(0, 1)") + "draws: 9\nchecks: {prior_predictive: {draws: 100000000}}",
        4,
        "10000000",
    ),
    "tree depth": (COIN + "samplers: {nuts: {max_tree_depth: 21}}", 3, "20"),
    "steps": (COIN + "samplers: {hmc: {steps: 1000001}}", 3, "1000000"),
    "repeat": (COIN + "samplers: {gibbs: {blocks: [nuts: {repeat: 10001}]}}", 3, "10000"),
    "restarts": (COIN + "estimates: {mle: {restarts: 10001}}", 3, "10000"),
    "search": (model("x[10000] ~ Flat()") + "estimates: {map: {restarts: 10000}}", 3, "fewer `restarts`"),
    "chains": (COIN + "chains: 1001", 3, "1000"),
    "warmup": (COIN + "warmup: 1e13", 3, "1000000000000"),
    "thin": (COIN + "thin: 1000001", 3, "1000000"),
    "variates": ("kind: variates\ndistribution: Normal(zeros(5), 1)\nsize: 10000000", 3, "of memory"),
}


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (text, _, _) in CASES.items():
        (folder / f"{name}.yaml").write_text(text)
    command = [sys.executable, "-m", "tests.limits.capped", folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on the address space.")
def test_each_is_refused_with_its_line_and_its_cause(endings):
    for name, (_, line, words) in CASES.items():
        assert f"{name}.yaml{f':{line}' if line else ''}: " in endings[name], name
        assert words in endings[name], name
