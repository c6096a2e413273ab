"""A short run of `scripts/fuzz programs`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from croq._capi import PREFIX

PATH = os.pathsep.join(map(str, [PREFIX / "python", Path(__file__).parents[1] / "Execution"]))


@pytest.mark.parametrize("first", range(0, 100, 25))
def test_programs_match_numpy(first, tmp_path):
    command = [sys.executable, "-m", "generator", "25", f"--first={first}", f"--keep={tmp_path}"]
    environment = {**os.environ, "PYTHONPATH": PATH}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.startswith("0 of 25 programs failed"), done.stdout + done.stderr
