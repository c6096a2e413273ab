"""Parallel stores to windows whose origins or sizes are not evenly spaced."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
#define COPY(SIZE, ORIGIN) dma.copy a.view(SIZE).from(ORIGIN) => b.view(SIZE).from(ORIGIN);
__co__ void squares(global s32 [N] a, global s32 [N] b, int blocks, int size) {
  parallel p by blocks : block COPY(size, (p + 2) * (p + 2))
}
__co__ void triangle(global s32 [N] a, global s32 [N] b, int blocks, int extra) {
  parallel p by blocks : block COPY(p + extra, p * (p + 1) / 2)
}
__co__ void shares(global s32 [N] a, global s32 [N] b, int blocks, int extra) {
  parallel p by blocks : block COPY((p + 1) * N / blocks - p * N / blocks + extra, p * N / blocks)
}
"""

WINDOWS = {
    "squares": lambda p, blocks, size: ((p + 2) ** 2, size),
    "triangle": lambda p, blocks, extra: (p * (p + 1) // 2, p + extra),
    "shares": lambda p, blocks, extra: (
        p * 30 // blocks,
        (p + 1) * 30 // blocks - p * 30 // blocks + extra,
    ),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_refused_exactly_if_windows_meet(build, name, monkeypatch):
    # The check must speak for itself, without the sanitizer.
    monkeypatch.setenv("CROQ_SIM_SANITIZE", "0")
    kernel, a = getattr(build(SOURCE, seed=1), name), numbers(30)
    for blocks in 1, 2, 7:
        for size in 0, 1, 2, 5, 6:
            stores = np.zeros(30, int)
            for origin, extent in (WINDOWS[name](p, blocks, size) for p in range(blocks)):
                stores[origin : origin + extent] += 1
            b = blank(30)
            if stores.max() > 1:
                with pytest.raises(croq.Error, match="overlapping windows of 'b'"):
                    kernel(a, b, blocks, size)
            else:
                kernel(a, b, blocks, size)
                assert_array_equal(b, np.where(stores, a, 111))


def test_static_windows_are_refused_at_compile_time(compile_error):
    source = """__co__ void f(global s32 [4] a, global s32 [64] b) {
      parallel p by 6 : block dma.copy a => b.view(4).from(p * p);
    }"""
    assert "windows of 'b': those of 0 and 1 meet" in compile_error(source)
