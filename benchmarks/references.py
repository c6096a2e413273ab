"""What the examples compute, in NumPy. The arguments are float64."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]


def softmax(x: Array) -> Array:
    weights: Array = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def rmsnorm(x: Array, weight: Array, epsilon: float) -> Array:
    mean_square = (x * x).sum(1, keepdims=True) / max(x.shape[1], 1)
    return np.asarray(x / np.sqrt(mean_square + epsilon) * weight)


def layernorm(x: Array, weight: Array, bias: Array, epsilon: float) -> Array:
    return np.asarray(rmsnorm(x - x.mean(1, keepdims=True), weight, epsilon) + bias)


def topk(x: Array, k: int) -> tuple[Array, Array]:
    """The lower column wins a tie, and a NaN beats every number."""
    columns = np.lexsort((-x, ~np.isnan(x)))[:, :k]
    return np.take_along_axis(x, columns, 1), columns


def gelu(x: Array) -> Array:
    return np.asarray(x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))))


def block_scaled_gemm(a: Array, a_scales: Array, b: Array, b_scales: Array) -> Array:
    n, k = b.shape
    real_b = b * b_scales.repeat(128, 0).repeat(128, 1)[:n, :k]
    return np.asarray(a * a_scales.repeat(128, 1)[:, :k] @ real_b.T)


def attention(q: Array, k: Array, v: Array, causal: bool = False) -> Array:
    """Head by head, since the scores of all would not fit in memory."""
    (_, queries, size), keys = q.shape, k.shape[1]
    mask = np.where(np.tri(queries, keys), 0, -np.inf) if causal else 0
    return np.stack([softmax(q[h] @ k[h].T / np.sqrt(size) + mask) @ v[h] for h in range(len(q))])


def paged_attention(q: Array, k: Array, v: Array, table: Array, lengths: Array) -> Array:
    result = np.zeros_like(q)
    for b in np.flatnonzero(lengths):
        keys, values = (np.concatenate(cache[table[b]], 1)[:, : lengths[b]] for cache in (k, v))
        result[b] = attention(q[b], keys, values)
    return result


def correlate(image: Array, weights: Any, mode: Any = "constant", dilation: int = 1) -> Any:
    """With three taps along each dimension, and a result as large as `image`."""
    padded, weights = np.pad(image, dilation, mode), np.asarray(weights)
    shifted = sliding_window_view(padded, image.shape)
    return sum(
        weights[tap] * shifted[tuple(np.multiply(tap, dilation))]
        for tap in np.ndindex(weights.shape)
    )


def max_pool(src: Array) -> Any:
    padded = np.pad(src, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-np.inf)
    return sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2].max((-2, -1))


def dilated_conv(src: Array, weights: Any, dilation: int = 4) -> Any:
    planes = zip(src, weights, strict=True)
    return np.array([correlate(*plane, dilation=dilation) for plane in planes])


def overlap_add(frames: Array) -> Any:
    hops = np.zeros((len(frames) + 3, 128))
    for part in range(4):
        hops[part : part + len(frames)] += frames[:, 128 * part : 128 * (part + 1)]
    return hops.ravel()


def stft_frames(signal: Array, taper: Array) -> Any:
    return sliding_window_view(np.pad(signal, 256, "reflect"), 512)[::160] * taper
