"""What compiled functions ask of the runtime, and arrays on the device."""

import ctypes
import dataclasses

import numpy as np
import pytest

import croq
from croq._capi import Span, make_span, runtime
from croq._types import TYPES, dtype_of

F32 = list(TYPES).index("f32")
OK, FAILED = 0, 1

LAYOUTS = {
    "dense": lambda a: a,
    "sliced": lambda a: a[1:, ::2, 1:4],
    "transposed": lambda a: a.transpose(2, 0, 1),
    "reversed": lambda a: a[::-1, :, ::-2],
    "empty": lambda a: a[:, :0],
    "scalar": lambda a: a[1, 2, 3, ...],
}


def cube(dtype=np.float32):
    return np.arange(60).reshape(3, 4, 5).astype(dtype)


@pytest.mark.parametrize("layout", [*LAYOUTS, "broadcast"])
def test_upload_keeps_the_layout(context, layout):
    array = LAYOUTS.get(layout, lambda a: np.broadcast_to(a[0, 1], (7, 5)))(cube())
    on_device = context.upload(array)
    assert on_device.strides == array.strides
    np.testing.assert_array_equal(on_device.numpy(), array, strict=True)


@pytest.mark.parametrize("element_type", TYPES)
def test_upload_keeps_type_and_alignment(context, element_type):
    if element_type.startswith(("bf", "f8")):
        pytest.importorskip("ml_dtypes")
    array = cube(dtype_of(element_type)).ravel()[3:]
    on_device = context.upload(array)
    assert on_device.address % 256 == 3 * array.itemsize
    assert list(TYPES)[on_device.span().type] == element_type
    assert on_device.numpy().tobytes() == array.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("copy_back", "status"), [(True, OK), (False, OK), (True, FAILED)])
def test_staging(context, capi, layout, copy_back, status):
    whole, expected, staged = cube(), cube(), Span()
    host = LAYOUTS[layout](whole)
    capi("croqBeginCall")
    capi("croqStage", host, copy_back, staged)
    dense = np.empty(host.shape, host.dtype)
    capi("croqCopyToHost", dense.ctypes.data, staged.data, dense.nbytes)
    np.testing.assert_array_equal(dense, host)
    dense += 100
    capi("croqCopyToDevice", staged.data, dense.ctypes.data, dense.nbytes)
    assert runtime().croqEndCall(context.handle, status) == status
    if copy_back and status == OK:
        LAYOUTS[layout](expected)[...] += 100
    np.testing.assert_array_equal(whole, expected)


def test_a_view_that_is_staged_twice_is_one_array(capi):
    host, first, second = cube(), Span(), Span()
    capi("croqStage", host, False, first)
    capi("croqStage", host, True, second)
    capi("croqEndCall", OK)
    assert first.data == second.data


@pytest.mark.parametrize("on_host", [False, True])
def test_a_result_outlives_the_call(context, capi, on_host):
    values, result = cube(), Span()
    scratch = make_span(0, values.dtype, values.shape, (0, 0, 0))
    capi("croqAllocateScratch", None, scratch)
    capi("croqReturnSpan", scratch, on_host, result)
    capi("croqCopyToDevice", scratch.data, values.ctypes.data, values.nbytes)
    capi("croqEndCall", OK)
    assert result.strides[:3] == [20, 5, 1]
    if on_host:
        assert ctypes.string_at(result.data, values.nbytes) == values.tobytes()
        runtime().croqFreeHostResult(result.data)
    else:
        memory = croq.Memory(context, result.data, values.nbytes)
        np.testing.assert_array_equal(memory.view_like(values).numpy(), values)


@pytest.mark.simulator_only
def test_scratch_is_freed_with_the_call(capi):
    scratch, value = make_span(0, np.dtype("f4"), (4,), (0,)), np.zeros(1, np.float32)
    capi("croqAllocateScratch", None, scratch)
    capi("croqCopyToHost", value.ctypes.data, scratch.data, 4)
    capi("croqEndCall", OK)
    with pytest.raises(croq.Error):
        capi("croqCopyToHost", value.ctypes.data, scratch.data, 4)


@pytest.mark.parametrize(
    ("shape", "message"), [((3, -1), "negative extent -1"), ((1 << 40, 1 << 40), "does not fit")]
)
def test_absurd_scratch_is_refused(capi, shape, message):
    with pytest.raises(croq.Error, match=f"^f.co:3:4: error: .*{message}"):
        capi("croqAllocateScratch", b"f.co:3:4", make_span(0, np.dtype("f4"), shape, (0, 0)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dtype": np.dtype("f2")}, "'a' must have elements of f32, but has f16"),
        ({"shape": (2,), "strides": (4,)}, "'a' must have rank 2, but has rank 1"),
        ({"shape": (2, -3)}, "dimension 1 of parameter 'a' has the negative extent -3"),
        ({"address": 0}, "its address is null"),
        ({"address": 4098}, "aligned to its element size, 4 bytes"),
        ({"strides": (1 << 62, 4)}, "dimension 0 of parameter 'a', .* does not fit in memory"),
    ],
)
def test_malformed_spans_are_refused(capi, change, message):
    good = croq.DeviceArray(4096, np.dtype("f4"), (2, 3), (12, 4))
    capi("croqCheckSpan", None, b"a", good.span(), F32, 2)
    with pytest.raises(croq.Error, match=message):
        capi("croqCheckSpan", None, b"a", dataclasses.replace(good, **change).span(), F32, 2)


def test_messages_are_formatted(capi):
    with pytest.raises(croq.Error) as error:
        capi("croqFail", b"f.co:1:1", b"{1} vs {0}, {{0} {x} %s {", (ctypes.c_int64 * 2)(7, -9))
    assert str(error.value) == "f.co:1:1: error: -9 vs 7, {0} {x} %s {"


def test_bad_settings_are_refused(monkeypatch):
    with pytest.raises(croq.Error, match="must be auto, gpu or sim, but is 'tpu'"):
        croq.Context("tpu")
    monkeypatch.setenv("CROQ_SIM_SEED", "12x")
    with pytest.raises(croq.Error, match="CROQ_SIM_SEED must be .* but is '12x'"):
        croq.Context("sim")
