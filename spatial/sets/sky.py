"""The sky: a graded dome, the sun or the moon, stars, clouds and far hills, all within a radius of 1."""

import math
import random

import numpy as np

from stateworld.spatial.colours import rgb
from stateworld.spatial.picture import Glow
from stateworld.spatial.sets.kit import blob, dial, tinted
from stateworld.spatial.sets.light import CLEAR, NIGHT, Hour, Weather
from stateworld.spatial.shapes import Shape, join, painted, sheet
from stateworld.spatial.transforms import ZERO, Array, between, heading, rotation, vector

_ELEVATIONS = (0.0, 3.0, 8.0, 16.0, 28.0, 45.0, 65.0, 90.0)
_STARS = 260


def dome(hour: Hour, weather: Weather, hills: float, open_sea: bool) -> Shape:
    """Nearest first, so that little is painted twice. `hills` is how many degrees they rise."""
    layers = []
    if hills and weather.view > 0.3:
        layers += [_ridge(hour, hills * 0.6, 0.6, 0.34, open_sea), _ridge(hour, hills, 0.65, 0.18, open_sea)]
    layers.append(_clouds(hour, weather))
    if weather is CLEAR:
        layers.append(_orb(hour))
    if hour.starry:
        layers.append(_stars(hour))
    return join([*layers, _gradient(hour)])


def glare(hour: Hour, weather: Weather) -> Glow | None:
    if weather is not CLEAR:
        return None
    towards = np.array(hour.outdoors.towards_sun)
    return Glow(vector(0.9 * towards / np.linalg.norm(towards)), hour.outdoors.sun, halo=0.2, halo_strength=0.7)


def _directions(bearings: Array, elevations: Array) -> Array:
    """Bearings fall from left to right, as seen from inside."""
    a, e = np.broadcast_arrays(np.radians(bearings), np.radians(elevations))
    return np.stack([np.sin(a) * np.cos(e), np.sin(e), np.cos(a) * np.cos(e)], axis=-1)


def _colour_towards(hour: Hour, directions: Array) -> Array:
    stops = np.array([hour.outdoors.backdrop, hour.low_sky, between(hour.low_sky, hour.zenith, 0.7), hour.zenith])
    heights = directions[..., 1] / np.linalg.norm(directions, axis=-1)
    return np.stack([np.interp(heights, (0, 0.14, 0.47, 0.9), channel) for channel in stops.T], axis=-1)


def _gradient(hour: Hour) -> Shape:
    shell = sheet(_directions(np.linspace(360, 0, 17), np.array(_ELEVATIONS)[:, None]), hour.zenith)
    return tinted(shell, _colour_towards(hour, shell.corners), 1)


def _ridge(hour: Hour, degrees: float, radius: float, depth: float, open_sea: bool) -> Shape:
    """A skyline that rises out of the haze."""
    bearings = np.linspace(360, 0, 61)
    turn = np.radians(bearings) + radius * 40
    heights = 0.55 + 0.22 * np.sin(5 * turn) + 0.16 * np.sin(11 * turn + 1) + 0.12 * np.sin(23 * turn)
    if open_sea:
        heights *= (np.cos(np.radians(bearings)) * 3 + 0.5).clip(0, 1)
    ridge = sheet(radius * _directions(bearings, np.outer((0, degrees), heights)), hour.outdoors.backdrop)
    colour = np.multiply(between(hour.zenith, hour.outdoors.bounce, 0.4), 0.75)
    return tinted(ridge, colour, (ridge.corners[..., 1] > 0) * depth * 1.6)


def _clouds(hour: Hour, weather: Weather) -> Shape:
    luck = random.Random(2)
    clouds = []
    for index in range(weather.clouds):
        # Every other one is low, where cameras that look at the stage can see it.
        elevation = luck.uniform(1.6, 5.5) if index % 2 == 0 else luck.uniform(14, 60)
        size = (0.02 + elevation / 1500) * luck.uniform(0.8, 1.2) * (1 + 1.6 * weather.grey)
        puffs = ((0, 1.0), (-1.15, 0.7), (1.1, 0.78), (2.0, 0.45))
        cloud = join(blob(r, "white", x, 0.3 * r, luck.uniform(-0.4, 0.4), n) for n, (x, r) in enumerate(puffs))
        cloud = Shape(np.maximum(cloud.corners, (-9, 0, -9)), cloud.paint).scaled(size * 1.25, size * 0.8, size * 1.2)
        x, y, z = luck.uniform(0.76, 0.82) * _directions(np.array(0.0), np.array(elevation))
        clouds.append(cloud.at(x, y, z).turned(y=196 + 137.5 * index))
    bank = join(clouds)
    normals = bank.normals()
    light = 0.72 + 0.22 * normals[:, 1] + 0.16 * normals @ hour.outdoors.towards_sun
    bank = tinted(tinted(bank, hour.cloud, 1), _colour_towards(hour, bank.corners), (1 - light[:, None]) * 1.1)
    return bank.where((normals * bank.corners[:, 0]).sum(axis=1) < 0)


def _orb(hour: Hour) -> Shape:
    """It stands where the shadows say that it does."""
    if hour.name == NIGHT.name:
        craters = ((0.01, -0.012, 0.012), (0.007, 0.016, -0.004), (0.005, -0.004, -0.02))
        face = join(dial(r, "#c9d0e6", x, y, 0.01) for r, x, y in craters) + dial(0.04, "#eef1fb", sides=20)
    else:
        face = tinted(dial(0.04, "white", sides=20), hour.outdoors.sun, 0.25)
    x, y, z = hour.outdoors.towards_sun
    aim = rotation(-math.degrees(math.atan2(y, math.hypot(x, z))), heading(ZERO, (x, y, z)))
    return face.turned(y=180).at(z=0.92).transformed(aim)


def _stars(hour: Hour) -> Shape:
    luck = np.random.default_rng(4)
    elevations = np.degrees(np.arcsin(luck.uniform(0.04, 0.97, (_STARS, 1))))
    bearings, sizes = luck.uniform(0, 360, (_STARS, 1)), luck.uniform(0.3, 1, (_STARS, 1))
    across = 0.2 * sizes * (1, -1, 0) / np.cos(np.radians(elevations))
    corners = 0.96 * _directions(bearings + across, elevations + 0.2 * sizes * (-0.6, -0.6, 1.2))
    return tinted(painted(corners, rgb("#fff8e4")), hour.zenith, 0.6 - sizes)
