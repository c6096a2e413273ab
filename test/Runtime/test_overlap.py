"""The overlap check, against an enumeration of the bytes."""

import numpy as np
import pytest

import croq
from croq._capi import make_span

BASE = 1 << 40


@pytest.fixture
def overlaps(capi):
    def overlaps(written, other=None, allow_identical=False):
        try:
            capi("croqCheckOverlap", None, b"out", written, b"x", other, allow_identical)
        except croq.Error as error:
            if "but overlaps" in str(error):
                return True
            raise
        return False

    return overlaps


def random_span(rng):
    dtype = np.dtype(rng.choice(["u1", "u2", "u4", "u8"]))
    rank = rng.integers(0, 5)
    shape = rng.choice(7, rank, p=[0.02, 0.13, 0.25, 0.2, 0.2, 0.1, 0.1]).tolist()
    limit = rng.choice([6, 40, 200])
    strides = (rng.integers(-limit, limit, rank) * dtype.itemsize).tolist()
    address = BASE + int(rng.integers(0, 30)) * dtype.itemsize
    covered = np.arange(dtype.itemsize) + address
    for extent, stride in zip(shape, strides, strict=True):
        covered = np.add.outer(np.arange(extent) * stride, covered).ravel()
    return make_span(address, dtype, shape, strides), covered


def test_two_spans_match_enumeration(overlaps):
    rng, answers = np.random.default_rng(1), []
    for _ in range(3000):
        (a, bytes_of_a), (b, bytes_of_b) = random_span(rng), random_span(rng)
        answers.append(overlaps(a, b))
        assert answers[-1] == np.isin(bytes_of_a, bytes_of_b).any()
    assert 0.2 < np.mean(answers) < 0.8


def test_one_span_matches_enumeration(overlaps):
    rng, answers = np.random.default_rng(2), []
    for _ in range(3000):
        span, covered = random_span(rng)
        answers.append(overlaps(span))
        assert answers[-1] == (np.unique(covered).size < covered.size)
    assert 0.1 < np.mean(answers) < 0.9


@pytest.mark.parametrize("row", [1 << 20, (1 << 20) + 1, 1_000_003])
def test_huge_interleaved_slices_are_decided(overlaps, row):
    def columns(first, step):
        shape = (1 << 10, 1 << 16, len(range(first, row, step)))
        return make_span(BASE + 4 * first, np.dtype("f4"), shape, (row << 18, row * 4, step * 4))

    assert not overlaps(columns(0, 2), columns(1, 2))
    assert not overlaps(columns(0, 4), columns(1, 6))
    assert overlaps(columns(0, 2), columns(1, 3))
    assert not overlaps(columns(0, 3))


def test_identical_views_pass_only_where_allowed(overlaps):
    square = np.zeros((4, 4), np.float32)
    assert overlaps(square, square)
    assert not overlaps(square, square, allow_identical=True)
    assert overlaps(square, square.T, allow_identical=True)
    assert overlaps(square[:3], square[1:], allow_identical=True)


def test_messages_name_the_parameters(capi):
    row = np.zeros(4, np.float32)
    with pytest.raises(croq.Error, match="^f.co:1:2: error: .*'out' .* overlaps parameter 'x'$"):
        capi("croqCheckOverlap", b"f.co:1:2", b"out", row, b"x", row[1:], False)
    with pytest.raises(croq.Error, match="'out' is written, but overlaps itself"):
        capi("croqCheckOverlap", None, b"out", np.broadcast_to(row, (2, 4)), None, None, False)


def test_a_search_that_is_too_long_is_refused(capi):
    strides = np.random.default_rng(3).integers(1 << 48, 1 << 49, (2, 8)).tolist()
    a, b = (make_span(BASE + i, np.dtype("u1"), [6] * 8, strides[i]) for i in range(2))
    b.data += 1 << 40
    with pytest.raises(croq.Error, match="too irregular to tell"):
        capi("croqCheckOverlap", None, b"out", a, b"x", b, False)
