"""A function with its arguments, and the scopes in which its statements are written."""

import copy
import math
import random
from typing import NamedTuple

import numpy as np
from arrays import LAYOUTS
from tilings import commas

from generator.model import TYPES, Expr, Span, constant, named

SHARED_BYTES = {"sm_80": 140_000, "sm_90a": 200_000}


class Variable(NamedTuple):
    """An index of a loop or a parallel level. Its bound may be `cdiv(extent, tile)`."""

    name: str
    count: int
    bound: str
    extent: str | None = None
    tile: int | None = None


class Array(NamedTuple):
    declaration: str
    span: Span
    initial: np.ndarray
    layout: str


class Program(random.Random):
    """Each program has its own taste in types and statements, so that rare ones meet."""

    def __init__(self, seed):
        super().__init__(seed)
        self.values = np.random.default_rng(seed)
        self.arch = self.choice(["sm_80", "sm_90a", "sm_90a"])
        # The simulator's order of asynchronous work.
        self.schedule = self.choice([None, seed])
        self.is_aligned = self.chance(0.8)
        self.is_strided = self.chance(0.15)
        self.types = self.sample(self.usable(TYPES), self.randint(1, 3))
        self.arrays, self.numbers, self.symbols = {}, {}, set()
        # Written since they were last read.
        self.unread = set()
        self.count = 0
        self.body = Scope(self)

    def chance(self, probability):
        return self.random() < probability

    def usable(self, names):
        return [TYPES[n] for n in names if self.arch == "sm_90a" or not TYPES[n].is_fp8]

    def name(self, prefix):
        self.count += 1
        return f"{prefix}_{self.count}"

    def number(self, value, chance=1.0):
        """The text of a number, which by some chance only a parameter gives."""
        if not self.chance(chance):
            return str(value)
        name = self.name("n")
        self.numbers[name] = value
        return name

    def variable(self, prefix, count, tile=None):
        name = self.name(prefix)
        if tile is None or self.chance(0.3):
            return Variable(name, count, self.number(count, 0.4 if count else 1))
        extent = self.number(self.ragged(count, tile, 16) if count else 0)
        count = -(-self.numbers[extent] // tile)
        return Variable(name, count, f"cdiv({extent}, {tile})", extent, tile)

    def ragged(self, count, tile, granule):
        """An extent that takes `count` tiles, unless alignment needs more."""
        extent = max(count, 1) * tile - self.choice([0, self.randrange(tile)])
        return -(-extent // granule) * granule if self.is_aligned else extent

    def add_array(self, type, shape, symbols, is_writable, initial=None, may_be_static=True):
        """`symbols` has the name of each extent that a loop's bound is written in, or None."""
        name, is_static = (
            self.name("out" if is_writable else "in"),
            self.chance(0.3) and may_be_static,
        )
        self.symbols.update(symbols)
        extents = [
            symbol or (extent if is_static else self.choice(["?", self.name("E")]))
            for extent, symbol in zip(shape, symbols, strict=True)
        ]
        if initial is None:
            initial = self.values.integers(max(type.least, -4), 5, shape)
        flags = {"is_writable": is_writable, "is_static": is_static and not any(symbols)}
        span = Span.buffer(name, type, shape, "global", **flags)
        layouts = ["dense", "pitched"] if self.is_aligned else [*LAYOUTS]
        layout = self.choice(layouts) if self.is_strided else "dense"
        storage = "global " if self.chance(0.9) else ""
        declaration = f"{storage}{type} [{commas(extents)}] {name}"
        self.arrays[name] = Array(declaration, span, initial.astype(float), layout)
        return span

    @property
    def scalars(self):
        return {name: n for name, n in self.numbers.items() if name not in self.symbols}

    @property
    def source(self):
        parameters = [array.declaration for array in self.arrays.values()]
        parameters += [f"int {name}" for name in self.scalars]
        header = "__co__ void f(" + ",\n              ".join(parameters) + ")"
        return "\n".join([f"{header} {{", *self.body.indented(), "}\n"])

    def arguments(self):
        arrays = {
            name: LAYOUTS[array.layout](array.initial.astype(array.span.type.dtype))
            for name, array in self.arrays.items()
        }
        return arrays | self.scalars

    def expected(self):
        """What each array holds after the call; NaN where that is unknown."""
        env = {name: array.initial.flatten() for name, array in self.arrays.items()}
        with np.errstate(all="ignore"):
            self.body.run(env)
        return {name: env[name].reshape(array.span.shape) for name, array in self.arrays.items()}


class Scope:
    """The statements of one body, and what they may use."""

    def __init__(self, program):
        self.program, self.parent = program, None
        self.lines, self.steps, self.buffers = [], [], []
        self.spans, self.scalars, self.variables = [], [], []
        self.kernel = None
        self.level = "host"
        # The index of the group or thread, and the scope of its block.
        self.member = self.block = None
        self.depth = 0
        # How often each shared buffer exists at once.
        self.copies = 1
        self.is_pipelined = self.is_in_pipeline = False

    def nested(self, variables=(), **changes):
        inner = copy.copy(self)
        inner.lines, inner.steps, inner.buffers = [], [], []
        inner.spans, inner.scalars = [*self.spans], [*self.scalars]
        inner.variables = [*self.variables, *variables]
        inner.parent, inner.depth, inner.is_pipelined = self, self.depth + 1, False
        vars(inner).update(changes)
        return inner

    def emit(self, text, step=None):
        self.lines.append(text)
        self.steps += [step] if step else []

    def emit_region(self, header, inner, step):
        self.lines += [f"{header} {{", *inner.indented(), "}"]
        self.steps.append(step)

    def emit_loop(self, header, inner, ranges):
        """`ranges` has the values of each index."""

        def step(env):
            for position in np.ndindex(*map(len, ranges.values())):
                env.update({n: r[i] for (n, r), i in zip(ranges.items(), position, strict=True)})
                inner.run(env)

        self.emit_region(header, inner, step)

    def indented(self):
        return [f"  {line}" for line in self.lines]

    def run(self, env):
        for step in self.steps:
            step(env)

    @property
    def instances(self):
        return math.prod(max(variable.count, 1) for variable in self.variables)

    def index(self, limit, start=0):
        """An index from `start` to below `limit`, which may follow the loops or be loaded."""
        program, count = self.program, limit - start
        base = program.randrange(start, limit)
        if count == 1 or not self.variables or program.chance(0.4):
            return Expr(program.number(base, 0.15), lambda env: base)
        variable = program.choice(self.variables)
        name = variable.name
        if program.chance(0.08):
            entries = program.values.integers(start, limit, max(variable.count, 1))
            program.add_array(TYPES["s32"], entries.shape, [None], False, entries)
            table = next(reversed(program.arrays))
            return Expr(f"{table}.at({name})", lambda env: int(entries[env[name]]))
        if start <= 0 and variable.count <= limit and program.chance(0.6):
            return named(name)
        step, base = program.choice([1, 1, 3, 4, 8, 16]), program.choice([0, base - start])
        text = f"({name} * {step} + {base}) % {count}" + (f" - {-start}" if start else "")
        return Expr(text, lambda env: (env[name] * step + base) % count + start)


def flatten(variables):
    """One index for each combination of `variables`, and their number."""
    if not variables:
        return constant(0), 1
    *outer, last = variables
    if not outer:
        return named(last.name), last.count
    index, count = flatten(outer)
    text = f"({index}) * {last.bound} + {last.name}"
    return Expr(
        text, lambda env: index.value(env) * last.count + env[last.name]
    ), count * last.count
