"""A flat list of array operations, run forward and in reverse."""

from cython_kernels.dispatch import compiled_folder

__path__.append(compiled_folder(__name__))
