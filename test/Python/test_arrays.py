"""Arguments and results, on the chosen device."""

import array
import threading

import numpy as np
import pytest

import croq

WHOLE = np.arange(200, dtype=np.float32).reshape(10, 20)
VIEWS = {
    "dense": WHOLE[:4, :6].copy(),
    "offset": WHOLE[3:7, 5:11],
    "stepped": WHOLE[1:9:2, ::3][:, :6],
    "reversed": WHOLE[:4, :6][::-1, ::-1],
    "transposed": WHOLE[:6, :4].T,
    "broadcast": np.broadcast_to(WHOLE[0, :6], (4, 6)),
    "empty": WHOLE[:0, :6],
}


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldDLPack:
    def __init__(self, array):
        self.__dlpack__ = lambda stream=None: array.__dlpack__()
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack, memoryview])
@pytest.mark.parametrize("x", VIEWS.values(), ids=VIEWS)
def test_host_views(basics, x, wrap):
    whole = np.full((12, 9), -1, np.float32)
    expected = whole.copy()
    pick = lambda a: a[::-2, 2 : 2 + len(x)].T  # noqa: E731
    pick(expected)[...] = 2 * x
    basics.add(wrap(x), wrap(x), wrap(pick(whole)))
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize("x", VIEWS.values(), ids=VIEWS)
def test_device_views(basics, context, x):
    on_device, out = context.upload(x), context.upload(np.zeros(x.shape, np.float32))
    basics.add(on_device, out=out, y=on_device)
    np.testing.assert_array_equal(out.numpy(), 2 * x)


def test_host_arrays_keep_their_aliasing(basics):
    whole = WHOLE.copy()
    basics.add(whole[:, ::2], whole[:, ::2], whole[:, 1::2])
    np.testing.assert_array_equal(whole[:, 1::2], 2 * WHOLE[:, ::2])
    before = whole.copy()
    with pytest.raises(ValueError, match="'out' is written, but overlaps parameter 'x'"):
        basics.add(whole[1:], whole[1:], whole[:-1])
    np.testing.assert_array_equal(whole, before)


def test_a_result_is_where_the_arguments_are(basics, context):
    x = np.arange(5, dtype=np.float32)
    for argument in (x, array.array("f", x), OldDLPack(x)):
        np.testing.assert_array_equal(basics.squares(argument, 1), x * x + 1, strict=True)
    on_device = basics.squares(basics.squares(context.upload(x), 0), -1)
    np.testing.assert_array_equal(on_device.numpy(), x**4 - 1, strict=True)
    assert basics.squares(x[:0], 0).shape == (0,)
    assert basics.count(x) == 5


def test_the_signature_names_the_extents_of_a_result(library, context):
    source = "__co__ auto f(f32 [M, K] a) { f32 [K, 3, 2 * M, M] out{0}; return out; }"
    assert croq.load(library(source), context).f.result.shape == ("K", 3, None, "M")


def test_small_floats(widen):
    types = pytest.importorskip("ml_dtypes")
    x = np.array([0.5, -3, 12], types.float8_e4m3fn)
    y = np.array([1, 1.5, 0, 0, -4, 0], types.float8_e5m2)[::2]
    expected = np.array([2.25, -4.5, 12], types.bfloat16)
    np.testing.assert_array_equal(widen(x, y, 1.5), expected, strict=True)
    with pytest.raises(ValueError, match="'factor' of type bf16 is too large"):
        widen(x, y, 10**400)


