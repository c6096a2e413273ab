"""GPU arrays for the mock driver, with the interfaces of CuPy's and of any array library's."""

import ctypes
import sys
import types

import numpy as np

import croq


def note(*words):
    print(*words, file=sys.stderr, flush=True)


class Foreign:
    """Has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None, max_version=None):
        note("export for stream", stream)
        return self.array.__dlpack__(stream=-1)

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=Foreign)


class Exchanged(Foreign):
    """Has DLPack's table of C functions, as PyTorch's tensors do."""

    stream = 0


_api = ctypes.pythonapi
_api.PyCapsule_GetPointer.restype = ctypes.c_void_p
_api.PyCapsule_New.restype = ctypes.py_object
_TENSOR_SIZE = 48
_NAME = b"dlpack_exchange_api"


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def _describe(array, tensor):
    array.capsule = array.array.__dlpack__(stream=-1)
    exported = _api.PyCapsule_GetPointer(ctypes.py_object(array.capsule), b"dltensor")
    ctypes.memmove(tensor, exported, _TENSOR_SIZE)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p))
def _get_stream(device_type, gpu, stream):
    stream[0] = Exchanged.stream
    return 0


_functions = [ctypes.cast(function, ctypes.c_void_p) for function in (_describe, _get_stream)]
_table = (ctypes.c_void_p * 7)(1 | 3 << 32, None, None, None, None, *_functions)
Exchanged.__dlpack_c_exchange_api__ = _api.PyCapsule_New(_table, _NAME, None)


class CuPy(Foreign):
    __module__ = "cupy"
    stream = 0
    # The memory that `empty` hands out.
    pool = ()

    def __init__(self, array):
        super().__init__(array)
        self.dtype, self.shape, self.strides = array.dtype, array.shape, array.strides
        gpu = array.memory.context.ordinal
        self.data = types.SimpleNamespace(ptr=array.address, device_id=gpu)
        self.device = _Device(gpu)


class _Device:
    def __init__(self, gpu):
        self.gpu = gpu

    def __enter__(self):
        note("select GPU", self.gpu)

    def __exit__(self, *exception):
        pass


def _empty(shape, dtype):
    note("CuPy allocates", shape, dtype)
    if not CuPy.pool:
        raise MemoryError("the pool is empty")
    return CuPy(CuPy.pool.pop())


sys.modules["cupy"] = types.SimpleNamespace(
    empty=_empty,
    cuda=types.SimpleNamespace(
        get_current_stream=lambda gpu: types.SimpleNamespace(ptr=CuPy.stream)
    ),
)


def upload(values, gpu=0, dtype=np.float32):
    return croq.shared_context(f"gpu:{gpu}").upload(np.array(values, dtype))


class Graph:
    """Captures the work on stream 9 with the mock's own functions."""

    STREAM = 9
    _driver = ctypes.CDLL("libcuda.so.1")

    def __enter__(self):
        assert self._driver.cuStreamBeginCapture_v2(ctypes.c_void_p(self.STREAM), 0) == 0
        return self

    def __exit__(self, *exception):
        self.handle = ctypes.c_void_p()
        stream = ctypes.c_void_p(self.STREAM)
        self.is_valid = self._driver.cuStreamEndCapture(stream, ctypes.byref(self.handle)) == 0

    def replay(self):
        assert self.is_valid
        assert self._driver.cuGraphLaunch(self.handle, None) == 0
