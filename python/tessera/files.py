"""Working through files: the input, the program's commands, and their table."""

from __future__ import annotations

import csv
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tessera import _native as native
from tessera._inputs import option_words, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from mpi4py import MPI


def _defaults_of(system: Any) -> dict[str, float]:
    """Global parameters' defaults. A barostat or a thermostat has a method for each name."""
    defaults = {}
    for force in system.getForces():
        for k in range(getattr(force, "getNumGlobalParameters", int)()):
            defaults[force.getGlobalParameterName(k)] = force.getGlobalParameterDefaultValue(k)
        for name in "Temperature", "Pressure", "SurfaceTension", "CollisionFrequency":
            if hasattr(force, f"getDefault{name}"):
                value = plain(getattr(force, f"getDefault{name}")())
                if hasattr(force, name):
                    defaults[getattr(force, name)()] = value
                else:
                    for axis, part in zip("XYZ", value, strict=True):
                        defaults[getattr(force, name + axis)()] = part
    return defaults


def _without_defaults(state: str, defaults: Mapping[str, float]) -> str:
    """A default that stayed in the State would override the next stage's System."""

    def changed(parameter: re.Match[str]) -> str:
        return "" if defaults.get(parameter[1]) == float(parameter[2]) else parameter[0]

    def element(found: re.Match[str]) -> str:
        return re.sub(r' ([^ =]+)="([^"]*)"', changed, found[0])

    return re.sub(r"<Parameters [^>]*>", element, state, count=1)


def _write_all(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Replaces earlier files only once all the new ones are whole."""
    temporaries = {path: path.with_name(f".{path.name}.{os.getpid()}.new") for path in contents}
    try:
        for path, pieces in contents.items():
            with temporaries[path].open("wb") as file:
                file.writelines(pieces)
        for path, temporary in temporaries.items():
            temporary.replace(path)
    finally:
        for temporary in temporaries.values():
            temporary.unlink(missing_ok=True)


def export(
    simulation: Any, folder: str | os.PathLike[str], *, velocities: bool = True
) -> list[Path]:
    """Writes system.xml, state.xml and integrator.xml for an OpenMM Simulation or Context, as it is
    now, and returns their paths. Without `velocities`, a run draws them. The State leaves out
    the parameters that have their defaults. For one rank to call."""
    from openmm import XmlSerializer

    context = getattr(simulation, "context", simulation)
    state = context.getState(
        getPositions=True,
        getVelocities=velocities,
        getParameters=True,
        getIntegratorParameters=True,
    )
    parts = {"system": context.getSystem(), "state": state, "integrator": context.getIntegrator()}
    texts = {
        Path(folder, f"{name}.xml"): XmlSerializer.serialize(part) for name, part in parts.items()
    }
    path = Path(folder, "state.xml")
    texts[path] = _without_defaults(texts[path], _defaults_of(parts["system"]))
    Path(folder).mkdir(parents=True, exist_ok=True)
    _write_all({path: [text.encode()] for path, text in texts.items()})
    return list(texts)


def command(
    name: str, *words: str | os.PathLike[str], comm: MPI.Intracomm | None = None, **options: Any
) -> None:
    """Does what `tessera NAME WORD... --OPTION VALUE...` does, on the ranks of `comm`."""
    sys.stdout.flush()
    _, handle = native.communicator(comm)
    native.call(
        "tes_command", handle, native.words(["tessera", name, *words, *option_words(options)]), None
    )


def plot(path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> Figure:
    """Plots a run's energy.csv, given as that or as its folder, against the time. The default
    columns are the energies, the temperature, the pressure and the density."""
    from matplotlib import pyplot

    table = Path(path, "energy.csv") if Path(path).is_dir() else Path(path)
    with table.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        names = list(reader.fieldnames or [])
        rows = [row for row in reader if row[names[-1]]]  # A run may be writing the last.
    usual = ["potential_energy", "total_energy", "temperature", "pressure", "density"]
    chosen = columns or [name for name in usual if name in names] or usual
    if missing := [name for name in ("time", *chosen) if name not in names]:
        raise native.Error(f"{table} has no column {missing[0]}; it has {', '.join(names)}")

    def values(name: str) -> Any:
        return np.array([row[name] for row in rows], dtype=float)

    figure, axes = pyplot.subplots(
        len(chosen),
        sharex=True,
        squeeze=False,
        figsize=(7, 1 + 1.6 * len(chosen)),
        layout="constrained",
    )
    for axis, name in zip(axes[:, 0], chosen, strict=True):
        axis.plot(values("time"), values(name))
        axis.set_ylabel(name, parse_math=False)
    axes[-1, 0].set_xlabel("time")
    return figure
