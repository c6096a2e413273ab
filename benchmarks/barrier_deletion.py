"""Deletes each barrier, wait and fence of the examples in turn, and counts what is reported."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import croq
from cases import CASES
from cases.base import HOPPER, Case, Size, Variant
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

# Beside a case's own small sizes: a loop goes around its ring, and a block takes a second tile.
SIZES: dict[str, list[Size]] = {
    "gemm_f16": [(1152, 8, 64)],
    "gemm_fp8_blocks": [(128, 128, 1024), (1152, 128, 512)],
    "attention_128": [(9, 8)],
}


class Mutant(NamedTuple):
    """A library without one instruction."""

    line: int
    instruction: str
    image: bytes


def make_mutants(program: Program) -> Iterator[Mutant]:
    """Blanks out instructions of the fast variant, which a library holds as text."""
    program = replace(program, flags=["--line-info"])
    image, ptx = program.emit("shared").read_bytes(), program.emit("ptx").read_bytes()
    offset = image.index(ptx)
    for match in SYNCHRONISATION.finditer(ptx):
        start, end = offset + match.start(), offset + match.end()
        yield Mutant(
            int(LINE.findall(ptx, 0, match.start())[-1]),
            " ".join(match[0].decode().partition(";")[0].split()),
            image[:start] + re.sub(rb"\S", b" ", image[start:end]) + image[end:],
        )


def load(image: bytes, case: Case) -> croq.Function:
    return Library(image, croq.Context("sim")).functions[case.function]


def make_calls(case: Case, function: croq.Function) -> list[list[Any]]:
    sizes = [*case.tiny_sizes, *SIZES.get(case.name, [])]
    calls = [Problem(case, function.parameters, size, NumPyArrays()).sets[0] for size in sizes]
    if case.function == "attention":
        # In place and with no keys, only the last barrier keeps the output off the queries.
        queries, keys = calls[0][0].copy(), calls[0][1][:, :0]
        calls.append([queries, keys, keys, queries])
    return calls


def run(function: croq.Function, calls: Sequence[Sequence[Any]]) -> str:
    """The simulator's first report, or an empty string."""
    for arguments in calls:
        try:
            function(*arguments)
        except croq.Error as error:
            # A call that is refused at entry has shown nothing.
            if "kernel '" in str(error):
                return str(error)
    return ""


def delete_each(case: Case, program: Program) -> Iterator[tuple[Mutant, str]]:
    """Each mutant of a program, with its report."""
    program = replace(program, flags=["--line-info"])
    function = load(program.emit("shared").read_bytes(), case)
    calls = make_calls(case, function)
    if report := run(function, calls):
        sys.exit(f"error: {program.source} is reported as it is: {report}")
    for mutant in make_mutants(program):
        yield mutant, run(load(mutant.image, case), calls)


def list_variants(names: Sequence[str]) -> Iterator[tuple[Case, Variant]]:
    """Each example once, as it stands."""
    seen = set()
    for case in CASES.values():
        for variant in case.variants:
            if variant.source not in seen and (not names or variant.source in names):
                seen.add(variant.source)
                yield case, variant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="files in examples/ (default: all)")
    parser.add_argument("--store", type=Path, help="a directory that keeps what is compiled")
    options = parser.parse_args()
    if unknown := set(options.names) - {variant.source for _, variant in list_variants([])}:
        parser.error(f"no case has {', '.join(sorted(unknown))}")
    os.environ["CROQ_SIM_SANITIZE"] = "1"
    reported = total = 0
    with tempfile.TemporaryDirectory() as scratch:
        toolchain = Toolchain(options.store or Path(scratch))
        for (case, variant), arch in product(list_variants(options.names), [HOPPER, "sm_80"]):
            try:
                deletions = list(delete_each(case, variant.program(toolchain, arch)))
            except CompileError:
                # Some examples need Hopper.
                if arch == HOPPER:
                    raise
                continue
            missed = [mutant for mutant, report in deletions if not report]
            print(f"{variant} {arch}: {len(deletions) - len(missed)} of {len(deletions)}")
            for mutant in missed:
                print(f"  not reported: line {mutant.line}: {mutant.instruction}")
            reported += len(deletions) - len(missed)
            total += len(deletions)
    print(f"reported: {reported} of {total} ({reported / max(total, 1):.1%})")


if __name__ == "__main__":
    main()
