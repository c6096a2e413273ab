"""The CUDA device, on the mock driver. Each test has a process of its own, to load that."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PRELUDE = """
import ctypes, threading
import numpy as np
import croq
from test_launch import PTX, store
"""


@pytest.fixture
def run(mock_driver):
    def run(code, **settings):
        environment = mock_driver | {f"CROQ_MOCK_{name}": str(v) for name, v in settings.items()}
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        return subprocess.run(command, env=environment, cwd=HERE, capture_output=True, text=True)

    return run


def test_the_runtime_tests_pass_on_it(mock_driver, tmp_path):
    files = [HERE / "test_calls.py", HERE / "test_launch.py"]
    command = [sys.executable, "-m", "pytest", "--device=gpu", f"--basetemp={tmp_path}", *files]
    result = subprocess.run(command, env=mock_driver, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "device: Mock GPU" in result.stdout


@pytest.mark.parametrize(
    ("capability", "expected"),
    [
        (80, "Mock GPU sm_80"),
        (87, "Mock GPU sm_86"),
        (89, "Mock GPU sm_89"),
        (90, "Mock GPU sm_90a"),
        (100, "Mock GPU sm_89"),
        (75, "simulator sm_90a"),
        (0, "simulator sm_90a"),
    ],
)
def test_auto_picks_the_device_and_architecture(run, capability, expected):
    result = run("c = croq.Context(); print(c.name, c.arch)", CAPABILITY=capability)
    assert result.stdout.strip() == expected, result.stderr


@pytest.mark.parametrize(
    ("capability", "call", "message"),
    [
        (0, "name", "CUDA_ERROR_NO_DEVICE"),
        (75, "name", "Mock GPU is too old"),
        (80, "check_arch('sm_86')", "sm_86 cannot run on Mock GPU (compute capability 8.0)"),
        (100, "check_arch('sm_90a')", "compile it with --arch sm_89"),
    ],
)
def test_an_unfit_gpu_is_refused(run, capability, call, message):
    assert message in run(f"croq.Context('gpu').{call}", CAPABILITY=capability).stderr


@pytest.mark.parametrize(("capability", "loads"), [(86, ["cubin", "PTX"]), (90, ["PTX"])])
def test_a_module_is_loaded_once_from_code_that_fits(run, capability, loads):
    result = run(
        """
        context, kernel = croq.Context("gpu"), croq.PtxKernel(PTX)
        cubin = ctypes.create_string_buffer(b"\\x7fELF" + bytes(14) + bytes([190]), 64)
        kernel._image.cubin = ctypes.addressof(cubin)
        store(context, kernel, 1)
        context.set_stream(77)
        store(context, kernel, 2)
        """,
        CAPABILITY=capability,
        TRACE=1,
    )
    expected = [f"load {code}" for code in loads]
    expected += [f"launch on GPU 0, stream {stream}" for stream in (0, 77)]
    assert result.stderr.splitlines() == [f"mock: {line}" for line in expected]


def test_any_thread_may_call_and_a_foreign_context_stays_current(run):
    result = run(
        """
        context, kernel = croq.Context("gpu"), croq.PtxKernel(PTX)
        thread = threading.Thread(target=lambda: print(store(context, kernel, 5)))
        thread.start()
        thread.join()
        driver, current = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(1234)
        driver.cuCtxSetCurrent(current)
        print(store(context, kernel, 6))
        driver.cuCtxGetCurrent(ctypes.byref(current))
        print(current.value)
        """
    )
    assert result.stdout.split() == ["5", "6", "1234"], result.stderr


@pytest.mark.parametrize(
    ("kernel", "options", "message"),
    [
        ("PTX.replace('.version', '')", "", "(CUDA_ERROR_INVALID_PTX)\nMissing .version"),
        ("PTX, 'absent'", "", "cannot find the kernel 'absent'"),
        ("PTX.replace('[%rd0]', '[%rd0+2]')", "", "CUDA_ERROR_LAUNCH_FAILED"),
        ("PTX", "shared_bytes=102400", "102400 bytes of shared memory, but Mock GPU allows 101376"),
    ],
)
def test_failures_are_raised(run, kernel, options, message):
    code = f"store(croq.Context('gpu'), croq.PtxKernel({kernel}), 1, {options})"
    result = run(code, CAPABILITY=86)
    assert result.returncode == 1
    assert message in result.stderr
