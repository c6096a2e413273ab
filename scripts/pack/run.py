#!/usr/bin/env python3
"""Builds the runtime, then runs Croq's tests and benchmarks on this host's GPU.

Needs a C++20 compiler, Python's headers and NumPy; the benchmarks need PyTorch
too. Other arguments go to pytest.
"""

import argparse
import importlib.util
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PACK = Path(__file__).absolute().parent
BUILD = PACK / "build"
CONTENTS = json.loads((PACK / "contents.json").read_text())
FLAGS = ["-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-pthread", f"-I{PACK / 'include'}"]


def find_compiler() -> list[str]:
    for command in [shlex.split(os.environ.get("CXX", "")), ["g++"], ["clang++"], ["c++"]]:
        if command and shutil.which(command[0]):
            return command
    sys.exit("error: there is no C++ compiler; name one in CXX")


def build_runtime() -> None:
    library = BUILD / "lib" / "libCroqRuntime.so"
    module = BUILD / "python" / "croq" / f"_runtime{sysconfig.get_config_var('EXT_SUFFIX')}"
    if module.exists():
        return
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        sys.exit(f"error: there is no Python.h in {headers}; install Python's development files")
    compiler = [*find_compiler(), *FLAGS, f"-I{headers}", f"-I{PACK / 'bundled/pybind11/include'}"]
    print(f"Building the runtime with {compiler[0]}", flush=True)

    def run_compiler(output: Path, *arguments: str | Path) -> Path:
        output.parent.mkdir(parents=True, exist_ok=True)
        if subprocess.call([*compiler, *arguments, "-o", output]):
            sys.exit("error: the runtime did not build")
        return output

    def compile_source(source: Path) -> Path:
        relative = source.relative_to(PACK)
        component = PACK.joinpath(*relative.parts[:2])
        output = BUILD / "objects" / relative.with_suffix(".o")
        return run_compiler(output, "-c", source, f"-I{component}")

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        module_objects = pool.map(compile_source, sorted((PACK / "python").rglob("*.cpp")))
        objects = pool.map(compile_source, sorted((PACK / "lib").rglob("*.cpp")))
        run_compiler(library, "-shared", f"-Wl,-soname,{library.name}", *objects, "-ldl")
        shutil.copytree(PACK / "python" / "croq", module.parent, dirs_exist_ok=True)
        search_path = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../lib"
        run_compiler(module, "-shared", *module_objects, library, search_path)


def run_python(*arguments: str, path: tuple[str, ...] = ()) -> int:
    directories = [str(PACK / name) for name in ("build/python", *path)]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [*directories, os.environ.get("PYTHONPATH")])),
        # The host's plug-ins were not made for the bundled pytest.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    return subprocess.call([sys.executable, *arguments], cwd=PACK, env=environment)


def run_tests(arguments: list[str], results: Path) -> int:
    stand_ins = () if importlib.util.find_spec("ml_dtypes") else ("stand-ins",)
    workers = min(4, len(os.sched_getaffinity(0)))
    return run_python(
        *("-m", "pytest", "-q", "--tb=short", f"--junit-xml={results / 'tests.xml'}"),
        # A kernel that crashes or hangs costs one worker process, not the run.
        *("-p", "xdist.plugin", f"-n{workers}", "--max-worker-restart=100"),
        *("-o", "faulthandler_timeout=60"),
        *arguments,
        path=("bundled", *stand_ins),
    )


def run_benchmarks(common: list[str], options: argparse.Namespace, elapsed: float) -> int:
    arguments = [f"--case={pattern}" for pattern in options.case or CONTENTS["case"]]
    arguments += [f"--arch={CONTENTS['arch']}", f"--results={options.results.absolute()}"]
    arguments += ["--targets-only"] * options.targets_only + ["--resume"] * options.resume
    if options.minutes is not None:
        if elapsed >= 60 * options.minutes:
            sys.exit("error: no time is left for the benchmarks")
        arguments.append(f"--minutes={options.minutes - elapsed / 60}")
    return run_python("benchmarks/kernels.py", *common, *arguments)


def main() -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", choices=["gpu", "sim"], default="gpu")
    parser.add_argument("--only", choices=["tests", "benchmarks"], default=CONTENTS["only"])
    parser.add_argument("--results", type=Path, default=PACK / "results", metavar="DIRECTORY")
    benchmarks = parser.add_argument_group("as in benchmarks/kernels.py")
    benchmarks.add_argument("--case", action="append", metavar="PATTERN")
    benchmarks.add_argument("--targets-only", action="store_true")
    benchmarks.add_argument("--minutes", type=float, help="counted from the start of this command")
    benchmarks.add_argument("--resume", action="store_true")
    options, pytest_arguments = parser.parse_known_args()
    if options.only == "benchmarks" and pytest_arguments:
        parser.error(f"unrecognized arguments: {' '.join(pytest_arguments)}")
    if sys.version_info < (3, 11) or not importlib.util.find_spec("numpy"):
        sys.exit(f"error: {sys.executable} is not Python 3.11 or later with NumPy")

    build_runtime()
    probe = "import croq, sys\ntry: print('Device:', croq.Context(sys.argv[1]).name)\n"
    if run_python("-c", probe + "except croq.Error as error: sys.exit(str(error))", options.device):
        return 1

    results = options.results.absolute()
    results.mkdir(parents=True, exist_ok=True)
    shutil.unpack_archive(PACK / "store.tar.gz", BUILD / "store")
    common = [f"--device={options.device}", f"--store={BUILD / 'store'}"]
    statuses = {}
    if options.only != "benchmarks":
        statuses["tests"] = run_tests([*common, *pytest_arguments], results)
    if options.only != "tests":
        statuses["benchmarks"] = run_benchmarks(common, options, time.monotonic() - start)
    print(", ".join(f"{part} {'FAILED' if code else 'passed'}" for part, code in statuses.items()))
    return int(any(statuses.values()))


if __name__ == "__main__":
    sys.exit(main())
