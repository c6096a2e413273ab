"""Runs generated programs on the simulator, and keeps those that fail."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import croq
from generator import generate
from generator.running import check


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz programs", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=5000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--keep", type=Path, default=Path(), help="where failures go")
    options = parser.parse_args()

    failures = 0
    for seed in range(options.first, options.first + options.count):
        with tempfile.TemporaryDirectory() as scratch:
            program, expected = generate(seed)
            try:
                check(program, expected, Path(scratch))
            except (AssertionError, croq.Error) as error:
                failures += 1
                kept = options.keep / f"program-{seed}"
                shutil.copytree(scratch, kept, dirs_exist_ok=True)
                (kept / "error").write_text(f"{program.arch} {program.scalars}\n{error}\n")
                lines = [line for line in str(error).splitlines() if "rror" in line]
                print(f"{kept}: {(lines or [str(error)])[0][:240]}", flush=True)
    seconds = sum(os.times()[:4])
    print(f"{failures} of {options.count} programs failed, in {seconds:.0f} s of CPU")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
