"""Copies, transposes, pads and atomic transfers."""

import numpy as np
from arrays import window
from tilings import commas

from generator import operands
from generator.model import constant
from generator.operands import MEMORY, draw_shape, draw_type, into_new_buffer
from generator.views import tile

COMBINERS = {"add": np.add, "min": np.minimum, "max": np.maximum}


def while_in_flight(scope, text, step, source, dest):
    """Starts a transfer, and does something else before the wait."""
    future = scope.program.name("future")
    scope.emit(f"{future} = {text}", step)
    roots = {dest.root, source.root}
    busy = [span for span in scope.spans if span.root in roots]
    scope.spans = [span for span in scope.spans if span.root not in roots]
    if scope.program.chance(0.6):
        scope.kernel.add_statements(scope, 1)
    scope.spans += busy
    scope.emit(f"wait {future};")


def transfer(scope, kind, source, shape, change):
    program = scope.program
    can_be_new = operands.has_room(scope, "shared", source.type, shape)
    if can_be_new and program.chance(0.35):
        swizzle = program.choice([""] * 5 + [".swiz<32>", ".swiz<64>", ".swiz<128>"])
        span = into_new_buffer(scope, kind + swizzle * source.is_static, source, shape, change)
        program.unread.add(span.root)
        return
    is_async = source.storage != "local" and program.chance(0.3)
    is_import = scope.is_pipelined and source.storage == "global"
    storages = ("global", "shared") if is_async else ("global", "local") if is_import else MEMORY
    # A copy that overlaps itself needs a buffer, and so a size that fits.
    may_overlap = source.is_static and not is_async and program.chance(0.3) and can_be_new
    avoid = [] if may_overlap else [source]
    dest = operands.dest(scope, shape, source.type, storages, avoid, is_static=may_overlap)

    def step(env):
        dest.store(env, change(source.load(env)))

    if is_async:
        while_in_flight(scope, f"{kind}.async {source} => {dest};", step, source, dest)
    else:
        scope.emit(f"{kind} {source} => {dest};", step)


def copy(scope):
    source = operands.source(scope, draw_shape(scope), storages=MEMORY)
    transfer(scope, "dma.copy", source, source.shape, np.copy)


def uneven_copy(scope):
    """It moves the overlap of two shapes, and fills the rest of a shared destination."""
    source = operands.source(scope, draw_shape(scope), storages=("global", "shared"))
    shape = tuple(max(n + scope.program.choice([-8, -1, 0, 0, 1, 8]), 1) for n in source.shape)
    storages = ("global",) if scope.is_pipelined else ("global", "shared")
    dest = operands.dest(scope, shape, source.type, storages, [source])
    origin, extents = [0] * source.rank, [*map(scope.program.number, source.shape)]
    # Static shapes must agree.
    source = tile(source, source.shape, [*map(constant, origin)], extents=extents)
    mask = dest.storage == "shared" or window(np.ones(source.shape, bool), shape, origin)
    scope.emit(
        f"dma.copy {source} => {dest};",
        lambda env: dest.store(env, window(source.load(env), shape, origin), mask),
    )


def transpose(scope):
    source = operands.source(scope, draw_shape(scope), storages=MEMORY)
    order = scope.program.sample(range(source.rank), source.rank)
    shape = tuple(source.shape[dim] for dim in order)
    transfer(scope, f"dma.transp<{commas(order)}>", source, shape, lambda x: x.transpose(order))


def pad(scope):
    program = scope.program
    source = operands.source(scope, draw_shape(scope), storages=MEMORY)
    amounts = [0, 0, 1, 2, 8] if source.rank < 3 and scope.level != "thread" else [0, 0, 0, 1]
    low, high = (program.choices(amounts, k=source.rank) for _ in range(2))
    value, widths = program.choice([0, 6]), list(zip(low, high, strict=True))
    lists = commas(f"{{{commas(amounts)}}}" for amounts in (low, high, [0] * source.rank))
    transfer(
        scope,
        f"dma.pad<{lists}, {value}>",
        source,
        tuple(np.add(source.shape, np.add(low, high)).tolist()),
        lambda x: np.pad(x, widths, constant_values=value),
    )


def combine(scope):
    kind = scope.program.choice([*COMBINERS])
    dest = operands.dest(scope, draw_shape(scope), storages=("global", "shared"))
    source = operands.source(scope, dest.shape, dest.type, MEMORY, [dest])
    scope.emit(
        f"dma.{kind} {source} => {dest};",
        lambda env: dest.store(env, COMBINERS[kind](dest.load(env), source.load(env))),
    )


def convert(scope):
    """A copy to or from a fragment."""
    shape, type = draw_shape(scope), draw_type(scope)
    if not operands.has_room(scope, "frag", type, shape):
        return copy(scope)
    sides = [("frag",), operands.ANYWHERE]
    scope.program.shuffle(sides)
    source = operands.source(scope, shape, None, sides[0], is_static=True)
    operands.emit_copy(scope, source, operands.dest(scope, shape, type, sides[1], [source], True))


def tensor_copy(scope):
    program, type = scope.program, draw_type(scope)
    *outer, last = (min(extent, 256) for extent in draw_shape(scope))
    shape = (*outer, -(-last * type.bytes // 16) * 16 // type.bytes)
    is_possible = program.arch == "sm_90a" and program.is_aligned and not scope.member
    if not (is_possible and operands.has_room(scope, "shared", type, shape)):
        return copy(scope)
    if program.chance(0.6):
        source = operands.tiled_array(scope, type, shape, is_writable=False)
        program.unread.add(into_new_buffer(scope, "tma.copy", source, shape).root)
        return
    source = operands.source(scope, shape, type, is_static=True)
    operands.emit_copy(scope, source, buffer := operands.declare(scope, "shared", type, shape))
    dest = operands.tiled_array(scope, type, shape, is_writable=True)
    scope.emit(f"tma.copy {buffer} => {dest};", lambda env: dest.store(env, buffer.load(env)))
