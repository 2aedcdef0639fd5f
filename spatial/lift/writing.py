"""A layout as text to edit: a world, and the boxes that it came from."""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from stateworld.core.world.format import FORMAT
from stateworld.spatial.lift.layout import Instance, Layout
from stateworld.spatial.lift.sightings import Sighting
from stateworld.spatial.lift.viewpoint import Known
from stateworld.spatial.props import find_prop

_LONGEST_ID = 64
_COMMON_NOUN = re.compile(r"(?!(an?|the|some|my|your|his|her|our|their) )[a-z]+([ -][a-z]+)*")


def world_text(layout: Layout, title: str, frame: str, setting: str = "") -> str:
    """A commented world file, which starts on the picture `frame`. Its one action is there to be built on."""
    return "\n".join(_world_lines(layout, title, frame, setting)) + "\n"


def boxes_text(sightings: Sequence[Sighting], known: Known, advice: str) -> str:
    """A file of boxes, as `read_boxes` reads it. `advice` says how to lift them again."""
    lines = [
        "# The boxes that the world was lifted from: left, top, right and bottom, in pixels.",
        "# Correct them, give a `height` in metres to anything that you can, and lift them again:",
        f"#   {advice}",
        *([] if sightings else ["boxes = []"]),
    ]
    if camera := [f"{key} = {value!r}" for key, value in asdict(known).items() if value is not None]:
        lines += ["", "[camera]", *camera]
    for sighting in sightings:
        lines += ["", "[[boxes]]", f"label = {toml_string(sighting.label)}", f"box = {toml_numbers(sighting.box)}"]
        lines += [f"height = {sighting.height!r}"] if sighting.height else []
        lines += [f"score = {sighting.score:.3g}"] if sighting.score < 1 else []
    return "\n".join(lines) + "\n"


def _world_lines(layout: Layout, title: str, frame: str, setting: str) -> Iterator[str]:
    world_id = "-".join(re.findall(r"\w+", title.lower()))[:_LONGEST_ID] or "picture"
    yield "# Lifted from a picture. Every place and size is an estimate, so change whatever looks wrong."
    yield f"format = {FORMAT}\nid = {toml_string(world_id)}\ntitle = {toml_string(title)}"
    yield f"\n[look]\nframe = {toml_string(frame)}"
    yield f'setting = {toml_string(setting)}  # Where this is, such as "a kitchen" or "a farmyard at dusk".'
    yield "\n# Where the picture was taken from. It looks along -z and down by `tilt`, and sees `fov` degrees across."
    yield f"[look.viewpoint]\nat = {toml_numbers(layout.viewpoint.at)}"
    yield from (f"{key} = {getattr(layout.viewpoint, key):g}" for key in ("facing", "tilt", "fov"))
    yield "\n# `at` is the centre of a thing's base, and `size` is its width, height and depth, in metres."
    for instance in layout.instances:
        yield from _entity_lines(instance)
    yield from _action_lines(layout.instances)


def _entity_lines(instance: Instance) -> Iterator[str]:
    yield f"\n[entities.{instance.id if instance.id.isascii() else toml_string(instance.id)}]"
    yield f"name = {toml_string(_name(instance.label))}"
    yield f"prop = {toml_string(instance.prop)}\ncolour = {toml_string(instance.colour)}"
    yield f"at = {toml_numbers(instance.at)}" + (f"  # On {instance.on}." if instance.on else "")
    yield f"size = {toml_numbers(instance.size)}\nfacing = {instance.facing}"
    if instance.held_by:
        yield f"attached_to = {toml_string(instance.held_by)}"


def _action_lines(instances: Sequence[Instance]) -> Iterator[str]:
    """The most prominent walker can go to each of the other things. Without both, a turn can only pass."""
    walkers = [instance for instance in instances if find_prop(instance.prop).walks]
    walker = max(walkers, key=lambda walker: walker.score * (walker.box[3] - walker.box[1]), default=None)
    targets = [instance.id for instance in instances if instance is not walker and not instance.held_by]
    yield "\n# Something to do, to begin with. Add fields, rules and endings to make a game of it."
    if walker is None or not targets:
        yield '[actions.wait]\nlabel = "Wait"'
        return
    yield '[actions.go]\nlabel = "Go to"'
    yield f'params.to = {{ type = "entity", values = [{", ".join(map(toml_string, targets))}] }}'
    yield f'\n[[rules]]\nid = "go"\naction = "go"\ndo = "move({walker.id}, near(args.to))"'
    name = _name(walker.label).replace("{", "{{").replace("}", "}}")
    yield f"event.text = {toml_string(name[:1].upper() + name[1:] + ' goes to {args.to}.')}"
    yield f'event.beats = [{{ who = "{walker.id}", does = "walk", target = "args.to" }}]'


def _name(label: str) -> str:
    """What captions call it: "the goat" for "goat". A name, or a label with an article, stays as it is."""
    return f"the {label}" if _COMMON_NOUN.fullmatch(label) else label


def toml_string(text: str) -> str:
    """JSON's escapes are all TOML's too, and TOML needs one more."""
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")


def toml_numbers(values: Sequence[float]) -> str:
    return f"[{', '.join(f'{value:.8g}' for value in values)}]"
