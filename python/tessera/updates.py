"""New parameters for the forces of a live simulation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tessera import _native as native
from tessera._inputs import plain
from tessera._native import Error


@dataclass(frozen=True)
class Update:
    """A row of `values` for each index, in the order of OpenMM's setters. Without `indices` they
    count from 0. `force` is an index in the System, and may be left out for the only
    NonbondedForce. With `offsets` the rows are the scales of its particles' or its exceptions'
    offsets. With `table` they are the values of that tabulated function or map. With
    `constant`, the one value is an OrientationRestraintForce's k. A CustomHbondForce's rows are
    those of its donors, or with `acceptors` of those."""

    indices: Any
    values: Any
    force: int = -1
    exceptions: bool = False
    offsets: bool = False
    table: int | None = None
    constant: bool = False
    acceptors: bool = False


def part_of(update: Update) -> int:
    if update.acceptors:
        if update.table is not None or update.exceptions or update.offsets or update.constant:
            raise Error("an Update's acceptors go with no table, exceptions, offsets or constant")
        return native.ACCEPTORS
    if update.constant:
        if update.table is not None or update.exceptions or update.offsets:
            raise Error("an Update's constant goes with no table, exceptions or offsets")
        return native.FORCE_CONSTANT
    if update.table is None:
        return bool(update.exceptions) + (native.PARTICLE_OFFSETS if update.offsets else 0)
    if not 0 <= update.table < 2**30 or update.exceptions or update.offsets:
        raise Error("an Update's table counts from 0, and goes with neither exceptions nor offsets")
    return native.FIRST_TABLE + update.table


def struct_of(update: Update) -> tuple[native.tes_update, list[NDArray[Any]]]:
    """The struct, and the arrays that it points to."""
    values = np.ascontiguousarray(plain(update.values), dtype=float)
    if update.table is not None and values.ndim == 1:
        values = values[:, None]
    indices = np.arange(len(values)) if update.indices is None else np.asarray(update.indices)
    if indices.dtype.kind not in "iu" or values.ndim != 2 or indices.shape != values.shape[:1]:
        raise Error("an Update needs a list of whole indices, and a row of values for each")
    indices = np.ascontiguousarray(indices, dtype=np.int64)
    count, width = values.shape
    struct = native.tes_update(
        update.force, part_of(update), count, indices.ctypes.data, width, values.ctypes.data
    )
    return struct, [indices, values]


def last(item: Any) -> Any:
    return item[-1]


def whole(item: Any) -> Any:
    return item


def after(atoms: int) -> Callable[[Any], Any]:
    return lambda item: item[atoms:]


# By class: the noun in its getters, and the parameters among what those return.
ITEMS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "HarmonicBondForce": ("Bond", after(2)),
    "HarmonicAngleForce": ("Angle", after(3)),
    "PeriodicTorsionForce": ("Torsion", after(4)),
    "RBTorsionForce": ("Torsion", after(4)),
    "CMAPTorsionForce": ("Torsion", lambda item: item[:1]),
    "NonbondedForce": ("Particle", whole),
    "GBSAOBCForce": ("Particle", whole),
    "GayBerneForce": ("Particle", lambda item: [*item[:2], *item[4:]]),
    "DrudeForce": ("Particle", after(5)),
    "CustomBondForce": ("Bond", last),
    "CustomAngleForce": ("Angle", last),
    "CustomTorsionForce": ("Torsion", last),
    "CustomExternalForce": ("Particle", last),
    "CustomCompoundBondForce": ("Bond", last),
    "CustomCentroidBondForce": ("Bond", last),
    "CustomNonbondedForce": ("Particle", whole),
    "CustomGBForce": ("Particle", whole),
    "CustomManyParticleForce": ("Particle", lambda item: item[0]),
    "CustomHbondForce": ("Donor", last),
    "CustomCVForce": ("Item", whole),
}


def listed(force: Any, noun: str, getter: str) -> list[Any]:
    """Nothing if the class has no such items."""
    count = getattr(force, f"getNum{noun}s", lambda: 0)()
    return [getattr(force, getter)(k) for k in range(count)]


def values_of(function: Any) -> Any:
    """They are the only list among a tabulated function's parameters, or all that it has."""
    parameters = function.getFunctionParameters()
    return next((one for one in parameters if isinstance(one, list | tuple)), parameters)


def updates_of_fit(force: Any, index: int) -> list[Update]:
    """For an RMSDForce or an OrientationRestraintForce, where no particles means all."""
    reference = np.asarray(plain(force.getReferencePositions()), dtype=float)
    particles = list(force.getParticles())
    chosen = np.isin(np.arange(len(reference)), particles) | (not particles)
    if particles and chosen.sum() != len(particles):
        raise Error(f"the {type(force).__name__} names a particle twice, or one that it lacks")
    updates = [Update(None, np.column_stack([reference, chosen]), index)]
    if hasattr(force, "getK"):
        updates.append(Update(None, [[plain(force.getK())]], index, constant=True))
    return updates


def row_of_transformation(own: Any) -> list[float]:
    """For a particle of an ATMForce."""
    if hasattr(own, "getOriginParticle1"):
        second = own.getDestinationParticle1(), own.getOriginParticle1()
        return [0.0] * 6 + [*second, own.getDestinationParticle0(), own.getOriginParticle0()]
    return [*plain(own.getFixedDisplacement1()), *plain(own.getFixedDisplacement0())] + [-1.0] * 4


def updates_of(force: Any, index: int) -> list[Update]:
    """All the parameters and tables that an OpenMM force now has, for the force with this index in
    the System. Its terms must have the particles that they had, and its tables their ranges."""
    if hasattr(force, "getReferencePositions"):
        return updates_of_fit(force, index)
    if hasattr(force, "getParticleTransformation"):
        particles = listed(force, "Particle", "getParticleTransformation")
        return [Update(None, [row_of_transformation(own) for own in particles], index)]
    kind = next((one.__name__ for one in type(force).__mro__ if one.__name__ in ITEMS), None)
    if kind is None:
        raise Error(f"a {type(force).__name__} has no parameters to update")
    noun, pick = ITEMS[kind]
    rows = [pick(item) for item in listed(force, noun, f"get{noun}Parameters")]
    exceptions = [item[2:] for item in listed(force, "Exception", "getExceptionParameters")]
    exceptions += [item[2:] for item in listed(force, "ScreenedPair", "getScreenedPairParameters")]
    updates = [Update(None, rows, index), Update(None, exceptions, index, exceptions=True)]
    acceptors = [last(item) for item in listed(force, "Acceptor", "getAcceptorParameters")]
    updates.append(Update(None, acceptors, index, acceptors=True))
    for owner in "Particle", "Exception":
        offsets = listed(force, f"{owner}ParameterOffset", f"get{owner}ParameterOffset")
        scales = [offset[2:] for offset in offsets]
        updates.append(Update(None, scales, index, owner == "Exception", offsets=True))
    tables = [energies for _, energies in listed(force, "Map", "getMapParameters")]
    tables += map(values_of, listed(force, "TabulatedFunction", "getTabulatedFunction"))
    updates += [Update(None, values, index, table=k) for k, values in enumerate(tables)]
    return [update for update in updates if len(update.values)]
