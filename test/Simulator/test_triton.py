"""Calibration: PTX that Triton generates, against NumPy."""

import contextlib
import functools
import math

import ml_dtypes
import numpy as np
import pytest
import triton
import triton_kernels as kernels
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

import croq
from cases import CASES
from cases.base import UnsupportedError
from problems import NumPyArrays, Problem
from triton_peers import hopper

TYPE_NAMES = {
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float64": "fp64",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    "int8": "i8",
    "int32": "i32",
}
SEEDS = [None, 1, 2]


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with triton.knobs.cache.scope():
        triton.knobs.cache.dir = str(tmp_path_factory.mktemp("triton"))
        yield


@pytest.fixture(autouse=True)
def _lenient(monkeypatch):
    """Triton leaves out the proxy fences after `cp.async` and `mbarrier.init`."""
    monkeypatch.setenv("CROQ_SIM_SANITIZE", "lenient")


@functools.cache
def compile_kernel(function, types, constants, arch, options):
    types = iter(types)
    signature = {
        x: "constexpr" if x in dict(constants) else next(types) for x in function.arg_names
    }
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, (name, type) in enumerate(signature.items())
        if type[0] == "*" or (name, type) == ("K", "i32")
    }
    source = GluonASTSource if function.is_gluon() else ASTSource
    return triton.compile(
        source(function, signature, dict(constants), aligned),
        GPUTarget("cuda", arch, 32),
        dict(options),
    )


def describe(argument):
    if isinstance(argument, int):
        return "i32"
    if isinstance(argument, float):
        return "fp32"
    if isinstance(argument, tuple):
        array, box = argument
        return f"tensordesc<{TYPE_NAMES[array.dtype.name]}{list(box)}>"
    return "*" + TYPE_NAMES[argument.dtype.name]


