"""A small pack, moved away from the build and run on the simulator and the mock driver."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

PACK = Path(__file__).parents[2] / "scripts" / "pack" / "pack.py"
SELECTION = ["-k", "test_harness or test_launch or test_autotune"]


def call(*command, environment=os.environ):
    environment = {k: v for k, v in environment.items() if not k.startswith(("PYTEST", "PYTHON"))}
    return subprocess.run(
        [sys.executable, *command], env=environment, capture_output=True, text=True
    )


def test_a_pack_runs_with_no_compiler(tmp_path, mock_driver):
    packing = call(PACK, "--case=gemm_pl*", tmp_path / "made", *SELECTION)
    assert packing.returncode == 0, packing.stdout + packing.stderr
    pack = (tmp_path / "made").rename(tmp_path / "moved here")

    no_gpu = mock_driver | {"CROQ_MOCK_CAPABILITY": "0"}
    refusal = call(pack / "run", environment=no_gpu)
    assert refusal.returncode == 1
    assert "CUDA_ERROR_NO_DEVICE" in refusal.stderr

    for device, capability, name in [
        ("sim", 0, "simulator"),
        ("gpu", 90, "Mock GPU"),
        ("gpu", 86, "Mock GPU"),
    ]:
        environment = mock_driver | {"CROQ_MOCK_CAPABILITY": str(capability)}
        run = call(pack / "run", f"--device={device}", *SELECTION, environment=environment)
        assert run.returncode == 0, run.stdout + run.stderr
        has_hopper = capability != 86

        tests = ElementTree.parse(pack / "results" / "tests.xml")
        gemm = tests.find(".//testcase[@name='test_a_file_under_a_seed']")
        assert (gemm.find("skipped") is None) == has_hopper
        assert len(tests.find(".//testcase[@name='test_global_spans_and_scalars']")) == 0

        report = json.loads((pack / "results" / f"{name.replace(' ', '-')}.json").read_text())
        assert report["device"] == name
        trials = [trial for result in report["results"] for trial in result["trials"]]
        outcomes = {(trial["variant"], trial["status"], trial["seconds"]) for trial in trials}
        assert outcomes == {("gemm_plain.co", "ok" if has_hopper else "skipped", None)}

    unpacked = call(pack / "run", "--device=sim", "--only=benchmarks", "--case=copy", "--minutes=5")
    assert unpacked.returncode == 1
    assert "lacks" in unpacked.stderr
    assert "Traceback" not in unpacked.stderr


@pytest.mark.parametrize("occupied", [True, False])
def test_a_failure_leaves_nothing_behind(tmp_path, occupied):
    if occupied:
        (tmp_path / "pack").mkdir()
        (tmp_path / "pack" / "notes").touch()
    before = sorted(tmp_path.rglob("*"))
    result = call(PACK, tmp_path / "pack", "--no-such-option")
    assert result.returncode == 1
    assert ("not an empty directory" if occupied else "nothing was packed") in result.stderr
    assert sorted(tmp_path.rglob("*")) == before
