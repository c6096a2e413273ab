"""What the simulator reports of `.co` programs that pass every static check."""

import re

import numpy as np
import pytest
from arrays import EXAMPLES, blank, numbers

import croq
from croq.library import Library

pytestmark = pytest.mark.simulator_only

# Reports name the lines that are marked with a letter.
SOURCE = """
__co__ void shared_race(global s32 [64] a) {
  parallel t by 64 {
    shared s32 [64] s;
    s.at(t) = a.at(t);  // A
    a.at(t) = s.at(63 - t);  // B
  }
}
__co__ void blocks_race(global s32 [64] a) {
  parallel b by 2 : block {
    x = a.at(1 - b);  // C
    a.at(b) = x + 1;  // D
  }
}
__co__ void loaded_windows(global s32 [64] a, global s32 [2] origins) {
  parallel b by 2 : block {
    shared s32 [8] s {b};
    dma.copy s => a.view(8).from(origins.at(b));  // E
  }
}
__co__ void roles_race(global s32 [64] a) {
  parallel by 1 : block {
    shared s32 [64] s;
    parallel g by 2 : group {
      inthreads.async (g == 0) dma.copy a => s;  // F
      inthreads.async (g == 1) a.at(0) = s.at(5);  // G
    }
  }
}
__co__ void unset_shared(global s32 [64] a) {
  parallel by 1 : block {
    shared s32 [64] s;
    parallel t by 64 if (t < 63) s.at(t) = t;
    parallel t by 64 a.at(t) = s.at(t);  // H
  }
}
__co__ void unset_global(global s32 [64] a) {
  global s32 [64] scratch;
  parallel t by 64 a.at(t) = scratch.at(t);  // I
}
__co__ void unset_copied(global s32 [64] a) {
  global s32 [64] scratch;
  parallel by 1 : block {
    f = dma.copy scratch => shared;  // J
    parallel t by 64 a.at(t) = f.data.at(t);  // K
  }
}
__co__ void past_global(global s32 [64] a, global s32 [1] index) {
  global s32 [64] scratch;
  parallel by 1 scratch.at(index.at(0)) = 1;  // L
}
__co__ void past_shared(global s32 [64] a, global s32 [1] index) {
  parallel by 1 : block {
    shared s32 [64] s {0};
    a.at(0) = s.at(index.at(0));  // M
  }
}
__co__ void each_waits(global s32 [64] a) {
  parallel by 1 : block {
    shared event ping, pong;
    parallel g by 2 : group {
      inthreads.async (g == 0) {
        if (a.at(0) < 0) trigger ping;
        wait pong;  // N
      }
      inthreads.async (g == 1) {
        wait ping;  // O
        trigger pong;
      }
    }
  }
}
__co__ void stored_then_sent(global s32 [64] a) {
  parallel by 1 : block {
    shared s32 [64] s;
    parallel t by 64 s.at(t) = t;  // P
    tma.copy s => a;  // Q
  }
}
"""

FLAGS = ["--line-info", "--runtime-check=entry"]


def get_marks(error):
    """The marks of the lines that a report names."""
    lines = SOURCE.splitlines()
    return {lines[int(line) - 1][-1] for line in re.findall(r"\(kernel.co:(\d+)", str(error))}


@pytest.mark.parametrize(
    ("name", "extra", "cause", "marks"),
    [
        ("shared_race", None, "race: this .* of shared offset", "AB"),
        ("blocks_race", None, r"(?s)block \(1, 0, 0\).*race.*global.*block \(0, 0, 0\)", "CD"),
        ("loaded_windows", [3, 10], "race: this write .* after the write", "E"),
        ("roles_race", None, "race", "FG"),
        ("unset_shared", None, r"thread \(63, 0, 0\).*uninitialised memory", "H"),
        ("unset_global", None, "uninitialised memory", "I"),
        ("unset_copied", None, "uninitialised bytes were copied there", "JK"),
        ("past_global", [64], "invalid write of 4 bytes at offset 256 of a global", "L"),
        ("past_shared", [64], "invalid read of 4 bytes .*shared", "M"),
        ("each_waits", None, r"(?s)deadlock.*threads 0-31 .*lacks.*threads 32-63 .*lacks", "NO"),
    ],
)
def test_the_cause_and_its_lines_are_named(build, name, extra, cause, marks):
    arguments = [numbers(64), *([np.int32(extra)] if extra else [])]
    with pytest.raises(croq.Error, match=cause) as report:
        getattr(build(SOURCE, flags=FLAGS), name)(*arguments)
    assert get_marks(report.value) == set(marks)


def test_a_missing_proxy_fence(build, simulator):
    kernels, a = build(SOURCE, flags=FLAGS), blank(64)
    kernels.stored_then_sent(a)
    assert a.tolist() == list(range(64))
    fence = b"fence.proxy.async.shared::cta;"
    image = kernels.program.emit("shared").read_bytes().replace(fence, b" " * len(fence))
    with pytest.raises(croq.Error, match="missing proxy fence") as report:
        Library(image, simulator).stored_then_sent(simulator.upload(a))
    assert get_marks(report.value) == set("PQ")


@pytest.mark.parametrize("name", ["flash_attention", "gemm_fused", "layernorm", "sobel", "topk"])
def test_each_instruction_has_a_source_line(build, name):
    ptx = build(EXAMPLES / f"{name}.co", flags=["--line-info"]).ptx
    lines = [int(line) for line in re.findall(r"\.loc\s+\d+ (\d+)", ptx)]
    assert len(set(lines)) > 3
    assert 0 not in lines
    assert ptx.index(".loc") < ptx.index("ld.param")


def test_a_misaligned_access_in_device_code(build):
    source = """__device__ void bump(int *p) { *reinterpret_cast<long long *>(p + 1) += 1; }
    __co__ void f(global s32 [1] a) {
      parallel by 1 : block { shared s32 [4] s {0}; call bump(s); a.at(0) = s.at(1); }
    }"""
    with pytest.raises(croq.Error, match=r"\(kernel.co:[13]:\d+\).*(misaligned|not aligned)"):
        build(source, flags=FLAGS).f(blank(1))
