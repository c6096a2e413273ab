"""Atomics, fences, numbered barriers, shared scalars, and events outside shared memory."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

TYPES = {
    "s8": np.int8,
    "u16": np.uint16,
    "s32": np.int32,
    "u32": np.uint32,
    "s64": np.int64,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
}
UPDATES = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "exch": lambda old, value: value,
    "cas": lambda old, value: np.where(old == 3, value, old),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def updates_of(name):
    return list(UPDATES)[: 6 if name.startswith("f") else None]


def write_updates(name):
    """Row u of `a` takes update u in global memory, and row u of `b` in shared memory."""
    statements = (
        f"old.at({side}, {u}, t) = __atomic_{update}"
        f"({array}.at({u}, t), {'3, ' * (update == 'cas')}v.at(t));"
        for side, array in enumerate("as")
        for u, update in enumerate(updates_of(name))
    )
    return f"""
    __co__ void update_{name}(global {name} [U, 5] a, global {name} [U, 5] b,
                              global {name} [5] v, global {name} [2, U, 5] old) {{
      parallel by 1 : block {{
        s = dma.copy b => shared;
        parallel t by 5 : thread {{ {" ".join(statements)} }}
        dma.copy s => b;
      }}
    }}"""


@pytest.mark.parametrize("name", TYPES)
def test_each_update_gives_the_old_value(build, name):
    kernels = build("".join(map(write_updates, TYPES)), "sm_80")
    updates = updates_of(name)
    start = np.array([3, -7, 12, 3, 100]).astype(TYPES[name])
    values = np.array([9, 5, -2, -1, 100]).astype(TYPES[name])
    a, b = (np.tile(start, (len(updates), 1)) for _ in range(2))
    old = np.zeros((2, *a.shape), a.dtype)
    getattr(kernels, f"update_{name}")(a, b, values, old)
    expected = [UPDATES[update](start, values) for update in updates]
    assert_array_equal(a, expected)
    assert_array_equal(b, expected)
    assert_array_equal(old, np.broadcast_to(start, old.shape))


SOURCE = """
__co__ void histogram(global s32 [N] keys, global s32 [10] counts) {
  parallel b by cdiv(N, 64) : block {
    shared s32 [10] own {0};
    parallel t by 64 : thread
      if (b # t < N) __atomic_add(own.at(keys.at(b # t)), 1);
    dma.add own => counts;
  }
}
__co__ void how_often(global s32 [4] counts) {
  parallel b by 3 : block {
    __atomic_add(counts.at(0), 1);
    parallel g by 2 : group {
      __atomic_add(counts.at(1), 1);
      parallel t by 32 : thread __atomic_add(counts.at(2), 1);
    }
    frag s32 [5] v {2};
    apply i in v.span __atomic_add(counts.at(3), v.at(i));
  }
}
__co__ void steal(global s32 [R, 64] a, global s32 [R, 64] b) {
  global s32 next;
  parallel p by 3 : block
    while (true) {
      int row = __atomic_add(next, 1);
      if (row >= R) break;
      f = dma.copy a.subspan(1, 64).at(row, 0) => shared;
      parallel t by 64 : thread b.at(row, t) += f.data.at(0, 63 - t);
    }
}
__co__ void tickets(global s32 [4, 32] a) {
  parallel by 1 : block {
    shared s32 next = 10;
    parallel g by 4 : group {
      int ticket = __atomic_add(next, 1);
      parallel t by 32 : thread a.at(g, t) = ticket;
    }
  }
}
__co__ int compact(global s32 [N] a, global s32 [N] out) {
  global s32 count;
  parallel t by N if (a.at(t) > 50) out.at(__atomic_add(count, 1)) = a.at(t);
  return count;
}
__co__ void edge(global s32 [6] a) {
  parallel t by 8 __atomic_add(a.subspan(4).at(t / 4).at(t % 4), 1);
}
__co__ void last_block_sums(global s32 [B] a, global s32 [1] total) {
  global s32 [B] squares;
  global s32 done;
  parallel b by B : block {
    squares.at(b) = a.at(b) * a.at(b);
    sync.fence : block;
    if (__atomic_add(done, 1) < B - 1) yield;
    sync.fence : block;
    foreach i in B total.at(0) += squares.at(i);
  }
}
__co__ void by_number(global s32 [32] a) {
  parallel by 1 : block, g by 4 : group {
    shared s32 [32] s;
    inthreads.async (g == 0) {
      parallel t by 32 : thread s.at(t) = a.at(t);
      __bar_arrive(1, 64);
    }
    inthreads.async (g == 1) {
      __bar_sync(1, 64);
      parallel t by 32 : thread a.at(t) = s.at(31 - t);
    }
    inthreads.async (g >= 2) sync.barrier : block;
  }
}
__co__ void shared_scalar(global s32 [64] a) {
  parallel by 1 : block {
    shared s32 z;
    z += 5;
    parallel t by 64 : thread if (t == 40) z *= a.at(t);
    parallel t by 64 : thread a.at(t) = z + t;
  }
}
__co__ void relay(global s32 [B, 64] a) {
  global event done[8];
  parallel b by B : block {
    if (b > 0) {
      wait done[b - 1];
      parallel t by 64 : thread a.at(b, t) += a.at(b - 1, 63 - t);
    }
    trigger done[b];
  }
  wait done[B - 1];
}
__co__ void own_event(int triggers) {
  parallel t by 2 {
    local event<2> e;
    foreach i in triggers trigger e;
    wait e;
  }
}
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE)


