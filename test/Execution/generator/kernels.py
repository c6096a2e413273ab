"""Whole programs."""

import numpy as np
from tilings import commas

from generator import arithmetic, control, products, transfers
from generator.operands import close
from generator.program import SHARED_BYTES, Program

STATEMENTS = {
    transfers.copy: 3,
    transfers.uneven_copy: 1,
    transfers.transpose: 2,
    transfers.pad: 2,
    transfers.combine: 1,
    transfers.convert: 2,
    transfers.tensor_copy: 1,
    arithmetic.apply: 3,
    arithmetic.thread_loop: 1,
    arithmetic.store: 1,
    arithmetic.variable: 1,
    arithmetic.reduce: 3,
    arithmetic.scan: 1,
    arithmetic.find: 1,
    products.multiply: 2,
    products.multiply_in_loop: 1,
    control.loop: 2,
    control.while_loop: 0.5,
    control.branch: 1,
    control.pipeline: 3,
    control.level: 2,
}
MAX_STATEMENTS = 8


class Kernel:
    def __init__(self, program, threads):
        self.program, self.threads = program, threads
        # What earlier kernels wrote, too.
        self.inputs = [array.span.but(is_writable=False) for array in program.arrays.values()]
        self.shared_bytes, self.budget = 0, MAX_STATEMENTS
        self.weights = [weight * program.choice([0.1, 1, 3]) for weight in STATEMENTS.values()]

    @property
    def room(self):
        return SHARED_BYTES[self.program.arch] * 0.85 - self.shared_bytes

    def add_statements(self, scope, count):
        for statement in self.program.choices([*STATEMENTS], self.weights, k=count):
            if self.budget > 0:
                self.budget -= 1
                statement(scope)

    def launch(self, variables, write_body):
        host = self.program.body
        block = host.nested(variables, kernel=self, level="block")
        write_body(block)
        ranges = {variable.name: range(variable.count) for variable in variables}
        bounds = commas(variable.bound for variable in variables)
        host.emit_loop(f"parallel {{{commas(ranges)}}} by [{bounds}] : block", close(block), ranges)


def add_kernel(program, statements):
    kernel = Kernel(program, program.choice([None, None, None, 32, 64, 96, 128, 256]))
    counts = program.choice([[1], [2], [2], [3], [2, 2], [1, 2, 1]])
    grid = [program.variable("b", n, program.choice([None, 8, 16, 32])) for n in counts]
    kernel.launch(grid, lambda block: kernel.add_statements(block, statements))


def add_gemm(program):
    """Large tiles and deep pipelines, with other statements around and inside the loop."""
    kernel = Kernel(program, None)
    program.arch = program.choice([program.arch, "sm_90a"])
    tiles = program.choice([(64, 64), (64, 128), (128, 64), (128, 128), (128, 256), (256, 128)])
    counts = program.choice([(1, 1), (1, 2), (2, 1), (2, 2), (5, 1), (2, 3), (3, 3)])
    row, column = (
        program.variable("b", count, tile)._replace(tile=tile)
        for count, tile in zip(counts, tiles, strict=True)
    )
    # Otherwise a block loops over a row of tiles.
    is_one_tile = program.chance(0.75)

    def write_body(block):
        kernel.add_statements(block, program.choice([0, 0, 0, 1]))
        if is_one_tile:
            for _ in range(program.choice([1, 1, 1, 1, 2])):
                products.large_product(block, row, column)
            return
        products.large_product(inner := block.nested([column]), row, column)
        control.emit_foreach(block, close(inner), [column], "")

    kernel.launch([row, column] if is_one_tile else [row], write_body)


def is_telling(program, expected):
    """Whether most of what the program changes is known."""
    pairs = [(expected[name], array.initial) for name, array in program.arrays.items()]
    changed = sum(np.count_nonzero(after != before) for after, before in pairs)
    return changed > 4 * sum(np.isnan(after).sum() for after, _ in pairs)


def generate(seed):
    """A program, and what its arrays must hold after the call."""
    for attempt in range(100):
        program = Program(seed * 100 + attempt)
        if program.chance(0.15):
            add_gemm(program)
        elif program.chance(0.1):
            add_kernel(program, 2)
            add_kernel(program, 2)
        else:
            add_kernel(program, program.randint(2, 5))
        if is_telling(program, expected := program.expected()):
            return program, expected
    raise AssertionError(f"seed {seed} gives no program with a known result")
