"""The implementations of a case, as things to call."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import croq
from cases.base import Config, Peer, module
from problems import Arrays, Problem, as_tuple

COPIED_BYTES = 2**30


class Contender:
    """One implementation, on each of a problem's sets of arguments."""

    def __init__(self, run: Callable[..., Any], sets: Sequence[Sequence[Any]]) -> None:
        self.run, self.sets = run, sets
        # Kept, so that a peer that allocates its results cannot write one buffer again and again.
        self.results: list[Any] = [None] * len(sets)

    def enqueue(self, call: int) -> None:
        index = call % len(self.sets)
        self.results[index] = self.run(*self.sets[index])

    def get_outputs(self, problem: Problem) -> tuple[Any, ...]:
        """Those of the first set."""
        if self.results[0] is None:
            return problem.written(self.sets[0])
        return as_tuple(self.results[0])


def from_croq(function: croq.Function, problem: Problem) -> Contender:
    return Contender(function, problem.sets)


def from_peer(peer: Peer, config: Config, problem: Problem) -> Contender:
    sets = [peer.prepare(*arguments) for arguments in problem.sets]
    return Contender(functools.partial(peer.run, **config), sets)


@functools.cache
def get_copies(arrays: Arrays) -> dict[str, Contender]:
    """Ways to read and to write COPIED_BYTES. The faster one gives the copy bandwidth."""
    sets = [[arrays.normal((COPIED_BYTES // 4,)) for _ in range(2)]]
    return {
        "memcpy": Contender(lambda src, dst: dst.copy_(src), sets),
        "kernel": Contender(lambda src, dst: module("torch").neg(src, out=dst), sets),
    }
