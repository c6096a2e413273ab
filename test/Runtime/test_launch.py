"""Launches, their limits, device checks and tensor maps."""

import ctypes
import dataclasses
from pathlib import Path

import numpy as np
import pytest

import croq

INPUTS = Path(__file__).parent / "Inputs"
PTX = (INPUTS / "kernels.ptx").read_text()


def store(context, kernel, value, grid=1, threads=1, shared_bytes=4):
    out = context.upload(np.zeros(1, np.uint32))
    arguments = out, np.uint32(value), np.uint32(shared_bytes)
    kernel.launch(context, grid, threads, *arguments, shared_bytes=shared_bytes)
    return out.numpy()[0]


def test_shared_memory_past_48_kib(context):
    assert store(context, croq.PtxKernel(PTX), 7, shared_bytes=99 * 1024) == 7


@pytest.mark.parametrize("shape", [{"grid": 0}, {"grid": (70000, 70000, 0)}, {"threads": 0}])
def test_an_empty_launch_does_nothing(context, shape):
    assert store(context, croq.PtxKernel(PTX), 7, **shape) == 0


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"grid": 1 << 31}, "2147483648 blocks along x, but must have 0 to 2147483647"),
        ({"grid": (1, 65536)}, "65536 blocks along y, but must have 0 to 65535"),
        ({"grid": (1, 1, -1)}, "-1 blocks along z"),
        ({"threads": 1025}, "1025 threads, but must have 0 to 1024"),
        ({"threads": (1 << 32) + 1}, "4294967297 threads"),
        ({"shared_bytes": 228 * 1024}, r"233472 bytes of shared memory, but .* allows \d+"),
    ],
)
def test_limits_are_named(context, shape, message):
    with pytest.raises(croq.Error, match=message):
        store(context, croq.PtxKernel(PTX), 7, **shape)


def test_a_new_image_at_an_old_address_is_loaded(context):
    kernel = croq.PtxKernel(PTX)
    assert store(context, kernel, 7) == 7
    other = croq.PtxKernel(PTX.replace("ld.param.u32 %r0, [value]", "mov.u32 %r0, 42"))
    ctypes.pointer(kernel._image)[0] = other._image
    assert store(context, kernel, 7) == 42


def test_code_is_compiled_when_first_needed(context):
    kernel, text, calls = croq.PtxKernel(PTX), PTX.encode(), []

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32)
    def compile_image(image, needs_cubin):
        calls.append(image)
        kernel._image.ptx = text

    kernel._image.ptx = None
    kernel._image.compile = ctypes.cast(compile_image, ctypes.c_void_p)
    assert [store(context, kernel, value) for value in (1, 2)] == [1, 2]
    assert calls == [ctypes.addressof(kernel._image)]


def test_code_for_another_gpu_is_refused(context):
    with pytest.raises(croq.Error, match=f"sm_75a cannot run on .*--arch {context.arch}"):
        store(context, croq.PtxKernel(PTX.replace("sm_80", "sm_75a")), 7)


def test_the_first_failed_check_is_raised_once(context):
    first = croq.PtxKernel(PTX, "check", ["a.co:1:1: error: unused"])
    second = croq.PtxKernel(PTX, "check", ["b.co:1:1: error: no", "b.co:2:5: error: index {0}"])
    first.launch(context, 1, 1, np.uint32(0), np.int64(0))
    with pytest.raises(croq.Error, match="unused"):
        context.synchronize()
    second.launch(context, 2, 32, np.uint32(1), np.int64(-5))
    first.launch(context, 1, 1, np.uint32(0), np.int64(0))
    del first, second
    with pytest.raises(croq.Error, match="^b.co:2:5: error: index -5$"):
        context.synchronize()
    context.synchronize()


@pytest.mark.simulator_only
def test_a_failed_check_stops_the_next_call(context, capi):
    croq.PtxKernel(PTX, "check", ["bad"]).launch(context, 1, 1, np.uint32(0), np.int64(0))
    with pytest.raises(croq.Error, match="bad"):
        capi("croqBeginCall")
    capi("croqBeginCall")


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        lambda a: a[::2, 8:13],
        lambda a: a[::-1][:1, :3],
        lambda a: a[:, ::3][:, :1],
        lambda a: a[:0],
        lambda a: a[:, :0],
    ],
    ids=["dense", "sliced", "one row", "one column", "no rows", "no columns"],
)
def test_tensor_maps_describe_the_span(context, view):
    if context.arch != "sm_90a":
        pytest.skip(f"{context.name} has no TMA")
    array = view(np.arange(1, 6 * 24 + 1, dtype=np.float16).reshape(6, 24))
    expected, part = np.zeros((4, 16), np.float16), array[:4, :16]
    expected[: part.shape[0], : part.shape[1]] = part
    out = context.upload(np.full_like(expected, np.nan))
    tensor_map = croq.TensorMap(context, context.upload(array), expected.shape)
    fetch = croq.PtxKernel((INPUTS / "tma.ptx").read_text())
    fetch.launch(context, 1, 1, tensor_map, out, np.uint32(expected.nbytes))
    np.testing.assert_array_equal(out.numpy(), expected)


@pytest.mark.parametrize(
    ("change", "options", "rule"),
    [
        ({"address": 4104}, {}, "address must be aligned to 16 bytes, but is 8 past"),
        ({"strides": (256, 4)}, {}, "stride of its last dimension must be 1, but is 2"),
        ({"strides": (136, 2)}, {}, "dimension 0 must be a positive multiple of 16 .* 136 bytes"),
        ({"strides": (-128, 2)}, {}, "positive multiple"),
        ({"strides": (1 << 40, 2)}, {}, r"below 2\^40"),
        ({"shape": (1 << 32, 64)}, {}, r"dimension 0 must be at most 2\^31"),
        ({"shape": (1,) * 6, "strides": (2,) * 6}, {"box": (8,) * 6}, "rank must be 1 to 5"),
        ({}, {"box": (257, 64)}, "dimension 0 of the box must be 1 to 256, but is 257"),
        ({}, {"box": (8, 4)}, "row of the box must be a multiple of 16 bytes, but is 8"),
        ({}, {"swizzle": 64}, "must fit the 64-byte swizzle, but is 128 bytes"),
        ({}, {"swizzle": 256}, "swizzle must be 32, 64 or 128"),
    ],
)
def test_tensor_map_rules_are_named(context, change, options, rule):
    array = dataclasses.replace(croq.DeviceArray(4096, np.dtype("f2"), (8, 64), (128, 2)), **change)
    with pytest.raises(croq.Error, match=f"TMA cannot take 'array': .*{rule}"):
        croq.TensorMap(context, array, **{"box": (8, 64), **options})