GOOD = np.zeros((2, 3), np.float32)
READ_ONLY = np.frombuffer(bytes(24), np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        ([1.0], TypeError, "'out' must be an array, but is of type list"),
        (None, TypeError, "'out' must be an array, but is of type NoneType"),
        (GOOD.astype(np.float64), TypeError, "'out' must have elements of f32, but has f64"),
        (GOOD.astype(np.complex64), TypeError, "'out' must have .* f32, but has complex64"),
        (GOOD.astype(">f4"), TypeError, "'out' must have elements of f32, but has >f4"),
        (OnlyDLPack(GOOD.astype(np.complex64)), TypeError, "'out' must have elements of f32"),
        (OnlyDLPack(GOOD.astype(object)), TypeError, "'out' cannot be read as an array"),
        (GOOD[0].copy(), ValueError, "'out' must have rank 2, but has rank 1"),
        (np.zeros([1] * 9, np.float32), ValueError, "'out' has rank 9, but the limit is 8"),
        (np.zeros((2, 4), np.float32), ValueError, "N is 3 in .* 'x', but 4 in .* 'out'"),
        (np.zeros((2, 3), "f4,u1")["f0"], ValueError, "'out' must be whole elements of 4 bytes"),
        (np.zeros(25, np.uint8)[1:].view("f4").reshape(2, 3), ValueError, "'out' must be aligned"),
        (READ_ONLY, ValueError, "'out' must be writable, but its array is read-only"),
        (OnlyDLPack(READ_ONLY), ValueError, "'out' must be writable"),
        (memoryview(READ_ONLY), ValueError, "'out' must be writable"),
    ],
)
def test_a_bad_array_is_refused(basics, out, error, message):
    with pytest.raises(error, match=message) as failure:
        basics.add(GOOD, GOOD, out)
    assert isinstance(failure.value, croq.Error)
    assert basics.squares(np.full(1, 3, np.float32), 0) == 9


def test_bad_scalars_and_names_are_refused(basics):
    with pytest.raises(TypeError, match="'shift' of type s32 must be an integer, but is .* float"):
        basics.squares(GOOD[0], 1.5)
    with pytest.raises(ValueError, match="'shift' .* -2147483648 to 2147483647, but is 2147483648"):
        basics.squares(GOOD[0], 2**31)
    with pytest.raises(TypeError, match=r"needs the argument 'shift', but got \['shaft'\]"):
        basics.squares(GOOD[0], shaft=1)


def test_arrays_must_be_on_one_device(basics, context):
    here, elsewhere = context.upload(GOOD), croq.Context("sim").upload(GOOD)
    with pytest.raises(ValueError, match="'y' must be on .*, as 'x' is, but is on the host"):
        basics.add(here, GOOD, here)
    with pytest.raises(ValueError, match="'y' must be on the host, as 'x' is, but is on"):
        basics.add(GOOD, here, here)
    with pytest.raises(ValueError, match="'x' must be on .*, as the library is, but is on"):
        basics.count(elsewhere)


def test_a_host_span_takes_a_dense_device_array_in_place(basics, context):
    x, seen = context.upload(WHOLE), context.upload(np.zeros_like(WHOLE))
    for arguments in [(x, seen), (WHOLE, seen)]:
        np.testing.assert_array_equal(basics.doubled(*arguments).numpy(), 2 * WHOLE)
    assert (seen.numpy() == 2).all()
    on_host = np.zeros_like(WHOLE)
    np.testing.assert_array_equal(basics.doubled(x, on_host).numpy(), 2 * WHOLE)
    assert (on_host == 1).all()
    for view in (WHOLE.T, WHOLE[:1, 1:]):
        with pytest.raises(ValueError, match="'x' takes a device array only if .*'global'"):
            basics.count_on_host(context.upload(view))
    assert basics.count_on_host(context.upload(WHOLE[:0, 1:])) == 0
    with pytest.raises(ValueError, match="'seen' is written, but overlaps parameter 'x'"):
        basics.doubled(*(x.memory.view_like(WHOLE[1:], offset) for offset in (0, 80)))


def test_threads_share_a_library(basics):
    results = {}

    def work(shift):
        results[shift] = [basics.squares(WHOLE[0], shift) for _ in range(20)]

    threads = [threading.Thread(target=work, args=[shift]) for shift in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for shift in range(4):
        np.testing.assert_array_equal(results[shift], [WHOLE[0] ** 2 + shift] * 20)


def test_load_sees_a_rebuilt_file_and_refuses_others(library, context, tmp_path):
    path = tmp_path / "kernels.so"
    for value in (1, 2):
        path.write_bytes(library(f"__co__ s32 f() {{ return {value}; }}").read_bytes())
        assert croq.load(path, context).f() == value
    path.write_text("not a library")
    with pytest.raises(croq.Error, match="kernels.so is not from `croq build --emit shared`"):
        croq.load(path, context)
