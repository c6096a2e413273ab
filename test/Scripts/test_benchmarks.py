"""The benchmark's logic. Every time here is made up, since stand-ins take the place of a GPU."""

import contextlib
import dataclasses
import itertools
import json
import math
import os
import sys
import time
import types

import numpy as np
import pytest

import contenders
import kernels
import measure
import plot
import references
import report
import supervisor
import timers
from cases import CASES
from cases.base import COPY, Kernel, Normal, Peer, UnsupportedError, crossed
from problems import NumPyArrays, Problem
from results import CROQ, Result, Results, Trial

ROW_SUM = CASES["row_sum"]


@pytest.fixture
def bench(toolchain):
    return measure.Bench(measure.Settings("sim", toolchain.store))


def make_problem(bench, case, size):
    return Problem(case, bench.load(case, case.variants[0]).parameters, size, NumPyArrays())


def test_one_wrong_element_shows(bench):
    problem = make_problem(bench, CASES["gemm_plain"], (2000, 2000, 8))
    result = problem.expected[0].copy()
    assert problem.measure_error([result]) == 0
    result[7, 7] += 1
    assert problem.measure_error([result]) > 10 * CASES["gemm_plain"].tolerance
    problem.poison([result[:1, :1]])
    assert math.isnan(problem.measure_error([result]))


def test_sets_keep_their_gaps_and_outgrow_the_cache(bench):
    case = dataclasses.replace(ROW_SUM, arguments=lambda: [Normal((4096, 4096), gap=4), (4096,)])
    problem = make_problem(bench, case, ())
    problem.outgrow_cache()
    assert [x.strides for x, _ in problem.sets] == [(4 * 4100, 4)] * 4


@pytest.mark.parametrize("mode", ["edge", "reflect"])
def test_the_references_pad_as_numpy_does(mode):
    x, widths = np.arange(12.0).reshape(3, 4), [(5, 1), (0, 2)]
    np.testing.assert_equal(references.pad(x, widths, mode, None), np.pad(x, widths, mode))
    np.testing.assert_equal(references.pad(x, widths), np.pad(x, widths))


def test_each_target_names_peers_that_its_case_has():
    for case in CASES.values():
        names = {peer.name for peer in case.peers} | ({COPY} if case.unit == "TB/s" else set())
        assert all(set(target.peers) <= names for target in case.targets), case.name
        assert len({str(variant) for variant in case.variants}) == len(case.variants)


class FakeCuda:
    """A clock that calls advance, and graphs that hold what was called during their capture."""

    def __init__(self):
        self.now, self.capturing = 0.0, None

    def launch(self, seconds, work=lambda: None):
        if self.capturing is None:
            self.now += seconds
            work()
        else:
            self.capturing.append((seconds, work))

    def Event(self, enable_timing):
        event = types.SimpleNamespace(synchronize=self.synchronize)
        event.record = lambda: setattr(event, "time", self.now)
        event.elapsed_time = lambda end: (end.time - event.time) * 1e3
        return event

    def CUDAGraph(self):
        calls = []
        return types.SimpleNamespace(calls=calls, replay=lambda: [self.launch(*c) for c in calls])

    @contextlib.contextmanager
    def graph(self, graph, stream):
        self.capturing = graph.calls
        yield
        self.capturing = None

    def synchronize(self):
        pass

    current_stream = synchronize


@pytest.fixture
def cuda(monkeypatch, bench):
    cuda = FakeCuda()
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    monkeypatch.setattr("problems.MAX_SETS", 2)
    bench.is_timed = bench.has_peers = True
    return cuda


