"""Whether a saved state fits a world: the world may have been edited, and the journal may be a stranger's."""

from stateworld.core.errors import StateworldError, quote
from stateworld.core.language.domain import Mistake
from stateworld.core.runs.changes import apply
from stateworld.core.runs.records import Changes
from stateworld.core.scene_edits import attachment_fault
from stateworld.core.state import State
from stateworld.core.world.compiled import World
from stateworld.core.world.game import WorldGame
from stateworld.core.world.settlement import broken_invariant, reading


def additions(game: WorldGame, state: State) -> Changes:
    """The fields and bodies that the world has and the state lacks. Raises StateworldError on a misfit."""
    world = game.world
    added = Changes(
        ledger={key: value for key, value in world.start.ledger.items() if key not in state.ledger},
        bodies={name: body for name, body in world.start.scene.bodies.items() if name not in state.scene.bodies},
    )
    moved = apply(state, [added], state.turn)
    require_fit(world, moved)
    # Each of these raises if the state cannot be shown under the new rules.
    game.view(moved)
    game.offered(moved)
    return added


def require_fit(world: World, state: State, *, mid_turn: bool = False) -> None:
    """Invariants need not hold `mid_turn`."""
    misfit = _find_misfit(world, state)
    if not (misfit or mid_turn) and (broken := broken_invariant(world, reading(state, state.turn))):
        misfit = f"it breaks the invariant {quote(broken.id)}"
    if misfit:
        raise StateworldError(f"turn {state.turn} of the run does not fit {world.document.name}: {misfit}")


def _find_misfit(world: World, state: State) -> str | None:
    for key, value in state.ledger.items():
        if key not in world.fields:
            return f"the field {key} is gone"
        try:
            world.fields[key].domain.fit(value)
        except Mistake as mistake:
            return f"the field {key}: {mistake}"
    if absent := (world.fields.keys() - state.ledger.keys()) | (world.start.scene.bodies.keys() - state.scene.bodies):
        return f"the run has no {min(absent)}"
    for name, body in state.scene.bodies.items():
        if name not in world.start.scene.bodies:
            return f"the entity {quote(name)}, or its prop, is gone"
        if body.place not in world.places:
            return f"the place {quote(body.place)}, where {name} is, is gone"
    if state.scene.camera.place not in world.places:
        return f"the place {quote(state.scene.camera.place)}, where the camera is, is gone"
    if lost := state.timers.keys() - {rule.id for rule in world.rules if rule.delayed}:
        return f"the scheduled reaction {quote(min(lost))} is gone"
    if state.ending is not None and state.ending not in world.endings:
        return f"the ending {quote(state.ending)} is gone"
    if state.scene.camera.follows not in (None, *state.scene.bodies):
        return f"the entity {quote(state.scene.camera.follows)}, which the camera follows, is gone"
    return attachment_fault({name: body.attached_to for name, body in state.scene.bodies.items()})
