"""Fragments and `apply`: layouts that follow use, and conversions where uses disagree."""

import re

import numpy as np
import pytest

SOURCE = """
#define KERNEL(name) __co__ void name(global f32 [M, N] x, global f32 [M, N] y)
#define BLOCK parallel p by 1 : block
#define V frag f32 [M, N] v; copy(v, x);
#define ACCUMULATOR                                                  \\
  shared f16 [M, 16] a {0}; shared f16 [N, 16] b {0};                \\
  V mma.row.row v, a, b;

KERNEL(elementwise) {
  BLOCK {
    V
    frag f64 [M, N] wide;
    copy(wide, v);
    apply {i, j} in v.span v.at(i, j) = wide.at(i, j) * 2 + i * 1000 + j;
    v += 1;
    copy(y, v);
  }
}

KERNEL(broadcasts) {
  BLOCK {
    ACCUMULATOR
    frag f32 [M] rows;
    frag f32 [N] columns;
    reduce_max(rows, v, 1);
    reduce_min(columns, v, 0);
    apply {i, j} in v.span v.at(i, j) += rows.at(i) * columns.at(j);
    copy(y, v);
  }
}

KERNEL(transposed) {
  BLOCK {
    V
    frag f32 [N, M] t;
    apply {i, j} in v.span t.at(j, i) = v.at(i, j);
    scan_sum(t, t, 0);
    apply {j, i} in t.span y.at(i, j) = t.at(j, i);
  }
}

KERNEL(reversed) {
  BLOCK {
    V
    frag f32 [M, N] w;
    apply {i, j} in v.span w.at(i, j) = v.at(M - 1 - i, (j + 1) % N) - v.at(i, j);
    copy(y, w);
  }
}

KERNEL(elements) {
  BLOCK {
    V
    foreach j in N v.at(0, j) += v.at(M - 1, N - 1 - j) * 0 + j;
    corner = v.at(M - 1, N - 1);
    apply {i, j} in v.span v.at(i, j) -= corner;
    copy(y, v);
  }
}

KERNEL(partial_sums) {
  BLOCK {
    ACCUMULATOR
    frag f32 [M] rows {0};
    frag f32 [N] columns {0};
    apply {i, j} in v.span {
      rows.at(i) += v.at(i, j);
      columns.at(j) += v.at(i, j);
    }
    all_reduce_sum(rows);
    all_reduce_sum(columns);
    apply {i, j} in v.span y.at(i, j) = rows.at(i) - columns.at(j);
  }
}

// Many threads hold each row's sum, and all of them must see y as it was.
KERNEL(effects_happen_once) {
  BLOCK {
    V
    frag f32 [M] rows;
    reduce_sum(rows, v, 1);
    apply i in rows.span {
      y.at(i, 0) += rows.at(i);
      rows.at(i) = y.at(i, 0);
    }
    apply {i, j} in v.span y.at(i, j) += rows.at(i);
  }
}

KERNEL(on_memory) {
  BLOCK {
    shared f32 [M, N] s;
    apply {i, j} in x.span s.at(i, j) = x.at(i, j) + 1;
    apply {i, j} in x.span y.at(i, j) += s.at(M - 1 - i, j);
  }
}

KERNEL(two_layouts) {
  BLOCK {
    ACCUMULATOR
    frag f32 [N, M] t {0};
    mma.row.row t, b, a;
    apply {i, j} in v.span t.at(j, i) += v.at(i, j);
    mma.store.transp t, y;
  }
}

KERNEL(part_of_a_fragment) {
  BLOCK {
    V
    apply {i, j} in [cdiv(M, 2), N] v.at(i, j) = 0;
    copy(y, v);
  }
}

// Every thread that holds a row must get what one of them finds in it.
KERNEL(writes_to_a_row) {
  BLOCK {
    V
    frag f32 [M] last {0};
    apply {i, j} in v.span if (j == N - 1) last.at(i) = v.at(i, j);
    apply {i, j} in v.span y.at(i, j) = last.at(i);
  }
}
"""

