"""ptxas finds no spills, no stack frame and nothing to remark on in any example."""

import re
from pathlib import Path
from struct import iter_unpack, unpack_from

import pytest

from cases import CASES
from croq.testing import CompileError, Program

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.co"))
ARCHS = ["sm_80", "sm_86", "sm_89", "sm_90a"]
PROGRAMS = [
    *((path, {}) for path in EXAMPLES),
    *(
        (path, defines)
        for path in EXAMPLES
        if path.stem.startswith("flash_attention")
        for defines in [{"CAUSAL": 1}, {"HEAD": 64}, {"HEAD": 64, "CAUSAL": 1}]
    ),
]
EIATTR_FRAME_SIZE = 0x11
TOO_OLD = r"needs sm_90a|from sm_89|shared memory"


@pytest.mark.parametrize(
    ("path", "defines"), PROGRAMS, ids=lambda x: x.stem if isinstance(x, Path) else ",".join(x)
)
def test_example_stays_in_registers(toolchain, path, defines):
    for arch in ARCHS if not defines else ["sm_80", "sm_90a"]:
        try:
            cubin = Program(toolchain, path, arch, defines).emit("cubin")
        except CompileError as error:
            if arch != ARCHS[-1] and re.search(TOO_OLD, error.stderr):
                continue
            raise
        assert list_faults(cubin) == [], arch


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_tuned_variants_stay_in_registers(toolchain, sample, case):
    variants = sample(case.variants, len(case.variants) // 2)
    faults = {str(v): list_faults(v.program(toolchain).emit("cubin")) for v in variants}
    for variant in variants:
        # A library has the code for any strides too.
        library = variant.program(toolchain).emit("shared")
        faults[str(variant)] += (library.parent / "stderr").read_text().splitlines()
    assert {name: found for name, found in faults.items() if found} == {}


def list_faults(cubin):
    frames = set(frame_sizes(cubin.read_bytes()))
    remarks = (cubin.parent / "stderr").read_text().splitlines()
    return remarks + [f"stack frames of {frames} bytes"] * (frames != {0})


def frame_sizes(cubin):
    """From .nv.info, whose records are an attribute, a function's symbol and a value."""
    (table,), (size, count, names) = unpack_from("<Q", cubin, 40), unpack_from("<3H", cubin, 58)
    sections = [unpack_from("<I20xQQ", cubin, table + i * size) for i in range(count)]
    for name, start, length in sections:
        if cubin.startswith(b".nv.info\0", sections[names][1] + name):
            records = iter_unpack("<xB6xI", cubin[start : start + length])
            yield from (value for attribute, value in records if attribute == EIATTR_FRAME_SIZE)


def test_a_stack_frame_would_show(toolchain):
    source = """__co__ void f(global s32 [64] x) {
      parallel t by 1 : thread { local s32 [64] a; copy(a, x); x.at(0) = a.at(x.at(1) & 63); } }"""
    assert max(frame_sizes(Program(toolchain, source).emit("cubin").read_bytes())) >= 256
