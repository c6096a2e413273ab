"""A few generated programs through the whole toolchain, and so also on a GPU."""

import pytest
from generator import generate
from generator.running import compare


@pytest.mark.parametrize("seed", range(1000, 1016))
def test_program_matches_numpy(build, seed):
    program, expected = generate(seed)
    arguments = program.arguments()
    build(program.source, arch=program.arch, seed=program.schedule).f(*arguments.values())
    compare(arguments, expected)
