"""What the library's failures raise. Callers catch the built-in classes that these derive from.

Each is also a RuntimeError, which is what PyTorch raises for most bad calls.
"""


class InvalidArgumentError(ValueError, RuntimeError):
    pass


class DimensionError(InvalidArgumentError, IndexError):
    """PyTorch raises IndexError for a `dim` that the tensor does not have."""


class IndexOutOfRangeError(IndexError, RuntimeError):
    pass


class UnsupportedError(TypeError, RuntimeError):
    pass


class OutOfMemoryError(MemoryError, RuntimeError):
    pass
