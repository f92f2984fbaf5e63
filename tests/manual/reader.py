"""Follows a page's examples as a reader would, from top to bottom in an empty folder.

| language | what is done with a block |
| --- | --- |
| sh | Each command runs, and must exit with 0 unless a comment on its line says `exit status 3`. |
| yaml | It runs as a config. A fragment with no `model` or `kind` is laid over the last whole one. |
| model, stan | It is loaded with the page's Python variable `data` or `stan_data`. Stan needs stanli. |
| python, pycon | It is executed, or run as a doctest. |
| text | Its words must be in the last output. Numbers are not compared, and `...` skips text. |
| json | Its keys must be in the last `summary.json`. |

A block whose first line is a comment such as `# coin.yaml` is saved for later blocks. An HTML comment above
a block can say `file: NAME` to do only that, `exit status: N`, `needs: posteriordb` or `not run: REASON`.
One that starts with `python` is hidden code, for set-up or to assert a number that the page states.
"""

import doctest
import json
import re
import shlex
import subprocess
from contextlib import redirect_stdout
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML
from typer.testing import CliRunner

import workbench as wb
from tests.manual.pages import Example
from workbench.cli.main import app

NUMBER = r"-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"


def commands(example: Example) -> list[tuple[list[str], int]]:
    """The words of each command in a shell block, and the exit status that it should have."""
    found = []
    for line in example.text.replace("\\\n", " ").splitlines():
        stated = re.search(r"#.*exit status (\d+)", line)
        if words := shlex.split(line, comments=True):
            found.append((words, int(stated[1] if stated else example.marker.get("exit status", 0))))
    return found


def wording(text: str) -> str:
    """Without its numbers, which differ between processors, and without its layout."""
    return " ".join(re.sub(NUMBER, "0", re.sub("[\u2500-\u257f]", " ", text)).split())


def has_keys_of(whole: object, part: object) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(k in whole and has_keys_of(whole[k], part[k]) for k in part)
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(has_keys_of(w, p) for w in whole) for p in part)
    return True


class Reader:
    """Works in the current folder. Each public method follows the blocks of one language."""

    def __init__(self) -> None:
        self.names = {"__name__": "__main__"}
        self.config = {}
        self.output = ""

    def follow(self, example: Example) -> None:
        if example.file:
            Path(example.file).write_text(example.text, encoding="utf-8")
        if not example.file or (example.language == "yaml" and "file" not in example.marker):
            assert hasattr(self, example.language), "Give the block a language, or mark it `not run`."
            getattr(self, example.language)(example)

    def sh(self, example: Example) -> None:
        self.output = ""
        for (program, *arguments), status in commands(example):
            if program == "openssl":
                subprocess.run([program, *arguments], check=True, capture_output=True)
                continue
            assert Path(program).name == "workbench", "Other commands need a block that is marked `not run`."
            self._workbench(arguments, status)

    def yaml(self, example: Example) -> None:
        values = YAML(typ="safe").load(example.text)
        self.output = ""
        if {"model", "kind"} & {*values}:
            self.config = values
            Path("example.yaml").write_text(example.text, encoding="utf-8")
        else:
            Path("example.yaml").write_text(json.dumps(self.config | values))
        if example.file:
            self._workbench(["check", example.file], 0)
        else:
            status = int(example.marker.get("exit status", 0))
            self._workbench(["run", "example.yaml", "--no-report", "--cores", "1"], status)

    def model(self, example: Example) -> None:
        model = self.names["model"] = wb.Model(example.text, self.names.get("data"))
        wb.sample(model, chains=1, warmup=20, draws=10, seed=1, diagnose=False)

    def python(self, example: Example) -> None:
        with redirect_stdout(StringIO()) as printed:
            exec(compile("\n" * example.line + example.text, example.page, "exec"), self.names)  # noqa: S102
        self.output = printed.getvalue() or self.output

    def pycon(self, example: Example) -> None:
        test = doctest.DocTestParser().get_doctest(example.text, self.names, "", example.page, example.line)
        runner = doctest.DocTestRunner(
            verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        )
        failures = []
        runner.run(test, out=failures.append, clear_globs=False)
        assert not failures, "".join(failures)
        self.names |= test.globs

    def text(self, example: Example) -> None:
        rest = wording(self.output)
        for part in filter(None, map(wording, example.text.split("..."))):
            _, found, rest = rest.partition(part)
            assert found, f"`{part}` is not in the output:\n{self.output}"

    def json(self, example: Example) -> None:
        newest = max(Path().rglob("summary.json"), key=lambda path: path.stat().st_mtime_ns)
        assert has_keys_of(json.loads(newest.read_text()), json.loads(example.text)), newest.read_text()

    def stan(self, example: Example) -> None:
        if find_spec("stanli"):
            import stanli

            self.names["stan"] = stanli.Model(stan_code=example.text, data=self.names["stan_data"])

    def _workbench(self, arguments: list[str], status: int) -> None:
        result = CliRunner().invoke(app, arguments, catch_exceptions=False, env={"COLUMNS": "110"})
        self.output += result.output
        assert result.exit_code == status, result.output
