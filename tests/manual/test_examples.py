"""Every example in the README and the manual works."""

import os
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from tests.manual.pages import PAGES, Example, examples
from tests.manual.reader import Reader, commands
from workbench.cli.main import app

REASONS = {"builds or installs", "needs a cluster", "needs Julia", "takes minutes"}
POSTERIORDB = os.environ.get("POSTERIORDB") and Path(os.environ["POSTERIORDB"]).resolve()
NOT_RUN = [example for page in PAGES for example in examples(page) if "not run" in example.marker]
COIN = "model: coin\ndata: {n: 20, heads: 14}\nsamplers: [exact]\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("error::workbench.SuspectRunWarning")
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_run_in_order(page):
    reader, unused = Reader(), set()
    if POSTERIORDB:
        Path("posteriordb").mkdir()
        Path("posteriordb/posterior_database").symlink_to(POSTERIORDB)
    for example in examples(page):
        if example not in NOT_RUN and (POSTERIORDB or "needs" not in example.marker):
            try:
                reader.follow(example)
            except Exception as error:
                error.add_note(f"The example is at {example}.")
                raise
        unused = {name for name in unused if Path(name).stem not in example.text} | {example.file} - {None}
    assert not unused, "These files are saved, but no later example uses them."


@pytest.mark.parametrize("example", NOT_RUN, ids=lambda example: f"{example} {example.marker['not run']}")
def test_an_example_that_is_not_run_has_a_reason_and_is_well_formed(example):
    assert example.marker["not run"] in REASONS
    if example.language == "python":
        compile(example.text, example.page, "exec")
    elif example.language == "yaml":
        YAML(typ="safe").load(example.text)
    elif example.language == "sh":
        subprocess.run(["sh", "-n"], input=example.text, text=True, check=True)
        for (program, *arguments), _ in commands(example):
            if Path(program).name == "workbench" and not arguments[0].startswith("-"):
                get_command(app).commands[arguments[0]].make_context(program, arguments[1:])


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("", "no language"),
        ("sh", "make demo"),
        ("sh", "workbench check coin  # exit status 3"),
        ("yaml", "drawz: 10"),
        ("pycon", ">>> 1 + 1\n3"),
        ("text", "Gamma(16, 8)"),
        ("json", '{"runs": [{"lable": "exact"}]}'),
    ],
)
def test_a_false_example_fails(language, text):
    reader = Reader()
    reader.follow(Example("page.md", 1, "yaml", COIN, {}))
    reader.follow(Example("page.md", 5, "text", "Beta(16, 8)", {}))
    with pytest.raises(AssertionError):
        reader.follow(Example("page.md", 9, language, text, {}))
