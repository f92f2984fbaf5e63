"""Made-up runs, shaped as the samplers return them."""

import json

import numpy as np
import xarray as xr
from scipy.signal import lfilter


def autoregressive(seed, shape=(4, 1000), correlation=0.0):
    """Stationary chains of standard normal draws."""
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise, axis=1)


def make_tree(posterior, statistics=None, *, method="nuts", named=(), coords=None, **attributes):
    """`coords` gives the labels of a variable's first axis; lists and dicts in `attributes` become JSON."""
    variables, axes = {}, {}
    for name, values in posterior.items():
        dims = [f"{name}_dim_{axis}" for axis in range(np.ndim(values) - 2)]
        variables[name] = (["chain", "draw", *dims], values)
        axes |= dict(zip(["chain", "draw", *dims], map(np.arange, np.shape(values)), strict=True))
        if name in (coords or {}):
            axes[dims[0]] = coords[name]
    groups = {"posterior": xr.Dataset(variables, axes)}
    if statistics:
        groups["sample_stats"] = xr.Dataset({k: (["chain", "draw"], v) for k, v in statistics.items()})
    tree = xr.DataTree.from_dict(groups)
    attributes = {
        "sampler": method,
        "method": method,
        "label": method,
        "description": f"made-up {method}",
        "seed": 1,
        "warmup": 500,
        "thin": 1,
        "prepare_seconds": 0.002,
        "sample_seconds": 0.004,
        "evaluations": 0 if method == "exact" else 20000,
        "model": "p ~ Beta(2, 2)\nheads ~ Binomial(n, p)",
        "parameters": [name for name in posterior if name not in named],
    } | attributes
    tree.attrs = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in attributes.items()}
    return tree


def beta_form(alpha=16.0, beta=8.0):
    total = alpha + beta
    return {
        "family": "Beta",
        "name": f"Beta({alpha:g}, {beta:g})",
        "mean": [alpha / total],
        "sd": [(alpha * beta / (total + 1)) ** 0.5 / total],
        "arguments": [[alpha], [beta]],
        "updates": [
            {"observations": 0, "arguments": [2.0, 2.0]},
            {"observations": int(total - 4), "arguments": [alpha, beta]},
        ],
    }


def coin(method, seed, correlation=0.0, draws=1000, alpha=16.0, beta=8.0, **attributes):
    """A run whose draws are Beta(alpha, beta), by a Gaussian copula."""
    from scipy import stats

    p = stats.beta(alpha, beta).ppf(stats.norm.cdf(autoregressive(seed, (4, draws), correlation)))
    if method == "exact":
        return make_tree({"p": p}, method=method, closed_form={"p": beta_form(alpha, beta)}, **attributes)
    statistics = {"acceptance_rate": np.full(p.shape, 0.44)}
    if "nuts" in method or "hmc" in method:
        statistics |= {"energy": autoregressive(seed + 1, p.shape, 0.5), "diverging": np.zeros(p.shape, bool)}
    return make_tree({"p": p}, statistics, method=method, **attributes)
