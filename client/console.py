"""A view as lines for the terminal."""

from collections.abc import Sequence

from stateworld.client.language import tr
from stateworld.client.wording import figure, status_name
from stateworld.core import Ending, FieldView, View


def status_json(ending: Ending | None) -> dict[str, str | None]:
    return {"status": ending.status if ending else "ongoing", "ending": ending.id if ending else None}


def view_lines(view: View) -> Sequence[str]:
    """All that the window's HUD would show."""
    turn = tr("Turn {number}", number=view.turn)
    heading = "   ".join(filter(None, (turn, view.scene.name, hud_line(view))))
    sights = tr("; ").join(phrase for entity in view.scene.entities for phrase in entity.shown)
    goals = (f"{'*' if goal.is_note else '[x]' if goal.done else '[ ]'} {goal.text}" for goal in view.goals)
    return list(filter(None, (heading, sights and tr("You see: {sights}.", sights=sights), *goals, ending_line(view))))


def hud_line(view: View) -> str:
    """The HUD's fields on one line."""
    return "   ".join(
        tr("{label}: {value}", label=field.label, value=_value(field)) for field in view.fields if field.hud
    )


def ending_line(view: View) -> str:
    if view.ending is None:
        return ""
    return tr("{status}. {text}", status=status_name(view.ending.status), text=view.ending.text).strip()


def _value(field: FieldView) -> str:
    words = field.text or tr("none")
    return f"{words}/{figure(field.max)}" if field.hud in ("bar", "pips") and field.max else words
