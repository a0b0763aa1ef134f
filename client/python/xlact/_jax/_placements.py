"""Devices, meshes and shardings in words, which are the same when JAX takes them to be."""

from __future__ import annotations

from typing import Any

from .._values import describe, shorten
from ._stack import private


def _device(device: Any) -> str:
    return f"{device.platform}:{device.id}"


def _mesh(mesh: Any) -> str:
    if mesh.empty:
        return "None"
    axes = zip(mesh.shape.items(), mesh.axis_types)
    words = ", ".join(f"{describe(name)}: {size} {kind.name}" for (name, size), kind in axes)
    if issubclass(type(mesh), private("mesh").Mesh):
        words += f"; devices {describe([device.id for device in mesh.devices.flat])}"
    return f"mesh({words})"


def _sharding(sharding: Any) -> str:
    if hasattr(sharding, "spec"):
        words = f"P({', '.join(map(describe, sharding.spec))}) on {_mesh(sharding.mesh)}"
    elif len(sharding.device_set) == 1:
        words = f"{_device(*sharding.device_set)} (committed)"
    else:
        return str(sharding)
    memory = sharding.memory_kind
    return words if memory in (None, "device", "unpinned_host") else f"{words} in {memory}"


def is_sharding(value: object) -> bool:
    return issubclass(type(value), private("sharding").Sharding)


def spell(value: Any) -> str:
    """`describe`, but for JAX's own objects, whose attributes include caches that fill with use."""
    kind, mesh = type(value), private("mesh")
    if is_sharding(value):
        return shorten(_sharding(value))
    if issubclass(kind, (mesh.Mesh, mesh.AbstractMesh)):
        return shorten(_mesh(value))
    if issubclass(kind, private("lib").xla_client.Device):
        return _device(value)
    return describe(value)
