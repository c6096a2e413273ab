"""Every scheme gives what the plain loop gives."""

import re

import numpy as np
import pytest
from arrays import LAYOUTS, numbers

import croq

SCHEMES = {1: 1, 2: 2, 3: 3, 5: 5, "simplex": 3, "duplex": 1}

# `b` becomes twice `a`, plus the number of the tile.
SCALE = """
__co__ void {name}(global f32 [R, C] a, global f32 [R, C] b, int n) {{
  parallel p by 2 : block
    foreach k in {count} : pipeline(SCHEME) {{
      x = dma.copy a.subspan({tile}).at(p, k) => shared;
      shared f32 [{tile}] y;
      apply {{i, j}} in y.span y.at(i, j) = 2 * x.data.at(i, j) + k;
      dma.copy y => b.subspan({tile}).at(p, k);
    }}
}}
"""
TILES = [(8, 32), (1, 4), (1, 1), (2, 3)]


def draw(*shape):
    return numbers(*shape, dtype=np.float32)


def check_scale(function, tile, count):
    rows, columns = tile
    a = draw(2 * rows, 8 * columns)
    b, expected = np.zeros((2, *a.shape), np.float32)
    done = max(count, 0) * columns
    expected[:, :done] = 2 * a[:, :done] + np.arange(done) // columns
    function(a, b, count)
    np.testing.assert_array_equal(b, expected, f"{count} tiles of {tile}")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_trip_count(build, arch, scheme):
    counts = range(SCHEMES[scheme] + 3)
    # Static counts take turns with the tiles, since each is a kernel of its own.
    cases = [("n", tile) for tile in TILES] + [(n, TILES[n % 3]) for n in counts]
    source = "".join(
        SCALE.format(name=f"scale{i}", count=count, tile=f"{tile[0]}, {tile[1]}")
        for i, (count, tile) in enumerate(cases)
    )
    for seed in (None, 1, 2):
        kernels = build(source, arch=arch, defines={"SCHEME": scheme}, seed=seed)
        for i, (count, tile) in enumerate(cases):
            for n in [-1, *counts] if count == "n" else [count]:
                check_scale(getattr(kernels, f"scale{i}"), tile, n)


def scale(tile="8, 32"):
    return SCALE.format(name="scale", count="n", tile=tile)


def test_the_engines(build):
    hopper = build(scale(), defines={"SCHEME": 2}).ptx
    assert "cp.async.bulk.tensor.2d.shared::cluster.global" in hopper
    assert "cp.async.bulk.tensor.2d.global.shared::cta" in hopper
    assert "cp.async.cg" not in hopper
    ampere = build(scale(), arch="sm_80", defines={"SCHEME": 4}).ptx
    assert "cp.async.cg.shared.global" in ampere
    # In the interior's loop, and in that of the edges.
    assert re.findall(r"cp.async.wait_group\s+(\d+)", ampere) == ["2", "2"]
    assert "st.global.v4" in ampere


