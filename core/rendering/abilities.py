"""What a backend says that it can take."""

from typing import Literal

from msgspec import Struct

Size = tuple[int, int]
"""Width and height in pixels."""


class Abilities(Struct, frozen=True, kw_only=True):
    """The engine fits each request to these, and tells the user what it left out.

    `anchor` is `required` by a model that cannot start from text alone. A `soft_anchor` only guides the model, and
    is not the clip's first frame. `last_frame` is a picture to end on.
    `references` is how many it takes beside the anchor and the preview. `sound` is whether its clips have any.

    A size is one of `sizes` if there are any, and otherwise has sides that are multiples of `side_step`.
    `lengths` lists the frame counts that it can make at `fps`; with none, it chooses each clip's length itself.

    `slots` is how many clips it can work on at once, each in its own worker. A `paid` backend draws nothing that was
    not asked for. A `real_time` one is quick enough to need neither look-ahead nor a clay draft.
    One that `cancels` is free for the next clip soon after `report` raises; a server that works on regardless is not.
    """

    anchor: Literal["no", "optional", "required"] = "no"
    soft_anchor: bool = False
    last_frame: bool = False
    references: int = 0
    preview: bool = False
    sound: bool = False
    side_step: int = 2
    sizes: tuple[Size, ...] = ()
    fps: int = 24
    lengths: tuple[int, ...] = ()
    slots: int = 1
    paid: bool = False
    real_time: bool = False
    cancels: bool = True
