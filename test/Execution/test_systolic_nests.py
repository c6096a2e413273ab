"""Nests of other forms, each against the same source without its suffixes."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import croq

SIGNATURE = "(f32 [M, N] a, f32 [M, N] b, f32 [M] u, f32 [N] v)"

NESTS = {
    "wavefront": """
        foreach i = r(1:), j = c(1:) : unfold(j, 5), to(a, j)
          a.at(i, j) = (a.at(i - 1, j) + a.at(i, j - 1)) * 0.3f - a.at(i - 1, j - 1) * b.at(i, j);
    """,
    "wavefront_2d": """
        foreach i = r(1:), j = c(1:) : unfold(i, 6), unfold(j, 7)
          a.at(i, j) = (a.at(i - 1, j) + a.at(i, j - 1)) * 0.3f - a.at(i - 1, j - 1) * b.at(i, j);
    """,
    "looks_ahead": """
        foreach i = r(1:), j = c(:-3) : unfold(i, 4)
          a.at(i, j) = a.at(i - 1, j + 3) * 0.5f + a.at(i, j + 1);
    """,
    "wraps": """
        foreach r, c : unfold(c, 4)
          u.at(0) = u.at(0) * 0.5f + a.at(r, c) * v.at(c);
    """,
    "wraps_in_time": """
        foreach r, c : unfold(r, 4)
          u.at(0) = u.at(0) * 0.5f + a.at(r, c) * v.at(c);
    """,
    "strided": """
        foreach r(1::2), c(2::3) : unfold(c, 3)
          u.at(r) = u.at(r) * 0.5f + a.at(r, c) * v.at(c);
    """,
    "around": """
        foreach r {
          u.at(r) = 0.0f;
          foreach c : unfold(c, 4)
            u.at(r) += a.at(r, c) * v.at(c);
          u.at(r) = __sqrt(__fabs(u.at(r)));
        }
    """,
    "scalar_sum": """
        foreach r {
          sum = u.at(r);
          foreach c : unfold(c, 4)
            sum += a.at(r, c) * v.at(c);
          u.at(r) = sum;
        }
    """,
    "outer_variable": """
        f32 total = 1.0f;
        mutable int count = 0;
        foreach r, c : unfold(c, 3) {
          total = total * 0.5f + a.at(r, c);
          count += 1;
        }
        u.at(0) = total + count;
    """,
    "own_state": """
        foreach r : unfold(r, 4) {
          f32 running = 1.0f;
          foreach c {
            running = running * 0.5f + v.at(c);
            b.at(r, c) = running;
          }
          u.at(r) = running;
        }
    """,
    "triangle": """
        foreach r {
          foreach j in r : unfold(j, 3)
            if (j < N)
              u.at(r) -= a.at(r, j) * v.at(j);
        }
    """,
    "branches": """
        foreach r, c : unfold(c, 6) {
          if (c == 0) u.at(r) = 1.0f; else u.at(r) *= 0.75f;
          if (r + c < 7 && c > 1) u.at(r) += v.at(c);
          b.at(r, c) = u.at(r);
        }
    """,
    "by_data": """
        foreach r, c : unfold(c, 35), to(u, c)
          if (a.at(r, c) > u.at(r)) u.at(r) = a.at(r, c) + v.at(c);
    """,
    "own_loop": """
        foreach r, c : unfold(c, 5) {
          x = __fabs(a.at(r, c)) + u.at(r);
          while (x > 1.0f) x *= 0.5f;
          u.at(r) = x;
        }
    """,
    "skips": """
        foreach r, c : unfold(c, 4) {
          if (a.at(r, c) < 0.0f) continue;
          u.at(r) = u.at(r) * 0.5f + a.at(r, c);
        }
    """,
    "stops": """
        foreach r, c : unfold(c, 4), to(u, c) {
          if (a.at(r, c) > 1.0f) break;
          u.at(r) = u.at(r) * 0.5f + a.at(r, c);
        }
    """,
    "shifted_in_place": """
        foreach r, c(:-1) : unfold(c, 36)
          a.at(r, c) = a.at(r, c + 1) + v.at(c / 2);
    """,
}

# These have the blocks that they need.
KERNELS = {
    "overhanging": """
        parallel p by cdiv(M, 4) : block {
          rows = a.subspan(4, 48).at(p, 0);
          sums = u.subspan(4).at(p);
          foreach {i, j} in [4, 48] : unfold(j), to(sums, j)
            sums.at(i) = sums.at(i) * 0.5f + rows.at(i, j);
        }
    """,
    "staged": """
        parallel p by cdiv(M, 8) : block {
          shared f32 [8] sums {1.0f};
          foreach t in cdiv(N, 6) {
            tile = dma.copy a.subspan(8, 6).at(p, t) => shared;
            foreach {i, j} in [8, 6] : unfold(j)
              sums.at(i) = sums.at(i) * 0.5f + tile.data.at(i, j);
          }
          dma.copy sums => u.subspan(8).at(p);
        }
    """,
    "among_threads": """
        parallel p by M : block {
          shared f32 [70] row;
          parallel t by 70 : thread row.at(t) = t < N ? a.at(p, t) : 0.0f;
          foreach j = c(1:) : unfold(j, 67)
            row.at(j) += row.at(j - 1);
          foreach j = c(1:) : unfold(j, 3)
            row.at(j) -= row.at(j - 1) * 0.5f;
          parallel t by 70 : thread if (t < N) b.at(p, t) = row.at(t);
        }
    """,
    "picked": """
        parallel p by M : block {
          source = select(p % 2, a, b);
          foreach c : unfold(c, 8)
            u.at(p) = u.at(p) * 0.5f + source.at(p, c);
        }
    """,
    "block_variable": """
        parallel p by M : block {
          f32 sum = 2.0f;
          foreach c : unfold(c, 8) {
            local f32 [2] pair;
            foreach k in 2 pair.at(k) = k + 0.5f;
            sum = sum * pair.at(0) + a.at(p, c) * pair.at(c % 2);
          }
          u.at(p) = sum;
        }
    """,
}


def function(name, body):
    return f"__co__ void {name}{SIGNATURE} {{ with {{r, c}} in [M, N] {{ {body} }} }}\n"


def in_block(body):
    return f"parallel by 1 : block {{ {body} }}"


def without_suffixes(body):
    return re.sub(r" : unfold.*\)", "", body)


SOURCE = "".join(
    [function(name, body) for name, body in (NESTS | KERNELS).items()]
    + [function(f"plain_{name}", without_suffixes(body)) for name, body in KERNELS.items()]
    + [function(f"plain_{name}", without_suffixes(body)) for name, body in NESTS.items()]
    + [function(f"nested_{name}", in_block(NESTS[name])) for name in ("around", "scalar_sum")]
)


def run(kernel, rows, columns):
    rng = np.random.default_rng(1)
    shapes = (rows, columns), (rows, columns), rows, columns
    arrays = [rng.standard_normal(shape).astype("f4") for shape in shapes]
    kernel(*arrays)
    return np.concatenate([array.ravel().view("u4") for array in arrays])


@pytest.mark.parametrize("name", [*NESTS, *KERNELS, "nested_around", "nested_scalar_sum"])
def test_same_as_sequential(build, name):
    kernels = build(SOURCE)
    plain = getattr(kernels, "plain_" + name.removeprefix("nested_"))
    for size in (9, 41), (13, 5), (1, 1), (3, 0):
        assert_array_equal(run(getattr(kernels, name), *size), run(plain, *size), str(size))


AFFINE = """
func.func @carried(%a: memref<?x?xf32>, %v: memref<?xf32>, %u: memref<?xf32>,
                   %m: index, %n: index) {
  affine.for %i = 0 to %m {
    %first = affine.load %u[%i] : memref<?xf32>
    %sum = affine.for %j = 0 to %n iter_args(%partial = %first) -> f32 {
      tileflow.unfold %j factor 4
      %x = affine.load %a[%i, %j] : memref<?x?xf32>
      %y = affine.load %v[%j] : memref<?xf32>
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %partial, %product : f32
      affine.yield %next : f32
    }
    %result = arith.subf %sum, %first : f32
    affine.store %result, %u[%i] : memref<?xf32>
  }
  return
}

