"""Repeats a training step as fast as its device allows."""

from collections.abc import Callable

import torch

WARM_UP_CALLS = 3


def replayable(step: Callable[[], None], as_graph: bool) -> Callable[[], None]:
    """Run `step` a few times, and return what repeats it fastest.

    On a GPU these networks are bound by kernel launches, so the step becomes one CUDA graph. It must then
    read and write the same tensors each time, and never wait for the device.
    """
    if not as_graph:
        for _ in range(WARM_UP_CALLS):
            step()
        return step
    # A capture must follow a warm-up on a side stream, in which cuBLAS and autograd set themselves up.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_CALLS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay
