"""The code samples of the tutorial and of the language reference."""

import re
from pathlib import Path

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_allclose, assert_array_equal

DOCS = Path(__file__).parents[2] / "docs"


def read_samples(page):
    """The `c` blocks of a page that hold a function, by the name of the first."""
    blocks = re.findall(r"^```c\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
    return {
        re.search(r"__co__[^(]*?(\w+)\(", block)[1]: block for block in blocks if "__co__" in block
    }


TUTORIAL, REFERENCE = read_samples("tutorial.md"), read_samples("language.md")


@pytest.fixture
def tutorial(build):
    return build("".join(TUTORIAL.values()))


@pytest.fixture
def reference(build):
    return build("".join(REFERENCE.values()))


def test_tutorial_add(tutorial):
    a, c = numbers(1000, dtype=np.float32), blank(1000, dtype=np.float32)
    tutorial.add(a, 2 * a, c)
    assert_array_equal(c, 3 * a)


def test_tutorial_transpose(tutorial):
    a, b = numbers(45, 70, dtype=np.float32), blank(70, 45, dtype=np.float32)
    tutorial.transpose(a, b)
    assert_array_equal(b, a.T)


def test_tutorial_softmax(tutorial):
    x, y = numbers(3, 300, dtype=np.float32) / 10, blank(3, 300, dtype=np.float32)
    tutorial.softmax(x, y)
    assert_allclose(y, np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), 1e-5)


@pytest.mark.parametrize("step", ["scalar", "mma", "swap", "pipeline", "hopper"])
def test_tutorial_gemm(tutorial, step):
    m, n, k = (19, 21, 40) if step == "scalar" else (130, 40, 328)
    a, b = (numbers(rows, k, dtype=np.float16) % 3 for rows in (m, n))
    c = blank(m, n, dtype=np.float16)
    getattr(tutorial, f"gemm_{step}")(a, b, c)
    assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32).T)


def test_reference_scalars_and_buffers(reference):
    x = numbers(300, dtype=np.float32)
    assert_array_equal(reference.scale(x, 0.5), x / 2)
    assert reference.shapes() == 3072 * 2 + 64
    assert_array_equal(reference.buffers(3), np.full((3, 4), 1.5))


def test_reference_transfers(reference):
    a, b = numbers(70, 64, dtype=np.float32), blank(70, 64, dtype=np.float32)
    reference.copy_tiles(a, b)
    assert_array_equal(b, a)
    sums = np.zeros(64, np.float32)
    reference.sum_rows(a, sums)
    assert_array_equal(sums, a.sum(axis=0))


def test_reference_atomics(reference):
    x, kept = numbers(200, dtype=np.float32) - 50, blank(200, dtype=np.float32)
    count = reference.keep_positive(x, kept)
    assert sorted(kept[:count]) == sorted(x[x > 0])


def test_reference_product(reference):
    a, b = numbers(16, 32, dtype=np.float16), numbers(8, 32, dtype=np.float16)
    c = blank(16, 8, dtype=np.float32)
    reference.product(a, b, c)
    assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32).T)
