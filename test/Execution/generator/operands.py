"""Finding or making a span for a statement to read or write."""

import math

import numpy as np
from tilings import commas

from generator.model import Span, constant, named
from generator.program import SHARED_BYTES, flatten
from generator.views import can_view, tile, view

MEMORY = ("global", "shared", "local")
ANYWHERE = (*MEMORY, "frag", "frag")
EXTENTS = [1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 24, 32, 32, 33, 48, 64, 64, 100, 128, 260]


def draw_shape(scope):
    """Often that of a span in use, so that data flows on."""
    program = scope.program
    limit = {"thread": 16, "group": 512}.get(scope.level, 2048)
    known = [span.shape for span in scope.spans if span.size <= limit or span.storage == "frag"]
    if known and program.chance(0.6):
        return program.choice(known[-4:])
    rank = program.choice([1, 2, 2, 2, 2, 3, 3, 4])
    while math.prod(shape := tuple(program.choices(EXTENTS, k=rank))) > limit:
        pass
    return shape


def draw_type(scope):
    types = [span.type for span in scope.spans[-3:]] + scope.program.types
    return scope.program.choice(types)


def tiled_array(scope, type, shape, is_writable, axes=None):
    """A new parameter, and the tile of it that the variables in `axes` pick.

    No two instances of the scope share a writable tile.
    """
    program = scope.program
    if axes is None:
        axes = [[] for _ in shape]
        for variable in scope.variables:
            if is_writable or program.chance(0.6):
                fitting = [d for d, extent in enumerate(shape) if extent == variable.tile]
                axes[program.choice(fitting or range(len(shape)))].append(variable)
    indices, extents, symbols = [], [], []
    for dim, (variables, extent) in enumerate(zip(axes, shape, strict=True)):
        index, count = flatten(variables)
        symbol = variables[0].extent if [v.tile for v in variables] == [extent] and count else None
        granule = 16 // type.bytes if dim == len(shape) - 1 else 1
        indices.append(index)
        extents.append(
            program.numbers[symbol] if symbol else program.ragged(count, extent, granule)
        )
        symbols.append(symbol)
    # In a branch that never runs, a tile might always be outside a static array.
    are_static = all(variable.bound.isdigit() for variables in axes for variable in variables)
    array = program.add_array(type, extents, symbols, is_writable, may_be_static=are_static)
    if not is_writable:
        scope.kernel.inputs.append(array)
    return tile(array, shape, indices)


def has_room(scope, storage, type, shape):
    size = math.prod(shape)
    if storage == "shared":
        size *= type.bytes * scope.copies
        return scope.kernel.shared_bytes + size <= SHARED_BYTES[scope.program.arch] * 0.6
    if storage == "frag":
        return scope.level != "thread" and size <= (512 if scope.level == "group" else 2048)
    return storage == "global" or size <= 24


def adopt(scope, span):
    """Makes a new buffer usable."""
    if span.storage == "shared":
        scope.kernel.shared_bytes += span.size * span.type.bytes * scope.copies
    scope.spans.append(span)
    scope.buffers.append(span)
    return span


