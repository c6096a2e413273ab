"""print and println. A GPU orders the lines of different threads as it likes."""

import ctypes

import numpy as np
import pytest

SOURCE = r"""
__co__ void values(global f16 [N] a, s8 small, u64 large, bool flag) {
  shape : [N, 3];
  pair = {N + 1, 0 - 2};
  print("100% %s %n {0} {} \"q\"\té ", small, " ", large);
  println(" ", flag, " ", !flag, " ", a.at(1), " ", shape, " ", pair, " ", a.span);
  parallel b by 1 : block {
    print("100% %s %n {0} {} \"q\"\té ", small, " ", large);
    println(" ", flag, " ", !flag, " ", a.at(1), " ", shape, " ", pair, " ", a.span);
  }
  println("end");
}

__co__ void levels(global f32 [64, 32] a) {
  parallel b by 2 : block {
    tile = dma.copy a => shared;
    println("block ", b, " ", tile.data.at(b, 1));
    parallel g by 2 : group {
      println("group ", b, g);
      parallel t by 32 : thread {
        if (t < 2) println("thread");
        inthreads (t == 31) println("last ", b, g, " ", t);
      }
    }
  }
}

__co__ void elements(global s32 [2, 3] a) {
  parallel b by 1 : block {
    frag s32 [2, 3] f{0};
    copy(f, a);
    apply {i, j} in f.span println(i, j, "=", f.at(i, j));
  }
}
"""


@pytest.fixture
def printed(capfd):
    def printed():
        ctypes.CDLL(None).fflush(None)
        return capfd.readouterr().out.splitlines()

    return printed


def test_host_and_device_print_each_type_alike_and_in_order(build, arch, printed):
    build(SOURCE, arch).values(np.array([0, -1.5], np.float16), -128, 2**64 - 1, True)
    line = '100% %s %n {0} {} "q"\té -128 18446744073709551615 true false -1.500000'
    assert printed() == [line + " [2, 3] {3, -2} [2]"] * 2 + ["end"]


def test_a_print_happens_once_for_each_instance_of_its_level(build, printed):
    build(SOURCE).levels(np.arange(64 * 32, dtype=np.float32).reshape(64, 32))
    groups = ["00", "01", "10", "11"]
    assert sorted(printed()) == [
        "block 0 1.000000",
        "block 1 33.000000",
        *(f"group {group}" for group in groups),
        *(f"last {group} 31" for group in groups),
        *["thread"] * 8,
    ]


def test_apply_prints_once_for_each_element(build, printed):
    a = np.arange(10, 16, dtype=np.int32).reshape(2, 3)
    build(SOURCE).elements(a)
    assert sorted(printed()) == [f"{i}{j}={a[i, j]}" for i, j in np.ndindex(a.shape)]
