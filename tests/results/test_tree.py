import numpy as np
import pytest
import xarray

import workbench as wb
from workbench.results.tree import shallow_copy


@pytest.mark.parametrize("labels", [["b", "a", "b"], [7, 3, 7], [0.5, 0.25, 0.5], [True, False, True]])
@pytest.mark.parametrize(("name", "plate"), [("a", "g"), ("lp", "g"), ("a", "lp")])
def test_each_group_is_the_dataset_that_xarray_would_make(labels, name, plate):
    text = f"{name}[{plate}] ~ Normal(0, 1)\nb[3] ~ Normal(0, 1)\ny ~ Normal({name}[{plate}] + b, 1)"
    data = {plate: labels, "y": [1.0, 2.0, 3.0]}
    tree = wb.sample(text, data, sampler="metropolis", chains=2, draws=5, warmup=5, seed=1, diagnose=False)
    sample = {"chain": np.arange(2), "draw": np.arange(5)}
    expected = {
        "posterior": sample | {plate: sorted(set(labels)), "b_dim_0": np.arange(3)},
        "sample_stats": sample,
        "observed_data": {"y_dim_0": np.arange(3)},
    }
    assert list(tree["posterior"].data_vars) == [name, "b"]
    assert tree["sample_stats"]["lp"].shape == (2, 5)
    for group, coordinates in expected.items():
        found = tree[group].to_dataset()
        variables = {key: (each.dims, each.values) for key, each in found.data_vars.items()}
        xarray.testing.assert_identical(found, xarray.Dataset(variables, coordinates))


def test_a_shallow_copy_is_identical_and_can_be_changed_alone():
    root = xarray.Dataset(coords={"g": ["u", "v"]}, attrs={"seed": 1})
    tree = xarray.DataTree.from_dict(
        {"/": root, "a": xarray.Dataset({"x": ("g", [1, 2])}), "a/b": root}, name="run"
    )
    expected, copy = tree.copy(deep=True), shallow_copy(tree)
    xarray.testing.assert_identical(copy, expected)
    copy.attrs["seed"] = copy["a/x"].attrs["unit"] = copy["a/b"].attrs["seed"] = 2
    del copy["a"]["x"], copy["a"]["b"]
    xarray.testing.assert_identical(tree, expected)
