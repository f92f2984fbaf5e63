import copy
import gc
import pickle

import numpy as np
import pytest
import xarray

import workbench as wb
from workbench.results import groups, tree_files


@pytest.mark.parametrize("limit", [100, 10**6], ids=["on disk", "in memory"])
def test_a_variable_is_the_same_once_attached_stored_and_opened(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tree_files, "LARGE_BYTES", limit)
    model = wb.Model("a[g] ~ Normal(0, 1); y ~ Normal(a[g], 1)", {"g": ["u", "v", "u"], "y": [1, 2, 3]})
    tree = wb.sample(model, chains=2, draws=70, seed=1, diagnose=False)
    added, expected = groups.Groups(tree, tmp_path), {}
    for variable in (*model.graph.observed, *model.graph.parameters):
        axes = added.axes(variable.name, variable.value, (2, 70))
        expected[variable.name] = np.random.default_rng(1).random((2, 70, *variable.node.shape))
        added.allocate("more", variable.name, axes)[:] = expected[variable.name]
    added.attach()
    tree_files.write_tree(tree, tmp_path / "a.nc")
    tree_files.write_tree(tree, tmp_path / "again.nc")
    tree.to_netcdf(tmp_path / "own.nc")
    tree_files.open_tree(tmp_path / "a.nc").to_netcdf(tmp_path / "own_again.nc")
    copies = [xarray.load_datatree(path) for path in tmp_path.glob("*.nc")]
    copies += [copy.deepcopy(tree), pickle.loads(pickle.dumps(tree))]
    for each in (tree, tree_files.open_tree(tmp_path / "a.nc"), *copies):
        assert each["more/y"].dims[2:] == each["observed_data/y"].dims
        assert each["more/a"].g.values.tolist() == ["u", "v"]
        np.testing.assert_equal({name: each["more"][name].values for name in expected}, expected)
    assert tree_files.open_tree(tmp_path / "a.nc")["more/y"].variable._in_memory == (limit > 100)
    assert tree["more/y"].variable._in_memory == (limit > 100)


def test_the_largest_variable_is_written_once_and_no_temporary_file_outlasts_its_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(tree_files, "LARGE_BYTES", 100)
    tree = xarray.DataTree()
    added = groups.Groups(tree, tmp_path)
    for name, size in (("small", 20), ("large", 50_000)):
        axes = {"chain": np.arange(1), "draw": np.arange(2), f"{name}_row": np.arange(size)}
        added.allocate("more", name, axes)[:] = size
    added.attach()
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size).stat().st_ino
    tree_files.write_tree(tree, tmp_path / "a.nc")
    assert (tmp_path / "a.nc").stat().st_ino == largest
    assert tree["more/large"][0, 1, -3:].values.tolist() == [50_000] * 3
    del tree, added
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["a.nc"]
    assert xarray.load_datatree(tmp_path / "a.nc")["more/small"].mean() == 20


def test_a_tree_opens_as_if_xarray_had_written_it(tmp_path):
    rng = np.random.default_rng(1)
    draws = xarray.Dataset(
        {
            "θ": (("chain", "draw", "town"), rng.random((3, 5, 2)).transpose(2, 1, 0), {"unit": "€"}),
            "above": (("chain", "draw"), rng.random((2, 5)) > 0.5),
            "gaps": ("bare", np.array([1, np.nan, -np.inf], np.float32)),
            "same": (("chain", "draw"), np.broadcast_to(np.int8(3), (2, 5))),
            "none": ("empty", np.zeros(0)),
            "words": ("chain", np.array(["a", ""], object)),
            "single": ((), 2.5),
            "name": ((), "é"),
        },
        {"chain": [0, 1], "town": ["北京", "", "<b>"], "north": ("town", [1.5, 2, 3])},
    )
    days = xarray.Dataset({"y": ("day", [1, 2])}, {"day": np.array(["2020-01-01", "2020-03-01"], "M8[ns]")})
    tree = xarray.DataTree.from_dict({"posterior": draws, "data/inner": days, "nothing": None})
    tree.attrs = {
        "text": "a\nü",
        "blank": "",
        "seed": 2**63 - 1,
        "time": 0.1,
        "list": [1, 2],
        "names": ["a", "b"],
    }
    tree_files.write_tree(tree, tmp_path / "ours.nc")
    tree.to_netcdf(tmp_path / "theirs.nc", engine="h5netcdf")
    ours, theirs = (tree_files.open_tree(tmp_path / name) for name in ("ours.nc", "theirs.nc"))
    xarray.testing.assert_identical(ours, theirs)
    assert repr(ours) == repr(theirs)
    assert "format" not in tree.attrs


@pytest.mark.parametrize("cells", [(), (5000,), (900, 3), (3, 700), (2, 3, 50)])
@pytest.mark.parametrize("draws", [10, 2000, 70_000, 5_000_000])
def test_slabs_are_whole_chunks_of_bounded_size_that_hold_each_cell_once(cells, draws):
    shape, counts = (4, draws, *cells), np.zeros(cells, int)
    for slab in tree_files.slabs(shape):
        counts[slab] += 1
        assert counts[slab].size * 4 * draws <= max(tree_files.SLAB_ELEMENTS, 4 * draws)
        for part, width in zip(slab, tree_files.chunks_of(shape)[2:], strict=True):
            assert part.start % width == part.stop % width == 0
    assert (counts == 1).all()
