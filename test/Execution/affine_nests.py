"""Random affine nests, as MLIR and as Python that enumerates their iterations."""

from dataclasses import dataclass

import numpy as np

INDICES = "ijk"
# Subscripts are moved into 0..EXTENT - 1 by adding ORIGIN.
ORIGIN, EXTENT = 40, 128
KINDS = {(True, False): "flow", (False, True): "anti", (True, True): "output"}


def evaluate(expression, indices):
    python = expression.replace("%", "").replace("floordiv", "//").replace("mod", "%")
    return eval(python, {}, dict(zip(INDICES, indices, strict=False)))


@dataclass
class Access:
    array: int
    subscripts: list
    is_write: bool
    # An expression that is at least 0 where a write runs, or None.
    condition: str | None = None


@dataclass
class Nest:
    counts: list
    # By loop: the factor, or None for one PE an iteration.
    unfolded: dict
    ranks: list
    accesses: list
    # The loops whose trip count is a parameter.
    dynamic: list

    def type(self, array):
        return f"memref<{f'{EXTENT}x' * self.ranks[array]}i32>"

    def statement(self, number, access):
        """Each read stirs the running value, so that no two orders give the same result."""
        element = f"%a{access.array}[{', '.join(access.subscripts)}] : {self.type(access.array)}"
        if not access.is_write:
            return (
                f"%r{number} = affine.load {element}\n"
                f"%m{number} = arith.muli %v{number}, %three : i32\n"
                f"%v{number + 1} = arith.addi %m{number}, %r{number} : i32\n"
            )
        store = f"affine.store %v{number}, {element}"
        if access.condition:
            names = ", ".join(f"%{name}" for name in INDICES[: len(self.counts)])
            test = f"affine_set<({names}) : ({access.condition} >= 0)>".replace("%", "")
            store = f"affine.if {test}({names}) {{ {store} }}"
        return f"{store}\n%v{number + 1} = arith.addi %v{number}, %three : i32\n"

    def mlir(self, name):
        parameters = [f"%a{array}: {self.type(array)}" for array in range(len(self.ranks))]
        parameters += [f"%n{loop}: index" for loop in self.dynamic]
        text = f"func.func @{name}({', '.join(parameters)}) {{\n"
        text += "%three = arith.constant 3 : i32\n%v0 = arith.constant 1 : i32\n"
        for loop, count in enumerate(self.counts):
            bound = f"%n{loop}" if loop in self.dynamic else count
            text += f"affine.for %{INDICES[loop]} = 0 to {bound} {{\n"
        for loop, factor in self.unfolded.items():
            text += f"tileflow.unfold %{INDICES[loop]} {f'factor {factor}' if factor else ''}\n"
        text += "".join(self.statement(*numbered) for numbered in enumerate(self.accesses))
        return text + "}\n" * len(self.counts) + "return\n}\n"

    def instances(self):
        """Each access's number, iteration and element, in the order of the sequential nest."""
        for indices in np.ndindex(*self.counts):
            for number, access in enumerate(self.accesses):
                element = tuple(evaluate(subscript, indices) for subscript in access.subscripts)
                runs = not access.condition or evaluate(access.condition, indices) >= 0
                yield number, indices, element if runs else None

    def run(self, arrays):
        for number, _, element in self.instances():
            access = self.accesses[number]
            if number == 0:
                value = 1
            if not access.is_write:
                value = (value * 3 + int(arrays[access.array][element])) % 2**32
                continue
            if element:
                arrays[access.array][element] = np.uint32(value).astype(np.int32)
            value = (value + 3) % 2**32

    def dependences(self):
        """The kind, both accesses and both iterations of each nearest earlier read and write."""
        last = {}
        for number, indices, element in self.instances():
            access = self.accesses[number]
            if element is None:
                continue
            for was_write in (False, True):
                if earlier := last.get((access.array, element, was_write)):
                    kind = KINDS.get((was_write, access.is_write), "reuse")
                    yield kind, earlier[0], number, earlier[1], indices
            last[access.array, element, access.is_write] = number, indices

    def distances(self):
        found = {}
        for kind, source, sink, before, after in self.dependences():
            distance = tuple(later - earlier for earlier, later in zip(before, after, strict=True))
            found.setdefault((kind, source, sink), set()).add(distance)
        return found

    def is_legal(self):
        return all(
            after[loop] - before[loop] in (0, 1)
            or (before[loop], after[loop]) == (self.counts[loop] - 1, 0)
            for kind, _, _, before, after in self.dependences()
            for loop in self.unfolded
            if kind != "reuse"
        )


def random_sum(rng, depth):
    terms = [f"%{name} * {rng.choice([0, 0, 0, 1, 1, 1, -1, 2])}" for name in INDICES[:depth]]
    text = " + ".join(terms)
    return rng.choice([text] * 14 + [f"({text}) floordiv 2", f"({text}) mod 3"])


def random_nest(rng, is_dynamic=False):
    """`rng` is a `random.Random`."""
    depth = rng.choice([1, 2, 2, 2, 3, 3, 3])
    counts = [rng.randint(1, 6) for _ in range(depth)]
    dynamic = [loop for loop in range(depth) if is_dynamic and rng.random() < 0.7]
    unfolded = {
        loop: rng.randint(2, 4) if loop in dynamic or rng.random() < 0.4 else None
        for loop in rng.sample(range(depth), min(depth, rng.choice([1, 1, 2])))
    }
    ranks = [rng.choice([1, 2]) for _ in range(3)]
    # Most accesses to an array differ only in their offsets, as they do in real nests.
    usual = [[random_sum(rng, depth) for _ in range(rank)] for rank in ranks]

    def access(array, is_write):
        sums = [text if rng.random() < 0.9 else random_sum(rng, depth) for text in usual[array]]
        subscripts = [f"{text} + {ORIGIN + rng.choice([0, 0, 0, 0, -1, 1])}" for text in sums]
        is_guarded = is_write and rng.random() < 0.2
        condition = f"{random_sum(rng, depth)} - {rng.randint(0, 3)}" if is_guarded else None
        return Access(array, subscripts, is_write, condition)

    accesses = [access(rng.randrange(3), False) for _ in range(rng.randint(1, 3))]
    accesses += [access(0, False), access(0, True)]
    if rng.random() < 0.3:
        accesses += [access(rng.randrange(3), False), access(rng.randrange(2), True)]
    return Nest(counts, unfolded, ranks, accesses, dynamic)
