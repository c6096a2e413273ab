"""Running a program, and comparing its results."""

import os
import subprocess

import numpy as np

import croq
from croq.testing import call_guarded
from croq.testing.toolchain import TOOLS


def compare(arguments, expected):
    for name, wanted in expected.items():
        actual = arguments[name].astype(float)
        wrong = np.argwhere((actual != wanted) & ~np.isnan(wanted))
        if len(wrong):
            first = tuple(wrong[0].tolist())
            raise AssertionError(
                f"{len(wrong)} elements of '{name}' {wanted.shape} are wrong; the first, "
                f"{first}, is {actual[first]} and not {wanted[first]}"
            )


def run_croq(program, directory, command, *flags):
    environment = {**os.environ}
    if program.schedule is not None:
        environment["CROQ_SIM_SEED"] = str(program.schedule)
    words = [TOOLS / "croq", command, "f.co", f"--arch={program.arch}", *flags]
    done = subprocess.run(words, cwd=directory, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr}"


def run_dense(program, arguments, directory):
    """`croq run` compiles only the variant that it launches, and needs no ptxas."""
    flags = [f"--arg={name}={value}" for name, value in program.scalars.items()]
    for name in program.arrays:
        np.save(directory / name, arguments[name])
        flags += [f"--arg={name}={name}.npy", f"--save={name}={name}.out.npy"]
    run_croq(program, directory, "run", "--device=sim", *flags)
    for name in program.arrays:
        arguments[name] = np.load(directory / f"{name}.out.npy").view(arguments[name].dtype)


def run_strided(program, arguments, directory):
    run_croq(program, directory, "build", "--line-info", "-o", "f.so")
    library = croq.load(directory / "f.so", croq.Context("sim", program.schedule))
    call_guarded(library.f, *arguments.values())


def check(program, expected, directory):
    """Leaves the source and the arguments in `directory`."""
    (directory / "f.co").write_text(program.source)
    arguments = program.arguments()
    (run_strided if program.is_strided else run_dense)(program, arguments, directory)
    compare(arguments, expected)
