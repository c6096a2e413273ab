"""Random views of a given shape."""

import math

import numpy as np
from tilings import Tiling, commas


def window(parent, text, shape, origins, is_static=True):
    def cells(env):
        coordinates = [origin + np.arange(n) for origin, n in zip(origins(env), shape, strict=True)]
        return parent.cells(env).window(coordinates)

    return parent.but(text=f"{parent}.{text}", shape=tuple(shape), cells=cells, is_static=is_static)


def tile(parent, shape, indices, steps=None, extents=None):
    """`extents` spells the shape, if not all of it is static."""
    step = f".step({commas(steps)})" if steps else ""
    return window(
        parent,
        f"subspan({commas(extents or shape)}){step}.at({commas(indices)})",
        shape,
        lambda env: [i.value(env) * n for i, n in zip(indices, steps or shape, strict=True)],
        is_static=commas(extents or shape) == commas(shape),
    )


def spell(scope, shape, is_static):
    chance = 0 if is_static else scope.program.choice([0, 0, 0, 0, 0.5])
    return [scope.program.number(extent, chance) for extent in shape]


def subspan(scope, parent, shape, is_static):
    program = scope.program
    steps = [program.randint((n + 1) // 2, n + 2) for n in shape] if program.chance(0.25) else None
    counts = [-(-whole // n) for whole, n in zip(parent.shape, steps or shape, strict=True)]
    return tile(parent, shape, [*map(scope.index, counts)], steps, spell(scope, shape, is_static))


def offset(scope, parent, shape, is_static):
    fits = scope.program.chance(0.6)
    origins = [
        scope.index(max(whole - n, 0) + 1) if fits else scope.index(whole, -min(n - 1, 3))
        for whole, n in zip(parent.shape, shape, strict=True)
    ]
    extents = spell(scope, shape, is_static)
    text = f"view({commas(extents)}).from({commas(origins)})"
    is_static = commas(extents) == commas(shape)
    return window(parent, text, shape, lambda env: [o.value(env) for o in origins], is_static)


def chunk(scope, parent, shape, is_static):
    counts, rests = np.divmod(parent.shape, shape)
    if rests.any() or (is_static and not parent.is_static):
        return None
    indices = [scope.index(int(count)) for count in counts]
    return window(
        parent,
        f"chunk({commas(counts)}).at({commas(indices)})",
        shape,
        lambda env: [i.value(env) * n for i, n in zip(indices, shape, strict=True)],
        parent.is_static,
    )


def remainder(scope, parent, shape, is_static):
    origins = np.subtract(parent.shape, shape)
    if (origins <= shape).any() or (is_static and not parent.is_static):
        return None
    # A bare `modspan` would take a following `at` for a tile's index.
    whole = f"subspan({commas('_' * len(shape))}).at({commas('0' * len(shape))})"
    text = f"modspan({commas(origins)}).{whole}"
    return window(parent, text, shape, lambda env: origins, parent.is_static)


def collection(scope, parent, shape, is_static):
    program, rank = scope.program, len(shape)

    def draw(chance, *choices):
        return tuple(program.choices(choices, k=rank)) if program.chance(chance) else None

    dilate, low = draw(0.2, 1, 2, 3), draw(0.5, 0, 1, 2, 8)
    reach = [(n - 1) * d + 1 for n, d in zip(shape, dilate or [1] * rank, strict=True)]
    step = tuple(program.randint((n + 1) // 2, n + 2) for n in reach)
    overlap = tuple(program.randint(0, n // 2) for n in reach)
    edges = [{}, {"fill": 7}, {"border": program.choice(["clamp", "reflect", "wrap"])}]
    tiling = Tiling(
        shape,
        low=low and tuple(min(amount, n - 1) for amount, n in zip(low, reach, strict=True)),
        high=low and draw(1, 0, 1, 3),
        order=tuple(program.sample(range(rank), rank)) if program.chance(0.25) else None,
        dilate=dilate,
        **program.choice([{}, {"step": step}, {"overlap": overlap}]),
        **program.choice(edges),
    )
    order = tiling.order or range(rank)
    extents = [parent.shape[dim] for dim in order]
    positions = list(tiling.positions(extents))
    # The last tiles may lie in the halo, wholly outside.
    indices = [
        scope.index(int((p[:, 0] < n).sum())) for p, n in zip(positions, extents, strict=True)
    ]

    def cells(env):
        turned = parent.cells(env).map(lambda field: field.transpose(order))
        coordinates = [p[i.value(env)] for p, i in zip(positions, indices, strict=True)]
        return turned.window(coordinates, tiling.fill, tiling.border)

    text = f"{parent}.{tiling}.at({commas(indices)})"
    return parent.but(text=text, shape=shape, cells=cells, is_static=True)


def reshape(parent, text, shape):
    def cells(env):
        return parent.cells(env).map(lambda field: field.reshape(shape))

    return parent.but(text=f"{parent}.{text}", shape=tuple(shape), cells=cells)


def is_dense(span):
    return span.is_whole and span.storage in ("shared", "local")


def strided(scope, parent, shape, is_static):
    strides, reach = [], 1
    for extent in reversed(shape):
        strides.insert(0, reach * scope.program.choice([1, 1, 2]) + scope.program.choice([0, 0, 1]))
        reach += (extent - 1) * strides[0]
    if not is_dense(parent) or reach > parent.size:
        return None
    origins = [0] * (len(shape) - 1) + [scope.index((parent.size - reach) // strides[-1] + 1)]
    elements = np.tensordot(strides, np.indices(shape), 1)

    def cells(env):
        chosen = elements + origins[-1].value(env) * strides[-1]
        return parent.cells(env).map(lambda field: field.ravel()[chosen])

    text = f"{parent}.view({commas(shape)} : {commas(strides)}).from({commas(origins)})"
    return parent.but(text=text, shape=shape, cells=cells)


def can_view(parent, shape):
    if parent.storage == "frag":
        return parent.shape == shape
    is_squeezed = parent.rank > len(shape) and 1 not in shape
    return parent.rank == len(shape) or is_squeezed or is_dense(parent)


def change_rank(scope, parent, shape):
    program, rank = scope.program, len(shape)
    if parent.rank > rank and 1 not in shape and (not is_dense(parent) or program.chance(0.5)):
        full = list(shape)
        while len(full) < parent.rank:
            full.insert(program.randint(0, len(full)), 1)
        return reshape(view(scope, parent, tuple(full), is_static=True), "sqz()", shape)
    extents = []
    for extent in reversed(shape[1:]):
        extents.insert(0, math.gcd(parent.size // math.prod(extents), extent))
    extents.insert(0, parent.size // math.prod(extents))
    return reshape(parent, f"span_as({commas(extents)})", extents)


def view(scope, parent, shape, is_static=False):
    """A view of `parent`, for which `can_view` holds."""
    program = scope.program
    if parent.rank != len(shape):
        parent = change_rank(scope, parent, shape)
    is_usable = parent.shape == shape and (parent.is_static or not is_static)
    if is_usable and (parent.storage == "frag" or program.chance(0.8)):
        return parent
    if program.chance(0.12):
        parent = view(scope, parent, tuple(n + program.choice([0, 1, n]) for n in shape))
    kinds = [subspan, subspan, offset, offset, collection, collection, chunk, remainder, strided]
    while not (result := program.choice(kinds)(scope, parent, shape, is_static)):
        pass
    return result
