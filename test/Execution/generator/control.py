"""Loops, branches, pipelines and the inner parallel levels."""

import math

from tilings import commas

from generator import operands, transfers
from generator.operands import close

MAX_DEPTH = 4
MAX_INSTANCES = 24


def fill(scope, most):
    scope.kernel.add_statements(scope, scope.program.randint(1, most))
    return close(scope)


def is_crowded(scope):
    return scope.depth >= MAX_DEPTH or scope.instances > MAX_INSTANCES


def draw_variables(scope, counts):
    program = scope.program
    if program.chance(0.2):
        return [program.variable("k", program.choice([1, 2, 2])) for _ in range(2)]
    return [program.variable("k", program.choice(counts), program.choice([None, 8, 16, 32]))]


def emit_foreach(scope, inner, variables, suffix):
    program = scope.program
    ranges = {variable.name: range(variable.count) for variable in variables}
    header = f"{{{commas(ranges)}}} in [{commas(variable.bound for variable in variables)}]"
    if len(variables) == 1 and variables[0].count > 1 and program.chance(0.2):
        name, start, step = variables[0].name, program.randint(0, 1), program.randint(1, 2)
        ranges[name] = ranges[name][start::step]
        scope.emit_loop(f"with {header} foreach {name}({start}::{step}){suffix}", inner, ranges)
    else:
        scope.emit_loop(f"foreach {header}{suffix}", inner, ranges)


def loop(scope):
    if is_crowded(scope):
        return transfers.copy(scope)
    variables = draw_variables(scope, [0, 1, 2, 2, 3, 3])
    suffix = scope.program.choice(["", "", "", "", " : unroll(2)"])
    emit_foreach(scope, fill(scope.nested(variables), 3), variables, suffix)


def branch(scope):
    if is_crowded(scope):
        return transfers.copy(scope)
    choice, sides = scope.index(2), [fill(scope.nested(), 2)]
    if scope.program.chance(0.5):
        sides.append(fill(scope.nested(), 1))
    keyword = (
        scope.program.choice(["if", "inthreads"]) if scope.member and len(sides) == 1 else "if"
    )
    for value, side in enumerate(sides):

        def step(env, value=value, side=side):
            if choice.value(env) == value:
                side.run(env)

        scope.emit_region("else" if value else f"{keyword} ({choice} == 0)", side, step)


def while_loop(scope):
    if is_crowded(scope):
        return transfers.copy(scope)
    k = scope.program.variable("k", scope.program.choice([0, 1, 2, 3]))
    inner = fill(scope.nested([k]), 2)
    inner.emit(f"{k.name} += 1;")
    scope.emit(f"mutable int {k.name} = 0;")
    scope.emit_loop(f"while ({k.name} < {k.bound})", inner, {k.name: range(k.count)})


def pipelined_scope(scope, variables, depth):
    """It does not see the outputs so far, which its imports could not read early."""
    spans = [span for span in scope.spans if span.storage != "global"]
    flags = {"is_pipelined": True, "is_in_pipeline": True}
    return scope.nested(variables, spans=spans, copies=scope.copies * depth, **flags)


def pipeline(scope):
    program = scope.program
    scheme = program.choice([2, 2, 3, 4, "simplex", "duplex"])
    if is_crowded(scope):
        return transfers.copy(scope)
    variables = draw_variables(scope, [0, 1, 2, 3, 4, 5])
    inner = pipelined_scope(scope, variables, {"simplex": 3, "duplex": 1}.get(scheme, scheme))
    for _ in range(program.choice([1, 1, 2])):
        shape, type = operands.draw_shape(inner), operands.draw_type(inner)
        if operands.has_room(inner, "shared", type, shape):
            tile = operands.new_input(inner, type, shape, is_static=False)
            program.unread.add(operands.into_new_buffer(inner, "dma.copy", tile, shape).root)
    emit_foreach(scope, fill(inner, 2), variables, f" : pipeline({scheme})")


def level(scope):
    """Groups or threads, each with its own part of what is written."""
    program, threads = scope.program, scope.kernel.threads
    widths = {"group-4": 128, "group": 32, "thread": 1}
    if program.arch != "sm_90a":
        del widths["group-4"]
    levels = [name for name, width in widths.items() if threads and threads % width == 0]
    levels = [name for name in levels if threads // widths[name] * scope.instances <= 200]
    if scope.member or not levels or is_crowded(scope):
        return transfers.copy(scope)
    name = program.choice(levels)
    count = threads // widths[name]
    member = program.variable("g", count)._replace(bound=str(count))
    inner = scope.nested([member], level=name, member=member, block=scope)
    inner.copies, inner.spans = scope.copies * count, []
    for span in scope.spans:
        can_share = span.is_writable and span.storage != "local" and span.shape[0] >= count
        if span.storage != "frag":
            is_shared_out = can_share and program.chance(0.5)
            program.unread.update([span.root] * is_shared_out)
            own = operands.share_out(inner, span) if is_shared_out else span.but(is_writable=False)
            inner.spans.append(own)
    fill(inner, 2 if math.prod([count, scope.instances]) > 32 else 3)
    header = f"parallel {member.name} by {count} : {name}"
    scope.emit_loop(header, inner, {member.name: range(count)})
