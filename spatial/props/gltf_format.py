"""The parts of glTF 2 that clay draws. Whatever is not declared here is dropped on reading."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Index = Annotated[int, Meta(ge=0)]

NUMBERS_IN = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}


class _Object(Struct, frozen=True, omit_defaults=True, rename="camel"):
    pass


class Source(_Object, frozen=True):
    """A buffer or an image. A GLB's own buffer has neither of these."""

    uri: str = ""
    buffer_view: Index | None = None


class View(_Object, frozen=True):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index | None = None


class Accessor(_Object, frozen=True):
    count: Index
    component_type: int
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Index = 0


class Attributes(Struct, frozen=True, omit_defaults=True, rename="upper"):
    position: Index
    texcoord_0: Index | None = None
    color_0: Index | None = None


class Primitive(_Object, frozen=True):
    attributes: Attributes
    indices: Index | None = None
    material: Index | None = None
    mode: int | None = None


class Mesh(_Object, frozen=True):
    primitives: tuple[Primitive, ...]


class Node(_Object, frozen=True):
    name: str | None = None
    children: tuple[Index, ...] = ()
    mesh: Index | None = None
    matrix: tuple[float, ...] | None = None
    translation: tuple[float, ...] | None = None
    rotation: tuple[float, ...] | None = None
    scale: tuple[float, ...] | None = None


class Scene(_Object, frozen=True):
    nodes: tuple[Index, ...] = ()


class Header(_Object, frozen=True):
    """Materials and textures are left as they came, since extensions spell them in several ways."""

    asset: dict[str, Any]
    buffers: tuple[Source, ...] = ()
    buffer_views: tuple[View, ...] = ()
    accessors: tuple[Accessor, ...] = ()
    meshes: tuple[Mesh, ...] = ()
    nodes: tuple[Node, ...] = ()
    scenes: tuple[Scene, ...] = ()
    scene: Index | None = None
    materials: tuple[dict[str, Any], ...] = ()
    textures: tuple[dict[str, Any], ...] = ()
    images: tuple[Source, ...] = ()
