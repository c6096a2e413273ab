"""Random mixtures of transfers, waits, rotations and jumps, against a model of what they mean."""

import random

import numpy as np
import pytest
from arrays import numbers
from numpy.testing import assert_array_equal

NAMES = ["f", "g", "h"]
ROWS = 5
PROGRAMS = 8


def make_body(rng, depth, is_in_loop):
    """Lines of .co, and the same in Python. Conditions and rows depend on the counter `n`."""
    co, py = [], []
    for _ in range(rng.randint(2, 5)):
        kinds = ["load"] * 3 + ["read"] * 3 + ["wait", "wait", "rotate", "rotate", "write"]
        kinds += ["if", "foreach"] * (depth < 2) + ["break", "continue"] * is_in_loop
        kind, name = rng.choice(kinds), rng.choice(NAMES)
        row, test = f"(n + {rng.randrange(ROWS)}) % {ROWS}", f"n % 3 == {rng.randrange(3)}"
        if kind == "load":
            copy = rng.choice(["LOAD.async"] * 3 + ["LOAD", "dma.copy.async"])
            co.append(f"{name} = {copy} a.subspan(1, 64).at({row}, 0) => shared; n++;")
            py.append(f"{name} = a[{row}].copy(); n += 1")
        elif kind == "read":
            co.append(f"parallel t by 64 : thread b.at(t) += n * {name}.at(0, 63 - t);")
            py.append(f"b += n * {name}[::-1]")
        elif kind == "write":
            co.append(f"parallel t by 64 : thread a.at({row}, 63 - t) += t;")
            py.append(f"a[{row}] += np.arange(64)[::-1]")
        elif kind == "wait":
            co.append(f"wait {name};")
            py.append("pass")
        elif kind == "rotate":
            names = rng.sample(NAMES, rng.randint(2, 3))
            co.append(f"rotate {', '.join(names)};")
            py.append(f"{', '.join(names)} = {', '.join(names[1:] + names[:1])}")
        elif kind in ("break", "continue"):
            co.append(f"if ({test}) {kind};")
            py.append(f"if {test}: {kind}")
        else:
            is_loop = kind == "foreach"
            inner_co, inner_py = make_body(rng, depth + 1, is_in_loop or is_loop)
            co += [
                f"foreach i{depth} in trips {{" if is_loop else f"if ({test}) {{",
                *inner_co,
                "}",
            ]
            py += ["for _ in range(trips):" if is_loop else f"if {test}:"]
            py += ["  " + line for line in inner_py]
    return co, py


def make_program(seed):
    co, py = make_body(random.Random(seed), 0, True)
    starts = [f"{name} = LOAD.async a.subspan(1, 64).at(0, 0) => shared;" for name in NAMES]
    source = [
        f"__co__ void program_{seed}(global s32 [{ROWS}, 64] a, global s32 [64] b, int trips) {{",
        "parallel by 1 : block { mutable int n = 1;",
        *starts,
        "rotate f, g, h; foreach pass in 3 {",
        *co,
        "} wait f; parallel t by 64 : thread b.at(t) += f.at(0, t) + g.at(0, t) * h.at(0, t); }}",
    ]
    model = ["n = 1; f = g = h = a[0].copy()", "for _ in range(3):", *("  " + x for x in py)]
    return "\n".join(source), "\n".join([*model, "b += f + g * h"])


@pytest.mark.parametrize(("load", "arch"), [("dma.copy", "sm_80"), ("tma.copy", "sm_90a")])
@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_program(build, seed, load, arch):
    source = "\n".join(make_program(number)[0] for number in range(PROGRAMS))
    kernel = getattr(build(source, arch, {"LOAD": load}), f"program_{seed}")
    for trips in (0, 2):
        a, b = numbers(ROWS, 64), numbers(64)
        expected = {"a": a.copy(), "b": b.copy(), "trips": trips, "np": np}
        exec(make_program(seed)[1], expected)
        kernel(a, b, trips)
        assert_array_equal(a, expected["a"])
        assert_array_equal(b, expected["b"])