def test_histogram_checks_its_keys(kernels):
    keys, counts = numbers(333) % 10, np.zeros(10, np.int32)
    kernels.histogram(keys, counts)
    assert_array_equal(counts, np.bincount(keys))
    keys[7] = 10
    with pytest.raises(croq.Error, match="index 10 is outside"):
        kernels.histogram(keys, counts)


def test_an_atomic_happens_once_for_each_instance_of_its_level(kernels):
    counts = np.zeros(4, np.int32)
    kernels.how_often(counts)
    assert list(counts) == [3, 6, 192, 30]


def test_a_block_shares_the_result(kernels):
    a, b = numbers(8, 64), np.zeros((8, 64), np.int32)
    kernels.steal(a, b)
    assert_array_equal(b, a[:, ::-1])


def test_a_group_shares_the_result(kernels):
    a = blank(4, 32)
    kernels.tickets(a)
    assert_array_equal(np.sort(a, axis=0), np.repeat(np.arange(10, 14)[:, None], 32, axis=1))


def test_compaction(kernels):
    a, out = numbers(77), blank(77)
    count = kernels.compact(a, out)
    assert sorted(out[:count]) == sorted(a[a > 50])


def test_an_element_outside_the_parent_is_left_alone(kernels):
    a = numbers(6)
    kernels.edge(a)
    assert_array_equal(a, numbers(6) + 1)


def test_fences_publish_to_the_last_block(kernels):
    a, total = numbers(5), np.zeros(1, np.int32)
    kernels.last_block_sums(a, total)
    assert total[0] == (a * a).sum()


def test_numbered_barriers_are_kept_apart_from_the_compilers(kernels):
    a = numbers(32)
    kernels.by_number(a)
    assert_array_equal(a, numbers(32)[::-1])


def test_a_shared_scalar_is_one_for_the_block(kernels):
    a = numbers(64)
    kernels.shared_scalar(a)
    assert_array_equal(a, 5 * numbers(64)[40] + np.arange(64))


def test_a_global_event_orders_blocks(kernels):
    a, expected = numbers(4, 64), numbers(4, 64)
    kernels.relay(a)
    for b in range(1, 4):
        expected[b] += expected[b - 1, ::-1]
    assert_array_equal(a, expected)


def test_a_local_event_reports_a_wait_that_cannot_end(kernels):
    kernels.own_event(2)
    with pytest.raises(croq.Error, match="waits forever"):
        kernels.own_event(1)
