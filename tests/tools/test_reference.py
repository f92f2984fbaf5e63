import json

import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from tools.reference.files import ROOT, generated
from workbench.cli.main import app
from workbench.errors import InputError
from workbench.experiments.configs.document import read_document
from workbench.experiments.run import check
from workbench.library import CONFIGS

COIN = {"model": "coin", "data": {"n": 20, "heads": 14}}


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(app, ["schema"]).stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_the_generated_files_are_current():
    stale = [
        str(path.relative_to(ROOT)) for path, text in generated().items() if path.read_text("utf-8") != text
    ]
    assert not stale, "Run `make reference`."


def test_the_schema_accepts_every_config_of_the_library(validator):
    faults = {
        name: error.message
        for name, path in CONFIGS.files().items()
        for error in validator.iter_errors(read_document(path).values)
    }
    assert not faults


@pytest.mark.parametrize(
    "keys",
    [
        {"samplers": "nuts", "keep": "p", "draws": 1e3},
        {"samplers": [{"nuts": None}, {"slice": {"label": 2}}], "checks": {"evidence": {"method": "bridge"}}},
        {"samplers": {"gibbs": {"blocks": [{"hmc": {"variables": "p", "steps": 7, "repeat": 2}}]}}},
        {"sweep": {"seed": {"from": 1, "to": 3}, "data.n": [20, 30]}, "plot": "mean"},
        {"kind": "calibration", "replications": 10},
    ],
)
def test_the_schema_and_the_workbench_accept_alike(validator, keys):
    assert check(COIN | keys)
    validator.validate(COIN | keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"drows": 10},
        {"chains": 0},
        {"kind": "prior"},
        {"replications": 10},
        {"samplers": ["nut"]},
        {"samplers": [{"nuts": {"steps": 3}}]},
        {"samplers": [{"nuts": {"target_accept": 1.5}}]},
        {"samplers": [{"gibbs": {"blocks": [{"hmc": {"particles": 2}}]}}]},
        {"checks": ["waic"]},
        {"data": {"file": "a.csv", "dates": "ydm"}},
        {"simulate": {"value": {"p": 0.3}}},
        {"sweep": {"seed": {"from": 1, "until": 3}}},
        {"kind": "monte_carlo", "methods": ["importance", {"sobol": {"scramblings": 2}}]},
    ],
)
def test_the_schema_and_the_workbench_refuse_alike(validator, keys):
    with pytest.raises(InputError):
        check(COIN | keys)
    assert not validator.is_valid(COIN | keys)


def test_the_schema_gives_an_editor_text_to_show_and_no_null_to_offer(validator):
    posterior = validator.schema["allOf"][0]["then"]["properties"]
    assert validator.schema["properties"]["kind"]["description"]
    assert "`auto`" in posterior["samplers"]["markdownDescription"]
    assert posterior["chains"]["default"] == 4
    assert "default" not in posterior["draws"]
    assert "file" in validator.schema["definitions"]["data-files"]["else"]["properties"]
