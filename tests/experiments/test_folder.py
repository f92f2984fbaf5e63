from pathlib import Path

import pytest

from workbench.errors import InputError
from workbench.experiments.folder import new_folder
from workbench.experiments.run import run

COIN = {"model": "coin", "data": {"n": 20, "heads": 14}, "samplers": "nuts", "draws": 20, "seed": 1}
QUICK = {"report": False, "quiet": True}


def test_folders_are_numbered_after_the_last(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert new_folder("coin") == Path("runs/coin-1")
    for name in ("coin-9", "coin-flips-20", "coin-old"):
        Path("runs", name).mkdir()
    assert new_folder("coin") == Path("runs/coin-10")


@pytest.mark.parametrize("name", ["config.yaml", "summary.json", "report.html", "nuts.nc"])
def test_force_does_not_replace_a_file_of_the_user(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="is in the way"):
        run(COIN, tmp_path, force=True, **QUICK)
    assert (tmp_path / name).read_text() == "mine"


def test_a_file_cannot_be_the_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        run(COIN, tmp_path / "file", **QUICK)
    with pytest.raises(InputError, match="file` is a file"):
        run(COIN, tmp_path / "file/inside", **QUICK)
