"""Dressing for timber rooms. Each has its back to a wall at z = 0, and is under 2 wide and 0.65 deep."""

import random

from stateworld.spatial.colours import FIRELIGHT
from stateworld.spatial.picture import Glow
from stateworld.spatial.sets.kit import arch, blob, block, dial, panel, polygon, row, spun, tube, unit
from stateworld.spatial.sets.model import Dressing, Fire
from stateworld.spatial.shapes import Shape, join

OAK, WALNUT, IRON, LINEN, BRASS = "#9a6c44", "#65432e", "#474b57", "#efe4ca", "#c99c4a"
_SPINES = "#8f4a44", "#48667e", "#5e7d55", "#b8934f", "#6d5078", "#a86a44", "#cdbb96"


def frame(width: float, height: float, colour: str, y: float, bar: float = 0.08) -> Shape:
    """Four bars round an opening whose sill is at `y`."""
    rails = row(unit(width + 2 * bar, bar, 0.09, colour, y=y - bar), 2, y=height + bar)
    return rails + unit(bar, height, 0.08, colour, (width + bar) / 2, y).paired()


def beam(height: float, colour: str = WALNUT) -> Shape:
    upright = row(unit(0.2, height / 5, 0.14, colour), 5, y=height / 5)
    return upright + block(0.12, 0.8, 0.1, colour).turned(z=-45).at(0.03, height - 0.7, 0.05).paired()


def window(curtain: str = "#b8574e") -> Dressing:
    bars = panel(0.04, 1.0, LINEN, 0, 1.15, 0.05) + panel(0.9, 0.04, LINEN, 0, 1.63, 0.052)
    curtains = row(tube(0.06, 1.25, curtain, 0.57, 1.02, 0.1, top=0.7), 2, x=0.09).paired()
    fixings = unit(1.14, 0.05, 0.16, LINEN, y=1.06) + block(1.45, 0.04, 0.04, WALNUT, 0, 2.26, 0.1)
    return Dressing(
        bars + frame(0.9, 1.0, LINEN, 1.15, 0.06) + curtains + fixings, panel(0.9, 1.0, "white", 0, 1.15, 0.04)
    )


def painting() -> Shape:
    hill = polygon([(-0.4, 1.4), (0.2, 1.4), (-0.12, 1.78)], "#58834a", 0.04)
    hills = hill + polygon([(-0.05, 1.4), (0.4, 1.4), (0.2, 1.65)], "#78a056", 0.05)
    canvas = panel(0.8, 0.56, "#9cc2da", 0, 1.4, 0.03) + hills + dial(0.06, "#ffe28a", 0.22, 1.82, 0.04)
    return canvas + frame(0.8, 0.56, BRASS, 1.4, 0.06)


def hearth() -> Dressing:
    breast = unit(1.6, 1.25, 0.36, "#8d8580") + row(unit(1.2, 0.9, 0.3, "#968c85", y=1.25), 3, y=0.9)
    quoins = join(panel(0.3, 0.2, "#a69c92", 0.62 - n % 2 * 0.06, 0.12 + 0.28 * n, 0.37) for n in range(4)).paired()
    mouth = arch(0.85, 0.95, "#241a1a", z=0.375).glowing(0.8) + unit(1.7, 0.07, 0.62, "#77706e")
    mantel = (
        unit(1.8, 0.1, 0.48, WALNUT, y=1.22) + _jar("#7f9fb0").at(-0.6, 1.32, 0.38) + _jar(BRASS).at(0.55, 1.32, 0.38)
    )
    shield = dial(0.27, WALNUT, 0, 1.85, 0.31) + dial(0.21, "#a8524a", 0, 1.85, 0.32) + dial(0.06, BRASS, 0, 1.85, 0.33)
    logs = block(0.55, 0.09, 0.14, WALNUT, 0, 0.07, 0.48)
    return Dressing(breast + quoins + mouth + mantel + shield + logs, fire=Fire((0, 0.14, 0.48), 0.46))


