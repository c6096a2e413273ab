"""The harness must notice stray writes, or the execution tests prove less than they seem to."""

import numpy as np
import pytest

import croq
from croq.testing import call_guarded


class Poke:
    """Stands for a function f(x, out) that stores a NaN `offset` bytes from a parameter."""

    def __init__(self, context, index, offset):
        self.context, self.index, self.offset = context, index, offset
        self.parameters = [
            croq.Parameter("x", "f32", "global", written=False),
            croq.Parameter("out", "f32", "global", written=True),
        ]

    def __call__(self, *arrays):
        self.arrays = arrays
        target = arrays[self.index]
        offset = target.address + self.offset - target.memory.address
        target.memory.write(np.full(4, 0xFF, np.uint8), offset)


def test_a_write_to_an_element_comes_back(context):
    whole = np.zeros(8, np.float32)
    call_guarded(Poke(context, 1, -8), np.ones(4, np.float32), whole[::-2])
    np.testing.assert_array_equal(whole, [0, 0, 0, 0, 0, np.nan, 0, 0])


@pytest.mark.parametrize(
    ("index", "offset"),
    [(1, -4), (1, 4), (1, 28), (0, 0)],
    ids=["before", "in a gap", "after", "in an input"],
)
def test_any_other_write_fails(context, index, offset):
    with pytest.raises(AssertionError, match=f"the first is {offset} bytes from the start of"):
        call_guarded(
            Poke(context, index, offset), np.ones(4, np.float32), np.zeros(8, np.float32)[::2]
        )


def test_views_keep_their_alignment_and_aliasing(context):
    whole, poke = np.zeros(9, np.float32), Poke(context, 1, 0)
    call_guarded(poke, whole[1::2], whole[2::2])
    x, out = poke.arrays
    assert (x.address % 256, out.address - x.address, out.strides) == (4, 4, (8,))
