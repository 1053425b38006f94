"""Has AOTAutograd make a module's graphs, and compiles each."""

import functools
import itertools
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.backends.debugging import boxed_nop
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor.utils import get_donated_idxs
from torch.fx import GraphModule

from .._errors import value_error
from .decompositions import decompositions
from .passes import cancel_views, drop_clones, expand_attention_masks
from .reports import fallbacks, graphs
from .sizes import Refusal
from .translation import Translation

_numbers = itertools.count(1)


def compile_graph(module: GraphModule, inputs: list[Any], mode: str, options: Any) -> Any:
    if mode not in ("default", "reduce-overhead"):
        raise value_error(f"the mode is {mode!r}, but must be 'default' or 'reduce-overhead'")
    if options:
        raise value_error(f"the backend takes no options, but is given {', '.join(options)}")
    recorder = None
    if mode == "reduce-overhead":
        from .cuda_graphs import Recorder

        recorder = Recorder()
    expand_attention_masks(module)
    return aot_autograd(
        fw_compiler=functools.partial(_compile_stage, "forward", recorder),
        bw_compiler=functools.partial(_compile_stage, "backward", recorder),
        inference_compiler=functools.partial(_compile_stage, "inference", recorder),
        partition_fn=_partition,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )(module, inputs)


def _partition(joint: GraphModule, *arguments: Any, **options: Any) -> Any:
    drop_clones(joint)
    cancel_views(joint)
    return min_cut_rematerialization_partition(joint, *arguments, **options)


def _compile_stage(stage: str, recorder: Any, module: GraphModule, inputs: list[Any]) -> Any:
    try:
        translation = Translation(module)
        # A recorded graph would go on overwriting an input in runs that must keep it.
        donated = get_donated_idxs() if stage == "backward" and recorder is None else None
        compiled = graphs[f"graph {next(_numbers)} ({stage})"] = translation.compile(donated or ())
        fallbacks.update(translation.fallbacks)
    except Exception as failure:  # Whatever the cause, PyTorch can still run the graph.
        fallbacks[
            f"a whole {stage} graph", str(failure) if isinstance(failure, Refusal) else repr(failure)
        ] += 1
        compiled = boxed_nop(module, inputs)
    if recorder is None:
        return compiled
    try:
        return recorder.record(compiled, module, inputs, stage)
    except Refusal as refusal:
        fallbacks[f"the capture of a {stage} graph", str(refusal)] += 1
        return recorder.unrecorded(compiled, stage)
