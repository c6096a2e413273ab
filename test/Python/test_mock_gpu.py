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
        prelude = "import weakref\nfrom stand_ins import *\n"
        prelude += f"kernels = croq.load({str(path or library())!r})\n"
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
        *["select GPU 1", "CuPy allocates (3,) float32"] * 2,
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
    }
    __co__ void awaited(stream s) {
      parallel.async<s> by 1 {}
      sync.global;
    }""")
    code = """
        x, y = upload([0]), upload([10])
        kernels.ordered(None, x), kernels.apart(0, 0, x, y, True), kernels.awaited(0)
        note("start")
        kernels.ordered(types.SimpleNamespace(__cuda_stream__=lambda: (0, 5)), x)
        kernels.apart(types.SimpleNamespace(cuda_stream=6), types.SimpleNamespace(ptr=7), x, y, 0)
        kernels.apart(6, 7, x, y, True)
        kernels.awaited(6)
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
        *forks[:2],
        "stream 0 follows stream 6",
        "wait",
    ]


def test_arrays_of_other_streams_are_waited_for_and_kept_until_the_work_is_done(trace):
    assert trace("""
        x, out = upload([[1, 2]]), upload([[0, 0]])
        kernels.add(x, x, out)
        def temporary():
            array = upload([[10, 20]])
            weakref.finalize(array, note, "freed")
            return array
        first, second, CuPy.stream = temporary(), temporary(), 3
        note("start")
        kernels.add(CuPy(x), Foreign(first), CuPy(out))
        kernels.add(CuPy(x), second, CuPy(out))
        del first, second
        kernels.add(x, CuPy(x), out)
        kernels.context.synchronize()
        note("stop")
    """) == [
        "export for stream 3",
        "launch on GPU 0, stream 3",
        "stream 3 follows stream 0",
        "launch on GPU 0, stream 3",
        "export for stream 1",
        "launch on GPU 0, stream 0",
        "wait",
        *["freed"] * 2,
    ]


def test_a_result_goes_to_another_stream_without_a_wait(trace):
    assert trace("""
        result = kernels.squares(upload([3]), 0)
        note("start")
        for stream in (None, 1, -1, 8):
            result.__dlpack__(stream=stream)
        note("stop")
    """) == ["stream 8 follows stream 0"]


def test_even_a_first_call_can_be_captured_and_replayed(trace, library):
    path = library("""
    __co__ auto gather(stream side, global f32 [N] x, global s32 [N] picks) {
      global f32 [N] out;
      parallel.async<side> i by N : block out.at(i) = x.at(picks.at(i));
      return out;
    }""")
    code = """
        x, where = upload([1, 2, 3]), upload([2, 0, 1], dtype=np.int32)
        kept = upload([0, 0, 0])
        CuPy.stream, CuPy.pool = Graph.STREAM, [kept]
        with Graph() as graph:
            result = kernels.gather(4, CuPy(x), where)
        note("start")
        note(result.array.numpy().tolist())
        x.memory.write(np.array([4, 5, 6], np.float32))
        graph.replay()
        note(result.array.numpy().tolist())
        note("stop")
    """
    values = [line for line in trace(code, path) if line.startswith("[")]
    assert values == ["[0.0, 0.0, 0.0]", "[6.0, 4.0, 5.0]"]


def test_a_call_that_must_wait_spoils_a_capture(trace):
    lines = trace("""
        kernels.context.set_stream(Graph.STREAM)
        note("start")
        with Graph() as graph:
            try:
                kernels.squares(np.ones(2, np.float32), 0)
            except croq.Error as error:
                note(error)
        note("stop")
        assert not graph.is_valid
    """)
    assert "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED" in lines[-1]


def test_autotune_times_with_events(trace, library):
    source = "__co__ void f(global f32 [N] x) { parallel b by BLOCKS : block x.at(b) = 1; }"
    paths = [str(library(source, defines={"BLOCKS": count})) for count in (5, 2, 9)]
    assert trace(f"""
        tuned = croq.autotune({paths})
        tuned.f(upload([0] * 9))
        note("start")
        note([round(trial.seconds * 1e6, 3) for trial in tuned.f.trials])
        note("stop")
    """) == ["[5.0, 2.0, 9.0]"]


def test_device_arrays_for_host_spans_are_neither_copied_nor_waited_for(trace):
    lines = trace("""
        x, y = upload([[1, 2]]), upload([[0, 0]])
        kernels.doubled(x, y)
        note("start")
        kernels.doubled(x, y)
        note("stop")
    """)
    assert lines == ["allocate", "launch on GPU 0, stream 0"]
