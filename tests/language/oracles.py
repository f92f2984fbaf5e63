"""Ways to ask a model for a value, an error or a gradient."""

import numpy as np
import pytest

import workbench as wb
from cython_kernels.tape.tape import Tape
from workbench.language.declarations import declare
from workbench.language.expressions import Evaluator
from workbench.language.scope import Scope
from workbench.language.syntax import parse


def logp(text, data=None, *, observed=None, **values):
    return wb.Model(text + "\n", data, observed=observed).logp(values)


def refusal(text, data=None, **keywords):
    with pytest.raises(wb.InputError) as caught:
        wb.Model(text + "\n", data, **keywords)
    return caught.value


def underlined(error):
    return error.place.text[error.place.start : error.place.end]


def spelled(value):
    """An array as a model would write it."""
    return repr(np.asarray(value).tolist())


def law_of(text):
    """The law and the shape of one `~` statement whose arguments are typed into it."""
    (statement,) = parse(wb.errors.Source(text))
    declared = declare(Evaluator(Scope({}, frozenset()), statement), None)
    return declared.law, declared.shape


def position_of(model, values):
    point = np.concatenate(
        [np.broadcast_to(values[k], shape).ravel() for k, shape in model.parameters.items()]
    )
    return model.posterior.unconstrain.flat(point.astype(float)[None])[0]


def assert_gradient(model, values):
    """The tape's gradient at these values equals central differences of its density."""
    position, tape = position_of(model, values), Tape(model.posterior.program)
    density, gradient = tape.evaluate(position[None])
    steps = 1e-6 * np.eye(len(position))
    above, below = (tape.evaluate(position + sign * steps, with_gradient=False)[0] for sign in (1, -1))
    assert np.isfinite(density[0])
    np.testing.assert_allclose(
        gradient[0], (above - below) / 2e-6, rtol=1e-5, atol=1e-7 * (10 + abs(density[0]))
    )
