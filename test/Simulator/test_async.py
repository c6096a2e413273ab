"""Asynchronous work: it is right with its wait, and shows without."""

import ml_dtypes
import numpy as np
import pytest
from ptx_snippets import per_thread, run

import croq

POISON = -1
COPY = "cp.async.ca.shared.global [%s+{0}], [%a0+{0}], 4;"
COMMIT = "cp.async.commit_group;"
WAIT = "wait: mbarrier.try_wait.parity.shared.b64 %p0, [bar], 0; @!%p0 bra wait;"
BULK_LOAD = (
    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%a0], 16, [bar];"
)
BULK_STORE = (
    "cp.async.bulk.global.shared::cta.bulk_group [%a0], [%s], 16; cp.async.bulk.commit_group;"
)
BARRIER = ".shared .align 8 .b64 bar; mbarrier.init.shared.b64 [bar], 1; fence.proxy.async;"


def expect(size):
    return f"{BARRIER} mbarrier.arrive.expect_tx.shared.b64 _, [bar], {size};"


def read(offset=0):
    return f"ld.shared.b32 %r0, [%s+{offset}];"


def evaluate(context, code):
    return per_thread(context, code, np.arange(10, 14, dtype=np.int32), threads=1)[0]


TWO_GROUPS = COPY.format(0) + COMMIT + COPY.format(4) + COMMIT


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (TWO_GROUPS + read(), POISON),
        (TWO_GROUPS + "cp.async.wait_group 1;" + read(), 10),
        (TWO_GROUPS + "cp.async.wait_group 1;" + read(4), POISON),
        (TWO_GROUPS + COMMIT + "cp.async.wait_group 1;" + read(4), 11),
        (COPY.format(0) + "cp.async.wait_group 0;" + read(), POISON),
        (COPY.format(0) + "cp.async.wait_all;" + read(), 10),
        ("st.shared.b32 [%s], 5;" + COPY.format(0) + read(), POISON),
        ("cp.async.cg.shared.global [%s], [%a0], 16, 8; cp.async.wait_all;" + read(4), 11),
        ("cp.async.cg.shared.global [%s], [%a0], 16, 8; cp.async.wait_all;" + read(8), 0),
        ("cp.async.cg.shared.global [%s], [%a0+64], 16, 0; cp.async.wait_all;" + read(), 0),
        (
            BARRIER
            + COPY.format(0)
            + "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];"
            + WAIT
            + read(),
            10,
        ),
        (
            BARRIER
            + COPY.format(0)
            + "cp.async.mbarrier.arrive.shared.b64 [bar];"
            + COPY.format(4)
            + "mbarrier.arrive.shared.b64 _, [bar];"
            + WAIT
            + read(4)
            + "ld.shared.b32 %r1, [%s]; add.s32 %r0, %r0, %r1;",
            10 + POISON,
        ),
        (expect(16) + BULK_LOAD + WAIT + read(12), 13),
        (expect(16) + BULK_LOAD + read(12) + WAIT, POISON),
    ],
)
def test_load_completes_at_its_wait(unsanitized, code, expected):
    assert evaluate(unsanitized, code) == expected


@pytest.mark.usefixtures("unsanitized")
def test_seeds_vary_the_completion():
    def outcomes():
        code = TWO_GROUPS + "nanosleep.u32 1;" * 50 + read()
        return [evaluate(croq.Context("sim", seed), code) for seed in range(40)]

    assert set(outcomes()) == {10, POISON}
    assert outcomes() == outcomes()


@pytest.mark.parametrize(
    ("between", "seen", "stored"),
    [
        ("cp.async.bulk.wait_group 0;", 1, 1),
        ("cp.async.bulk.wait_group.read 0;", 10, 1),
        ("cp.async.bulk.wait_group.read 1;", 10, 2),
    ],
)
def test_bulk_store_reads_and_writes_late(unsanitized, between, seen, stored):
    data = np.arange(10, 14, dtype=np.int32)
    code = f"""st.shared.b32 [%s], 1; {BULK_STORE} {between}
        st.shared.b32 [%s], 2; ld.global.b32 %r0, [%a0]; cp.async.bulk.wait_group.read 0;"""
    assert per_thread(unsanitized, code, data, threads=1)[0] == seen
    assert data[0] == stored


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (BULK_STORE, "'cp.async.bulk.global.*exits while this bulk store may still be reading"),
        (expect(16) + BULK_LOAD, "exits while this bulk load may still be writing"),
        (expect(32) + BULK_LOAD + WAIT, "lacks 0 of 1 arrivals and 16 bytes"),
        (".shared .b64 bar;" + WAIT, "mbarrier at shared offset 0 is not initialised"),
        (BARRIER + "st.shared.b32 [bar], 0;" + WAIT, "has been overwritten"),
        (expect(16) + "mbarrier.arrive.shared.b64 _, [bar];", "too many arrivals"),
        ("mbarrier.init.shared.b64 [%s], 0;", "count must be from 1"),
        ("mbarrier.init.b64 [%a0], 1;", "in global memory, not shared"),
        ("cp.async.ca.shared.global [%s], [%a0], 4, 8;", "source size, 8, exceeds"),
        ("cp.async.ca.shared.global [%s], [%a0+4], 8;", "misaligned read of 8 bytes"),
        (BULK_STORE.replace("16", "8"), "multiple of 16 bytes, not 8"),
    ],
)
def test_misuse(simulator, code, message):
    with pytest.raises(croq.Error, match=message):
        evaluate(simulator, code)


