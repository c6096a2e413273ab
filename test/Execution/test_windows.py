"""`eachtile`: the values that TTL and cuTile give, the order of stores, and bad input."""

import itertools
import re

import numpy as np
import pytest
from tilings import Tiling, commas

import croq

TEN = np.arange(1, 11, dtype=np.float32)
IMAGE = np.arange(1, 16, dtype=np.float32).reshape(3, 5)
CUBE = np.arange(1, 9, dtype=np.float32).reshape(2, 2, 2)

COLLECTIONS = {
    "plain": Tiling((4,)),
    "overlapped": Tiling((4,), overlap=(2,)),
    "augmented": Tiling((6,), overlap=(2,), low=(1,), high=(1,)),
    "overlap_of_256": Tiling((260,), overlap=(256,)),
    "column_major": Tiling((2, 2), order=(1, 0)),
    "cubes": Tiling((2, 2, 2)),
    "depth_halo": Tiling((4, 2, 2), low=(1, 0, 0), high=(1, 0, 0)),
    "stepped": Tiling((4,), step=(2,)),
    "gapped": Tiling((2,), step=(3,)),
    "stepped_2d": Tiling((4, 2), step=(3, 2)),
    "swapped": Tiling((4, 2), step=(3, 2), order=(1, 0)),
    "transposed": Tiling((4, 2), step=(4, 3), order=(1, 0)),
    "minus_zero": Tiling((4,), fill="-0.0f"),
    "not_a_number": Tiling((4,), fill="nan"),
    "infinity": Tiling((4,), fill="inf"),
    "minus_infinity": Tiling((4,), fill="-inf"),
}


def write_gather(name, tiling):
    rank = len(tiling.tile)
    index = commas(f"i{d}" for d in range(rank))
    return f"""
__co__ auto {name}(f32 mdspan<{rank}> a) {{
  t = a.{tiling};
  f32 [t.grid, {commas(tiling.tile)}] tiles;
  parallel b by 1 : block
    foreach {{{index}}} in t.grid : pipeline(2) {{
      w = dma.copy t.at({index}) => shared;
      dma.copy w.data => tiles.subspan({"1, " * rank}{commas(tiling.tile)})
                              .at({index}{", 0" * rank}).span_as({commas(tiling.tile)});
    }}
  return tiles;
}}"""


@pytest.fixture
def tiles(build, arch):
    """Each function gives an array of the grid's dimensions and then the tile's."""
    return build("".join(itertools.starmap(write_gather, COLLECTIONS.items())), arch=arch)


def test_values_of_ttl(tiles):
    assert tiles.plain(TEN).tolist() == [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 0, 0]]
    assert (tiles.overlapped(TEN)[:, 0] - 1).tolist() == [0, 2, 4, 6]
    assert tiles.augmented(TEN).tolist() == [
        [0, 1, 2, 3, 4, 5],
        [4, 5, 6, 7, 8, 9],
        [8, 9, 10, 0, 0, 0],
    ]
    origins = [(0, 0), (0, 2), (2, 0), (2, 2), (4, 0), (4, 2)]
    corners = tiles.column_major(IMAGE)[..., 0, 0].ravel()
    assert corners.tolist() == [IMAGE[y, x] for x, y in origins]


def test_what_ttl_gets_wrong(tiles):
    assert tiles.cubes(CUBE).ravel().tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert tiles.depth_halo(CUBE).ravel().tolist() == [0] * 4 + list(range(1, 9)) + [0] * 4
    signal = np.arange(300, dtype=np.float32)
    np.testing.assert_array_equal(
        tiles.overlap_of_256(signal), np.lib.stride_tricks.sliding_window_view(signal, 260)[::4]
    )
    assert tiles.overlapped(TEN[:2]).tolist() == [[1, 2, 0, 0]]
    assert tiles.overlapped(TEN[:0]).shape == (0, 4)


