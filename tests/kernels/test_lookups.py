"""Reading and adding at computed places, on both sides of the size at which the kernels change method."""

import numpy as np
import pytest

from cython_kernels.tape.tape import Tape
from workbench.compiler.functions import Function
from workbench.compiler.lowering import lower_density
from workbench.compiler.rewrites.share import share
from workbench.compiler.summands import collect
from workbench.language import arrays
from workbench.language.nodes import Node, apply, constant, where

SHAPES = [(length, size) for length in (2, 4, 5, 8, 9, 16, 17) for size in (1, 7, 16, 35, 300)]


def inputs(length, size):
    """A table, places and values, as nodes of one position and as numbers."""
    random = np.random.default_rng([length, size])
    numbers = random.normal(size=length), random.integers(length, size=size) * 1.0, random.normal(size=size)
    position = Node("variable", (), (length + 2 * size,))
    return position, arrays.side_by_side(position, (each.shape for each in numbers)), numbers


@pytest.mark.parametrize(("length", "size"), SHAPES)
def test_places_outside_the_table_read_nan_and_add_nothing(length, size):
    position, (table, places, x), (cells, at, values) = inputs(length, size)
    at[::5] = np.resize([-1, length, -np.inf, np.nan], len(at[::5]))
    values[::5], is_inside = np.nan, np.arange(size) % 5 > 0
    sums = [arrays.scatter(each, places, length) for each in (x, constant(2.0))]
    function = Function([position], [arrays.lookup(table, places), *sums])
    read, added, doubled = (each[0] for each in function(np.concatenate([cells, at, values])[None]))
    inside = at[is_inside].astype(int)
    assert np.isnan(read[~is_inside]).all()
    assert (read[is_inside] == cells[inside]).all()
    np.testing.assert_allclose(added, np.bincount(inside, values[is_inside], length), atol=1e-13)
    assert (doubled == 2 * np.bincount(inside, minlength=length)).all()


@pytest.mark.parametrize(("length", "size"), SHAPES)
def test_a_function_of_looked_up_values_has_its_gradient_whatever_the_unused_ones_are(length, size):
    position, (table, places, x), (cells, at, values) = inputs(length, size)
    at = np.maximum(at, 1)
    cells = np.append(-1, 1 + cells[1:] ** 2)
    (node,) = share([apply("sqrt", arrays.lookup(table, places)) * x])
    assert (node.args[0].op == "lookup") == (length < size)
    tape = Tape(lower_density(collect([node], position), position))
    (value,), (gradient,) = tape.evaluate(np.concatenate([cells, at, values])[None])
    roots = np.sqrt(cells[at.astype(int)])
    assert value == pytest.approx(roots @ values)
    expected = np.bincount(at.astype(int), values / (2 * roots), length)
    np.testing.assert_allclose(gradient[:length], expected, atol=1e-13)


def test_a_choice_still_leaves_out_a_place_that_is_outside_the_table():
    position, (table, places, _), (cells, at, values) = inputs(2, 7)
    chosen = where(arrays.index(table, 0) > 100, arrays.lookup(table, places), 1.0)
    (found,) = Function([position], share([chosen]))(np.concatenate([cells, at - 9, values])[None])
    assert (found == 1).all()
