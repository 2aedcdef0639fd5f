"""A view as lines for the terminal."""

from stateworld.client.wording import VERDICTS
from stateworld.core import Ending, View


def status_json(ending: Ending | None) -> dict[str, str | None]:
    return {"status": ending.status if ending else "ongoing", "ending": ending.id if ending else None}


def hud_line(view: View) -> str:
    """The HUD's fields on one line."""
    return "   ".join(
        f"{field.label}: {field.text or 'none'}"
        + (f"/{field.max:g}" if field.hud in ("bar", "pips") and field.max else "")
        for field in view.fields
        if field.hud
    )


def ending_line(view: View) -> str:
    if view.ending is None:
        return ""
    return f"{VERDICTS[view.ending.status]}. {view.ending.text}".strip()
