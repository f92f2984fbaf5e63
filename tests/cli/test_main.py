import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from workbench.cli.main import app
from workbench.sampling.job import Job

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbench(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def run_coin(*arguments):
    return workbench("run", "coin", "--no-report", "--cores", "1", "--set", "samplers=[exact]", *arguments)


def test_a_run_and_then_its_report_say_where_they_are():
    result = run_coin("--set", "data.heads=3")
    assert result.exit_code == 0
    assert "Beta(5, 19)" in result.stdout
    assert "Results: runs/coin-1" in result.stdout
    assert "\x1b" not in result.stdout
    assert not Path("runs/coin-1/report.html").exists()
    assert "Report: runs/coin-1/report.html" in workbench("report", "runs/coin-1").stdout
    assert "Beta(5, 19)" in Path("runs/coin-1/report.html").read_text()


def test_a_failed_sampler_exits_1_and_a_suspect_one_3():
    assert run_coin("--set", "model=banana", "--set", "data=").exit_code == 1
    assert run_coin("--set", "samplers=metropolis", "--set", "draws=20").exit_code == 3


def test_an_interruption_exits_130(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Job, "run", interrupt)
    assert run_coin().exit_code == 130


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "coyn"], "Did you mean `coin`"),
        (["run", "[red]lost.yaml"], "There is no file `[red]lost.yaml`"),
        (["run", "\x1b[2Jlost.yaml"], r"`\x1b[2Jlost.yaml`"),
        (["run", "coin", "--cores", "0"], "`cores`"),
        (["run", "radon"], "--set data=PATH"),
        (["check", "coin", "--set", "data.heads=21"], "21"),
        (["report", "nowhere"], "no such folder"),
        (["init", "../coin"], "not a config of the library"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(arguments, message):
    result = workbench(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(Path().iterdir())


def test_check_says_how_each_sampler_will_run_and_writes_nothing():
    result = workbench("check", "coin")
    assert result.exit_code == 0
    assert "\npymc.nuts: " in result.stdout
    assert not list(Path().iterdir())


def test_the_copies_that_init_makes_are_the_ones_that_run():
    assert workbench("init", "coin").exit_code == 0
    Path("coin.model").write_text("p ~ Beta(1, 1)\nheads ~ Binomial(n, p)")
    assert "Beta(15, 7)" in run_coin().stdout


def test_init_copies_data_and_never_overwrites():
    Path("outliers.csv").write_text("mine")
    assert workbench("init", "robust_regression").exit_code == 2
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
    Path("outliers.csv").unlink()
    assert workbench("init", "robust_regression").exit_code == 0
    assert workbench("check", "robust_regression.yaml").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "shown", "absent"),
    [
        (["list"], "eight_schools", {"numpy", "pandas", "ruamel.yaml"}),
        (["check", "coin"], "Observed", {"pyarrow", "workbench.report.terminal"}),
        (["--help"], "Exit status", {"numpy", "pandas", "ruamel.yaml"}),
        (["run", "coin", "--set", "samplers=[]", "--set", "estimates=[map]"], "Report:", {"arviz_stats"}),
        (["run", "two_coins", "--no-report", "--cores", "1"], "Results:", {"pymc", "pytensor", "matplotlib"}),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, arguments, shown, absent):
    script = (
        "import atexit, json, runpy, sys;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules))));"
        "runpy.run_module('workbench.cli', run_name='__main__')"
    )
    out = ["--out", tmp_path] if "run" in arguments else []
    output = subprocess.check_output([sys.executable, "-c", script, *arguments, *out], text=True, cwd=ROOT)
    assert shown in output
    assert not absent & set(json.loads(output.splitlines()[-1]))
