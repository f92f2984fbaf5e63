"""The cells of delimited text: finding them, telling them apart, and reading numbers from them."""

from cython_kernels.dispatch import compiled_folder

__path__.append(compiled_folder(__name__))
