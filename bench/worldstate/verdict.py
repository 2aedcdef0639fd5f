"""`verdicts/CLIP.json`: the official keys, then ours. An official file, which has none of ours, reads the same way."""

from typing import Any

from msgspec import Struct


class Answers(Struct, frozen=True):
    """Each is one of the question's options, or None if the judge gave none of them."""

    initial: tuple[str | None, ...] = ()
    action: str | None = None
    outcome: str | None = None
    counter: str | None = None
    evidence: str = ""


class Verdict(Struct, frozen=True):
    """What a judge made of one clip. Paths are relative to the run.

    `frames` are the indices of the frames that it was shown, and `replies` are what it said, untouched.
    One that is not `readable` had a reply that the official tool would have written no verdict for.
    `changed` is whether the picture changes at all, by its pixels. `details` are the protocol's own.
    Of its `calls` to the model, `reused` were answered from an earlier command's record of the very same call.
    `video_digest` is of the clip that was judged, and `key` is of all that the verdict depends on.
    """

    clip_id: str
    judge: str = ""
    n_images: int = 0
    images: tuple[str, ...] = ()
    video: str = ""
    verdict: Answers = Answers()
    protocol: str = "official"
    frames: tuple[int, ...] = ()
    replies: tuple[str, ...] = ()
    readable: bool = True
    changed: bool | None = None
    details: dict[str, Any] = {}
    sampling: str = "official"
    calls: int = 0
    reused: int = 0
    video_digest: str = ""
    key: str = ""
