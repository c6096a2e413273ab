import ctypes

import pytest

from croq._capi import make_span, runtime


@pytest.fixture
def capi(context):
    """capi("croqStage", ...) calls a function of the C ABI as compiled code does.

    The context goes first. NumPy arrays go as spans, and structures by address.
    """

    def convert(argument):
        if hasattr(argument, "ctypes"):
            argument = make_span(
                argument.ctypes.data, argument.dtype, argument.shape, argument.strides
            )
        return ctypes.byref(argument) if isinstance(argument, ctypes.Structure) else argument

    def call(name, *arguments):
        context.check(getattr(runtime(), name)(context.handle, *map(convert, arguments)))

    return call
