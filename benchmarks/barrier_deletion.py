"""Deletes each barrier, wait and fence of the examples in turn, and counts what is reported."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import croq
from cases import CASES
from cases.base import EXAMPLES, HOPPER, Case, Size
from croq.library import Library
from croq.testing import CompileError, Program, Toolchain
from problems import NumPyArrays, Problem

# A wait for an mbarrier goes with the branch that repeats it.
SYNCHRONISATION = re.compile(
    rb"""(?:mbarrier\.(?:try|test)_wait[^;]*;\s*@!done\ bra\ WAIT
       | bar\.sync | bar\.warp\.sync | barrier\.sync | barrier\.cluster\.wait
       | cp\.async\.(?:bulk\.)?wait_(?:group|all) | wgmma\.wait_group | wgmma\.fence
       | fence\.
        )[^;]*;""",
    re.VERBOSE,
)
LINE = re.compile(rb"\.loc\s+\d+ (\d+)")

# Beside a case's own small sizes: a loop goes around its ring, runs both inside the array and at
# its edge, and a block takes a second tile.
SIZES: dict[str, list[Size]] = {
    "gemm_f16": [(768, 256, 64)],
    "gemm_plain": [(1152, 8, 64)],
    "gemm_fp8_blocks": [(132, 128, 1024), (1152, 128, 512)],
    "attention_128": [(9, 8)],
    "paged_decode": [(1, 8256)],
    "stencil3d": [(136, 12, 384)],
}
# For the examples that are no benchmark: the shapes of each function's f32 arguments.
SHAPES: dict[str, dict[str, list[Size]]] = {
    "systolic_conv.co": {"fir": [(607,), (8,), (600,)], "conv3x3": [(12, 40), (3, 3), (10, 38)]},
    "systolic_matmul.co": {"matmul": [(19, 21), (21, 17), (19, 17)]},
    "with_cpp.co": {"activate": [(1000,)]},
}

Call = tuple[str, Sequence[Any]]


class Mutant(NamedTuple):
    """A library without one instruction."""

    line: int
    instruction: str
    image: bytes


def make_mutants(program: Program) -> Iterator[Mutant]:
    """Blanks out instructions of the fast variant, which a library holds as text."""
    image, ptx = program.emit("shared").read_bytes(), program.emit("ptx").read_bytes()
    offset = image.index(ptx)
    for match in SYNCHRONISATION.finditer(ptx):
        start, end = offset + match.start(), offset + match.end()
        yield Mutant(
            int(LINE.findall(ptx, 0, match.start())[-1]),
            " ".join(match[0].decode().partition(";")[0].split()),
            image[:start] + re.sub(rb"\S", b" ", image[start:end]) + image[end:],
        )


def load(image: bytes) -> Library:
    return Library(image, croq.Context("sim"))


def find_case(source: str) -> Case | None:
    cases = (case for case in CASES.values() if any(k.source == source for k in case.kernels))
    return next(cases, None)


def make_calls(source: str, library: Library) -> list[Call]:
    case, arrays = find_case(source), NumPyArrays()
    if case is None:
        return [(name, [*map(arrays.normal, shapes)]) for name, shapes in SHAPES[source].items()]
    parameters = library.functions[case.function].parameters
    sizes = [*case.tiny_sizes, *SIZES.get(case.name, [])]
    calls = [Problem(case, parameters, size, arrays).sets[0] for size in sizes]
    if case.function == "attention":
        # In place and with no keys, only the last barrier keeps the output off the queries.
        queries, keys = calls[0][0].copy(), calls[0][1][:, :0]
        calls.append([queries, keys, keys, queries])
    return [(case.function, arguments) for arguments in calls]


def run(library: Library, calls: Sequence[Call]) -> str:
    """The simulator's first report, or an empty string."""
    for name, arguments in calls:
        try:
            library.functions[name](*arguments)
        except croq.Error as error:
            # A call that is refused at entry has shown nothing.
            if "kernel '" in str(error):
                return str(error)
    return ""


def delete_each(toolchain: Toolchain, source: str, arch: str) -> Iterator[tuple[Mutant, str]]:
    """Each mutant of an example, with its report."""
    case = find_case(source)
    defines = case.defines if case else None
    program = Program(toolchain, EXAMPLES / source, arch, defines, ["--line-info"])
    library = load(program.emit("shared").read_bytes())
    calls = make_calls(source, library)
    if report := run(library, calls):
        sys.exit(f"error: {source} is reported as it is: {report}")
    for mutant in make_mutants(program):
        yield mutant, run(load(mutant.image), calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="files in examples/ (default: all)")
    parser.add_argument("--store", type=Path, help="a directory that keeps what is compiled")
    options = parser.parse_args()
    sources = options.names or sorted(path.name for path in EXAMPLES.glob("*.co"))
    if unknown := [source for source in sources if not find_case(source) and source not in SHAPES]:
        parser.error(f"no arguments are known for {', '.join(unknown)}")
    os.environ["CROQ_SIM_SANITIZE"] = "1"
    reported = total = 0
    with tempfile.TemporaryDirectory() as scratch:
        toolchain = Toolchain(options.store or Path(scratch))
        for source, arch in product(sources, [HOPPER, "sm_80"]):
            try:
                deletions = list(delete_each(toolchain, source, arch))
            except CompileError:
                # Some examples need Hopper.
                if arch == HOPPER:
                    raise
                continue
            missed = [mutant for mutant, report in deletions if not report]
            print(f"{source} {arch}: {len(deletions) - len(missed)} of {len(deletions)}")
            for mutant in missed:
                print(f"  not reported: line {mutant.line}: {mutant.instruction}")
            reported += len(deletions) - len(missed)
            total += len(deletions)
    print(f"reported: {reported} of {total} ({reported / max(total, 1):.1%})")


if __name__ == "__main__":
    main()
