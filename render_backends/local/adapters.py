"""Few-step LoRA adapters. The loaders only warn about most files that do not fit, so each is checked."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from stateworld.core import BackendUnavailable
from stateworld.core.errors import describe
from stateworld.render_backends.local.tensors import read_header

_NAME = "few_steps"
_DOWN = (".lora_A.", ".lora_down.")
_UP = (".lora_B.", ".lora_up.")


class Adapter(Struct, frozen=True):
    """`source` is a path, or OWNER/NAME/FILE on the hub. `loader` names the diffusers mixin that reads its format.

    A file that does not declare its alpha gets the user's `alpha`, or else the `trained_alpha`.
    """

    source: str
    denoiser: str
    loader: str
    alpha: float | None = None
    trained_alpha: float | None = None


def adapter_scale(adapter: Adapter, path: Path) -> float:
    """What to multiply the adapter by. It raises if the file is not a plain LoRA."""
    header = read_header(path)
    if path.suffix != ".safetensors":  # diffusers would take it for a pickle.
        raise BackendUnavailable(f"the name of {path} must end in .safetensors. Rename it.")
    ranks = {tensor.shape[0] for key, tensor in header.tensors.items() if _has(key, _DOWN)}
    others = [key for key in header.tensors if not (_has(key, _DOWN + _UP) or key.endswith(".alpha"))]
    if others or not ranks:
        found = f"it holds {others[0]}" if others else "it holds no LoRA weights"
        raise BackendUnavailable(f"{path} is not a plain LoRA: {found}. Use another adapter.")
    is_declared = bool(header.metadata.keys() & {"alpha", "lora_adapter_metadata"}) or any(
        key.endswith(".alpha") for key in header.tensors
    )
    if is_declared and adapter.alpha:
        raise BackendUnavailable(f"{path} declares its own alpha, which would multiply `turbo_alpha`. Remove that.")
    alpha = adapter.alpha or adapter.trained_alpha
    if is_declared or alpha is None:
        return 1.0
    if len(ranks) > 1:
        raise BackendUnavailable(f"{path} mixes ranks, so no one alpha suits it. Remove `turbo_alpha`.")
    return alpha / ranks.pop()


def attach_adapter(denoiser: Any, adapter: Adapter, path: Path) -> None:
    """Adds it beside the weights. Merged into them, much of it would be rounded away."""
    import diffusers.loaders
    from peft.tuners.lora import LoraLayer

    scale, dtype = adapter_scale(adapter, path), denoiser.dtype
    try:
        state, metadata = getattr(diffusers.loaders, adapter.loader).lora_state_dict(
            str(path.parent), weight_name=path.name, use_safetensors=True, return_lora_metadata=True
        )
        prefix = adapter.denoiser if any(key.startswith(f"{adapter.denoiser}.") for key in state) else "transformer"
        # Float32 factors would make every layer that they touch compute in float32.
        state = {key: tensor.to(dtype) for key, tensor in state.items()}
        denoiser.load_lora_adapter(state, prefix=prefix, adapter_name=_NAME, metadata=metadata)
    except Exception as error:
        raise _misfit(path, " ".join(describe(error).split())[:300]) from error
    wanted = sum(_has(key, _DOWN) for key in read_header(path).tensors)
    adapted = sum(isinstance(module, LoraLayer) for module in denoiser.modules())
    # One fused layer in a file can become several here, but never fewer.
    if adapted < max(wanted, sum(_has(key, _DOWN) for key in state)):
        raise _misfit(path, f"only {adapted} of its {wanted} layers are in the model")
    denoiser.set_adapters(_NAME, scale)


def _has(key: str, parts: tuple[str, ...]) -> bool:
    return any(part in key for part in parts)


def _misfit(path: Path, reason: str) -> BackendUnavailable:
    return BackendUnavailable(f"{path} was made for another model, or for a pruned copy of this one ({reason})")
