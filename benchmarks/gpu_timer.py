"""Device time of calls, from CUDA events around replays of a CUDA graph."""

from collections.abc import Callable

import croq
from cases import module

MIN_CALLS = 16


class GraphTimer:
    """Captures calls in a graph, so that the host's time between launches is not measured."""

    def __init__(self, context: croq.Context, enqueue: Callable[[int], object], sets: int) -> None:
        self.cuda = module("torch").cuda
        self.calls = -(-MIN_CALLS // sets) * sets
        # The graph holds bare addresses; this keeps their arrays alive.
        self.enqueue = enqueue
        self.graph = self.cuda.CUDAGraph()
        stream = self.cuda.Stream()
        self.cuda.synchronize()
        context.set_stream(stream.cuda_stream)
        try:
            # Whatever a library sets up for a new stream must precede the capture.
            with self.cuda.stream(stream):
                enqueue(0)
            self.cuda.synchronize()
            with self.cuda.graph(self.graph, stream=stream):
                for call in range(self.calls):
                    enqueue(call)
        finally:
            context.set_stream(0)

    def sample(self) -> float:
        """Seconds for one call."""
        start, end = (self.cuda.Event(enable_timing=True) for _ in range(2))
        # The first replay keeps the GPU busy while the host submits the second.
        self.graph.replay()
        start.record()
        self.graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / self.calls