func.func @tiled(%a: memref<?x?xf32>, %v: memref<?xf32>, %u: memref<?xf32>, %m: index, %n: index) {
  affine.for %t = 0 to %n step 4 {
    affine.for %i = 0 to %m {
      affine.for %j = affine_map<(t) -> (t)>(%t) to min affine_map<(t)[n] -> (t + 4, n)>(%t)[%n] {
        tileflow.unfold %j
        %x = affine.load %a[%i, %j] : memref<?x?xf32>
        %y = affine.load %v[%j] : memref<?xf32>
        %partial = affine.load %u[%i] : memref<?xf32>
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %partial, %product : f32
        affine.store %next, %u[%i] : memref<?xf32>
      }
    }
  }
  return
}
"""


@pytest.mark.parametrize("name", ["carried", "tiled"])
def test_affine_forms(build, name):
    kernel = getattr(build(AFFINE, suffix=".mlir"), name)
    rng = np.random.default_rng(2)
    for m, n in (7, 10), (1, 4), (5, 1), (3, 0):
        a, v, u = (rng.standard_normal(shape).astype("f4") for shape in [(m, n), n, m])
        expected = u.copy()
        for j in range(n):
            expected += a[:, j] * v[j]
        if name == "carried":
            expected -= u
        kernel(a, v, u, m, n)
        assert_array_equal(u, expected)


def test_too_few_threads(build):
    kernel = build("""
        __co__ void scan(f32 [N] x) {
          parallel by 1 : block {
            parallel t by N : thread x.at(t) += 1.0f;
            foreach j in N - 1 : unfold(j, 40) x.at(j + 1) += x.at(j);
          }
        }""").scan
    x = np.zeros(45, "f4")
    kernel(x)
    assert_array_equal(x, np.arange(1, 46))
    with pytest.raises(croq.Error, match="40 PEs, but the block's threads are only 39"):
        kernel(x[:39])