def tensor_load(coordinates, size, offset=0):
    return f"""{expect(size)} fence.proxy.async;
        cp.async.bulk.tensor.{len(coordinates)}d.shared::cluster.global.mbarrier::complete_tx::bytes
        [%s+{offset}], [%a0, {{{", ".join(map(str, coordinates[::-1]))}}}], [bar]; {WAIT}"""


def tensor_store(coordinates):
    return f"""cp.async.bulk.tensor.{len(coordinates)}d.global.shared::cta.bulk_group
        [%a0, {{{", ".join(map(str, coordinates[::-1]))}}}], [%s];
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_tensor_load(context, rank, swizzle):
    shape, box = (2, 3, 2, 7, 20)[-rank:], (2, 2, 3, 8, (swizzle or 48) // 4)[-rank:]
    origin = (1, -1, 0, 2, -4)[-rank:]
    tensor = np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)
    window = tuple(slice(4 + o, 4 + o + b) for o, b in zip(origin, box, strict=True))
    chunks = np.pad(tensor, [(4, b) for b in box])[window].reshape(-1, 4)
    # Within each 128 bytes, the chunk's number is XORed with the line's.
    index = np.arange(len(chunks))
    expected = chunks[index ^ (index // 8 % max(swizzle // 16, 1))]

    out = np.zeros_like(expected)
    copy_out = BULK_STORE.replace("%a0", "%a1").replace("16", str(out.nbytes))
    code = tensor_load(origin, out.nbytes) + copy_out + "cp.async.bulk.wait_group 0;"
    map = croq.TensorMap(context, context.upload(tensor), box, swizzle)
    run(context, "prefetch.tensormap [%a0];" + code, map, out, shared=out.nbytes)
    np.testing.assert_array_equal(out, expected)


def test_tensor_store_overruns_to_16_bytes(simulator):
    whole = simulator.upload(np.zeros((2, 12), np.int32))
    view = whole.memory.view_like(np.zeros((2, 12), np.int32)[:, :5])
    run(simulator, tensor_store((0, 0)), croq.TensorMap(simulator, view, (1, 12)))
    np.testing.assert_array_equal(whole.numpy(), [[POISON] * 8 + [0] * 4, [0] * 12])


@pytest.mark.parametrize(
    ("code", "swizzle", "message"),
    [
        (tensor_load((0, 0), 64, offset=64), 0, "must be aligned to 128 bytes"),
        (tensor_load((0, 0), 64, offset=1024), 0, "invalid write .* of shared memory"),
        (tensor_load((0, 2), 64), 0, "innermost coordinate, 2, must be a multiple of 16 bytes"),
        (tensor_load((0,), 64), 0, "has rank 2"),
        (tensor_load((0, 0), 64), 64, "narrower than its swizzle"),
        (tensor_store((-1, 0)), 0, "negative coordinate -1"),
        (tensor_store((0, 0)).replace("%a0", "%a1"), 0, "not an encoded tensor map"),
    ],
)
def test_tensor_misuse(simulator, code, swizzle, message):
    tensor = np.zeros((8, 8), np.int32)
    map = croq.TensorMap(simulator, simulator.upload(tensor), (2, 8), swizzle)
    with pytest.raises(croq.Error, match=message):
        run(simulator, code, map, tensor)


FENCE = "wgmma.fence.sync.aligned;"
WGMMA = """wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3},
    %d1, %d1, %p1, 1, -1, 0, 0;
    wgmma.commit_group.sync.aligned; setp.eq.u32 %p1, 0, 0;"""


def fill(value):
    """Every row of both operands is the same 128 bytes, as the descriptor's offsets are 0."""
    half = int(np.float16(value).view(np.uint16))
    return f"""and.b32 %r9, %t, 63; mad.lo.u32 %r9, %r9, 2, %s; st.shared.b16 [%r9], {half};
        fence.proxy.async; bar.sync 0; shr.u32 %r9, %s, 4; cvt.u64.u32 %d1, %r9;"""