def _jar(colour: str, height: float = 0.22) -> Shape:
    return spun([(0.06, 0), (0.07, height * 0.55), (0.02, height * 0.75), (0.02, height)], colour, 4)


def _case(width: float, height: float, shelves: int, colour: str) -> Shape:
    """Open shelves, 0.32 deep."""
    boards = row(unit(width, 0.05, 0.31, colour, y=0.1), shelves + 1, y=(height - 0.15) / shelves)
    back = row(panel(width, height / 2, "#3d2c26", z=0.07), 2, y=height / 2) + unit(width, 0.1, 0.28, colour)
    return back + boards + unit(0.07, height + 0.03, 0.33, colour, width / 2).paired()


def bookcase(seed: int = 0) -> Shape:
    luck, books = random.Random(seed), []
    for shelf in range(6):
        x = -0.85
        while x < 0.72:
            width = luck.uniform(0.08, 0.15)
            if luck.random() < 0.9:
                height = luck.uniform(0.24, 0.35)
                books.append(
                    panel(width - 0.012, height, luck.choice(_SPINES), x + width / 2, 0.15 + shelf * 0.44, 0.26)
                )
            x += width
    return _case(1.8, 2.79, 6, WALNUT) + join(books)


def ladder_and_books() -> Shape:
    ladder = block(0.05, 2.5, 0.05, OAK, 0.2).paired() + row(panel(0.4, 0.05, OAK, y=0.3, z=0.02), 7, y=0.31)
    return bookcase(3) + ladder.turned(x=-6).at(0.35, 0, 0.61)


def dresser() -> Shape:
    cupboard = unit(1.5, 0.8, 0.45, "#6f8f9c") + unit(1.6, 0.05, 0.5, OAK, y=0.8)
    cupboard += (panel(0.6, 0.56, "#5f7e8b", 0.35, 0.13, 0.46) + dial(0.025, BRASS, 0.12, 0.5, 0.47, 5)).paired()
    plate = dial(0.13, LINEN, 0, 1.14, 0.2) + dial(0.08, "#7f9fc0", 0, 1.14, 0.21)
    jars = join(_jar(colour, 0.26).at(0.32 * n - 0.48, 1.48, 0.2) for n, colour in enumerate(_SPINES[:4]))
    return cupboard + _case(1.4, 1.1, 2, "#6f8f9c").at(y=0.85) + row(plate, 4, x=0.32) + jars


