"""Tuning over prebuilt variants. test_compile.py tunes over macros."""

import numpy as np
import pytest

import croq

# Variants differ in what they add, to show which one ran and how often.
SOURCE = """
__co__ void bump(global f32 [N] x) {
  assert(N <= LIMIT, "too long");
  parallel i by N : block, t by 1 : thread
    x.at(i) = x.at(i) + STEP;
}
"""


@pytest.fixture
def paths(library):
    limits = {1: 100, 2: 100, 3: 4}
    return [library(SOURCE, defines={"STEP": s, "LIMIT": n}) for s, n in limits.items()]


@pytest.fixture
def tune(paths, context):
    """The later a variant, the faster. `tune.timed` lists the timed runs."""

    def timer(variant, run):
        run()
        tune.timed.append(variant.config)
        return 10 - paths.index(variant.config)

    def tune():
        tune.timed = []
        return croq.autotune(paths, device=context, timer=timer)

    return tune


@pytest.mark.parametrize("on_device", [False, True])
def test_the_fastest_valid_variant_runs_once(tune, context, on_device):
    tuned = tune()
    for size, step in [(4, 3), (6, 2)]:
        x = np.arange(2 * size, dtype=np.float32)[::-2]
        expected = x + step
        argument = context.upload(x) if on_device else x
        tuned.bump(argument)
        np.testing.assert_array_equal(argument.numpy() if on_device else x, expected)
    assert [trial.seconds for trial in tuned.bump.trials] == [10, 9, None]
    assert "too long" in tuned.bump.trials[2].error


def test_choices_are_saved_for_each_shape(tune, paths):
    short, long = np.zeros(4, np.float32), np.zeros(6, np.float32)
    assert tune().bump.best(short) == paths[2]
    again = tune()
    assert again.bump.best(short) == paths[2]
    assert not tune.timed
    assert again.bump.best(long) == paths[1]
    assert tune.timed


def test_the_default_timer_and_the_progress_bar(paths, context, capsys):
    tuned, x = croq.autotune(paths, device=context, progress=True), np.zeros(4, np.float32)
    best = tuned.bump.best(x)
    assert best == min(tuned.bump.trials, key=lambda trial: trial.seconds).config
    assert not x.any()
    assert "3/3" in capsys.readouterr().err


def test_a_call_that_no_variant_takes(tune):
    with pytest.raises(ValueError, match="(?s)no variant is valid.*too long"):
        tune().bump(np.zeros(200, np.float32))
    with pytest.raises(TypeError, match="'x' must have elements of f32, but has f64"):
        tune().bump(np.zeros(4))
