"""Statements on elements, reductions and scans."""

import numpy as np
from tilings import commas

from generator import operands
from generator.model import TYPES, Expr, constant, named
from generator.operands import ANYWHERE, MEMORY, draw_shape, draw_type

OPERATORS = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} * {})": np.multiply,
    "__min({}, {})": np.minimum,
    "__max({}, {})": np.maximum,
    "({0} < {1} ? {1} : {0})": np.maximum,
}
MONOIDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
IDENTITIES = {"sum": 0, "prod": 1, "max": -np.inf, "min": np.inf}


def expression(scope, type, leaf, depth=2):
    """Computed in `type`, from what `leaf()` gives."""
    program = scope.program
    if depth == 0 or program.chance(0.35):
        others = [constant(program.randint(1, 3)), *scope.scalars[-1:]]
        inner = leaf() if program.chance(0.8) else program.choice(others)
        return Expr(f"__to<{type}>({inner})", lambda env: type.hold(inner.value(env)))
    form, function = program.choice([*OPERATORS.items()])
    x, y = (expression(scope, type, leaf, depth - 1) for _ in range(2))
    return Expr(form.format(x, y), lambda env: type.hold(function(x.value(env), y.value(env))))


def working_type(scope, type):
    return scope.program.choice([TYPES["s32"], TYPES["f32"]] + [type] * (not type.is_fp8))


def element_of(scope, dest, indices, storages):
    """An operand for each element of `dest`: in place, turned, broadcast, mirrored or an index."""
    program, grid = scope.program, np.indices(dest.shape)
    dims = list(range(dest.rank))
    if dest.is_one_to_one and program.chance(0.15):
        return Expr(f"{dest}.at({commas(indices)})", dest.load)
    if program.chance(0.1):
        dim = program.choice(dims)
        return Expr(f"{indices[dim]} % 5", lambda env: grid[dim] % 5)
    if program.chance(0.4):
        dims = program.sample(dims, program.randint(1, dest.rank))
    texts, places = [indices[dim] for dim in dims], [grid[dim] for dim in dims]
    if program.chance(0.15):
        last = dest.shape[dims[-1]] - 1
        texts[-1], places[-1] = f"{last} - {texts[-1]}", last - places[-1]
    span = operands.source(scope, tuple(dest.shape[dim] for dim in dims), None, storages, [dest])
    return Expr(f"{span}.at({commas(texts)})", lambda env: span.load(env)[tuple(places)])


def assignment(scope, dest, indices, storages):
    """The statement for one element, and the step for all."""
    program, type = scope.program, working_type(scope, dest.type)
    value = expression(scope, type, lambda: element_of(scope, dest, indices, storages))
    adds = type == dest.type and dest.is_one_to_one and program.chance(0.4)
    text, mask = f"{dest}.at({commas(indices)}) {'+=' if adds else '='} {value};", True
    if program.chance(0.2):
        text = f"if (({indices[0]} + {indices[-1]}) % 3 != 1) {text}"
        mask = np.indices(dest.shape)[[0, -1]].sum(0) % 3 != 1
    return text, lambda env: dest.store(env, value.value(env) + (adds and dest.load(env)), mask)


def apply(scope):
    storages = ("global", "shared", "frag", "frag")
    update(scope, operands.dest(scope, draw_shape(scope), storages=storages))


def update(scope, dest):
    indices = [scope.program.name("i") for _ in dest.shape]
    text, step = assignment(scope, dest, indices, ANYWHERE)
    scope.emit(f"apply {{{commas(indices)}}} in {dest}.span {text}", step)


def thread_loop(scope):
    """What `apply` does, written out."""
    program, threads = scope.program, scope.kernel.threads
    if scope.member or not threads:
        return apply(scope)
    dest = operands.dest(scope, draw_shape(scope), storages=("global", "shared"))
    t, turn, flat = program.name("t"), program.name("r"), program.name("e")
    strides = np.cumprod([1, *dest.shape[:0:-1]])[::-1]
    indices = [f"({flat} / {s} % {n})" for s, n in zip(strides, dest.shape, strict=True)]
    text, step = assignment(scope, dest, indices, MEMORY)
    scope.emit(
        f"parallel {t} by {threads} : thread foreach {turn} in {-(-dest.size // threads)} {{"
    )
    scope.emit(f"  {flat} = {program.choice([f'{turn} # {t}', f'{t} # {turn}'])};")
    scope.emit(f"  if ({flat} < {dest.size}) {{ {text} }}")
    scope.emit("}", step)


