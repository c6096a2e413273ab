"""Finds the loops where a kernel spends its time, from its PTX and the simulator's profile."""

import re
from dataclasses import dataclass

REGISTER = re.compile(r"%[a-z]+\d+")
# Those whose first operand is not a result.
NO_RESULT = ("st.", "red.", "cp.", "bra", "bar", "stmatrix", "mbarrier.init")
# A loop that only tries an mbarrier again.
MAX_POLLING_INSTRUCTIONS = 4


@dataclass
class Instruction:
    line: int
    text: str
    opcode: str
    results: list[str]
    # With the guard.
    operands: list[str]
    count: int


@dataclass
class Profile:
    """Of one kernel. `counts` is by PTX line."""

    counts: dict[int, int]
    bytes: int
    sector_use: int
    conflicts: int


def read_profiles(text):
    profiles = {}
    for table in text.split("\n\n"):
        title, _, *rows, total = table.splitlines()
        _, read, written, use, _, conflicts = (
            int(cell.strip("%-") or 0) for cell in total.split()[:6]
        )
        counts = {int(row.split()[-1]): int(row.split()[0]) for row in rows}
        profiles[title.split("'")[1]] = Profile(counts, read + written, use, conflicts)
    return profiles


class Kernel:
    def __init__(self, ptx, name, counts):
        lines = list(enumerate(ptx.splitlines(), 1))
        start = next(n for n, text in lines if f".entry {name}(" in text)
        end = next((n for n, text in lines[start:] if ".entry " in text), None)
        self.instructions, self.labels = [], []
        for number, line in lines[start:end]:
            text = line.split("//")[0].strip(" \t{")
            if label := re.match(r"([$\w]+):(?!:)\s*(.*)", text):
                self.labels.append((label[1], len(self.instructions)))
                text = label[2]
            if parts := re.fullmatch(r"(@\S+ +)?([a-z][\w.:]*)\s*(\{.*?\}|[^,]*)(.*);[ }]*", text):
                guard, opcode, first, rest = (part or "" for part in parts.groups())
                results = "" if opcode.startswith(NO_RESULT) else first
                operands = REGISTER.findall(guard + rest + ("" if results else first))
                fields = (opcode, REGISTER.findall(results), operands, counts.get(number, 0))
                self.instructions.append(Instruction(number, text, *fields))

    def find_successors(self):
        places = dict(self.labels)
        for position, instruction in enumerate(self.instructions):
            target = instruction.text.rstrip("; }").split()[-1]
            # Inline PTX has labels of its own, but only to poll.
            jumps = (
                [places[target]] if instruction.opcode.startswith("bra") and "$" in target else []
            )
            ends = jumps or instruction.opcode in ("ret", "exit", "trap")
            yield jumps + [position + 1] * (not ends or instruction.text.startswith("@"))

    def find_loops(self):
        """The positions in each natural loop that ran, by its header."""
        ran = {i for i, instruction in enumerate(self.instructions) if instruction.count}
        successors = [[to for to in targets if to in ran] for targets in self.find_successors()]
        predecessors = {position: [] for position in ran}
        for position in ran:
            for to in successors[position]:
                predecessors[to].append(position)
        loops = {}
        for latch, header in find_back_edges(successors, min(ran)):
            body, pending = loops.setdefault(header, {header}), [latch]
            while pending:
                if (position := pending.pop()) not in body:
                    body.add(position)
                    pending += predecessors[position]
        return [body for body in loops.values() if len(body) > MAX_POLLING_INSTRUCTIONS]

    def find_main_loops(self):
        """The innermost loop around a wgmma, or else the one that runs the most instructions of its
        own, if that is much of the kernel. With warp roles, the producer's loop follows."""
        loops = self.find_loops()

        def weigh(body):
            own = body.difference(*(other for other in loops if other < body))
            return sum(self.instructions[i].count for i in own)

        def loads(body):
            return any("shared::cluster.global" in self.instructions[i].opcode for i in body)

        total = sum(i.count for i in self.instructions if "try_wait" not in i.opcode)
        products = [body for body in loops if self.has(body, "mma_async")]
        hottest = min(products, key=len) if products else max(loops, key=weigh, default=set())
        if not products and weigh(hottest) < total / 4:
            return []
        producers = [body for body in loops if loads(body) and not body >= hottest]
        waiting = [body for body in producers if self.has(body, "try_wait") and not body <= hottest]
        chosen = [hottest, *sorted(waiting, key=len)[:1]]
        return [[self.instructions[i] for i in sorted(body)] for body in chosen]

    def has(self, body, word):
        return any(word in self.instructions[i].opcode for i in body)

    def find_bound_tests(self, loop):
        """The comparisons with an extent or a loaded integer that most trips through `loop` use.

        Those with the number of trips do not count: they end the loop, or its prefetching.
        """
        sizes = self.spread(r"ld\.(param|global(\.nc)?)\.[bsu](32|64)$")
        lines, trips = {i.line for i in loop}, loop[0].count
        exits, uses = [], []
        for instruction, targets in zip(self.instructions, self.find_successors(), strict=True):
            if instruction.line in lines and 2 * instruction.count > trips:
                others = (self.instructions[to] for to in targets)
                leaves = any(other.count and other.line not in lines for other in others)
                (exits if leaves else uses).append(instruction)
        ends = self.find_kin(r for test in self.find_comparisons(exits) for r in test.operands)
        changing = {register for i in loop for register in i.results}
        bounds = {register for register in sizes - changing if not self.find_kin([register]) & ends}
        bounds |= self.spread(r"ld\.global", loop)
        tests = self.find_comparisons(i for i in uses if not i.opcode.endswith(".pred"))
        return [
            test.text
            for test in tests
            if re.match(r"setp\.(lt|le|gt|ge)\.[su]", test.opcode)
            and bounds.intersection(test.operands)
        ]

    def find_kin(self, registers):
        """With what they differ from only by a constant, a clamp or their width."""
        found = set(registers)
        for i in reversed(self.instructions):
            is_shift = i.opcode.startswith("add") and len(i.operands) == 1
            if found.intersection(i.results) and (
                is_shift or re.match("max|min|mov|cvt|selp", i.opcode)
            ):
                found.update(i.operands)
        return found

    def find_comparisons(self, users):
        """Those behind the predicates that `users` take."""
        definitions = {r: i for i in self.instructions for r in i.results if r.startswith("%p")}
        found, pending = {}, list(users)
        while pending:
            for register in pending.pop().operands:
                if register in definitions and register not in found:
                    found[register] = definitions[register]
                    pending.append(definitions[register])
        return [i for i in found.values() if i.opcode.startswith("setp")]

    def spread(self, source, among=None):
        """The registers that are computed from the results of the opcodes that match `source`."""
        among = among or self.instructions
        found = {r for i in among if re.match(source, i.opcode) for r in i.results}
        while more := {
            result
            for i in among
            if not i.opcode.startswith(("ld", "mbarrier")) and found.intersection(i.operands)
            for result in i.results
            if result not in found
        }:
            found |= more
        return found


def find_back_edges(successors, entry):
    path, seen = {entry: iter(successors[entry])}, {entry}
    while path:
        position = next(reversed(path))
        to = next(path[position], None)
        if to is None:
            del path[position]
        elif to in path:
            yield position, to
        elif to not in seen:
            seen.add(to)
            path[to] = iter(successors[to])


def find_divisions(loop):
    """Also those by a constant, through its reciprocal."""
    pattern = r"(div|rem|mul\.hi|mad\.hi)\.|mul\.wide.*, -?\d{9,};"
    return [i.text for i in loop if re.search(rf"(^| )({pattern})", i.text)]


def find_wide_products(loop):
    """Of two 64-bit values. A constant factor takes shifts, or one multiplication."""
    return [i.text for i in loop if re.search(r"(mul|mad)\.lo\.[su]64[^,]*, %[^,]*, %", i.text)]