def test_an_import_that_cannot_be_widened_still_overlaps(build):
    source = write_loops(["shift_left"])
    ptx = build(source, defines={"LOOP": ": pipeline(2)"}).ptx
    assert "cp.async.ca.shared.global" in ptx
    assert "ld.global" not in ptx


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("columns", [124, 126])
def test_operands_that_tma_cannot_take(build, layout, columns):
    kernels, a = build(scale(), defines={"SCHEME": 2}), draw(13, columns)
    for source in (LAYOUTS[layout](a), np.broadcast_to(a[0], a.shape)):
        b = LAYOUTS[layout](np.zeros_like(a))
        kernels.scale(source, b, 5)
        np.testing.assert_array_equal(b, 2 * source + np.arange(columns) // 32)


def test_tma_stores_stop_at_the_end_of_a_row(build):
    a, b = draw(2, 13, 128)[..., :126]
    build(scale(), defines={"SCHEME": 2}).scale(a, b, 4)
    np.testing.assert_array_equal(b, 2 * a + np.arange(126) // 32)


def test_empty_operands(build, arch):
    kernels = build(scale(), arch=arch, defines={"SCHEME": 2})
    for shape in [(0, 64), (16, 0)]:
        assert kernels.scale(np.zeros(shape, np.float32), np.zeros(shape, np.float32), 2) is None


# Each loop is given arrays of 16 by 256, and `ids`, which is a permutation of 0 to 7.
TWICE = "apply {i, j} in x.span y.at(i, j) = 2 * x.data.at(i, j);"
LOOPS = {
    "several": """
  parallel p by 2 : block
    foreach k in n LOOP {
      x = dma.copy a.subspan(8, 32).at(p, k) => shared;
      u = dma.copy a.eachtile(8, 32).border(wrap).halo({3, 1}, {0, 0}).at(p, k) => shared;
      v = dma.transp<1, 0> a.subspan(8, 32).at(1 - p, k) => shared;
      shared f32 [8, 32] y, z;
      apply {i, j} in y.span y.at(i, j) = x.data.at(i, j) - u.data.at(i, j);
      dma.copy y => b.subspan(8, 32).at(p, k);
      apply {i, j} in z.span z.at(i, j) = v.data.at(j, i) * y.at(7 - i, j);
      dma.copy z => c.subspan(8, 32).at(p, 7 - k);
    }""",
    "two_indices": f"""
  parallel p by 1 : block
    foreach {{r, k}} in [n / 2, n] LOOP {{
      x = dma.copy a.subspan(4, 32).at(r, k) => shared;
      shared f32 [4, 32] y;
      {TWICE}
      dma.copy y => b.subspan(4, 32).at(r, k);
    }}""",
    "ranges": """
  parallel p by 1 : block
    with r in 4, k in n
      foreach r(1::), k(1::2) LOOP {
        x = dma.copy a.subspan(4, 32).at(r, k) => shared;
        dma.copy x.data => b.subspan(4, 32).at(3 - r, k);
      }""",
    "nested": """
  parallel p by 1 : block
    foreach r in 3 LOOP {
      u = dma.copy a.subspan(4, 32).at(r, 7) => shared;
      foreach k in n - r LOOP {
        x = dma.copy a.subspan(4, 32).at(r, k) => shared;
        shared f32 [4, 32] y;
        apply {i, j} in y.span y.at(i, j) = x.data.at(i, j) + u.data.at(3 - i, j);
        dma.copy y => b.subspan(4, 32).at(r, k);
      }
      dma.copy u.data => c.subspan(4, 32).at(r, 0);
    }""",
    "in_place": """
  parallel p by 2 : block
    foreach k in n LOOP {
      x = dma.copy b.subspan(8, 32).at(p, k) => shared;
      apply {i, j} in x.span x.data.at(i, j) += k;
      dma.copy x.data => b.subspan(8, 32).at(p, k);
    }""",
    "shift_left": """
  parallel p by 2 : block
    foreach k in n LOOP {
      x = dma.copy b.view(8, 32).from(8 * p, 32 * k + 5) => shared;
      dma.copy x.data => b.subspan(8, 32).at(p, k);
    }""",
    "running_sum": """
  parallel p by 2 : block {
    shared f32 [8, 32] sum {0};
    foreach k in n LOOP {
      x = dma.copy a.subspan(8, 32).at(p, k) => shared;
      apply {i, j} in sum.span sum.at(i, j) += x.data.at(7 - i, j);
      dma.copy sum => b.subspan(8, 32).at(p, k);
    }
  }""",
    "outer_buffer": """
  parallel p by 2 : block {
    shared f32 [8, 32] x {1};
    left = x.subspan(8, 16).at(0, 0);
    foreach k in n LOOP {
      dma.copy a.subspan(8, 32).at(p, k) => x;
      dma.copy left => b.subspan(8, 16).at(p, k);
    }
    dma.copy x => c.subspan(8, 32).at(p, 7);
    foreach k in n / 2 LOOP {
      dma.copy b.subspan(8, 32).at(p, k) => x;
      dma.copy x => c.subspan(8, 32).at(p, k);
    }
  }""",
    "widened_outer_buffer": """
  parallel p by 2 : block {
    shared f32 [8, 30] x;
    foreach k in n + 1 LOOP {
      dma.copy a.view(8, 30).from(8 * p, 24 * k - 1) => x;
      x.at(1, k) += 1;
      dma.copy x => b.subspan(8, 30).at(p, k);
    }
    dma.copy x => c.subspan(8, 30).at(p, 0);
  }""",
    "halves": """
  parallel p by 2 : block
    foreach k in n LOOP {
      shared f32 [8, 32] x;
      dma.copy a.subspan(8, 16).at(p, k) => x.subspan(8, 16).at(0, 1);
      dma.copy a.subspan(8, 16).at(p, k + 8) => x.subspan(8, 16).at(0, 0);
      dma.copy x => b.subspan(8, 32).at(p, k);
    }""",
    "loaded_scalars": """
  parallel p by 2 : block
    foreach k in __min(ids.at(p), n) + 1 LOOP {
      id = ids.at(k);
      x = dma.copy a.subspan(8, 32).at(p, id) => shared;
      shared f32 [8, 32] u;
      dma.copy a.view(ids.at(id) + 1, 32).from(p, 3 * id) => u;
      dma.copy x.data => b.subspan(8, 32).at(p, k);
      dma.copy u => c.subspan(8, 32).at(p, id);
    }""",
    "overlapping_exports": """
  parallel p by 2 : block
    foreach k in n LOOP {
      x = dma.copy a.subspan(8, 32).at(p, k) => shared;
      dma.copy x.data => b.eachtile(8, 32).step(8, 12).at(p, k);
      dma.add x.data => c.eachtile(8, 32).step(4, 12).at(p, k);
    }""",
    "conditions": """
  parallel p by 2 : block
    foreach k in n LOOP {
      x = dma.copy a.subspan(8, 32).at(p, k) => shared;
      if (k % 2 == p) {
        u = dma.copy a.subspan(8, 32).at(1 - p, k) => shared;
        dma.copy u.data => c.subspan(8, 32).at(p, k);
      }
      f = dma.copy.async a.subspan(8, 32).at(p, 7 - k) => shared;
      wait f;
      apply {i, j} in x.span b.at(8 * p + i, 32 * k + j) = x.data.at(i, j) + f.data.at(i, j);
    }""",
    "run_time_tile": f"""
  parallel p by 2 : block
    foreach k in n LOOP {{
      x = dma.copy a.subspan(8, 3 * n + 1).at(p, k) => shared;
      shared f32 [8, 3 * n + 1] y;
      {TWICE}
      dma.copy y => b.subspan(8, 3 * n + 1).at(p, k);
    }}""",
    "run_time_tile_in_place": """
  parallel p by 2 : block
    foreach {r, k} in [2, n] LOOP {
      x = dma.copy b.subspan(n / 2 + 1, n + 9).at(2 * p + r, k) => shared;
      apply {i, j} in x.span x.data.at(i, j) += k;
      dma.copy x.data => b.subspan(n / 2 + 1, n + 9).at(2 * p + r, k);
    }""",
    "groups": """
  parallel p by 1 : block, g by 4 : group, t by 32 : thread
    foreach k in n - g LOOP {
      x = COPY a.subspan(4, 32).at(g, k) => shared;
      foreach i in 4 b.at(4 * g + i, 32 * k + t) = x.data.at(i, 31 - t);
      COPY x.data => c.subspan(4, 32).at(g, k);
    }""",
    "groups_and_block": """
  parallel p by 1 : block {
    shared f32 [4, 32] own[2];
    parallel g by 2 : group, t by 32 : thread
      foreach k in n LOOP {
        COPY a.subspan(4, 32).at(g, k) => own[g];
        all = COPY a.subspan(4, 32).at(3, k) => shared;
        b.at(g, 32 * k + t) = own[g].at(t % 4, 31 - t) + all.data.at(g, t);
      }
  }""",
    "some_threads": """
  parallel p by 1 : block, g by 3 : group, t by 32 : thread
    inthreads (g == 1)
      foreach k in n LOOP {
        x = COPY a.subspan(4, 32).at(1, k) => shared;
        foreach i in 4 b.at(i, 32 * k + t) = x.data.at(i, 31 - t);
        COPY x.data => c.subspan(4, 32).at(0, k);
      }""",
    "each_thread": """
  parallel p by 1 : block, t by 16 : thread
    foreach k in n LOOP {
      x = dma.copy a.subspan(1, 4).at(t, k) => shared;
      b.at(t, k) = x.data.at(0, 1) * x.data.at(0, 3);
    }""",
}


def write_loops(names):
    return "".join(
        f"__co__ void {name}(global f32 [16, 256] a, global f32 [16, 256] b,\n"
        f"    global f32 [16, 256] c, global s32 [8] ids, int n) {{{LOOPS[name]}\n}}\n"
        for name in names
    )


def run_loop(kernels, name, n):
    a, b, c = draw(3, 16, 256)
    getattr(kernels, name)(a, b, c, np.int32([6, 7, 0, 5, 1, 3, 2, 4]), n)
    return np.stack([b, c])


def check_loops(build, kernels, names):
    plain = build(write_loops(LOOPS), defines={"LOOP": " ", "COPY": "dma.copy"})
    for name in names:
        for n in (0, 1, 2, 3, 4, 8):
            expected = run_loop(plain, name, n)
            np.testing.assert_array_equal(run_loop(kernels, name, n), expected, f"{name}, n = {n}")
        assert (expected != draw(3, 16, 256)[1:]).any()


@pytest.mark.parametrize("scheme", [3, "simplex", "duplex"])
def test_loops_of_every_form(build, arch, scheme):
    defines = {"LOOP": f": pipeline({scheme})", "COPY": "dma.copy"}
    check_loops(build, build(write_loops(LOOPS), arch=arch, defines=defines, seed=1), LOOPS)


@pytest.mark.parametrize("scheme", [2, "duplex"])
def test_explicit_tma_in_groups(build, scheme):
    names = [name for name, loop in LOOPS.items() if "COPY" in loop]
    defines = {"LOOP": f": pipeline({scheme})", "COPY": "tma.copy"}
    check_loops(build, build(write_loops(names), defines=defines, seed=2), names)


def test_the_pass_alone_on_what_the_front_end_makes(build, tool):
    names = ["several", "two_indices", "nested", "in_place", "loaded_scalars", "groups"]
    source = "#define LOOP : pipeline(2)\n#define COPY dma.copy\n" + write_loops(names)
    imported = tool("croq-translate", "--import-co", input=source, name="loops.co")
    pipelined = tool("croq-opt", "--tileflow-pipeline-loops", input=imported)
    assert "pipeline" in imported
    assert "pipeline" not in pipelined
    check_loops(build, build(pipelined, suffix=".mlir"), names)


BAD = """__co__ void f(global f32 [N] a, global f32 [N] b, global s32 [8] ids) {{
  parallel p by 1 : block {{
    {before}
    foreach k in 8 : pipeline({scheme}) {{
      {first}
      {second}
    }}
  }}
}}
"""
IMPORT = "x = dma.copy a.subspan(32).at(k) => shared;"


@pytest.mark.parametrize(
    ("before", "first", "second", "cause", "lines"),
    [
        (
            "",
            IMPORT,
            "dma.copy x.data => a.subspan(32).at(k + 1);",
            "earlier iteration exports",
            "56",
        ),
        ("", IMPORT, "dma.add x.data => a.view(32).from(32 * k + 1);", "earlier iteration", "56"),
        ("", IMPORT, "a.at(32 * k + 32) = x.data.at(0);", "may have written before", "56"),
        (
            "",
            "x = dma.copy a.subspan(32).at(ids.at(k)) => shared;",
            "ids.at((k + 1) % 8) = x.data.at(0);",
            "elements of 'ids'",
            "56",
        ),
        (
            "mutable int i = 0;",
            "x = dma.copy a.subspan(32).at(i) => shared;",
            "i = x.data.at(0);",
            "depends on the loop's own work",
            "56",
        ),
        (
            "shared f32 [32] x {0};",
            "dma.copy x => b.subspan(32).at(k);",
            "dma.copy a.subspan(32).at(k) => x;",
            "'x' is also used",
            "65",
        ),
        (
            "shared f32 [32] x[2];",
            "dma.copy a.subspan(32).at(k) => x[k % 2];",
            "b.at(k) = x[0].at(0);",
            "outlives the iteration",
            "53",
        ),
    ],
)
def test_a_dependence_names_both_accesses(compile_error, before, first, second, cause, lines):
    errors = compile_error(BAD.format(before=before, scheme=2, first=first, second=second))
    assert re.search(rf"kernel.co:{lines[0]}:\d+: error: cannot pipeline .*{cause}", errors), errors
    assert re.search(rf"kernel.co:{lines[1]}:\d+: note:", errors), errors


ACROSS_THREADS = """
__co__ void exchange(global f32 [M, N] a) {
  parallel p by 1 : block, g by 2 : group, t by 32 : thread
    foreach k in 4 : pipeline(2) {
      x = dma.copy a.subspan(1, 32).at(g, k) => shared;
      a.at(1 - g, 32 * k + 32 + t) = x.data.at(0, t);
      sync.shared;
    }
}
__co__ void signalled(global f32 [M, N] a, global f32 [M, N] b) {
  parallel p by 1 : block {
    shared event full, done;
    parallel g by 2 : group, t by 32 : thread {
      inthreads.async (g == 0)
        foreach k in 4 { b.at(k, t) = k; trigger full; wait done; }
      inthreads.async (g == 1)
        foreach k in 4 : pipeline(2) {
          wait full;
          x = dma.copy b.subspan(1, 32).at(k, 0) => shared;
          a.at(k, t) = x.data.at(0, t);
          trigger done;
        }
    }
  }
}
"""


def test_a_dependence_on_other_threads_is_found(compile_error):
    errors = compile_error(ACROSS_THREADS)
    found = re.findall(r"kernel.co:(\d+):\d+: (error|note)", errors)
    assert set(found) == {("5", "error"), ("6", "note"), ("19", "error"), ("15", "note")}


def test_buffers_that_exceed_shared_memory(compile_error, build):
    first = "x = dma.copy a.subspan(16384).at(k) => shared;"
    errors = compile_error(BAD.format(before="", scheme=4, first=first, second="b.at(k) = 0;"))
    assert re.search(r"kernel.co:2:\d+: error: this kernel needs \d+ bytes of shared", errors)
    assert re.search(r"kernel.co:5:\d+: note: 262144 bytes for", errors)
    a = draw(16, 64)
    with pytest.raises(croq.Error, match="kernel.co:3:.*bytes of shared memory"):
        build(scale("8, n"), defines={"SCHEME": 4}).scale(a, a.copy(), 1000)
