"""Multiplications on the tensor cores, alone and in loops along K."""

import numpy as np

from generator import arithmetic, control, operands, transfers
from generator.model import TYPES, Span

# The types of A, B and the accumulator.
FAMILIES = [
    *["f16 f16 f32"] * 4,
    *["bf16 bf16 f32", "f32 f32 f32", "s8 s8 s32"] * 2,
    *["f16 f16 f16", "f64 f64 f64", "u8 s8 s32", "f8_e4m3 f8_e4m3 f32", "f8_e5m2 f8_e4m3 f32"],
]


class Product:
    def __init__(self, scope, m, n, k, accumulator=None):
        program = scope.program
        families = [program.usable(family.split()) for family in FAMILIES]
        families = [family for family in families if len(family) == 3]
        if accumulator:
            families = [family for family in families if family[2] == accumulator.type]
        *self.types, self.sum_type = program.choice(families)
        self.majors = program.choices(["row", "row", "col"], k=2)
        k = max(k * 2 // self.types[0].bytes, 1)
        self.k, self.shape, self.accumulator = k, (m, n), accumulator
        self.shapes = [self.arrange(side, outer, k) for side, outer in enumerate(self.shape)]

    def arrange(self, side, outer, inner):
        return (outer, inner) if self.majors[side] == "row" else (inner, outer)

    def start(self, scope):
        if self.accumulator:
            return
        value, name = scope.program.choice([0, 0, 0, 2]), scope.program.name("acc")
        self.accumulator = span = Span.buffer(name, self.sum_type, self.shape, "frag")
        scope.emit(f"{name} = mma.fill.{span.type} {value};", lambda env: span.allocate(env, value))
        operands.adopt(scope, span)

    def multiply(self, scope, a, b):
        program, accumulator = scope.program, self.accumulator
        # tf32 has the mantissa of f16, and the sums of fp8 products keep few bits on a GPU.
        exact = TYPES["f16" if a.type.name == "f32" else a.type.name]
        sum_type = TYPES["f16"] if a.type.is_fp8 else self.sum_type

        def step(env):
            x, y = exact.hold(a.load(env)), b.load(env)
            x = x if self.majors[0] == "row" else x.T
            y = exact.hold(y) if a.type == b.type else y
            y = y.T if self.majors[1] == "row" else y
            old = accumulator.load(env)
            accumulator.store(env, sum_type.hold_sum(old + x @ y, abs(old) + abs(x) @ abs(y)))

        text = f"mma.{'.'.join(self.majors)}"
        if program.chance(0.15):
            future = program.name("future")
            scope.emit(f"{future} = {text}.async {accumulator}, {a}, {b}; wait {future};", step)
        else:
            scope.emit(f"{text} {accumulator}, {a}, {b};", step)
        program.unread.add(accumulator.root)

    def store(self, scope, axes=None):
        program, accumulator = scope.program, self.accumulator
        narrow = ["f16", "f16", "bf16"] if self.sum_type.is_float else ["s16"]
        type = program.choice([self.sum_type, *program.usable(narrow)])
        form = program.choice(["", "", "", "", ".transp", ".mask"])
        turn = -1 if form == ".transp" else 1
        if axes:
            dest = operands.tiled_array(scope, type, self.shape[::turn], True, axes[::turn])
        else:
            dest = operands.dest(scope, self.shape[::turn], type, ("global", "shared"), (), True)
        counts, mask = "", True
        if form == ".mask":
            rows, columns = (scope.index(extent + 1) for extent in self.shape)
            counts, (i, j) = f", {rows}, {columns}", np.indices(self.shape)

        def step(env):
            chosen = (i < rows.value(env)) & (j < columns.value(env)) if counts else mask
            dest.store(env, accumulator.load(env).transpose([0, 1][::turn]), chosen)

        scope.emit(f"mma.store{form} {accumulator}, {dest}{counts};", step)
        if not counts:
            program.unread.discard(accumulator.root)


def draw_product(scope):
    program = scope.program
    rows = [8, 16, 16, 20, 32] if scope.level == "group" else [5, 16, 32, 48, 64, 64, 64, 128]
    k = program.choice([8, 16, 16, 20, 32, 32, 64])
    known = [s for s in scope.spans if s.storage == "frag" and s.rank == 2 and s.is_writable]
    known = [s for s in known if s.type.name in ("f32", "s32", "f16", "f64")]
    if known and program.chance(0.5):
        accumulator = program.choice(known)
        return Product(scope, *accumulator.shape, k, accumulator)
    return Product(scope, program.choice(rows), program.choice([8, 8, 12, 16, 16, 24, 32]), k)


def multiply(scope):
    if scope.level == "thread":
        return transfers.copy(scope)
    product = draw_product(scope)
    product.start(scope)
    storages, avoid = ("shared", "shared", "shared", "global", "frag"), [product.accumulator]
    a, b = (
        operands.source(scope, shape, type, storages, avoid, is_static=True)
        for shape, type in zip(product.shapes, product.types, strict=True)
    )
    product.multiply(scope, a, b)
    if scope.program.chance(0.4):
        product.store(scope)


def loop_along_k(scope, product, outer=((), ())):
    """`outer` has the variables that pick the tile's row and column."""
    program = scope.program
    tiles = sum(np.prod(shape) for shape in product.shapes) * product.types[0].bytes
    depth = int(
        min(program.choice([2, 3, 3, 4, 5, 6]), scope.kernel.room // (tiles * scope.copies))
    )
    if depth < 1:
        return
    product.start(scope)
    k = program.variable("k", program.choice([0, 1, 2, 3, 3, 4, 5, 7]), product.k)
    inner = control.pipelined_scope(scope, [k], depth)
    sides = []
    for side, (shape, type) in enumerate(zip(product.shapes, product.types, strict=True)):
        tile = operands.tiled_array(
            inner, type, shape, False, product.arrange(side, outer[side], [k])
        )
        sides.append(operands.into_new_buffer(inner, "dma.copy", tile, shape))
    scope.kernel.add_statements(inner, int(program.chance(0.15)))
    product.multiply(inner, *sides)
    if program.chance(0.15):
        arithmetic.update(inner, product.accumulator)
    scope.kernel.add_statements(inner, int(program.chance(0.2)))
    header = f"foreach {k.name} in {k.bound} : pipeline({depth})"
    scope.emit_loop(header, operands.close(inner), {k.name: range(k.count)})


def multiply_in_loop(scope):
    if scope.level == "thread" or scope.instances > 12:
        return multiply(scope)
    loop_along_k(scope, draw_product(scope))


def large_product(scope, row, column):
    """The heart of a GEMM, for the tile that two variables pick."""
    program, outer = scope.program, [[row], [column]]
    product = Product(scope, row.tile or 64, column.tile or 64, program.choice([32, 64, 64]))
    if product.sum_type.bytes == 8:
        product = Product(scope, 32, 32, 32)
    loop_along_k(scope, product, outer)
    if not product.accumulator:
        return
    if program.chance(0.3):
        arithmetic.update(scope, product.accumulator)
    scope.kernel.add_statements(scope, program.choice([0, 0, 1, 2]))
    outer[0] = [v for v in scope.variables if v != column]
    product.store(scope, outer)
