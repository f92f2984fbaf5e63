import pytest

import workbench as wb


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
