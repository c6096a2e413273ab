"""A short run of `scripts/fuzz inputs`, on files that no change to the compiler alters."""

import os
import subprocess
import sys
from pathlib import Path

from croq._capi import PREFIX


def test_no_tool_crashes_or_passes_after_an_error(tmp_path):
    command = [sys.executable, Path(__file__).with_name("mutate.py"), "300", f"--keep={tmp_path}"]
    environment = {**os.environ, "PYTHONPATH": str(PREFIX / "python")}
    done = subprocess.run(
        [*command, "--kinds", "stored", "npy"], env=environment, capture_output=True, text=True
    )
    assert done.stdout.startswith("0 of 300 inputs failed"), done.stdout + done.stderr
