import runpy

import pytest

from workbench.data.load import load_data
from workbench.foreign.arguments import wanted_by


@pytest.mark.parametrize("in_file", [True, False])
@pytest.mark.parametrize("test", ["smoker", "smoker == 'Yes'"])
def test_a_python_model_counts_only_yes_as_true_however_it_asks(tmp_path, test, in_file):
    (tmp_path / "m.py").write_text(f"def count(smoker, g):\n    return sum(map(bool, {test})), list(g)\n")
    (tmp_path / "d.csv").write_text("smoker,g\nYes,007\nNo,008\nNo,007\n")
    count = runpy.run_path(str(tmp_path / "m.py"))["count"]
    data = "d.csv" if in_file else {"smoker": ["Yes", "No", "No"], "g": ["007", "008", "007"]}
    columns = load_data(data, wanted_by(count), tmp_path).columns
    assert count(**{name: column.values for name, column in columns.items()}) == (1, ["007", "008", "007"])
