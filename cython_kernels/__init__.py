"""Numbers in, numbers out. Python validates; the kernels trust what they are given."""

from cython_kernels.dispatch import compiled_folder

__path__.append(compiled_folder(__name__))