def one_element(scope, span):
    indices = [scope.index(extent) for extent in span.shape]
    return f"{span}.at({commas(indices)})", lambda env: tuple(i.value(env) for i in indices)


def scalar_value(scope, type):
    def leaf():
        span = operands.source(scope, draw_shape(scope))
        text, place = one_element(scope, span)
        return Expr(text, lambda env: span.load(env)[place(env)])

    return expression(scope, type, leaf, depth=1)


def store(scope):
    dest = operands.dest(scope, draw_shape(scope))
    value = scalar_value(scope, working_type(scope, dest.type))
    text, place = one_element(scope, dest)

    def step(env):
        mask = np.zeros(dest.shape, bool)
        mask[place(env)] = True
        dest.store(env, value.value(env), mask)

    scope.emit(f"{text} = {value};", step)


def variable(scope):
    value = scalar_value(scope, TYPES["s32"])
    if scope.scalars and not scope.member and scope.program.chance(0.7):
        name = scope.scalars[-1].text
        scope.emit(
            f"{name} += {value};", lambda env: env.update({name: env[name] + value.value(env)})
        )
        return
    name = scope.program.name("x")
    scope.emit(f"s32 {name} = {value};", lambda env: env.update({name: value.value(env)}))
    scope.scalars.append(named(name))


def fold_type(scope, source):
    types = [source.type, source.type, draw_type(scope), TYPES["f32"]]
    return scope.program.choice([type for type in types if not type.is_fp8])


def folded_shape(source, axes):
    return tuple(n for dim, n in enumerate(source.shape) if dim not in axes) or (1,)


def fold_input(env, source, type, monoid):
    values = source.load(env, IDENTITIES[monoid])
    return np.where(np.isinf(values), values, type.hold(values))


def fold(type, monoid, function, values):
    """`function` folds with the monoid."""
    if monoid in ("max", "min"):
        return function(values)
    return type.hold_sum(function(values), function(np.maximum(abs(values), monoid == "prod")))


def reduce(scope):
    program = scope.program
    monoid, accumulates = program.choice(["sum", "sum", *MONOIDS]), program.chance(0.3)
    source = operands.source(scope, draw_shape(scope))
    axes = program.sample(range(source.rank), program.randint(1, source.rank))
    is_dot = monoid == "sum" and program.chance(0.3)
    factors = [source, *([operands.source(scope, source.shape)] if is_dot else [])]
    dest = operands.dest(scope, folded_shape(source, axes), fold_type(scope, source), avoid=factors)

    def step(env):
        values = np.prod([fold_input(env, x, dest.type, monoid) for x in factors], axis=0)
        values = np.moveaxis(values, axes, range(len(axes))).reshape(-1, *dest.shape)
        values = np.concatenate([values, [dest.load(env)]]) if accumulates else values
        dest.store(env, fold(dest.type, monoid, MONOIDS[monoid].reduce, values))

    name = f"reduce_{'dot' if is_dot else monoid}{'.acc' * accumulates}"
    scope.emit(f"{name}({commas([dest, *factors, *axes])});", step)


def scan(scope):
    program = scope.program
    monoid, source = program.choice(["sum", *MONOIDS]), operands.source(scope, draw_shape(scope))
    axis = program.randrange(source.rank)
    dest = operands.dest(scope, source.shape, fold_type(scope, source), avoid=[source])

    def step(env):
        values = fold_input(env, source, dest.type, monoid)
        dest.store(
            env, fold(dest.type, monoid, lambda x: MONOIDS[monoid].accumulate(x, axis), values)
        )

    scope.emit(f"scan_{monoid}({dest}, {source}, {axis});", step)


def find(scope):
    program = scope.program
    monoid, source = program.choice(["max", "min"]), operands.source(scope, draw_shape(scope))
    axis = program.randrange(source.rank)
    shape, index_type = folded_shape(source, [axis]), TYPES[program.choice(["s32", "s64"])]
    best = operands.dest(scope, shape, fold_type(scope, source), avoid=[source])
    places = operands.dest(scope, shape, index_type, avoid=[source, best])

    def step(env):
        values = fold_input(env, source, best.type, monoid)
        found = MONOIDS[monoid].reduce(values, axis).reshape(shape)
        best.store(env, found)
        indices = getattr(np, f"arg{monoid}")(values, axis).reshape(shape)
        # An element that equals the identity ties with the cells outside.
        is_clear = np.isfinite(found) & (found != best.type.least) & (found != best.type.limit)
        places.store(env, np.where(is_clear, indices, np.nan))

    scope.emit(f"reduce_arg{monoid}({best}, {places}, {source}, {axis});", step)
