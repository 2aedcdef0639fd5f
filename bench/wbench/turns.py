"""Drawing turns in waves: every case's first, then every second, and so on. Each starts on the last one's end."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from stateworld.bench.running.runner import Runner
from stateworld.bench.wbench.modes import Guidance
from stateworld.bench.wbench.staging import Shot
from stateworld.bench.wbench.tasks import DrawTurn, Format, Segment, turn_name
from stateworld.core import Preview

_FIRST_SEED = 42
_TRIES = 3


class Plan(Struct, frozen=True):
    """`shots` and first `pictures` are by case, and `previews` by turn. A backend that takes no picture gets none."""

    shots: Mapping[str, Sequence[Shot]]
    pictures: Mapping[str, Path]
    previews: Mapping[str, Preview]
    guidance: Guidance
    format: Format


def draw_turns(
    runner: Runner, plan: Plan, failed_before: Collection[str]
) -> tuple[dict[str, list[Segment]], dict[str, str]]:
    """The segments of each case that was played to its end, and why each of the others was not.

    A case that has failed is tried on its own: the runner would take several such in a row for a broken backend.
    """
    segments: dict[str, list[Segment]] = {case: [] for case in plan.shots}
    failed: dict[str, str] = {}
    for index in range(max(map(len, plan.shots.values()))):
        stage = f"turn-{index + 1}"
        tasks = {
            case: _next_turn(runner.run, plan, case, so_far)
            for case, so_far in segments.items()
            if index < len(plan.shots[case])
        }
        together = [task for case, task in tasks.items() if case not in failed_before]
        drawn = runner.stage(stage, together, Segment).results if together else {}
        for case, task in tasks.items():
            for _ in range(_TRIES - (case not in failed_before)):
                if task.name not in drawn:
                    alone = runner.stage(stage, [task], Segment)
                    drawn |= alone.results
            if task.name in drawn:
                segments[case].append(drawn[task.name])
            else:
                failed[case] = f"turn {index + 1}: {alone.failures[task.name]}"
                del segments[case]
    return segments, failed


def _next_turn(run: Path, plan: Plan, case: str, so_far: Sequence[Segment]) -> DrawTurn:
    index, anchor = len(so_far), plan.pictures.get(case)
    shot, name = plan.shots[case][index], turn_name(case, index + 1)
    if anchor and so_far:
        anchor = run / so_far[-1].last_frame
    return DrawTurn(
        name,
        shot.told,
        shot.drawn,
        plan.format,
        seed=_FIRST_SEED + index,
        anchor=anchor,
        references=(anchor,) if anchor and plan.guidance.has_reference else (),
        preview=plan.previews.get(name),
        words=shot.sentence if plan.guidance.is_bare and shot.is_move else "",
    )
