"""The time of one call on a GPU host. Each timer uses PyTorch's current stream."""

import math
import time

from cases.base import module
from contenders import Contender

# Long enough that the events' own cost does not matter.
MIN_SECONDS = 2e-3
MAX_CALLS = 512
HOST_CALLS = 200


class EventTimer:
    """CUDA events around a run of calls. The host must keep ahead of the device."""

    def __init__(self, contender: Contender) -> None:
        self.cuda, self.contender = module("torch").cuda, contender
        self.calls = len(contender.sets)
        self.calls *= max(1, min(math.ceil(MIN_SECONDS / self.run()), MAX_CALLS // self.calls))

    def submit(self) -> None:
        for call in range(self.calls):
            self.contender.enqueue(call)

    def run(self) -> float:
        start, end = (self.cuda.Event(enable_timing=True) for _ in range(2))
        # The first run keeps the GPU busy while the host submits the second.
        self.submit()
        start.record()
        self.submit()
        end.record()
        end.synchronize()
        return max(float(start.elapsed_time(end)) / 1e3, 1e-9)

    def sample(self) -> float:
        return self.run() / self.calls


class CaptureError(Exception):
    """It leaves PyTorch's allocator and generators unusable in this process."""


class GraphTimer(EventTimer):
    """Replays the calls from a CUDA graph, so that the host's time does not count."""

    graph = None

    def __init__(self, contender: Contender) -> None:
        super().__init__(contender)
        graph = self.cuda.CUDAGraph()
        # The calls so far have set up all that a library keeps for this stream.
        try:
            with self.cuda.graph(graph, stream=self.cuda.current_stream()):
                self.submit()
        except Exception as error:
            raise CaptureError(error) from error
        self.graph = graph

    def submit(self) -> None:
        if self.graph is None:
            super().submit()
        else:
            self.graph.replay()


class HostTimer:
    """The host's time to make a call, too few of them to fill the driver's queue."""

    def __init__(self, contender: Contender) -> None:
        self.cuda, self.contender = module("torch").cuda, contender

    def sample(self) -> float:
        run, arguments = self.contender.run, self.contender.sets[0]
        self.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(HOST_CALLS):
            run(*arguments)
        seconds = time.perf_counter() - start
        self.cuda.synchronize()
        return seconds / HOST_CALLS


Timer = EventTimer | HostTimer
