"""vLLM-Omni's dialect of `/v1/videos`: a form, with media as files and H3's task in `extra_params`."""

from typing import Any

import msgspec

from stateworld.core import RenderRequest, StateworldError
from stateworld.render_backends.served.media import Allowance, h3_keyframes, h3_references, keyframe
from stateworld.render_backends.served.models import by_reference, h3_ratio, h3_seconds
from stateworld.render_backends.served.options import VideosOptions
from stateworld.render_backends.served.server import Server
from stateworld.render_backends.served.service import Order
from stateworld.render_backends.served.videos import ROUTE, Job, VideosService


class VllmOmni(VideosService):
    name = "vllm-omni"
    default_url = "http://127.0.0.1:8000"

    def __init__(self, options: VideosOptions) -> None:
        super().__init__(options)
        if not isinstance(options.extra.get("extra_params", {}), dict):
            raise StateworldError(f"options.{self.name}.extra.extra_params: expected a table")

    def order(self, request: RenderRequest, prompt: str) -> Order:
        width, height = request.size
        fields = {"prompt": prompt, "seed": request.seed, "width": width, "height": height, **self._sampling}
        if self.model.is_h3:
            return self._h3_order(request, fields)
        fields |= {"num_frames": request.frames, "fps": self.model.abilities.fps}
        if self.model.abilities.sound:
            fields.setdefault("generate_sound", True)
        if request.anchor is None:
            return Order(fields)
        return Order(fields, (("input_reference", keyframe(request.anchor, request.size, Allowance())),))

    async def submit(self, server: Server, order: Order) -> str:
        form = {k: v if isinstance(v, str) else msgspec.json.encode(v).decode() for k, v in order.fields.items()}
        # As files, since the server refuses any other part that is over a megabyte.
        files = [(field, (f"{n}{m.suffix}", m.content, m.kind)) for n, (field, m) in enumerate(order.files, 1)]
        return server.expect(await server.ask("POST", ROUTE, data=form, files=files), Job).id

    def _h3_order(self, request: RenderRequest, fields: dict[str, Any]) -> Order:
        task: dict[str, Any]
        if by_reference(self.model, request):
            task, (media, notes) = {"task": "ref2va"}, h3_references(request, Allowance())
        else:
            keyframes = dict(h3_keyframes(request, Allowance()))
            task = {"task": "fl2va", "frame_indices": list(keyframes)} if keyframes else {"task": "t2va"}
            media, notes = list(keyframes.values()), ()
        extra = fields.get("extra_params", {}) | task | {"duration": h3_seconds(request)}
        # Text alone needs a named shape, although the width and the height then override it.
        fields |= {"aspect_ratio": h3_ratio(request.size), "extra_params": extra}
        return Order(fields, tuple(("input_references", each) for each in media), notes)