def wait_wgmma(pending):
    return f"wgmma.wait_group.sync.aligned {pending};"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (WGMMA + wait_wgmma(0) + fill(2), -16),
        (WGMMA + fill(2) + wait_wgmma(0), -64),
        (WGMMA + WGMMA + wait_wgmma(1) + fill(2) + wait_wgmma(0), -80),
        (
            WGMMA + "mov.b32 %r4, %r0; mov.b32 %r0, 0;" + wait_wgmma(0) + "add.f32 %r0, %r0, %r4;",
            -16,
        ),
    ],
)
def test_wgmma_reads_shared_memory_late(unsanitized, code, expected):
    out = per_thread(unsanitized, "setp.ne.u32 %p1, 0, 0;" + fill(1) + FENCE + code, threads=128)
    np.testing.assert_array_equal(out.view(np.float32), expected)


@pytest.mark.parametrize(
    ("code", "threads", "message"),
    [
        (FENCE + WGMMA, 128, "'st.global.b32'.* no wgmma.wait_group has waited for"),
        (FENCE + WGMMA + WGMMA + wait_wgmma(1), 128, "no wgmma.wait_group has waited for"),
        (WGMMA, 128, "no wgmma.fence"),
        (FENCE, 64, "whole warpgroup"),
        ("add.s64 %d1, %d1, 60;" + FENCE + WGMMA + wait_wgmma(0), 128, "'wgmma.mma.*invalid read"),
    ],
)
def test_wgmma_misuse(unsanitized, code, threads, message):
    with pytest.raises(croq.Error, match=message):
        per_thread(unsanitized, fill(1) + code, threads=threads)


@pytest.mark.parametrize(
    ("type", "mn_layout", "k_layout", "leading", "stride", "swizzle"),
    [
        ("tf32", ((8, 2), (4, 32)), ((4, 2), (1, 64)), 16, 8, 0),
        ("tf32", ((8, 2), (8, 64)), ((4, 2), (1, 4)), 1, 16, 32),
        ("bf16", ((8, 1, 2), (1, 8, 64)), ((8, 2), (8, 128)), 16, 8, 0),
        ("bf16", ((8, 2, 2), (1, 8, 128)), ((8, 2), (16, 256)), 16, 32, 32),
        ("bf16", ((8, 4, 2), (1, 8, 256)), ((8, 2), (32, 512)), 32, 64, 64),
    ],
)
def test_descriptor_examples_of_the_isa(
    context, type, mn_layout, k_layout, leading, stride, swizzle
):
    """The (shape, stride) layouts and the encoded offsets are those of the ISA's five figures."""

    def offsets(shape, strides):
        return np.dot(strides, np.unravel_index(np.arange(np.prod(shape)), shape, order="F"))

    dtype = np.dtype(np.float32 if type == "tf32" else ml_dtypes.bfloat16)
    place = (offsets(*mn_layout)[:, None] + offsets(*k_layout)) * dtype.itemsize
    place ^= (place >> 7) % max(swizzle // 16, 1) << 4
    n, k = place.shape
    b = np.random.default_rng(0).integers(-99, 99, (n, k)).astype(dtype)
    image = np.zeros(2048 // dtype.itemsize, dtype)
    image[place // dtype.itemsize] = b

    # A is in registers, and each of its rows is (1, 2, 3...).
    row = np.arange(1, k + 1).astype(dtype)
    descriptor = leading << 16 | stride << 32 | {0: 0, 64: 2, 32: 3}[swizzle] << 62
    sums = [f"%sum{i}" for i in range(n // 2)]
    stores = (f"st.global.b32 [%d2+{i // 4 * 32 + i % 2 * 4}], {s};" for i, s in enumerate(sums))
    code = f""".reg .b32 %sum<32>;
        mad.wide.u32 %d2, %t, 16, %a0; ld.global.v2.b64 {{%d3, %d4}}, [%d2];
        mad.lo.u32 %r0, %t, 16, %s; st.shared.v2.b64 [%r0], {{%d3, %d4}};
        fence.proxy.async; bar.sync 0;
        and.b32 %r0, %t, 3; mad.wide.u32 %d2, %r0, 4, %a1;
        ld.global.b32 %r1, [%d2]; ld.global.b32 %r2, [%d2+16];
        shr.u32 %r9, %s, 4; cvt.u64.u32 %d1, %r9; or.b64 %d1, %d1, {descriptor:#x}; {FENCE}
        wgmma.mma_async.sync.aligned.m64n{n}k{k}.f32.{type}.{type} {{{", ".join(sums)}}},
            {{%r1, %r1, %r2, %r2}}, %d1, 0, 1, 1 {", 1" if type == "bf16" else ""};
        wgmma.commit_group.sync.aligned; {wait_wgmma(0)}
        mad.wide.u32 %d2, %r0, 8, %a2; {" ".join(stores)}"""
    out = np.zeros(n, np.float32)
    run(context, code, image, row, out, threads=128, shared=2048)
    np.testing.assert_array_equal(out, b.astype(np.float32) @ row.astype(np.float32))