def run(function, grid, *arguments, arch=90, seed=None, cluster=1, options=(), **constants):
    """Updates the arrays in place and returns the PTX. `(array, box)` is a tensor descriptor."""
    types = tuple(map(describe, arguments))
    options = (("num_ctas", cluster), *dict(options).items())
    compiled = compile_kernel(function, types, tuple(constants.items()), arch, options)
    context = croq.Context("sim", seed)
    descriptors = iter(compiled.metadata.tensordesc_meta or [])
    values, copies = [], []
    for argument in arguments:
        if isinstance(argument, int | float):
            values.append(np.int32(argument) if isinstance(argument, int) else np.float32(argument))
            continue
        array = argument[0] if isinstance(argument, tuple) else argument
        copy = context.upload(array)
        copies.append((array, copy))
        if isinstance(argument, tuple):
            meta = next(descriptors)
            swizzle = [0, 32, 64, 128][meta["swizzle"]]
            values.append(croq.TensorMap(context, copy, meta["block_size"], swizzle))
            values += map(np.int32, array.shape)
            values += (np.int64(stride // array.itemsize) for stride in array.strides)
        else:
            values.append(copy)
    unused_scratch = [np.uint64(0)] * 2
    threads, shared = 32 * compiled.metadata.num_warps, compiled.metadata.shared
    ptx = compiled.asm["ptx"]
    croq.PtxKernel(ptx).launch(
        context, grid, threads, *values, *unused_scratch, shared_bytes=shared
    )
    context.synchronize()
    for array, copy in copies:
        array[...] = copy.numpy()
    return ptx


def small_integers(shape, dtype, seed):
    """Every type holds these, and every order of summation gives the same product."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


@pytest.mark.parametrize(("arch", "dtype"), [(80, np.float32), (90, ml_dtypes.bfloat16)])
def test_add(arch, dtype):
    x, y, out = np.random.default_rng(0).normal(size=(3, 4096)).astype(dtype)
    expected = np.concatenate([(x + y)[:4001], out[4001:]])
    run(kernels.add, 4, x, y, out, 4001, arch=arch, BLOCK=1024)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("arch", [80, 90])
def test_softmax(arch, seed):
    x = np.random.default_rng(0).normal(size=(7, 781)).astype(np.float32)
    out = np.zeros_like(x)
    run(kernels.softmax, 7, x, out, 781, arch=arch, seed=seed, BLOCK=1024)
    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(out, weights / weights.sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("tile", "trans_a", "trans_b"),
    [
        pytest.param((64, 64, 16), False, True, id="swizzle32"),
        pytest.param((64, 32, 32), False, True, id="swizzle64"),
        pytest.param((128, 64, 64), False, True, id="swizzle128"),
        pytest.param((64, 16, 32), False, False, id="n-major32"),
        pytest.param((64, 32, 64), False, False, id="n-major64"),
        pytest.param((128, 128, 32), True, False, id="mn-major128"),
    ],
)
def test_tma_wgmma_gemm(tile, trans_a, trans_b, seed):
    (m, n, k), (tm, tn, tk) = (136, 200, 328), tile
    a, b = small_integers((m, k), np.float16, 1), small_integers((k, n), np.float16, 2)
    c = np.zeros((m, n), np.float16)
    ptx = run(
        kernels.tma_gemm,
        (math.ceil(m / tm), math.ceil(n / tn)),
        (a.T.copy(), (tk, tm)) if trans_a else (a, (tm, tk)),
        (b.T.copy(), (tn, tk)) if trans_b else (b, (tk, tn)),
        (c, (tm, tn)),
        k,
        seed=seed,
        TRANS_A=trans_a,
        TRANS_B=trans_b,
    )
    assert "wgmma.mma_async" in ptx
    assert "cp.async.bulk.tensor" in ptx
    np.testing.assert_array_equal(c, product(a, b))


@pytest.mark.parametrize("seed", SEEDS)
def test_gemm_on_clusters(seed):
    a, b = small_integers((2, 200, 192), np.float16, 1)
    c = np.zeros((200, 200), np.float16)
    operands = (a, (128, 64)), (b, (128, 64)), (c, (128, 128)), 192
    options = {"cluster": 2, "seed": seed, "TRANS_A": False, "TRANS_B": True}
    assert "%cluster_ctarank" in run(kernels.tma_gemm, (4, 2), *operands, **options)
    np.testing.assert_array_equal(c, product(a, b.T))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("swizzle", [32, 64, 128])
def test_wgmma_descriptors(swizzle, transposed):
    a, b = small_integers((2, 64, 64), np.float16, 3)
    c = np.zeros((64, 64), np.float32)
    ptx = run(kernels.staged_gemm, 1, a, b, c, N=64, SWIZZLE=swizzle, TRANSPOSED=transposed)
    assert "wgmma.mma_async" in ptx
    np.testing.assert_array_equal(c, product(a, b))


@pytest.mark.parametrize(
    ("arch", "dtype", "sum_type", "instruction"),
    [
        (90, ml_dtypes.bfloat16, np.float32, "m64n32k16.f32.bf16.bf16"),
        (90, np.float16, np.float16, "m64n32k16.f16.f16.f16"),
        (90, np.float32, np.float32, "m64n32k8.f32.tf32.tf32"),
        (90, ml_dtypes.float8_e4m3fn, np.float32, "m64n32k32.f32.e4m3.e4m3"),
        (90, ml_dtypes.float8_e5m2, np.float32, "m64n32k32.f32.e5m2.e5m2"),
        (90, np.int8, np.int32, "m64n32k32.s32.s8.s8"),
        (80, np.float16, np.float32, "m16n8k16.row.col.f32.f16.f16.f32"),
        (80, np.float16, np.float16, "m16n8k16.row.col.f16.f16.f16.f16"),
        (80, ml_dtypes.bfloat16, np.float32, "m16n8k16.row.col.f32.bf16.bf16.f32"),
        (80, np.float32, np.float32, "m16n8k8.row.col.f32.tf32.tf32.f32"),
        (80, np.float64, np.float64, "m8n8k4.row.col.f64.f64.f64.f64"),
        (80, np.int8, np.int32, "m16n8k32.row.col.satfinite.s32.s8.s8.s32"),
        (89, ml_dtypes.float8_e4m3fn, np.float32, "m16n8k32.row.col.f32.e4m3.e4m3.f32"),
    ],
)
def test_pipelined_gemm(arch, dtype, sum_type, instruction):
    a, b = small_integers((64, 176), dtype, 4), small_integers((32, 176), dtype, 5)
    for seed in SEEDS:
        c = np.zeros((64, 32), sum_type)
        ptx = run(kernels.gemm, 1, a, b, c, 176, arch=arch, seed=seed, M=64, N=32, STEP=32)
        assert instruction in ptx
        assert "cp.async.c" in ptx
        np.testing.assert_array_equal(c, product(a, b.T))


def test_triton_has_no_proxy_fence_after_cp_async(monkeypatch):
    monkeypatch.delenv("CROQ_SIM_SANITIZE")
    a, b, c = np.ones((64, 176), np.float16), np.ones((32, 176), np.float16), np.ones((64, 32), "f")
    with pytest.raises(croq.Error, match=r"(?s)wgmma.*missing proxy fence.*'cp\.async\.cg"):
        run(kernels.gemm, 1, a, b, c, 176, M=64, N=32, STEP=32)


@pytest.mark.parametrize(("arch", "instruction"), [(90, "}, {%r"), (80, ".trans")])
def test_left_operand_from_registers(arch, instruction):
    a, b, c = small_integers((3, 64, 64), np.float16, 6)
    out = np.zeros((64, 64), np.float32)
    assert instruction in run(kernels.chained_gemm, 1, a, b, c, out, arch=arch, N=64)
    np.testing.assert_array_equal(out, product(product(a, b), c))


@pytest.mark.parametrize(
    ("op", "dtype", "combine"),
    [
        ("store", np.float32, lambda _, new: new),
        ("add", np.float16, np.add),
        ("max", np.int32, np.maximum),
    ],
)
def test_tma_box_at_edges(op, dtype, combine):
    source, target = small_integers((2, 3, 9, 32), dtype, 7)
    box = np.pad(source, ((0, 0), (2, 0), (0, 8)))[1:3, :8, 8:40]
    expected = target.copy()
    expected[2:, 3:, 16:] = combine(target[2:, 3:, 16:], box[:1, :6, :16])
    dense = np.zeros_like(box)
    run(kernels.tma_box, 1, (source, box.shape), (target, box.shape), dense, OP=op)
    np.testing.assert_array_equal(dense, box)
    np.testing.assert_array_equal(target, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "reference", "exponents"),
    [
        ("sin", math.sin, (-3, 30)),
        ("exp", math.exp, (-3, 1.9)),
        ("log", math.log, (-30, 30)),
        ("erf", math.erf, (-3, 1)),
        ("tanh", math.tanh, (-3, 2)),
        ("tgamma", math.gamma, (-3, 1.5)),
    ],
)
def test_libdevice(name, reference, exponents, dtype):
    x = np.logspace(*exponents, 128).astype(dtype)
    out = np.zeros_like(x)
    run(kernels.library_function, 1, x, out, NAME=name, N=128)
    np.testing.assert_allclose(out, list(map(reference, x)), rtol=10 * np.finfo(dtype).eps)


def test_shuffles_and_atomics():
    x = np.random.default_rng(8).integers(0, 1000, 256, np.int32)
    ordered, sums, counts = np.zeros_like(x), np.zeros_like(x), np.zeros(7, np.int32)
    run(kernels.sort_and_scan, 5, x, ordered, sums, counts, N=256)
    np.testing.assert_array_equal(ordered, np.sort(x))
    np.testing.assert_array_equal(sums, np.cumsum(x))
    np.testing.assert_array_equal(counts, 5 * np.bincount(x % 7))


def launch_on_the_simulator(function, *arguments, grid, warmup, **options):
    named = dict(zip(function.params, arguments, strict=True))
    constants = {p.name: x for p, x in named.items() if p.is_constexpr or x is None}
    values = [x for p, x in named.items() if p.name not in constants]
    run(function, grid, *values, options=options, **constants)


@pytest.mark.parametrize(
    ("case", "peer"),
    [
        pytest.param(case, peer, id=case.name)
        for case in CASES.values()
        for peer in case.peers
        if peer.name == "Triton" and case.targets and case.name != "gemm_plain"
    ],
)
def test_the_peers_of_the_benchmarks(case, peer, toolchain, simulator, sample, monkeypatch):
    monkeypatch.setattr(triton.JITFunction, "run", launch_on_the_simulator)
    monkeypatch.setattr(hopper, "tiles", lambda x, *box: (x, box))
    monkeypatch.setattr(hopper, "count_multiprocessors", lambda x: 2)
    monkeypatch.setattr(hopper, "scratch", lambda x, *shape: np.zeros(shape, np.float32))
    library = croq.load(case.variants[0].program(toolchain).emit("shared"), simulator)
    parameters = library.functions[case.function].parameters
    for size in sample(case.tiny_sizes, -1):
        problem = Problem(case, parameters, size, NumPyArrays())
        for config in sample(peer.space, 0):
            problem.poison(problem.written(problem.sets[0]))
            with contextlib.suppress(UnsupportedError if size != case.tiny_sizes[-1] else ()):
                result = peer.run(*peer.prepare(*problem.sets[0]), **config)
                assert problem.measure_error([result]) <= case.tolerance, (size, config)
