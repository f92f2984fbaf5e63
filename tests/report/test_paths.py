import pytest

import workbench as wb
from workbench.report.paths import without_folders


@pytest.mark.parametrize(
    "config",
    [
        {"kind": "resample", "analyses": [{"bootstrap": {"of": "body_mass"}}], "resamples": 100},
        {"kind": "density", "variables": ["body_mass"]},
        {"kind": "monte_carlo", "model": "x ~ Normal(mean(body_mass), 1)", "expect": "x", "draws": 1000},
    ],
    ids=lambda config: config["kind"],
)
def test_a_report_names_a_file_without_its_folder(tmp_path, monkeypatch, config):
    monkeypatch.setattr("workbench.report.canvas._data_url", lambda figure: "")
    (path := tmp_path / "my secrets" / "people.csv").parent.mkdir()
    path.write_text("Body Mass,n\n" + "".join(f"{60 + i * i % 17 + i / 7},{i}\n" for i in range(30)))
    html = wb.run(config | {"data": path, "seed": 1}, tmp_path / "out", quiet=True).report.read_text()
    assert "people.csv: the column" in html
    assert "secrets" not in html


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/ann/work/model.py", line 3', 'File "model.py", line 3'),
        ("/Users/ann/a.csv:2: and/or `/usr/b.csv`, /usr/lib/c.csv", "a.csv:2: and/or `b.csv`, c.csv"),
        ("row 4 (/elsewhere/ann/rows.csv:5)", "row 4 (rows.csv:5)"),
        ("/gone for good/my rows.csv", "my rows.csv"),
        ("y ~ Normal(a /b/ c, 1 / 2 / s)", None),
        ("ESS/s of a[/home/about], at https://example.org/usr/data/x", None),
    ],
)
def test_folders_are_dropped_and_quotients_and_labels_are_not(text, expected):
    assert without_folders(text) == (expected or text)
