"""Fragments meet rows that start or end in the middle of a vector, in aligned arrays."""

import numpy as np
import pytest
from arrays import numbers, paste, window

TYPES = {"u8": np.uint8, "f16": np.float16, "s32": np.int32, "f64": np.float64}
SOURCE = "".join(
    f"""
__co__ void move_{name}(global {name} [M, N] x, global {name} [4, 256] seen, global {name} [M, N] y,
                        int step) {{
  parallel b by 1 : block {{
    frag {name} [4, 256] v;
    copy(v, x.eachtile(4, 256).step(1, 16).halo({{1, 16}}, {{0, 0}}).fill(9).at(0, step));
    copy(seen, v);
    copy(y.view(4, 256).from(1, step * 16 - 32), v);
  }}
}}"""
    for name in TYPES
)


@pytest.mark.parametrize("name", TYPES)
def test_every_remainder(build, name):
    move = getattr(build(SOURCE), f"move_{name}")
    for columns in [0, *range(33, 49)]:
        for step in (0, 2):
            x, frame = numbers(3, 64, dtype=TYPES[name])[:, :columns], np.ones((4, 64), TYPES[name])
            seen, expected = np.zeros((4, 256), TYPES[name]), frame.copy()
            move(x, seen, frame[:3, :columns], step)
            np.testing.assert_array_equal(seen, window(x, (4, 256), (-1, step * 16 - 16), 9))
            expected[:3, :columns] = paste(expected[:3, :columns], seen, (1, step * 16 - 32))
            np.testing.assert_array_equal(frame, expected)
