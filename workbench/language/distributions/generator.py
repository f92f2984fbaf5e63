"""The default generator of the Monte Carlo lab: NumPy's interface, on kernels that draw in bulk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cython_kernels.random.bulk import extremes, fill, is_within
from cython_kernels.random.lanes import Lanes

# Counts whose parameters pass this may not fit 64 bits, and so come as doubles.
LARGEST_COUNT = 9e18

_LEAST = 5e-324
_MOST = float(np.finfo(np.float64).max)


class FastGenerator(np.random.Generator):
    """Single draws, other types and parameters out of range are left to NumPy, with its errors.

    Unlike NumPy's, a draw depends on the parameters of the draws after it, and on how calls are split.
    """

    def _draw(
        self,
        rule: str,
        size: Any,
        a: ArrayLike = 1.0,
        b: ArrayLike = 1.0,
        *,
        shift: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        dtype: type = np.float64,
        is_log: bool = False,
    ) -> Any:
        out = np.empty(np.broadcast(a, b, shift, scale).shape if size is None else size, dtype)
        fill(self.bit_generator, rule, out, a, b, shift, scale, is_log)
        return out.item() if size is None and not out.ndim else out

    def _counts(self, rule: str, size: Any, a: ArrayLike, b: ArrayLike = 1.0) -> Any:
        return self._draw(rule, size, a, b, dtype=np.int64 if extremes(a)[1] < LARGEST_COUNT else np.float64)

    def _fills(self, rule: str, size: Any, dtype: Any, out: Any) -> Any:
        """For the methods that take `dtype` and `out`: the draws, or None if they are NumPy's to make."""
        if out is None:
            return self._draw(rule, size) if size is not None and np.dtype(dtype) == np.float64 else None
        if size is None and out.dtype == dtype == np.float64 and out.flags.carray:
            fill(self.bit_generator, rule, out, 1.0, 1.0, 0.0, 1.0)
            return out
        return None

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        draws = self._fills("uniform", size, dtype, out)
        return super().random(size, dtype, out) if draws is None else draws

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        draws = self._fills("normal", size, dtype, out)
        return super().standard_normal(size, dtype, out) if draws is None else draws

    def standard_exponential(
        self, size: Any = None, dtype: Any = np.float64, method: Any = "zig", out: Any = None
    ) -> Any:
        draws = self._fills("exponential", size, dtype, out) if method == "zig" else None
        return super().standard_exponential(size, dtype, method, out) if draws is None else draws

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if out is None and np.dtype(dtype) == np.float64:
            return self.gamma(shape, 1.0, size)
        return super().standard_gamma(shape, size, dtype, out)

    def standard_cauchy(self, size: Any = None) -> Any:
        return self._draw("cauchy", size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        if not is_within(df, 2 * _LEAST, _MOST):
            return super().standard_t(df, size)
        return self._draw("student", size, np.multiply(df, 0.5))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        width = (
            high - low
            if isinstance(high, float) and isinstance(low, float)
            else np.subtract(high, low, dtype=float)
        )
        if not is_within(width, 0, _MOST):
            return super().uniform(low, high, size)
        return self._draw("uniform", size, shift=low, scale=width)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if not is_within(scale, 0, _MOST):
            return super().normal(loc, scale, size)
        return self._draw("normal", size, shift=loc, scale=scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        if not is_within(sigma, 0, _MOST):
            return super().lognormal(mean, sigma, size)
        return self._draw("normal", size, shift=mean, scale=sigma, is_log=True)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if not is_within(scale, 0, _MOST):
            return super().laplace(loc, scale, size)
        return self._draw("laplace", size, shift=loc, scale=scale)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if not is_within(scale, 0, _MOST):
            return super().logistic(loc, scale, size)
        return self._draw("logistic", size, shift=loc, scale=scale)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        if not is_within(scale, 0, _MOST):
            return super().exponential(scale, size)
        return self._draw("exponential", size, scale=scale)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        if not (is_within(shape, _LEAST, _MOST) and is_within(scale, 0, _MOST)):
            return super().gamma(shape, scale, size)
        if isinstance(shape, float | int) and shape == 1:
            return self._draw("exponential", size, scale=scale)
        return self._draw("gamma", size, shape, scale)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        if not is_within(df, _LEAST, _MOST):
            return super().chisquare(df, size)
        return self.gamma(np.multiply(df, 0.5), 2.0, size)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        if not (is_within(a, _LEAST, _MOST) and is_within(b, _LEAST, _MOST)):
            return super().beta(a, b, size)
        return self._draw("beta", size, a, b)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return self._counts("poisson", size, lam) if is_within(lam, 0, _MOST) else super().poisson(lam, size)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        trials = np.asarray(n)
        is_whole = trials.dtype.kind in "iu" or (np.floor(trials) == trials).all()
        if not (is_whole and is_within(trials, 0, _MOST) and is_within(p, 0, 1)):
            return super().binomial(n, p, size)
        return self._counts("binomial", size, trials, p)

    def __reduce__(self) -> tuple[Any, ...]:
        return FastGenerator, (self.bit_generator,)


def fast_generator(seed: int | Sequence[int] | np.random.SeedSequence | None = None) -> FastGenerator:
    return FastGenerator(Lanes(seed))
