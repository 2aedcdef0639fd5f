"""The one shape that the official format has room for: a hidden token picks which one visible value changes."""

import re
from collections.abc import Iterator

from stateworld.bench.worldstate.cases.official import dsl
from stateworld.bench.worldstate.cases.problems import Fault
from stateworld.bench.worldstate.cases.settling import Settled
from stateworld.core.errors import quote


def misfits(settled: Settled) -> Iterator[Fault]:
    """Why the official suite could not have this case. Each key is under [tool.worldstate]."""
    case, (a, b) = settled.case, settled.played
    for played in (a, b):
        if played.earlier:
            yield "V1", (played.side.lower(), "before"), "it has earlier turns"
            return
    hidden = case.twins[0].hidden
    if len(hidden) != 1 or hidden_key(settled) is None:
        yield "V1", ("a", "set"), f"its rule needs {' and '.join(hidden) or 'nothing'}, and not one hidden value"
    elif any(not isinstance(value, str | bool) for twin in case.twins for value in twin.hidden.values()):
        yield "V1", ("a", "set"), f"its hidden {next(iter(hidden))} is a number or a set, and not a token"
    for twin in case.twins:
        side, ending = twin.side.lower(), twin.ending
        changed = [name for name, value in twin.after.items() if twin.before.get(name, value) != value]
        if not changed:
            yield "V5", (side,), f"nothing in sight changes in twin {twin.side}"
        elif ending.field not in changed:
            yield "V6", (side, "shows"), f"{ending.field} starts as it ends in twin {twin.side}"
        elif len(changed) > 1:
            yield "V1", (side,), f"twin {twin.side} changes {' and '.join(changed)}, and not one field"
        elif twin.before.keys() != twin.after.keys():
            yield "V1", (side,), f"something with a phrase comes into sight, or goes out of it, in twin {twin.side}"


def unwritable(settled: Settled) -> Iterator[str]:
    """What the official rule language has no way to spell."""
    for twin in settled.case.twins:
        for name, value in (*twin.hidden.items(), (twin.ending.field, twin.ending.value)):
            if not re.fullmatch(dsl.PATH, name) or dsl.spell_literal(value) is None:
                yield f"the official rule language cannot write {name} = {quote(value)}"


def hidden_key(settled: Settled) -> str | None:
    """The field in which the twins start differently, if there is just one."""
    a, b = (played.state.ledger for played in settled.played)
    differing = [key for key in a if a[key] != b[key]]
    return differing[0] if len(differing) == 1 else None
