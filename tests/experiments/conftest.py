import pytest


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Write `study/c.yaml` in a fresh current folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()

    def config(text):
        (tmp_path / "study/c.yaml").write_text(text, encoding="utf-8")
        return "study/c.yaml"

    return config
