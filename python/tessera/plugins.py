"""Plug-ins that are written in Python."""

from __future__ import annotations

import ctypes as c
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tessera._native import (
    BAD_INPUT,
    FIELDS,
    ON_DEFAULT_STREAM,
    ONCE,
    PLUGIN_VERSION,
    Error,
    encode,
    tes_particles,
    tes_plugin,
)

OUTPUTS = ("forces", "torques", "energies", "virials")


class DeviceArray:
    """What cupy.asarray() and torch.as_tensor() take without a copy."""

    def __init__(self, interface: dict[str, Any]) -> None:
        self.__cuda_array_interface__ = interface


class HostArray:
    def __init__(self, interface: dict[str, Any]) -> None:
        self.__array_interface__ = interface


def array_at(particles: tes_particles, field: str) -> Any:
    address, width = getattr(particles, field), FIELDS[field][1]
    if address is None:
        return None
    interface = {
        "version": 3,
        "shape": (particles.count, width) if width > 1 else (particles.count,),
        "typestr": "<i8" if field == "ids" else "<f8",
        # PyTorch refuses a device array that is read-only.
        "data": (address, field not in OUTPUTS and not particles.stream),
    }
    return DeviceArray(interface) if particles.stream else np.asarray(HostArray(interface))


class Particles:
    """One rank's particles, as in tes_particles. The arrays are NumPy's on the CPU, and have
    `__cuda_array_interface__` on a GPU. They must not be used once `apply` has returned."""

    ids: Any
    positions: Any
    velocities: Any
    charges: Any
    masses: Any
    orientations: Any
    forces: Any
    torques: Any
    energies: Any
    virials: Any

    def __init__(self, particles: tes_particles) -> None:
        self.count: int = particles.count
        self.is_step = bool(particles.is_step)
        self.on_gpu = bool(particles.stream)
        self.step: int = particles.now.step
        self.time: float = particles.now.time
        self.box = np.array(particles.now.box)
        for field in FIELDS:
            setattr(self, field, array_at(particles, field))


class Plugin:
    """Subclass it, name the `fields` that it reads and adds to, and write `apply`. One that sets
    `once` is applied on rank 0 alone, to NumPy arrays of the particles of `choose`, and sees each
    step exactly once."""

    fields: Sequence[str] = ()
    group = 0
    once = False

    @property
    def name(self) -> str:
        return type(self).__name__

    def apply(self, particles: Particles) -> None:
        """At every evaluation, on every rank. On a GPU, work belongs on the default stream."""
        raise NotImplementedError("a Plugin needs an apply()")

    def choose(self, step: int) -> ArrayLike | None:
        """With `once`: the ids of the particles that it needs at a step, or None for all."""
        return None

    def review(self, step: int) -> None:
        """The steps before this one stand. Any from it on are void, and will be taken again."""

    def save(self) -> bytes:
        """Returns the plug-in's state. Rank 0's goes into a checkpoint."""
        return b""

    def load(self, state: bytes) -> None:
        """Every rank gets back the bytes that `save` returned."""


def guarded(hook: Callable[..., None], raised: list[BaseException]) -> Callable[..., int]:
    def call(_data: Any, *arguments: Any) -> int:
        try:
            hook(*arguments[:-1])
        except BaseException as exception:
            raised[:] = raised or [exception]
            error = arguments[-1].contents
            error.message = repr(exception).encode(errors="replace")[:1000]
            return BAD_INPUT
        return 0

    return call


def bind(plugin: Plugin, raised: list[BaseException]) -> tes_plugin:
    """An exception cannot cross C, so the first waits in `raised`."""
    if unknown := set(plugin.fields) - set(FIELDS):
        known = ", ".join(FIELDS)
        raise Error(f"the plug-in {plugin.name} asks for {min(unknown)}; the fields are {known}")
    state = [b""]  # Outlives the call that hands it over.

    def save(data: Any, count: Any) -> None:
        state[0] = bytes(plugin.save())
        data[0], count[0] = state[0], len(state[0])

    chosen: list[NDArray[np.int64]] = []  # Likewise.

    def choose(step: int, ids: Any, count: Any) -> None:
        if (named := plugin.choose(step)) is not None:
            chosen[:] = [np.array(named, np.int64).ravel()]
            ids[0], count[0] = chosen[0].ctypes.data, chosen[0].size

    hooks: dict[str, Callable[..., None]] = {
        "apply": lambda particles: plugin.apply(Particles(particles.contents)),
        "review": plugin.review,
        "choose": choose,
        "save": save,
        "load": lambda data, count: plugin.load(c.string_at(data, count)),
    }
    types = dict(member[:2] for member in tes_plugin._fields_)
    return tes_plugin(
        version=PLUGIN_VERSION,
        group=plugin.group,
        name=encode(plugin.name),
        fields=sum(FIELDS[field][0] for field in set(plugin.fields)),
        calling=ONCE if plugin.once else ON_DEFAULT_STREAM,
        **{name: types[name](guarded(hook, raised)) for name, hook in hooks.items()},
    )
