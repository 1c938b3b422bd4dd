"""From what Python callers have to what the library takes."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tessera._native import ALL_GROUPS, Error, encode, tes_file

SWITCHES = ("balance", "graphs", "overlap", "work")
REPEATED = ("plugin", "plugin_arguments", "schedule", "set")
WALL_TIMES = ("checkpoint_every", "max_time", "timeout")
ALIASES = {"integrator_kind": "integrator"}  # That keyword takes an object or a file.


def drude_forces_in(force: Any) -> list[Any]:
    """In the order of their XML."""
    if hasattr(force, "getNumScreenedPairs"):
        return [force]
    count = getattr(force, "getNumCollectiveVariables", lambda: 0)()
    inner = [force.getCollectiveVariable(k) for k in range(count)]
    return [found for one in inner for found in drude_forces_in(one)]


def xml_of(given: Any) -> str:
    """Adds what OpenMM's XML loses: a DrudeLangevinIntegrator's wall, and a DrudeForce's use of the
    box."""
    from openmm import XmlSerializer

    text: str = XmlSerializer.serialize(given)
    if hasattr(given, "getDrudeFriction"):
        wall = plain(given.getMaxDrudeDistance())
        return text.replace(" stepSize=", f' maxDrudeDistance="{wall!r}" stepSize=', 1)
    mark = ' type="DrudeForce"'
    for force in given.getForces() if mark in text and hasattr(given, "getNumForces") else []:
        for drude in drude_forces_in(force):
            flag = int(drude.usesPeriodicBoundaryConditions())
            text = text.replace(f"{mark} version=", f'{mark} usesPeriodic="{flag}" version=', 1)
    return text


def file_of(given: Any) -> tes_file:
    """A path, or an object that OpenMM can serialise."""
    if isinstance(given, str | os.PathLike):
        return tes_file(encode(given))
    text = xml_of(given).encode()
    return tes_file(encode(f"<{type(given).__name__}>"), text, len(text))


def plain(value: Any) -> Any:
    """Takes OpenMM's units off, as its own setters do."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not hasattr(value, "value_in_unit_system"):
        return value
    from openmm import unit

    for special in unit.bar, unit.bar * unit.nanometer:
        if value.unit.is_compatible(special):
            return value.value_in_unit(special)
    return value.value_in_unit_system(unit.md_unit_system)


def rows_of(value: Any, name: str, count: int) -> NDArray[np.float64] | None:
    if value is None:
        return None
    rows = np.ascontiguousarray(plain(value), dtype=float)
    if rows.shape != (count, 3):
        raise Error(f"{name} must have the shape {(count, 3)}, not {rows.shape}")
    return rows


def mask_of(groups: int | Iterable[int]) -> int:
    """Force groups as OpenMM takes them: a mask, which is -1 for all, or their numbers."""
    if isinstance(groups, Iterable):
        numbers = {operator.index(group) for group in groups}
        if not numbers <= set(range(32)):
            raise Error("force groups go from 0 to 31")
        return sum(1 << group for group in numbers)
    if not -(2**31) <= operator.index(groups) <= ALL_GROUPS:
        raise Error(f"the mask of force groups {groups} has over 32 bits")
    return operator.index(groups) & ALL_GROUPS


def text_of(value: Any, keyword: str) -> str:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | set | range):
        return ",".join(text_of(item, keyword) for item in value)
    if not hasattr(value, "value_in_unit_system"):
        return str(value)
    from openmm import unit

    if keyword in WALL_TIMES:
        return f"{value.value_in_unit(unit.second)}s"
    return f"{plain(value)}{'ps' if value.unit.is_compatible(unit.picosecond) else ''}"


def option_words(options: Mapping[str, Any]) -> list[str]:
    """A keyword stands for the option of its name. Only some add up when they are repeated; of the
    others the last would count alone, so their lists are joined with commas."""
    found = []
    for keyword, value in options.items():
        option = "--" + ALIASES.get(keyword, keyword).replace("_", "-")
        if isinstance(value, bool) and keyword in SWITCHES:
            found += [option, "on" if value else "off"]
        elif isinstance(value, bool):
            found += [option] if value else []
        elif isinstance(value, Mapping):
            found += [f"{option}={name}={plain(item)}" for name, item in value.items()]
        elif isinstance(value, list) and keyword in REPEATED:
            found += [f"{option}={text_of(item, keyword)}" for item in value]
        elif value is not None:
            found += [f"{option}={text_of(value, keyword)}"]
    return found