def bottles() -> Shape:
    glass = "#5d8a5a", "#a8683c", "#8a4650", "#c9b47a", "#5f7f9f"
    stock = join(
        _jar(glass[n * 3 % 5], 0.26 + n % 3 * 0.04).at(n % 6 * 0.28 - 0.7, 1.25 + n // 6 * 0.5, 0.14) for n in range(12)
    )
    counter = unit(1.8, 0.85, 0.45, WALNUT) + unit(1.9, 0.07, 0.55, OAK, y=0.85)
    counter += row(panel(0.45, 0.55, "#553724", 0, 0.16, 0.46), 3, x=0.57)
    return counter + row(unit(1.8, 0.05, 0.26, OAK, y=1.2), 2, y=0.5) + stock


def casks() -> Shape:
    """Their ends, set into a rack."""
    end = spun([(0.4, 0), (0.36, 0.4)], "#7d5636", 10) + spun([(0.36, 0.4), (0.34, 0.46), (0.31, 0.46)], IRON, 10)
    cask = end.turned(x=90) + dial(0.32, OAK, z=0.44, sides=10) + block(0.05, 0.1, 0.12, BRASS, 0, -0.2, 0.5)
    return row(cask.at(y=0.52), 2, x=0.82) + cask.at(y=1.2) + unit(1.7, 0.16, 0.42, WALNUT)


def tools() -> Shape:
    board = unit(1.7, 0.9, 0.04, "#b39468", y=1.15)
    hammer = panel(0.045, 0.42, WALNUT, -0.6, 1.4, 0.05) + panel(0.22, 0.1, IRON, -0.6, 1.78, 0.06)
    saw = polygon([(-0.25, 1.25), (-0.17, 1.25), (-0.05, 1.75), (-0.25, 1.75)], "#aeb6c2", 0.05)
    saw += panel(0.18, 0.16, "#a8524a", -0.15, 1.75, 0.06)
    chisels = row(
        panel(0.03, 0.25, "#aeb6c2", 0.22, 1.45, 0.05) + panel(0.05, 0.16, WALNUT, 0.22, 1.7, 0.05), 3, x=0.12
    )
    rope = dial(0.17, "#d8c08a", 0.62, 1.62, 0.05) + dial(0.1, "#b39468", 0.62, 1.62, 0.06)
    bench = unit(1.85, 0.1, 0.58, OAK, y=0.78) + unit(0.1, 0.78, 0.5, WALNUT, 0.8).paired()
    bench += unit(1.6, 0.05, 0.45, WALNUT, y=0.22) + block(0.2, 0.16, 0.2, IRON, 0.6, 0.88, 0.42)
    return board + hammer + saw + chisels + rope + bench


def racking() -> Shape:
    luck = random.Random(1)
    rack = unit(0.06, 2.6, 0.55, "#566c86", 0.9).paired() + row(unit(1.8, 0.07, 0.56, "#b9773f", y=0.12), 4, y=0.75)
    for x, y in ((x, 0.19 + 0.75 * level) for x in (-0.55, 0, 0.55) for level in range(3)):
        if (height := luck.uniform(0.2, 0.55)) > 0.25:
            carton = unit(luck.uniform(0.36, 0.48), height, 0.48, luck.choice(("#b79a70", "#a98a62", "#8f9a8c")), x, y)
            rack += carton + panel(0.14, 0.09, LINEN, x, y + 0.1, 0.49)
    return rack


def pot_plant() -> Shape:
    leaves = (
        blob(0.24, "#5b8f52", 0, 0.72) + blob(0.19, "#6fa25c", 0.08, 1.02, seed=1) + blob(0.16, "#4f8450", -0.14, 0.9)
    )
    return (tube(0.14, 0.34, "#b56f50", top=1.35) + tube(0.025, 0.6, WALNUT) + leaves).at(z=0.33)


def painting_and_plant() -> Shape:
    return painting().at(-0.15) + pot_plant().at(0.68)


def wall_lamp() -> Dressing:
    lamp = block(0.13, 0.18, 0.13, "#ffd98c", 0, 1.75, 0.25).glowing(0.85) + tube(0.12, 0.1, IRON, 0, 1.93, 0.25, top=0)
    return Dressing(lamp + unit(0.1, 0.04, 0.33, IRON, y=1.71), lamp=Glow((0, 1.84, 0.3), FIRELIGHT, 2.0, 0.3))


def chandelier() -> Dressing:
    """It hangs from the origin."""
    hoop = spun([(0.42, -0.75), (0.45, -0.68), (0.39, -0.68), (0.42, -0.75)], IRON)
    candle = spun([(0.03, -0.68), (0.03, -0.55)], LINEN, 3) + spun([(0.035, -0.54), (0, -0.43)], "#ffd070", 3).glowing()
    chain = spun([(0.012, -0.8), (0.012, 0)], IRON, 3).turned(x=31)
    shape = hoop + candle.at(z=0.42).around(6) + chain.around(3)
    return Dressing(shape, lamp=Glow((0, -0.55, 0), FIRELIGHT, 2.0, 0.6, 0.3))


def rug(colour: str = "#9c4f48", border: str = "#d2b078") -> Shape:
    rings = ((0, 0.5, border), (0.5, 1.15, colour), (1.15, 1.3, border), (1.3, 1.5, colour))
    return join(spun([(outer, 0), (inner, 0)], paint, 12) for inner, outer, paint in rings).scaled(x=1.3)
