"""Statements take effect in program order, with only the barriers that the compiler inserts.

Random programs are compared with their sequential meaning. On the simulator, a missing barrier,
fence or wait is also reported when it happens not to change the result.
"""

import random

import numpy as np
import pytest

SIZE = 64
BLOCKS = 2


class Generator:
    """Makes statements as pairs: source text, and a function that does the same to NumPy rows."""

    def __init__(self, seed, has_tma):
        self.random, self.has_tma = random.Random(seed), has_tma
        self.count = 0

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def offset(self, loops, limit):
        """An index below `limit` that may follow a loop."""
        base = self.random.randrange(limit)
        if not loops or self.random.random() < 0.4:
            return str(base), lambda env: base
        k, step = self.random.choice(loops), self.random.choice([1, 4, 16])
        return f"({k} * {step} + {base}) % {limit}", lambda env: (env[k] * step + base) % limit

    def copy(self, names, loops):
        src, dst = self.random.choice(names), self.random.choice(names)
        n = self.random.choice([1, 8, 16, 33])
        (a, at_a), (b, at_b) = self.offset(loops, SIZE - n), self.offset(loops, SIZE - n)
        text = f"{src}.view({n}).from({a}) => {dst}.view({n}).from({b});"
        if self.random.random() < 0.3:
            future = self.fresh("copy_")
            text = f"{future} = dma.copy.async {text} wait {future};"
        else:
            text = f"dma.copy {text}"

        def run(env):
            env[dst][at_b(env) :][:n] = env[src][at_a(env) :][:n].copy()

        return text, run

    def tma(self, names, loops):
        if not self.has_tma:
            return self.copy(names, loops)
        shared = self.random.choice(names[1:])
        src, dst = self.random.sample([names[0], shared], 2)
        return f"tma.copy {src} => {dst};", lambda env: np.copyto(env[dst], env[src])

    def threads(self, names, loops):
        src, dst = self.random.sample(names, 2)
        shift, at = self.offset(loops, SIZE)
        active = self.random.choice([SIZE, SIZE, 32, 5])
        own = self.random.choice([True, False])
        index = "t" if own else f"(t + {shift}) % {SIZE}"
        text = f"{dst}.at(t) += {src}.at({index}) + 1;"
        if active != SIZE:
            text = f"{self.random.choice(['if', 'inthreads'])} (t < {active}) {{ {text} }}"

        def run(env):
            env[dst][:active] += np.roll(env[src], 0 if own else -at(env))[:active] + 1

        return f"parallel t by {SIZE} : thread {{ {text} }}", run

    def element(self, names, loops):
        src, dst = self.random.choice(names), self.random.choice(names)
        (a, at_a), (b, at_b) = self.offset(loops, SIZE), self.offset(loops, SIZE)

        def run(env):
            env[dst][at_b(env)] += env[src][at_a(env)]

        return f"{dst}.at({b}) += {src}.at({a});", run

    def groups(self, names, loops):
        src, dst = self.random.sample(names, 2)
        f = self.fresh("copy_")
        text = f"""parallel g by 2 : group {{
            {f} = dma.copy {src}.chunkat(g) => shared;
            parallel t by 32 : thread {dst}.at(g # t) = {f}.data.at(31 - t);
        }}"""
        return text, lambda env: np.copyto(env[dst], env[src].reshape(2, 32)[:, ::-1].ravel())

    def roles(self, names, loops):
        src, dst = self.random.sample(names, 2)
        low, high = "view(32).from(0)", "view(32).from(32)"
        text = f"""parallel g by 2 : group {{
            inthreads.async (g == 0) {{ dma.copy {src}.{high} => {dst}.{low}; }}
            inthreads.async (g == 1) {{ dma.copy {src}.{low} => {dst}.{high}; }}
        }}"""
        return text, lambda env: np.copyto(env[dst], np.roll(env[src], 32))

    def fold(self, names, loops):
        src, dst = self.random.sample(names, 2)
        b, at = self.offset(loops, SIZE)

        def run(env):
            env[dst][at(env)] = env[src].max()

        return f"reduce_max({dst}.view(1).from({b}), {src}, 0);", run

    def apply(self, names, loops):
        src, dst = self.random.sample(names, 2)
        text = f"apply {{i}} in {dst}.span {dst}.at(i) = {src}.at({SIZE - 1} - i) - 3;"
        return text, lambda env: np.copyto(env[dst], env[src][::-1] - 3)

    def loop(self, names, loops):
        k, trips = self.fresh("k"), self.random.choice([2, 3])
        text, body = self.block(names, [*loops, k], 3)

        def run(env):
            for env[k] in range(trips):
                body(env)

        return (
            f"foreach {k} in {self.random.choice([trips, f'two + {trips - 2}'])} {{ {text} }}",
            run,
        )

    def branch(self, names, loops):
        value, at = self.offset(loops, 2)
        (yes, then), (no, otherwise) = self.block(names, loops, 2), self.block(names, loops, 1)
        text = f"if ({value} + 1 == two) {{ {yes} }} else {{ {no} }}"
        return text, lambda env: (then if at(env) == 1 else otherwise)(env)

    def scope(self, names, loops):
        """A short-lived buffer, whose memory the next one can take."""
        name, src, dst = self.fresh("scratch"), self.random.choice(names), self.random.choice(names)
        text, body = self.block([*names, name], loops, 1)

        def run(env):
            env[name] = env[src].copy()
            body(env)
            np.copyto(env[dst], env[name])

        declaration = f"shared s32 [{SIZE}] {name}; dma.copy {src} => {name};"
        return f"{declaration} {text} dma.copy {name} => {dst};", run

    def block(self, names, loops, most):
        kinds = [self.copy, self.copy, self.tma, self.threads, self.threads, self.element]
        kinds += [self.groups, self.roles, self.fold, self.apply]
        if len(loops) < 2 and self.count < 12:
            kinds += [self.loop, self.loop, self.branch, self.scope]
        self.count += 1
        length = self.random.randint((most + 1) // 2, most)
        texts, runs = zip(
            *(self.random.choice(kinds)(names, loops) for _ in range(length)), strict=True
        )
        return "\n".join(texts), lambda env: [run(env) for run in runs]


@pytest.mark.parametrize("seed", range(24))
def test_random_program(build, seed):
    arch = ["sm_80", "sm_90a"][seed % 2]
    text, run = Generator(seed, arch == "sm_90a").block(["row", "a", "b"], [], 7)
    source = f"""
    __co__ void f(global s32 [B, {SIZE}] data, global s32 [B, 2, {SIZE}] kept, int two) {{
      parallel p by B : block {{
        row = data.subspan(1, {SIZE}).at(p, 0).sqz();
        shared s32 [{SIZE}] a{{7}};
        shared s32 [{SIZE}] b;
        parallel t by {SIZE} : thread b.at(t) = t;
        {text}
        dma.copy a => kept.subspan(1, 1, {SIZE}).at(p, 0, 0).sqz();
        dma.copy b => kept.subspan(1, 1, {SIZE}).at(p, 1, 0).sqz();
      }}
    }}"""
    data = np.random.default_rng(seed).integers(-99, 99, (BLOCKS, SIZE), np.int32)
    models = [
        {"row": row.copy(), "a": np.full(SIZE, 7, np.int32), "b": np.arange(SIZE, dtype=np.int32)}
        for row in data
    ]
    for model in models:
        run(model)
    kept = np.zeros((BLOCKS, 2, SIZE), np.int32)
    build(source, arch=arch, seed=seed if seed % 4 > 1 else None).f(data, kept, 2)
    np.testing.assert_array_equal(data, [model["row"] for model in models], source)
    np.testing.assert_array_equal(kept, [[model["a"], model["b"]] for model in models], source)
