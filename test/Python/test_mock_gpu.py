"""What a call asks of the driver. Each test has a process of its own, to load the mock."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def trace(mock_driver, library):
    """Runs code, and returns what happens between note("start") and note("stop")."""

    def trace(code, path=None):
        prelude = f"from stand_ins import *\nkernels = croq.load({str(path or library())!r})\n"
        result = subprocess.run(
            [sys.executable, "-B", "-c", prelude + textwrap.dedent(code)],
            env=mock_driver | {"CROQ_MOCK_TRACE": "2", "CROQ_MOCK_GPUS": "2"},
            cwd=HERE / "Inputs",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        lines = result.stderr.replace("mock: ", "").splitlines()
        return lines[lines.index("start") + 1 : lines.index("stop")]

    return trace


def test_the_other_tests_pass_on_it(mock_driver, toolchain, tmp_path):
    files = [HERE / "test_arrays.py", HERE / "test_autotune.py"]
    options = ["--device=gpu", f"--basetemp={tmp_path / 'inner'}", f"--store={toolchain.store}"]
    command = [sys.executable, "-m", "pytest", *options, *files]
    result = subprocess.run(command, env=mock_driver, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "device: Mock GPU" in result.stdout


def test_a_call_uses_the_callers_gpu_stream_and_allocator_and_never_waits(trace):
    # Nothing here is forbidden while a stream is captured in a graph.
    assert trace("""
        x, CuPy.stream = CuPy(upload([1, 2, 3], gpu=1)), 42
        CuPy.pool = [upload([0, 0, 0], gpu=1) for _ in range(4)]
        kept = list(CuPy.pool)
        kernels.squares(x, 0)
        note("start")
        result = kernels.squares(x, 1)
        note("stop")
        assert isinstance(result, CuPy) and result.array.numpy().tolist() == [2, 5, 10]
        try:
            kernels.squares(x, 1)
            raise AssertionError
        except MemoryError:
            pass
    """) == [
        "export for stream -1",
        *["select GPU 1", "CuPy allocates 12"] * 2,
        *["launch on GPU 1, stream 42"] * 2,
    ]


def test_the_first_array_chooses_the_stream_and_others_are_told(trace):
    assert trace("""
        x, y, out = upload([[1, 2]]), upload([[10, 20]]), upload([[0, 0]])
        kernels.add(x, y, out)
        note("start")
        Exchanged.stream = 7
        kernels.add(Exchanged(x), Foreign(y), Exchanged(out))
        kernels.add(Foreign(out), Foreign(y), x)
        note("stop")
        assert x.numpy().tolist() == [[21, 42]]
    """) == [
        "export for stream 7",
        "launch on GPU 0, stream 7",
        *["export for stream 1"] * 2,
        "launch on GPU 0, stream 0",
    ]


def test_any_library_gets_its_own_class_back_and_gpus_do_not_mix(trace):
    assert trace("""
        result = kernels.squares(Foreign(upload([3])), 0)
        assert isinstance(result, Foreign) and result.array.numpy() == 9
        x, far = Exchanged(upload([[1]])), Exchanged(upload([[1]], gpu=1))
        note("start")
        try:
            kernels.add(x, x, far)
        except ValueError as error:
            note(error)
        note("stop")
    """) == ["parameter 'out' must be on GPU 0, as 'x' is, but is on GPU 1"]


def test_tensor_maps_are_cached(trace, library):
    code = """
        a, b, c = (upload(np.full((8, 64), n), dtype=np.float16) for n in (1, 2, 3))
        out = upload(np.zeros((8, 8)), dtype=np.float16)
        kernels.gemm(a, b, out)
        note("start")
        kernels.gemm(a, b, out)
        kernels.gemm(a, c, out)
        note("stop")
        assert (out.numpy() == 3 * 64).all()
    """
    gemm = library(HERE.parents[1] / "examples" / "gemm_hopper.co", "sm_90a")
    launch = "launch on GPU 0, stream 0"
    assert trace(code, gemm) == [launch, "encode", launch]


def test_streams_are_ordered_by_events_and_nothing_waits_on_the_host(trace, library):
    path = library("""
    __co__ void ordered(stream s, global f32 [N] x) {
      parallel<s> p by N : block<cooperative> x.at(p) += 1;
    }
    __co__ void apart(stream s0, stream s1, global f32 [N] x, global f32 [N] y, bool then) {
      parallel.async<s0> p by N : block x.at(p) += 1;
      parallel.async<s1> p by N : block y.at(p) += 1;
      if (then) parallel p by N : block x.at(p) += y.at(p);
    }""")
    code = """
        x, y = upload([0]), upload([10])
        kernels.ordered(None, x), kernels.apart(0, 0, x, y, True)
        note("start")
        kernels.ordered(types.SimpleNamespace(__cuda_stream__=lambda: (0, 5)), x)
        kernels.apart(types.SimpleNamespace(cuda_stream=6), types.SimpleNamespace(ptr=7), x, y, 0)
        kernels.apart(6, 7, x, y, True)
        note("stop")
        assert x.numpy() == 29
    """
    forks = [
        line
        for stream in (6, 7)
        for line in (f"stream {stream} follows stream 0", f"launch on GPU 0, stream {stream}")
    ]
    assert trace(code, path) == [
        "stream 5 follows stream 0",
        "cooperative launch on GPU 0, stream 5",
        "stream 0 follows stream 5",
        *forks * 2,
        "stream 0 follows stream 7",
        "stream 0 follows stream 6",
        "launch on GPU 0, stream 0",
    ]
