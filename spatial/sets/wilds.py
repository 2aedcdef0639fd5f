"""What grows and lies about outdoors. Each stands on the origin, and is made of few triangles, for there are many."""

import numpy as np

from stateworld.spatial.colours import rgb
from stateworld.spatial.sets.kit import blob, block, polygon, row, spun, tinted, tube
from stateworld.spatial.shapes import Shape, join, sheet

_BARK = "#755038"


def _trunk(radius: float, height: float, colour: str = _BARK) -> Shape:
    return spun([(radius, 0), (radius * 0.6, height)], colour, 4)


def _sunlit(leaves: Shape, low: float, high: float) -> Shape:
    """Darker below, as if shaded by itself."""
    return tinted(leaves, (0.1, 0.25, 0.25), 0.42 * (high - leaves.corners[..., 1]) / (high - low)).mottled(0.04)


def fir(colour: str = "#4f9a62") -> Shape:
    tiers = (0.6, 1.0, 1.4), (1.4, 0.78, 1.25), (2.2, 0.54, 1.2)
    crown = join(spun([(radius, y), (0, y + height)], colour, 6).turned(y=40 * y) for y, radius, height in tiers)
    return _sunlit(crown + spun([(0, 0.7), (1.0, 0.6)], colour, 6).turned(y=24), 0.6, 3.0) + _trunk(0.17, 0.8)


def oak(colour: str = "#74b455") -> Shape:
    crown = blob(1.1, colour, 0, 2.15) + blob(0.72, colour, 0.7, 1.6, 0.3, seed=1)
    return _sunlit(crown, 1.0, 2.8) + _trunk(0.22, 1.5)


def bush(colour: str = "#68a552") -> Shape:
    return _sunlit(blob(0.48, colour, 0, 0.24, seed=2).scaled(x=1.25), 0, 0.6)


def flowering_bush(colour: str = "#f08fb0") -> Shape:
    bloom = spun([(0.08, 0), (0, 0.06)], colour, 4).glowing(0.25)
    return bush() + join(bloom.at(y=0.43).turned(25 + n % 3 * 22, 137 * n).scaled(x=1.25).at(y=0.24) for n in range(7))


def palm() -> Shape:
    trunk = join(_trunk(0.16, 0.75, "#a07c54").turned(z=-6 * n).at(0.04 * n * n - 0.04 * n, 0.7 * n) for n in range(4))
    spine = np.array([0.0, 0.5, 1.05, 1.6])[:, None]
    across = np.array([0.03, 0.26, 0.24, 0.0])[:, None] * (1, 0, -1)
    droop = spine * (0.75 - 0.66 * spine) - 0.5 * abs(across)
    frond = sheet(np.stack([across, droop, spine + 0 * across], axis=-1), rgb("#58a552")).two_sided().mottled(0.05)
    return trunk + frond.around(5).at(0.46, 2.8)


def islet() -> Shape:
    palms = palm().at(-0.8, 0.2) + palm().scaled(0.75, 0.75, 0.75).turned(y=30).at(0.6, 0.2, 0.4)
    return spun([(2.6, 0), (1.5, 0.35), (0, 0.5)], "#ecd5a2", 8) + palms + bush().at(-1.3, 0.25, 0.5)


def cactus() -> Shape:
    green = "#6c9a5c"
    arm = block(0.4, 0.16, 0.16, green, 0.28, 0.7) + spun([(0.1, 0.7), (0.1, 1.25), (0, 1.35)], green, 5).at(0.46)
    return spun([(0.17, 0), (0.18, 1.7), (0, 1.88)], green).mottled(0.06, 2) + arm + arm.mirrored().at(y=0.28)


def dead_tree(colour: str = "#54463f") -> Shape:
    limb = spun([(0.08, 0), (0, 1.25)], colour, 3)
    limb += limb.scaled(0.6, 0.5, 0.6).turned(z=45).at(y=0.5)
    limbs = join(limb.turned(z=-52 + 6 * n).turned(y=140 * n).at(y=0.95 + 0.33 * n) for n in range(4))
    return spun([(0.32, 0), (0.16, 0.45), (0, 3.0)], colour, 5) + limbs


def boulder(colour: str = "#94918f") -> Shape:
    return (blob(0.55, colour, 0, 0.18, seed=3) + blob(0.26, colour, 0.55, 0.06, 0.2, seed=4)).mottled(0.06)


def crag(colour: str = "#8b8990") -> Shape:
    spike = spun([(0.9, 0), (0.7, 1.1), (0.3, 2.1), (0, 2.3)], colour, 5)
    return (spike + spike.scaled(0.65, 0.55, 0.65).turned(0, 40, -10).at(0.8, -0.1, 0.2)).mottled(0.08)


def mesa() -> Shape:
    rock = spun([(9, 0), (6, 2.4), (5.6, 4), (5.4, 5.2), (5, 6.6), (0, 6.8)], "#c98258", 7)
    return tinted(rock, (0.9, 0.7, 0.5), rock.corners[..., 1].mean(axis=1, keepdims=True) % 2.6 / 4).mottled(0.05)


def peak(colour: str = "#7c8296", cap: str = "#f2f5fb") -> Shape:
    summit = spun([(13, 0), (7.5, 5.5), (4, 10)], colour, 7) + spun([(4, 10), (0, 15)], cap, 7)
    summit.corners[..., 1] *= 1 + 0.03 * summit.corners[..., 0] * (summit.corners[..., 2] % 2 - 1)
    return summit.mottled(0.07)


def volcano() -> Shape:
    cone = spun([(15, 0), (8, 4), (3, 10)], "#4a3c42", 9).mottled(0.1)
    flow = polygon([(0.5, 0), (0.3, 4), (0.8, 7.7), (-0.7, 7.7), (-0.4, 4)], "#ff7a2e").turned(x=-38).at(0, 4.1, 7.75)
    return (
        cone
        + (
            spun([(3, 10), (2.4, 10.5), (0, 10.6)], "#ffa23e", 9) + flow + flow.turned(y=40) + flow.turned(y=-80)
        ).glowing()
    )


def tuft(colour: str = "#7fb85a", height: float = 0.19) -> Shape:
    blade = spun([(0.028, 0), (0, height)], colour, 3).glowing(0.15)
    return blade + blade.turned(z=28).at(-0.03) + blade.turned(z=-32).at(0.03)


def flower(colour: str = "#fff6e0") -> Shape:
    return spun([(0.02, 0), (0, 0.17)], "#6aa550", 3) + spun([(0, 0.13), (0.05, 0.17), (0, 0.19)], colour, 4).glowing(
        0.2
    )


def pebble(colour: str = "#a9a5a2") -> Shape:
    return spun([(0.1, 0), (0.06, 0.05), (0, 0.06)], colour, 4).scaled(z=0.7)


def ember() -> Shape:
    return polygon([(0, -0.03), (0.4, 0.08), (0.05, 0.04), (-0.35, 0.1)], "#ff8a36").turned(x=-90).at(y=0.02).glowing()


def reeds() -> Shape:
    stalk = spun([(0.025, 0), (0, 1.15)], "#7a8850", 3) + spun([(0.035, 0.8), (0.035, 1.0)], "#5a3e2c", 3)
    return join(stalk.turned(z=9 * n - 13).turned(y=70 * n).at(0.1 * n - 0.15) for n in range(4))


def pool() -> Shape:
    water = spun([(1.3, 0.02), (0, 0.02)], "#4f7a72", 9).scaled(x=1.4).glowing(0.15)
    return water + row(tube(0.16, 0.04, "#7fae60", 0.2, 0, 0.2), 2, x=0.7, z=-0.5)
