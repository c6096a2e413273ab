"""Options and fixtures for all Python tests. The lit tests beside them run under `check-croq`."""

import os
from pathlib import Path

import pytest

import croq
from croq._capi import PREFIX
from croq.testing import Toolchain


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        choices=["auto", "gpu", "sim"],
        default="auto",
        help="where execution tests run (default: the GPU if there is one)",
    )
    parser.addoption(
        "--store",
        type=Path,
        help="a directory that keeps what the tests compile, to be replayed with no compiler",
    )
    parser.addoption(
        "--every-variant",
        action="store_true",
        help="tests all of each benchmark's tuning space, not a sample",
    )


def pytest_report_header(config):
    return f"device: {croq.Context(config.getoption('device')).name}"


@pytest.fixture(scope="session")
def toolchain(pytestconfig, tmp_path_factory):
    run_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run_directory = run_directory.parent
    return Toolchain(pytestconfig.getoption("store") or run_directory / "store")


@pytest.fixture(scope="session")
def sample(pytestconfig):
    """sample(space, *positions) picks these from a tuning space; with --every-variant, all."""

    def sample(space, *positions):
        if pytestconfig.getoption("every_variant"):
            return space
        return [space[i] for i in sorted({position % len(space) for position in positions})]

    return sample


@pytest.fixture
def simulator():
    """A new simulator, whatever `--device` says."""
    return croq.Context("sim")


@pytest.fixture
def unsanitized(monkeypatch):
    """A new simulator with the sanitizer off, like all others that the test opens."""
    monkeypatch.setenv("CROQ_SIM_SANITIZE", "0")
    return croq.Context("sim")


@pytest.fixture(scope="session")
def device(pytestconfig):
    """A context that keeps the GPU open between tests."""
    return croq.Context(pytestconfig.getoption("device"))


@pytest.fixture
def context(device):
    """A new context, so that no test sees another's fault record."""
    yield croq.Context("sim" if device.is_simulator else "gpu")
    try:
        device.synchronize()
    except croq.Error:
        # A kernel that crashes takes the GPU from its process; xdist starts another.
        if "PYTEST_XDIST_WORKER" in os.environ:
            os._exit(1)
        raise


@pytest.fixture(autouse=True)
def _skip_on_gpu(request, device):
    if request.node.get_closest_marker("simulator_only") and not device.is_simulator:
        pytest.skip("relies on the simulator")


@pytest.fixture
def mock_driver():
    """An environment in which libcuda.so.1 is test/Runtime/MockDriver.cpp."""
    directory = PREFIX / "lib" / "mock"
    if not (directory / "libcuda.so.1").exists():
        pytest.skip("the mock driver is not built")
    return {**os.environ, "LD_LIBRARY_PATH": str(directory), "PYTHONPATH": str(PREFIX / "python")}