@pytest.mark.parametrize("timer", [timers.EventTimer, timers.GraphTimer])
@pytest.mark.parametrize(("seconds", "calls"), [(1.0, 3), (1e-4, 21), (1e-6, 510)])
def test_a_timer_rotates_through_whole_sets(cuda, timer, seconds, calls):
    used = []
    contender = contenders.Contender(
        lambda n: cuda.launch(seconds, lambda: used.append(n)), [[0], [1], [2]]
    )
    ready = timer(contender)
    used.clear()
    assert ready.sample() == pytest.approx(seconds)
    assert used == [0, 1, 2] * (2 * calls // 3)


def test_right_results_are_tuned_and_timed(bench, cuda, monkeypatch):
    def add_up(x, sums, ms=1, factor=1):
        cuda.launch(ms / 1e3, lambda: np.multiply(x.sum(1), factor, out=sums))

    def escape_the_graph(x, sums):
        cuda.launch(1e-3)
        sums[:] = x.sum(1)

    def refuse(x, sums):
        raise UnsupportedError("too wide")

    times = iter([6e-3, 3e-3, 4e-3])

    def from_croq(function, problem):
        seconds = next(times)
        return contenders.Contender(
            lambda *arguments: cuda.launch(seconds, lambda: function(*arguments)), problem.sets
        )

    copy = contenders.Contender(lambda: cuda.launch(0.5), [[]])
    monkeypatch.setattr(contenders, "from_croq", from_croq)
    monkeypatch.setattr(contenders, "get_copies", lambda arrays: {"memcpy": copy})
    peers = [
        Peer("right", add_up, [{"ms": 9}, {"ms": 6}, {"ms": 1, "factor": 1.01}]),
        Peer("idle", lambda x, sums: cuda.launch(1e-3)),
        Peer("uncaptured", escape_the_graph),
        Peer("broken", lambda x, sums: 1 / 0),
        Peer("absent", lambda x, sums: __import__("no_such_module")),
        Peer("narrow", refuse),
    ]
    space = [Kernel("row_sum.co", crossed(THREADS=[32, 64], TILE=[64]))]
    case = dataclasses.replace(ROW_SUM, kernels=space, peers=peers)
    result = measure.Job(bench, case, (2, 15)).run()

    outcomes = [
        (t.contender, t.status, t.seconds and round(t.seconds * 1e3)) for t in result.trials
    ]
    assert outcomes[:-1] == [
        *[(CROQ, "ok", ms) for ms in (6, 3, None)],
        *[("right", "ok", ms) for ms in (None, 6)],
        *[(name, "FAILED", None) for name in ("right", "idle", "uncaptured", "broken")],
        *[(name, "skipped", None) for name in ("absent", "narrow")],
    ]
    assert result.find_winner(CROQ).variant == "row_sum.co THREADS=32 TILE=64"
    assert result.get_seconds(COPY) == pytest.approx(0.5 * 128 / 2**31)
    assert report.get_ratio(result, ["right"]) == pytest.approx(2)
    assert report.get_ratio(result, ["right", "broken"]) is None


def make_results(directory, ratios):
    """Every target's sizes, with Croq these many times as fast as each peer."""
    results = Results(directory, "Made-up <GPU>", "made-up times")
    for case in CASES.values():
        for size in case.target_sizes:
            ours = [
                Trial(CROQ, "a.co", "ok", "", 0, 2, 2, 0),
                Trial(CROQ, "b", "ok", "", 0, 1, 1, 0),
            ]
            ratio, names = next(ratios), {name for t in case.targets for name in t.peers}
            theirs = [Trial(name, "", "ok", "", None, ratio, ratio, 0.01) for name in names]
            results.add(Result(case.name, size, "", ours + theirs))
    return results


def find_rows(text, *cells):
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
    return [row[len(cells) :] for row in rows if tuple(row[: len(cells)]) == cells]


def test_the_table_sets_each_ratio_beside_its_target(tmp_path):
    results = make_results(tmp_path, itertools.repeat(1.05))
    text = report.format_report(results)
    assert find_rows(text, "gemm_f16", "4096x4096x4096", "cuBLAS")[0] == ["1.050", "1.10", "MISSED"]
    assert find_rows(text, "gemm_f16", "8192x8192x8192", "cuBLAS")[0] == ["1.050", "1.03", "met"]
    mean = ("gemm_f16", "geometric mean of 12", "cuBLAS")
    assert find_rows(text, *mean) == [["1.050", "1.00", "met"]]
    assert find_rows(text, "copy", "268435456", "Croq untuned")[0][0] == "2000000.00"

    del results.by_job["gemm_f16", (512, 4096, 4096)]
    assert find_rows(report.format_report(results), *mean) == [["", "1.00", "not measured"]]


def test_the_plot(tmp_path):
    results = make_results(tmp_path, itertools.cycle([1.05, 0.8, 0.97, 2.3, 0.99, 30, 1.2]))
    kernels.finish(results)
    image = (tmp_path / "Made-up-GPU.png").read_bytes()
    assert image.startswith(b"\x89PNG")
    assert plot.draw(report.list_scores(results)[:1], "$one") != image


def test_targets_come_first_and_each_case_has_a_turn():
    cases = [CASES["gemm_plain"], ROW_SUM]
    jobs = kernels.list_jobs(cases, is_timed=True, targets_only=False)
    assert jobs[:4] == [(case.name, case.target_sizes[n]) for n in (0, 1) for case in cases]
    assert jobs[:4] == kernels.list_jobs(cases, is_timed=True, targets_only=True)
    assert len(jobs) == 4 + sum(len(case.other_sizes) for case in cases)


def test_runs_add_to_the_results(tmp_path, toolchain, capsys):
    def run(*options):
        common = ["--device=sim", f"--results={tmp_path}", f"--store={toolchain.store}"]
        assert kernels.main([*common, *options]) == 0
        results = json.loads((tmp_path / "simulator.json").read_text())["results"]
        return [result["case"] for result in results], capsys.readouterr().out

    assert run("--case=add")[0] == ["add"] * 2
    cases, output = run("--case=[ap]?d", "--resume")
    assert cases == ["add"] * 2 + ["pad"] * 2
    assert "add " not in output
    assert "| met" not in (tmp_path / "simulator.md").read_text()

    (tmp_path / "simulator.json").write_text("{")
    with pytest.raises(SystemExit, match="does not hold results"):
        run("--case=add")
    with pytest.raises(SystemExit):
        run("--case=nothing")
    assert "no case matches 'nothing'" in capsys.readouterr().err


def serve_badly(connection, settings):
    """A worker in which a kernel crashes, one hangs, and a peer cannot be captured."""
    connection.send(("GPU", "", "sm_90a", True))
    case, size, banned, uses_graphs = connection.recv()
    variants = [(CROQ, str(variant)) for variant in CASES[case].variants]
    for name, misbehave in zip(
        variants, [lambda: os._exit(1), lambda: time.sleep(99)], strict=False
    ):
        if name not in banned:
            connection.send(name)
            misbehave()
    connection.send(("PyTorch", ""))
    trials = [Trial(*name, reason=banned.get(name, "")) for name in variants]
    connection.send(timers.CaptureError("no") if uses_graphs else Result(case, size, "", trials))


def test_a_crash_or_a_hang_costs_only_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "KERNEL_PATIENCE", 3)
    boss = supervisor.Supervisor(measure.Settings("sim", tmp_path), math.inf, serve_badly)
    try:
        crashed, hung, *others = boss.run("stencil", (1, 2)).trials
        assert (crashed.reason, hung.reason) == (
            "ended its process at (1, 2)",
            "hung for 3 s at (1, 2)",
        )
        assert all(trial.reason.startswith("not tried") for trial in others[:-1])
        assert (others[-1].variant, others[-1].reason) == ("stencil.co", "")
        assert boss.without_graphs == {"stencil"}
        boss.stop()
        boss.deadline = time.monotonic()
        with pytest.raises(TimeoutError):
            boss.run("copy", (1,))
    finally:
        boss.stop()
