"""Waits that can end for some sizes only are checked before the launch."""

import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
#define PIPE(PRODUCED, FREE) \\
  parallel by 1 : block { \\
    shared event full[2], empty[2] = ready; \\
    shared s32 [32] ring[2]; \\
    parallel g by 2 : group { \\
      inthreads.async (g == 0) foreach k in PRODUCED { \\
        wait empty.at(k); \\
        dma.copy a.subspan(32).at(k) => ring[k % 2]; \\
        trigger full.at(k); \\
      } \\
      inthreads.async (g == 1) foreach k in cdiv(N, 32) { \\
        wait full.at(k); \\
        dma.copy ring[k % 2] => b.subspan(32).at(k); \\
        FREE \\
      } \\
    } \\
  }
__co__ void rounds_down(global s32 [N] a, global s32 [N] b) { PIPE(N / 32, trigger empty.at(k);) }
__co__ void never_frees(global s32 [N] a, global s32 [N] b) { PIPE(cdiv(N, 32), ) }
__co__ void frees_one_slot(global s32 [N] a, global s32 [N] b) {
  PIPE(cdiv(N, 32), if (k % 2 == 0) trigger empty[0];)
}
"""


@pytest.mark.parametrize(
    ("name", "good", "bad", "message"),
    [
        ("rounds_down", 320, 321, "'full' must complete 11 generations, .* at most 10"),
        ("never_frees", 64, 65, "would wait forever: generation 1 of slot 0 of 'empty'"),
        ("frees_one_slot", 96, 97, "would wait forever: generation 1 of slot 1 of 'empty'"),
    ],
)
def test_sizes_that_would_hang_are_refused(build, name, good, bad, message):
    kernel = getattr(build(SOURCE), name)
    for size in 0, good:
        b = blank(size)
        kernel(numbers(size), b)
        assert_array_equal(b, numbers(size))
    b = blank(bad)
    with pytest.raises(croq.Error, match=rf"kernel.co:\d+:\d+: error: .*{message}"):
        kernel(numbers(bad), b)
    assert_array_equal(b, 111)
