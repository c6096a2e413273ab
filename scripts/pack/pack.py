"""Packs the tests and benchmarks, with all that they compile, for a GPU host."""

import argparse
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).absolute().parent
ROOT = HERE.parents[1]
# The package's tests that need no compiler.
PACKAGE_TESTS = [f"test/Python/test_{topic}.py" for topic in ("arrays", "autotune", "frameworks")]
SOURCES = [
    "LICENSE",
    "benchmarks",
    "docs/language.md",
    "docs/tutorial.md",
    "examples",
    "include/croq/Runtime",
    "include/croq/Simulator",
    "lib/Runtime",
    "lib/Simulator",
    "pyproject.toml",
    "python/RuntimeModule",
    "python/croq",
    "test/Execution",
    "test/Python/Inputs",
    "test/Python/conftest.py",
    *PACKAGE_TESTS,
    "test/Runtime",
    # These check the simulator's reading of the ISA, and need no compiler.
    "test/Simulator/ptx_snippets.py",
    *(
        f"test/Simulator/test_{topic}.py"
        for topic in ("arithmetic", "async", "cluster", "memory_access", "threads")
    ),
    "test/conftest.py",
]
# The tests of the CUDA device need the mock driver.
LEFT_OUT = ["__pycache__", "test_cuda_device.py"]
# pytest and what it needs, then what the package needs: nothing in them is compiled.
BUNDLED = ["execnet", "iniconfig", "packaging", "pluggy", "pygments", "pytest", "pytest-xdist"]
BUNDLED += ["pybind11", "tqdm"]


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(*LEFT_OUT))
    else:
        shutil.copy(source, target)


def bundle(distribution: str, target: Path) -> None:
    for file in importlib.metadata.files(distribution) or []:
        if file.parts[0] != ".." and file.suffix != ".pyc":
            copy(Path(file.locate()), target / file)


def record(store: Path, commands: list[list[str]]) -> None:
    """Runs the commands on the simulator, which fills `store`."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build" / "python")}
    for command in commands:
        options = ["--device=sim", f"--store={store}"]
        if subprocess.call([sys.executable, *command, *options], cwd=ROOT, env=environment):
            sys.exit("error: nothing was packed, since the run on the simulator failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tests", "benchmarks"])
    parser.add_argument("--case", action="append", metavar="PATTERN", help="of the benchmarks")
    parser.add_argument("--arch", default="sm_90a", help="of the benchmarks")
    parser.add_argument("directory", type=Path, help="new or empty")
    parser.add_argument("pytest_arguments", nargs=argparse.REMAINDER, help="such as -k gemm")
    options = parser.parse_args()
    target = options.directory.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        sys.exit(f"error: {target} exists and is not an empty directory")

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        pack = Path(scratch) / "pack"
        for source in SOURCES:
            copy(ROOT / source, pack / source)
        copy(HERE / "run.py", pack / "run")
        copy(HERE / "stand-ins", pack / "stand-ins")
        for distribution in BUNDLED:
            bundle(distribution, pack / "bundled")
        # `run` takes these as its defaults.
        contents = {"only": options.only, "case": options.case or ["*"], "arch": options.arch}
        (pack / "contents.json").write_text(json.dumps(contents))
        tests = [
            "-m",
            "pytest",
            "-q",
            "-n",
            "auto",
            f"--basetemp={scratch}/tests",
            "test/Execution",
        ]
        benchmarks = ["benchmarks/kernels.py", f"--arch={options.arch}", f"--results={scratch}"]
        commands = {
            "tests": [*tests, *PACKAGE_TESTS, *options.pytest_arguments],
            "benchmarks": [*benchmarks, *(f"--case={pattern}" for pattern in options.case or [])],
        }
        record(pack / "store", [commands[options.only]] if options.only else [*commands.values()])
        shutil.make_archive(str(pack / "store"), "gztar", pack / "store")
        shutil.rmtree(pack / "store")
        pack.replace(target)

    size = sum(file.stat().st_size for file in target.rglob("*") if file.is_file())
    print(f"Packed {size / 2**20:.1f} MiB. Copy {target} to a GPU host and start its `run`.")


if __name__ == "__main__":
    main()
