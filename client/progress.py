"""Waiting for clips in a terminal, and showing prompts in their place."""

from stateworld.core import Prompt, Run
from stateworld.core.console import complain, say, show_status
from stateworld.core.rendering.queue import Failed, Progressed, RenderQueue
from stateworld.core.settings import Settings


def wait_for_clips(queue: RenderQueue, label: str) -> Failed | None:
    """Waits until the queue is empty, and returns any failure. Notes and progress go to standard error."""
    failure, status = None, ""
    try:
        while queue.busy:
            latest = status or f"{label}: drawing"
            for update in queue.poll(0.1):
                if isinstance(update, Progressed):
                    latest = f"{label}: {update.progress}"
                elif isinstance(update, Failed):
                    failure = update
            if notes := queue.new_notes():
                show_status(status := "")
                tell_notes(notes)
            if latest != status:
                show_status(status := latest)
    finally:
        show_status("")
    return failure


def how_to_draw_later(run: Run, settings: Settings) -> str:
    return f'Draw the missing clips with: stateworld render "{run.folder}" --backend {settings.backend} --missing'


def tell_notes(notes: list[str]) -> None:
    for note in notes:
        complain(f"note: {note}")


def say_prompt(prompt: Prompt, told: set[str]) -> None:
    """Prints a prompt, and whichever of its notes are not yet in `told`."""
    say(prompt.text)
    tell_notes([note for note in prompt.notes if note not in told])
    told.update(prompt.notes)
