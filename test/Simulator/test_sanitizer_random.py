"""Random programs, against a happens-before that keeps every access in a set."""

import random

from ptx_snippets import run

import croq

THREADS, BYTES = 96, 32


class Program:
    """Only one thread stores each value, so that no race is excused."""

    def __init__(self, rng):
        self.rng, self.accesses, self.stores = rng, [], 0
        self.known = [set() for _ in range(THREADS)]
        self.code = "st.shared.v2.b64 [%s], {0, 0}; st.shared.v2.b64 [%s+16], {0, 0}; bar.sync 0;"

    def emit(self, threads, instruction):
        self.code += f"""sub.u32 %r1, %t, {threads.start}; setp.lt.u32 %p0, %r1, {len(threads)};
            @%p0 {instruction};"""

    def synchronize(self):
        first = self.rng.randrange(0, THREADS, 32)
        threads, instruction = self.rng.choice(
            [
                (range(THREADS), "bar.sync 0"),
                (range(64), "bar.sync 1, 64"),
                (range(32, 96), "bar.sync 2, 64"),
                (range(first, first + 32), "bar.warp.sync -1"),
                (range(first, first + 16), "bar.warp.sync 0xffff"),
            ]
        )
        self.emit(threads, instruction)
        union = set().union(*(self.known[thread] for thread in threads))
        for thread in threads:
            self.known[thread] = set(union)

    def access(self, racing):
        """Adds an access if it races, or does not, as asked. Returns whether it did."""
        writes, size = self.rng.random() < 0.1, self.rng.choice([1, 2, 4])
        first, offset = self.rng.randrange(THREADS), self.rng.randrange(0, BYTES, size)
        threads = range(first, min(THREADS, first + (1 if writes else self.rng.choice([1, 3]))))
        touched = set(range(offset, offset + size))
        conflicts = {
            number
            for number, (wrote, others) in enumerate(self.accesses)
            if (wrote or writes) and touched & others
        }
        if racing != any(conflicts - self.known[thread] for thread in threads):
            return False
        self.stores += writes
        place, value = f"[%s+{offset}]", int.from_bytes(bytes([self.stores]) * size)
        load, store = (
            f"ld.shared.b{8 * size} %r0, {place}",
            f"st.shared.b{8 * size} {place}, {value}",
        )
        self.emit(threads, store if writes else load)
        for thread in threads:
            self.known[thread].add(len(self.accesses))
            self.accesses.append((writes, touched))
        return True


def reports_race(code, seed):
    try:
        run(croq.Context("sim", seed), code, threads=THREADS)
    except croq.Error as error:
        if "race: this" not in str(error):
            raise
        return True
    return False


def test_exactly_the_races_are_reported():
    for seed in range(60):
        program = Program(random.Random(seed))
        for _ in range(seed * 8):
            program.synchronize() if program.rng.random() < 0.05 else program.access(racing=False)
        assert not reports_race(program.code, seed), seed
        while not program.access(racing=True):
            program.access(racing=False)
        assert reports_race(program.code, None), seed
        assert reports_race(program.code, seed), seed