def share_out(scope, whole):
    """The part of a block's buffer that the scope's group or thread owns."""
    shape = (-(-whole.shape[0] // scope.member.count), *whole.shape[1:])
    return tile(whole, shape, [named(scope.member.name), *[constant(0)] * (whole.rank - 1)])


def declare(scope, storage, type, shape, value=None):
    program = scope.program
    if storage == "shared" and scope.member:
        whole = (shape[0] * scope.member.count, *shape[1:])
        scope.spans.append(share_out(scope, declare(scope.block, storage, type, whole, 1)))
        return scope.spans[-1]
    span = Span.buffer(program.name(storage[0]), type, shape, storage)
    initial = "" if value is None else f" {{{value}}}"
    text = f"{storage} {type} [{commas(shape)}] {span}{initial};"
    scope.emit(text, lambda env: span.allocate(env, math.nan if value is None else value))
    return adopt(scope, span)


def emit_copy(scope, source, dest):
    is_call = "frag" in (source.storage, dest.storage) or scope.program.chance(0.1)
    text = f"copy({dest}, {source});" if is_call else f"dma.copy {source} => {dest};"
    scope.emit(text, lambda env: dest.store(env, source.load(env)))


def into_new_buffer(scope, kind, source, shape, change=np.copy):
    name = scope.program.name("t")
    # Groups share the buffer unless their sources differ, and its shape may not be static.
    flags = {"is_writable": not scope.member, "is_static": source.is_static}
    span = Span.buffer(f"{name}.data", source.type, shape, "shared", **flags)
    text = f"{name} = {kind} {source} => shared;"
    scope.emit(text, lambda env: span.allocate(env, change(source.load(env))))
    return adopt(scope, span)


def reuse(scope, spans, shape, type, storages, avoid, is_static):
    program, roots = scope.program, {span.root for span in avoid}
    spans = [
        span
        for span in spans
        if span.storage in storages and type in (None, span.type) and span.root not in roots
        if can_view(span, shape)
    ]
    if not spans or program.chance(0.2):
        return None
    weights = [(1 + 5 * (s.shape == shape)) * (1 + 3 * (s.root in program.unread)) for s in spans]
    return view(scope, program.choices(spans, weights)[0], shape, is_static)


def draw_storage(scope, storages, type, shape):
    possible = [storage for storage in storages if has_room(scope, storage, type, shape)]
    return scope.program.choice(possible or ["global"])


def new_input(scope, type, shape, is_static):
    program = scope.program
    if program.chance(0.5):
        return tiled_array(scope, type, shape, is_writable=False)
    counts = [program.choice([1, 1, 2, 3]) for _ in shape]
    extents = [
        program.ragged(count, n, 1) + count - 1 for count, n in zip(counts, shape, strict=True)
    ]
    extents[-1] = program.ragged(1, extents[-1], 16 // type.bytes)
    scope.kernel.inputs.append(program.add_array(type, extents, [None] * len(shape), False))
    return view(scope, scope.kernel.inputs[-1], shape, is_static)


def source(scope, shape, type=None, storages=ANYWHERE, avoid=(), is_static=False):
    """A span to read, which shares no buffer with those in `avoid`."""
    spans = scope.spans + scope.kernel.inputs
    if span := reuse(scope, spans, shape, type, storages, avoid, is_static):
        scope.program.unread.discard(span.root)
        return span
    type = type or draw_type(scope)
    storage = draw_storage(scope, storages, type, shape)
    span = new_input(scope, type, shape, is_static or storage != "global")
    if storage == "global":
        return span
    if storage == "shared" and scope.member and scope.is_pipelined:
        # An import cannot fill a group's part of a buffer that outlives the iteration.
        return into_new_buffer(scope, "dma.copy", span, shape)
    emit_copy(scope, span, buffer := declare(scope, storage, type, shape))
    return buffer


def dest(scope, shape, type=None, storages=ANYWHERE, avoid=(), is_static=False):
    """A span to write, which holds something already."""
    program = scope.program
    spans = [span for span in scope.spans if span.is_writable]
    if not (span := reuse(scope, spans, shape, type, storages, avoid, is_static)):
        type = type or draw_type(scope)
        storage = draw_storage(scope, storages, type, shape)
        if storage == "global":
            span = tiled_array(scope, type, shape, is_writable=True)
            # A pipeline could not import it.
            scope.spans += [] if scope.is_in_pipeline else [span]
        else:
            span = declare(scope, storage, type, shape, program.randint(0, 3))
    program.unread.add(span.root)
    return span


def close(scope):
    """Copies out what would else be lost."""
    for buffer in scope.buffers:
        if buffer.root in scope.program.unread or scope.program.chance(0.15):
            emit_copy(scope, buffer, tiled_array(scope, buffer.type, buffer.shape, True))
    return scope
