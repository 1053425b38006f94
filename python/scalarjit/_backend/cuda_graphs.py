"""mode="reduce-overhead": PyTorch's trees of CUDA graphs record each compiled graph, and share one pool."""

from typing import Any

import torch
from torch._dynamo.backends.cudagraphs import (
    check_for_skip,
    find_input_mutations,
    get_device_index,
    get_stack_traces,
)
from torch._inductor.cudagraph_trees import cudagraphify_impl, get_manager
from torch._inductor.cudagraph_utils import get_placeholder_info
from torch._inductor.utils import count_tangents
from torch.fx import GraphModule

from .sizes import Refusal


class Recorder:
    """For the forward and the backward graph of one function."""

    def __init__(self) -> None:
        self._forward_device: int | None = None

    def record(self, compiled: Any, module: GraphModule, inputs: list[Any], stage: str) -> Any:
        """It raises a Refusal if the graph cannot be captured."""
        if stage == "backward":
            if self._forward_device is None:
                raise Refusal("the forward graph is not captured")
            fixed = [*range(count_tangents(module))]
        else:
            fixed = [*torch._guards.TracingContext.get().fw_metadata.static_input_indices]
        if reason := check_for_skip(module, len(inputs)):
            raise Refusal(reason)
        self._forward_device = get_device_index(module)
        recorded = cudagraphify_impl(
            compiled,
            inputs,
            fixed,
            device_index=self._forward_device,
            is_backward=stage == "backward",
            is_inference=stage == "inference",
            stack_traces=get_stack_traces(module),
            placeholders=get_placeholder_info(module.graph),
            mutated_input_idxs=tuple(find_input_mutations(module.graph)),
        )
        recorded._boxed_call = True
        return recorded

    def unrecorded(self, compiled: Any, stage: str) -> Any:
        """A captured forward graph keeps its memory until it hears that the backward pass has come."""
        if stage != "backward" or self._forward_device is None:
            return compiled

        def run(arguments: list[Any]) -> Any:
            get_manager(self._forward_device).set_to_running_backward()
            return compiled(arguments)

        run._boxed_call = True  # type: ignore[attr-defined]
        return run
