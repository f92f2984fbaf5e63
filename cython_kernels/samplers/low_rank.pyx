"""Finds the few directions that a diagonal metric leaves much too wide or too narrow.

Under a metric that fits, position + gradient is constant. So the directions are this residual's principal
components, which stand out with far fewer draws than dimensions. Within them the metric is Fisher's fit.
"""

from libc.math cimport fmax, sqrt
from libc.string cimport memset

from cython_kernels.maths.linear cimport add_scaled, combine_rows, copy_padded, dot
from cython_kernels.samplers.fisher cimport orthogonalise

cdef enum:
    ITERATIONS = 3

cdef double LEAST_FACTOR = 1.4


cdef class LowRankFit(Workspace):
    """Keeps the last `capacity` draws. `direction_cost` is what a direction adds to a step, as a share."""

    def __init__(self, Metric metric, Py_ssize_t capacity, double direction_cost):
        self.metric = metric
        self.inner = FisherFit(Metric(metric.most_rank, True), 0)
        self.capacity = capacity
        self.direction_cost = direction_cost
        self.positions = self.take(capacity * metric.stride)
        self.gradients = self.take(capacity * metric.stride)
        self.residuals = self.take(capacity * metric.stride)
        self.basis = self.take(metric.most_rank * metric.stride)
        self.row = self.take(metric.stride)
        self.shares = self.take(max(capacity, metric.most_rank))
        self.slopes = self.take(metric.most_rank)

    cdef void add(self, const double* position, const double* gradient) noexcept nogil:
        cdef Py_ssize_t offset = self.count % self.capacity * self.metric.stride
        copy_padded(self.positions + offset, position, self.metric.size)
        copy_padded(self.gradients + offset, gradient, self.metric.size)
        self.count += 1

    cdef void find_basis(self, Py_ssize_t count) noexcept nogil:
        """Orthonormal rows that span the residuals' leading components, by subspace iteration."""
        cdef Py_ssize_t i, j, k, _iteration, stride = self.metric.stride, rank = self.metric.most_rank
        cdef double* scales = self.metric.scales
        cdef double* vector
        cdef double length
        memset(self.row, 0, stride * sizeof(double))
        for j in range(count):
            vector = self.residuals + j * stride
            for i in range(self.metric.size):
                vector[i] = self.positions[j * stride + i] / scales[i] + self.gradients[j * stride + i] * scales[i]
            add_scaled(self.row, 1.0 / count, vector, stride)
        for j in range(count):
            add_scaled(self.residuals + j * stride, -1, self.row, stride)
        for k in range(rank):
            copy_padded(self.basis + k * stride, self.residuals + k * count // rank * stride, stride)
        for _iteration in range(ITERATIONS):
            for k in range(rank):
                vector = self.basis + k * stride
                for j in range(count):
                    self.shares[j] = dot(self.residuals + j * stride, vector, stride)
                combine_rows(vector, self.shares, self.residuals, count, stride, stride)
                # Twice, since rounding undoes the first pass when one component dwarfs the rest.
                for j in range(2 * k):
                    add_scaled(
                        vector, -dot(vector, self.basis + j % k * stride, stride), self.basis + j % k * stride,
                        stride,
                    )
                length = sqrt(dot(vector, vector, stride))
                for i in range(stride):
                    vector[i] /= length

    cdef void fit(self) noexcept nogil:
        """Adds directions to a diagonal metric, if they promise to save more steps than they cost."""
        cdef Py_ssize_t i, j, k, stride = self.metric.stride, most = self.metric.most_rank, rank = 0
        cdef Py_ssize_t count = min(self.count, self.capacity)
        cdef double factor, widest = 1, narrowest = 1
        cdef double* column
        if count < 3 * most:
            return
        self.find_basis(count)
        for j in range(count):
            for i in range(self.metric.size):
                self.row[i] = self.positions[j * stride + i] / self.metric.scales[i]
            for k in range(most):
                self.shares[k] = dot(self.basis + k * stride, self.row, self.metric.size)
            self.metric.scale(self.row, self.gradients + j * stride)
            for k in range(most):
                self.slopes[k] = dot(self.basis + k * stride, self.row, self.metric.size)
            self.inner.add(self.shares, self.slopes)
        self.inner.fit()
        if not self.inner.metric.is_dense:
            return

        # Once orthogonal, the factor's columns are the axes of the covariance, at their own lengths.
        orthogonalise(self.inner.metric.columns, most, self.inner.metric.stride, 1e-12)
        for k in range(most):
            column = self.inner.metric.columns + k * self.inner.metric.stride
            factor = sqrt(dot(column, column, most))
            if fmax(factor, 1 / factor) > LEAST_FACTOR:
                for i in range(most):
                    column[i] /= factor
                combine_rows(self.metric.directions + rank * stride, column, self.basis, most, stride, stride)
                self.metric.gains[rank] = factor - 1
                widest, narrowest = fmax(widest, factor), fmax(narrowest, 1 / factor)
                rank += 1
        if sqrt(widest * narrowest) > 1 + rank * self.direction_cost:
            self.metric.rank = rank
