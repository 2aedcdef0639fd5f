"""Loading a model, a component at a time. This imports torch.

A pipeline's own loader reports no progress, holds every component at full size at once and, for H3, logs a
component's failure and goes on without it.
"""

import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers.pipelines.pipeline_loading_utils import simple_get_class_obj

from stateworld.core import BackendUnavailable, Progress, Report, log
from stateworld.core.errors import describe, quote
from stateworld.render_backends.local import devices
from stateworld.render_backends.local.adapters import adapter_scale, attach_adapter
from stateworld.render_backends.local.checkpoint import Checkpoint, obtain
from stateworld.render_backends.local.memory import OFFLOADS, gigabytes, is_large, make_plan
from stateworld.render_backends.local.model import Model, class_in
from stateworld.render_backends.local.quantising import quantise

_LONGEST_REASON = 400
_NOISY_MODULES = (
    "diffusers.guiders.guider_utils",
    "diffusers.schedulers.scheduling_flow_match_euler_discrete",
    "transformers.models.qwen3_vl.video_processing_qwen3_vl",
)


class LoadedModel:
    """A model's components in memory. Creating one finds its files and makes a plan; `load` does the rest."""

    def __init__(self, model: Model[Any], report: Report) -> None:
        _quieten_libraries()
        self._model = model
        self.device = devices.choose_device(model.options.device)
        self._dtype = devices.choose_dtype(model.options.dtype, self.device)
        self._checkpoint, self._adapters = obtain(model, report)
        sizes = {name: self._checkpoint.size(name, self._dtype_of(name).itemsize) for name in self._checkpoint.files}
        for adapter, path in self._adapters.items():
            adapter_scale(adapter, path)
            sizes[adapter.denoiser] += path.stat().st_size
        machine = devices.measure(self.device)
        plan = make_plan(sizes, model.working_memory, machine, model.options)
        self.offload, self.int8, self.can_offload = plan.offload, plan.int8, machine.gpu is not None
        log.info("loading", model=model.options.model, device=str(self.device), offload=plan.offload, int8=plan.int8)
        if plan.int8 and model.options.quantise == "auto":
            log.warning(f'{model.title} is quantised to fit in memory. Set `quantise = "none"` to forbid that.')
        if (ram := plan.ram if machine.gpu is not None else plan.ram + plan.gpu) > machine.ram:
            needs = f"{model.title} needs about {gigabytes(ram)} of RAM, and {gigabytes(machine.ram)} is free"
            log.warning(f"{needs}, so it may crawl or be killed. Close other programs, or use a smaller model.")
        self.components: dict[str, Any] = {}
        self.pipeline: Any = None

    def load(self, report: Report) -> None:
        """If it is cancelled, the next call goes on from the same component."""
        if self.pipeline is not None:
            return
        names = list(self._checkpoint.files)
        for done, name in enumerate(names):
            report(Progress(done, len(names), doing=f"loading {self._model.title}"))
            if name not in self.components:
                self.components[name] = self._prepare(name)
        pipeline = self._model.assemble(self.components, self._checkpoint.index)
        pipeline.set_progress_bar_config(disable=True)
        self._place()
        self.pipeline = pipeline

    def offload_more(self) -> bool:
        """Moves to the next leaner placement, if the choice is ours and there is one."""
        if not self.can_offload or self._model.options.offload != "auto" or self.offload == OFFLOADS[-1]:
            return False
        self.offload = OFFLOADS[OFFLOADS.index(self.offload) + 1]
        self.pipeline = None
        return True

    def _prepare(self, name: str) -> Any:
        component = _load_component(self._checkpoint, name, self._dtype_of(name))
        for adapter, path in self._adapters.items():
            if adapter.denoiser == name:
                attach_adapter(component, adapter, path)
        if self.int8 and is_large(name):
            quantise(component)
        # The plan counted on this leaving RAM before the next one comes.
        return component.to(self.device) if self.offload == "none" and is_large(name) else component

    def _place(self) -> None:
        modules = {name: part for name, part in self.components.items() if isinstance(part, torch.nn.Module)}
        devices.place(modules, self.device, self.offload)
        if self._model.always_tiled or self.offload != "none":
            self.components["vae"].enable_tiling()

    def _dtype_of(self, name: str) -> Any:
        return torch.float32 if name in self._model.float32_components else self._dtype


def _load_component(checkpoint: Checkpoint, name: str, dtype: Any) -> Any:
    folder = checkpoint.folder / name
    library, class_name = class_in(checkpoint.index, name) or ("", "")
    if library not in ("diffusers", "transformers") and not hasattr(diffusers.pipelines, library):
        raise _failed(folder, f"it needs code from {quote(library)}, and a model's own code is never run")
    try:
        kind = simple_get_class_obj(library, class_name)
        # Left unsaid, transformers asks on the terminal whether to run the code that a config names.
        refusal = {"trust_remote_code": False} if library == "transformers" else {}
        load = partial(kind.from_pretrained, str(folder), **refusal)
        return _load_module(load, dtype) if issubclass(kind, torch.nn.Module) else _load_plain(load, name)
    except Exception as error:
        if devices.is_out_of_memory(error):
            raise
        raise _failed(folder, " ".join(describe(error).split())[:_LONGEST_REASON]) from error


def _load_module(load: Callable[..., Any], dtype: Any) -> Any:
    module, found = load(dtype=dtype, use_safetensors=True, output_loading_info=True)
    # The libraries only warn, and fill the gaps with noise. A text encoder's output layer is never used.
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("lm_head.")):
        raise BackendUnavailable(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    return module.eval()


def _load_plain(load: Callable[[], Any], name: str) -> Any:
    component = load()
    # A tokenizer whose files are missing loads without a word, and reads every prompt as the same.
    if name.startswith("tokenizer") and component.encode("open") == component.encode("shut"):
        raise BackendUnavailable("it has no vocabulary")
    return component


def _failed(folder: Path, reason: str) -> BackendUnavailable:
    return BackendUnavailable(f"cannot load {folder}: {reason.rstrip('.')}. Download it again, or upgrade diffusers.")


def _quieten_libraries() -> None:
    """Their bars would scribble over ours. Warnings stay, but for those that no user could act on."""
    for library in (diffusers, transformers):
        library.utils.logging.disable_progress_bar()
    for module in _NOISY_MODULES:
        logging.getLogger(module).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=FutureWarning, module="torch|diffusers")
