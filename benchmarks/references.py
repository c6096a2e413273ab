"""What the examples compute, from float64.

The arguments are NumPy arrays, or PyTorch tensors so that a GPU can check large results. So this
uses only what the two libraries spell alike.
"""

import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any


def _library(x: Array) -> Any:
    return np if isinstance(x, np.ndarray) else sys.modules["torch"]


def _beside(x: Array, values: NDArray[Any]) -> Array:
    """`values` in the library of `x`, and on its device."""
    return values if _library(x) is np else _library(x).as_tensor(values, device=x.device)


def pad(x: Array, widths: Sequence[tuple[int, int]], mode: Any = "edge", fill: Any = 0.0) -> Array:
    """With a `fill` of None, the border follows `mode`, as in `numpy.pad`."""
    for axis, (before, after) in enumerate(widths):
        outer, extent = (slice(None),) * axis, x.shape[axis]
        x = x[(*outer, _beside(x, np.pad(np.arange(extent), (before, after), mode)))]
        if fill is not None:
            x[(*outer, slice(before))] = x[(*outer, slice(before + extent, None))] = fill
    return x


def softmax(x: Array) -> Array:
    weights = _library(x).exp(x - _library(x).amax(x, -1)[..., None])
    return weights / weights.sum(-1)[..., None]


def rmsnorm(x: Array, weight: Array, epsilon: float) -> Array:
    mean_square = (x * x).sum(1)[:, None] / max(x.shape[1], 1)
    return x / (mean_square + epsilon) ** 0.5 * weight


def layernorm(x: Array, weight: Array, bias: Array, epsilon: float) -> Array:
    return rmsnorm(x - x.mean(1)[:, None], weight, epsilon) + bias


def topk(x: Array, k: int) -> tuple[Array, Array]:
    """The lower column wins a tie, and a NaN beats every number."""
    host = x if _library(x) is np else x.cpu().numpy()
    columns = np.lexsort((-host, ~np.isnan(host)))[:, :k]
    return _beside(x, np.take_along_axis(host, columns, 1)), _beside(x, columns)


def gelu(x: Array) -> Array:
    return x / 2 * (1 + _library(x).tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def block_scaled_gemm(a: Array, a_scales: Array, b: Array, b_scales: Array) -> Array:
    rows, depths = (_beside(b, np.arange(extent) // 128) for extent in b.shape)
    return (a * a_scales[depths].T) @ (b * b_scales[rows][:, depths]).T


def attention(q: Array, k: Array, v: Array, causal: bool = False) -> Array:
    """Head by head, since the scores of all would not fit in memory."""
    queries, keys = (_beside(q, np.arange(x.shape[1])) for x in (q, k))
    result = _library(q).zeros_like(q)
    for head in range(len(q)):
        scores = q[head] @ k[head].T / math.sqrt(q.shape[2])
        if causal:
            scores = _library(q).where(keys > queries[:, None], -math.inf, scores)
        result[head] = softmax(scores) @ v[head]
    return result


def paged_attention(q: Array, k: Array, v: Array, table: Array, lengths: Array) -> Array:
    result, page = _library(q).zeros_like(q), k.shape[2]
    for b, length in enumerate(lengths.tolist()):
        if length > 0:
            tokens = _beside(q, np.arange(length))
            place = (table[b][tokens // page], slice(None), tokens % page)
            result[b] = attention(q[b], k[place].swapaxes(0, 1), v[place].swapaxes(0, 1))
    return result


def _taps(padded: Array, shape: Sequence[int], dilation: int = 1, step: int = 1) -> Any:
    """Each of three taps along the first dimensions, and what it reads for a result of `shape`."""
    for tap in itertools.product(range(3), repeat=len(shape)):
        starts = [index * dilation for index in tap]
        parts = (slice(s, s + n * step, step) for s, n in zip(starts, shape, strict=True))
        yield tap, padded[tuple(parts)]


def correlate(image: Array, weights: Any, mode: str | None = None, dilation: int = 1) -> Array:
    """With a result as large as `image`. The border is zero, or follows `mode`."""
    widths, weights = [(dilation, dilation)] * image.ndim, np.asarray(weights)
    padded = pad(image, widths, mode, None) if mode else pad(image, widths)
    return sum(float(weights[tap]) * part for tap, part in _taps(padded, image.shape, dilation))


def dilated_conv(src: Array, weights: Array, dilation: int = 4) -> Array:
    padded = pad(_library(src).moveaxis(src, 0, 2), [(dilation, dilation)] * 2)
    taps = _taps(padded, src.shape[1:], dilation)
    return _library(src).moveaxis(sum(weights[:, u, v] * part for (u, v), part in taps), 2, 0)


def max_pool(src: Array) -> Array:
    library, shape = _library(src), [(extent + 1) // 2 for extent in src.shape[1:3]]
    padded = pad(library.moveaxis(src, 0, 2), [(1, 1)] * 2, fill=-math.inf)
    parts = [part for _, part in _taps(padded, shape, step=2)]
    return library.moveaxis(library.amax(library.stack(parts), 0), 2, 0)


def overlap_add(frames: Array) -> Array:
    parts = (pad(frames[:, 128 * n : 128 * (n + 1)], [(n, 3 - n)]) for n in range(4))
    total: Array = sum(parts)
    return total.reshape(-1)


def stft_frames(signal: Array, taper: Array) -> Array:
    starts, offsets = (_beside(signal, np.arange(n)) for n in (len(signal) // 160 + 1, 512))
    return pad(signal, [(256, 256)], "reflect", None)[160 * starts[:, None] + offsets] * taper