EXPECTED = {
    "elementwise": lambda x, i, j: x * 2 + i * 1000 + j + 1,
    "broadcasts": lambda x, i, j: x + x.max(1, keepdims=True) * x.min(0),
    "transposed": lambda x, i, j: x.cumsum(1),
    "reversed": lambda x, i, j: np.roll(x[::-1], -1, 1) - x,
    "elements": lambda x, i, j: (z := x + (i == 0) * j) - z[-1, -1],
    "partial_sums": lambda x, i, j: x.sum(1, keepdims=True) - x.sum(0),
    "effects_happen_once": lambda x, i, j: (x.sum(1, keepdims=True) + 1) * (1 + (j == 0)) + (j > 0),
    "on_memory": lambda x, i, j: x[::-1] + 2,
    "two_layouts": lambda x, i, j: x,
    "part_of_a_fragment": lambda x, i, j: x * (i >= -(-len(x) // 2)),
    "writes_to_a_row": lambda x, i, j: x[:, -1:] + 0 * j,
}
SHAPES = [("sm_90a", 64, 48), ("sm_80", 3, 100), ("sm_80", 33, 7), ("sm_90a", 1, 40)]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize(("arch", "m", "n"), SHAPES)
def test_values(build, arch, m, n, name):
    x = np.random.default_rng(m).integers(-99, 99, (m, n)).astype(np.float32)
    y = np.ones_like(x)
    getattr(build(SOURCE, arch, {"M": m, "N": n}), name)(x, y)
    np.testing.assert_array_equal(y, EXPECTED[name](x, *np.indices(x.shape)))


@pytest.mark.parametrize(("arch", "m", "n"), SHAPES)
def test_fragments_that_agree_stay_in_registers(build, arch, m, n):
    ptx = build(SOURCE, arch, {"M": m, "N": n}).ptx
    assert ".local" not in ptx
    elementwise = ptx.split(".entry")[1]
    assert not re.search(r"\.shared|shfl", elementwise)


MATRIX = "frag f32 [8, 8] v {1};"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("frag f32 [1024, 1024] v {0}; copy(x.subspan(1024, 1024), v);", "too large"),
        ("frag f32 [N] v {0};", "static"),
        (f"{MATRIX} f32 s; apply {{i, j}} in v.span s += v.at(i, j);", "use a reduction"),
        (
            f"{MATRIX} local f32 [8, 8] s; apply {{i, j}} in v.span s.at(i, j) = v.at(i, j);",
            "'copy'",
        ),
        (
            f"{MATRIX} frag f32 [8] s {{0}}; apply {{i, j}} in v.span s.at(i) += v.at(i, j);",
            "all_reduce_sum",
        ),
        (
            "frag f32 [8] s {0}; apply {i, j} in [8, N] s.at(i) += x.at(i, j); all_reduce_sum(s);",
            "holds partial sums",
        ),
        (
            "frag f32 [8, 8] v {0}; parallel t by 32 : thread copy(x.subspan(8, 8).at(t, 0), v);",
            "must be the same in all",
        ),
        (
            "frag f32 [8, 8] v; parallel t by 64 : thread {"
            "  copy(v, x.subspan(8, 8)); inthreads (t < 32) copy(x.subspan(8, 8), v); }",
            "not the same threads",
        ),
        ("frag f32 [8] v; reduce_sum(v, x.subspan(4, 8), 1);", "but the destination is"),
        ("frag f32 [8] v; apply i in v.span reduce_sum(v, x.subspan(8, 8), 1);", "apply"),
    ],
)
def test_errors(compile_error, body, message):
    source = f"__co__ void f(global f32 [N, N] x) {{ parallel p by 1 : block {{ {body} }} }}"
    assert re.search(rf"kernel.co:1:\d+: error: .*{message}", compile_error(source))