def test_values_of_cutile(tiles):
    assert tiles.stepped(TEN)[3:].tolist() == [[7, 8, 9, 10], [9, 10, 0, 0]]
    assert tiles.gapped(TEN).tolist() == [[1, 2], [4, 5], [7, 8], [10, 0]]
    assert tiles.stepped_2d(np.ones((16, 10), np.float32)).shape[:2] == (6, 5)
    assert tiles.swapped(np.ones((16, 10), np.float32)).shape[:2] == (4, 8)
    assert tiles.transposed(np.ones((64, 16), np.float32)).shape[:2] == (4, 22)
    assert tiles.minus_zero(TEN)[2].tobytes() == np.float32([9, 10, -0.0, -0.0]).tobytes()
    np.testing.assert_array_equal(tiles.not_a_number(TEN)[2], [9, 10, np.nan, np.nan])
    assert tiles.infinity(TEN)[2].tolist() == [9, 10, np.inf, np.inf]
    assert tiles.minus_infinity(TEN)[2].tolist() == [9, 10, -np.inf, -np.inf]


FIVE_POINTS = """
__co__ void five_points(global f32 [H, W] a, global f32 [H, W] b) {
  windows = a.eachtile(4, 4).overlap(2, 2).halo({1, 1}, {1, 1});
  tiles = b.eachtile(2, 2);
  parallel p by 1 : block
    foreach {y, x} in tiles.grid : pipeline(SCHEME) {
      w = dma.copy windows.at(y, x) => shared;
      shared f32 [2, 2] sum;
      parallel {i, j} by [2, 2] : thread
        sum.at(i, j) = w.data.at(i, j + 1) + w.data.at(i + 1, j) + w.data.at(i + 1, j + 1)
                     + w.data.at(i + 1, j + 2) + w.data.at(i + 2, j + 1);
      dma.copy sum => tiles.at(y, x);
    }
}
"""


@pytest.mark.parametrize("scheme", [2, "simplex", "duplex"])
def test_five_point_sum_of_ttl(build, scheme):
    sums = np.zeros_like(IMAGE)
    build(FIVE_POINTS, defines={"SCHEME": scheme}).five_points(IMAGE, sums)
    assert sums.tolist() == [[9, 13, 17, 21, 19], [25, 35, 40, 45, 39], [29, 43, 47, 51, 39]]


# ---------------------------------------------------------------------------------------------
# The order of stores

NUMBER_TILES = """
__co__ void number(global s32 [N] a, int size, int step) {
  t = a.eachtile(SIZE).step(STEP);
  parallel b by 1 : block
    foreach i in t.grid(0)
      parallel e by THREADS : thread
        if (e < SIZE) t.at(i).at(e) = i + 1;
}
"""
COPY_TILES = """
__co__ void scatter(global s32 [M, 256] rows, global s32 [N] a) {
  t = a.eachtile(256).step(STEP);
  parallel b by 1 : block
    foreach i in M
      dma.copy rows.subspan(1, 256).at(i, 0).sqz() => t.at(i);
}
"""


@pytest.mark.parametrize(("size", "step"), [(4, 2), ("size", "step")])
def test_the_later_store_wins(build, size, step):
    a = np.zeros(10, np.int32)
    build(NUMBER_TILES, defines={"SIZE": size, "STEP": step, "THREADS": 4}).number(a, 4, 2)
    assert a.tolist() == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


@pytest.mark.parametrize("step", [100, 256, 300])
def test_only_overlapping_windows_get_a_barrier(build, step):
    kernels = build(COPY_TILES, defines={"STEP": step})
    assert ("bar.sync" in kernels.ptx) == (step < 256)
    a, tiling = np.zeros(1000, np.int32), Tiling((256,), step=(step,))
    rows = np.arange(tiling.grid(a)[0] * 256, dtype=np.int32).reshape(-1, 256)
    expected = tiling.store(a, rows)
    kernels.scatter(rows, a)
    np.testing.assert_array_equal(a, expected)


@pytest.mark.parametrize(("size", "step"), [(64, 64), (50, 70), ("size", "size")])
def test_disjoint_element_stores_get_no_barrier(build, size, step):
    defines = {"SIZE": size, "STEP": step, "THREADS": 64}
    assert "bar.sync" not in build(NUMBER_TILES, defines=defines).ptx


