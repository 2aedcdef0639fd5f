"""Sets, chosen by the words of a place's `setting`, or failing that its name or its `style`."""

from functools import lru_cache

from stateworld.spatial.sets.indoors import Room, build_room
from stateworld.spatial.sets.lands import LANDS
from stateworld.spatial.sets.model import Floor, Set
from stateworld.spatial.sets.outdoors import Land, build_land
from stateworld.spatial.sets.rooms import COTTAGE, ROOMS
from stateworld.spatial.words import first_mentioned, named

KINDS: tuple[Room | Land, ...] = (*ROOMS, *LANDS)

# These choose a set only if no other word does: a snowy little village is a village.
_ADJECTIVES = "snow snowy ice icy frozen winter torchlight torchlit modern grassy sandy ruined 雪"
# These give way to a word beside them: a tavern room is a tavern, and a river bank a lakeside.
_VAGUE = (
    "room hall chamber corridor passage interior indoors inside space station bank deck road path trail square "
    "clearing outdoors outdoor outside sky 房间 室内 大厅 屋 路"
)
_BY_WORD = {word: kind for kind in KINDS for word in kind.words.split()}
_BY_NOUN = {word: kind for word, kind in _BY_WORD.items() if word not in _ADJECTIVES.split()}


@lru_cache(maxsize=64)
def kind_of_set(words: str) -> Room | Land:
    return named(words, _BY_NOUN, first_mentioned(words, _BY_WORD, COTTAGE), _VAGUE.split())


@lru_cache(maxsize=8)
def build_set(floor: Floor, words: str) -> Set:
    kind = kind_of_set(words)
    return build_room(kind, floor, words) if isinstance(kind, Room) else build_land(kind, floor, words)