# Each has the statement that runs in block `p` of `n`, and the windows that it stores to.
PARALLEL_STORES = {
    "each": ("FILL(t.at(p))", lambda p, n: [p]),
    "every_other": ("FILL(t.at(2 * p))", lambda p, n: [2 * p]),
    "even_blocks": ("if (p % 2 == 0) FILL(t.at(p))", lambda p, n: [p] * (p % 2 == 0)),
    "runs": ("foreach j in 2 FILL(t.at(2 * p + j))", lambda p, n: [2 * p, 2 * p + 1]),
    "pairs": ("FILL(t.at(2 * p)) FILL(t.at(2 * p + 1))", lambda p, n: [2 * p, 2 * p + 1]),
    "backwards": ("FILL(t.at(8 - p))", lambda p, n: [8 - p]),
    "one_block": ("if (p == 0) foreach j in 3 FILL(t.at(j))", lambda p, n: [0, 1, 2] * (p == 0)),
    "spread": ("FILL(t.at(p * n))", lambda p, n: [p * n]),
    "short_runs": (
        "foreach j in n FILL(t.at(4 * p + j))",
        lambda p, n: range(4 * p, 4 * p + n),
    ),
}
PARALLEL = """
__co__ void {name}(global s32 [400] a, int n, int size, int step, int dilation) {{
  t = a.eachtile(size).step(step).dilate(dilation);
  parallel p by n : block {{ {statement} }}
}}
"""
FILL = "#define FILL(w) apply {e} in w.span w.at(e) = p + 1;\n"


@pytest.mark.parametrize("name", PARALLEL_STORES)
def test_a_call_is_refused_only_if_blocks_meet(build, name):
    functions = (PARALLEL.format(name=k, statement=v[0]) for k, v in PARALLEL_STORES.items())
    function = getattr(build(FILL + "".join(functions)), name)
    for n, size, step, dilation in itertools.product([1, 2, 3], [1, 3, 4], [1, 2, 3, 4], [1, 2, 4]):
        expected, do_meet = np.zeros(400, np.int32), False
        for p in range(n):
            for index in PARALLEL_STORES[name][1](p, n):
                window = expected[index * step :: dilation][:size]
                do_meet |= bool(np.any((window != 0) & (window != p + 1)))
                window[:] = p + 1
        a = np.zeros(400, np.int32)
        try:
            function(a, n, size, step, dilation)
            assert not do_meet, (n, size, step, dilation)
            np.testing.assert_array_equal(a, expected)
        except croq.Error as error:
            assert "overlapping windows of 'a'" in str(error)  # noqa: PT017
            assert not a.any()
            # The check knows the least and the greatest distance, not each one between.
            assert do_meet or (dilation > 1 and name != "each"), (n, size, step, dilation)


PARTS = """
__co__ void rows(global s32 [H, W] a, int height, int width, int down, int across) {
  t = a.eachtile(height, width).step(down, across);
  parallel y by t.grid(0) : block
    foreach x in t.grid(1)
      apply {i, j} in t.at(y, x).span t.at(y, x).at(i, j) = x + 1;
}
__co__ void grid(global s32 [H, W] a, int height, int width, int down, int across) {
  t = a.eachtile(height, width).step(down, across);
  parallel {y, x} by t.grid : block
    apply {i, j} in t.at(y, x).span t.at(y, x).at(i, j) = x + 1;
}
__co__ void heads(global s32 [N] a, int step) {
  t = a.eachtile(8).step(step);
  parallel p by t.grid(0) : block, e by 2 : thread
    t.at(p).at(e) = p;
}
__co__ void loaded_step(global s32 [N] a, global s32 [1] step) {
  parallel p by 2 : block, e by 4 : thread
    a.eachtile(4).step(step.at(0)).at(p).at(e) = 1;
}
"""


def test_only_the_dimensions_and_elements_in_parallel_count(build):
    kernels = build(PARTS)
    a = np.zeros((4, 6), np.int32)
    kernels.rows(a, 2, 4, 2, 2)
    assert a.tolist() == [[1, 1, 2, 2, 3, 3]] * 4
    with pytest.raises(croq.Error, match="dimension 0 they reach over 3 elements, but start 2"):
        kernels.rows(a, 3, 4, 2, 2)
    # One row of windows overlaps no other.
    kernels.grid(a, 6, 3, 4, 3)
    assert a.tolist() == [[1, 1, 1, 2, 2, 2]] * 4
    with pytest.raises(croq.Error, match="kernel.co:11:.*dimension 1"):
        kernels.grid(a, 2, 3, 2, 2)
    kernels.heads(a[0], 2)
    assert a[0].tolist() == [0, 0, 1, 1, 2, 2]
    with pytest.raises(croq.Error, match="reach over 2 elements, but start 1"):
        kernels.heads(a[0], 1)


def test_a_loaded_step_is_checked_on_the_device(build, monkeypatch):
    a = np.zeros(8, np.int32)
    build(PARTS).loaded_step(a, np.int32([4]))
    assert a.all()
    with pytest.raises(croq.Error, match="overlapping windows"):
        build(PARTS).loaded_step(a, np.int32([3]))


# ---------------------------------------------------------------------------------------------
# Bad input

BAD = """__co__ void f(global f32 [16, 16] a, global f32 [4, 4] b, int n) {{
  t = a.{collection};
  parallel p by 2 : block
    {statement};
}}
"""


@pytest.mark.parametrize(
    ("collection", "statement", "line", "cause"),
    [
        ("eachtile(4)", "", 2, "needs 2 extents, but has 1"),
        ("eachtile(4, 4).step(1, 2, 3)", "", 2, "'step' needs 2 values"),
        ("eachtile(4, 4).step(2, 0)", "", 2, "a step must be at least 1, but is 0"),
        ("eachtile(4, 4).overlap(4, 0)", "", 2, "an overlap must be below the tile"),
        ("eachtile(4, 4).order(0, 2)", "", 2, "is not a permutation"),
        ("eachtile(4, 4)", "dma.copy t.at(p, 4) => b", 4, "outside the grid"),
        ("eachtile(4, 4).overlap(2, 2)", "dma.copy t.at(p + 7, 0) => b", 4, "outside the grid"),
        ("eachtile(4, 4)", "dma.copy t.at(-1, p) => b", 4, "outside the grid"),
        ("eachtile(4, 4).step(3, 4)", "dma.copy b => t.at(p, 0)", 4, "overlapping windows of 'a'"),
        ("eachtile(4, 4).step(n, 3)", "dma.copy b => t.at(0, p)", 4, "overlapping windows of 'a'"),
        ("eachtile(400, 400)", "dma.copy t.at(0, 0) => shared", 3, "bytes of shared memory"),
    ],
)
def test_bad_collection_is_located(compile_error, collection, statement, line, cause):
    errors = compile_error(BAD.format(collection=collection, statement=statement or "q = p"))
    assert re.search(rf"kernel.co:{line}:\d+: error: .*{cause}", errors), errors


RUN_TIME_LISTS = """
__co__ int stepped(f32 [N] a, int size, int step, int halo, int dilation) {
  return a.eachtile(size).step(step).halo({halo}, {0}).dilate(dilation).grid(0);
}
__co__ int overlapped(f32 [N] a, int size, int overlap) {
  return a.eachtile(size).overlap(overlap).grid(0);
}
"""


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("stepped", (4, 0, 0, 1), "3:.*a step must be at least 1, but is 0"),
        ("stepped", (0, 1, 0, 1), "3:.*a tile's extent must be at least 1, but is 0"),
        ("stepped", (4, 1, -1, 1), "3:.*a halo must be at least 0, but is -1"),
        ("stepped", (4, 1, 0, -2), "3:.*a dilation must be at least 1, but is -2"),
        ("overlapped", (4, 4), "6:.*an overlap must be below the tile"),
        ("overlapped", (4, -1), "6:.*an overlap must be at least 0"),
    ],
)
def test_bad_run_time_value_is_located(build, function, arguments, cause):
    with pytest.raises(croq.Error, match=f"kernel.co:{cause}"):
        getattr(build(RUN_TIME_LISTS), function)(TEN, *arguments)
