"""From what the library gives to OpenMM's own types."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tessera._native import tes_bath, tes_integrator_state

Array = NDArray[np.float64]

DEFAULT_BOX = np.diag([2.0, 2.0, 2.0])  # A State has a box even if its System has none.


def with_units(values: Array, field: str) -> Any:
    from openmm import unit

    units = {
        "positions": unit.nanometer,
        "velocities": unit.nanometer / unit.picosecond,
        "forces": unit.kilojoule_per_mole / unit.nanometer,
    }
    return unit.Quantity(values, units[field])


def elements(tag: str, rows: Array) -> str:
    return "".join(f'<{tag} x="{x!r}" y="{y!r}" z="{z!r}"/>' for x, y, z in rows.tolist())


def listing(tag: str, rows: Array, name: str = "") -> str:
    name = name or f"{tag}s"
    return f"<{name}>{elements(tag, rows)}</{name}>"


def chains_of(owners: list[tes_integrator_state] | list[tes_bath]) -> str:
    if not any(owner.beads for owner in owners):
        return ""
    text = '<IntegratorParameters version="1">'
    for owner in owners:
        beads = zip(owner.chain_position[: owner.beads], owner.chain_velocity, strict=False)
        listed = "".join(f'<Bead position="{x!r}" velocity="{v!r}"/>' for x, v in beads)
        text += f"<Chain>{listed}</Chain>"
    return text + "</IntegratorParameters>"


def state_text(
    step: int, time: float, box: Array, parameters: Mapping[str, float], rest: str
) -> str:
    """Only a Context or XML can make a State, and a Context would be slow to build."""
    box = box if box.any() else DEFAULT_BOX
    edges = "".join(elements(name, box[k : k + 1]) for k, name in enumerate("ABC"))
    values = " ".join(f'{name}="{value!r}"' for name, value in parameters.items())
    return (
        f'<State stepCount="{step}" time="{time!r}" type="State" version="1">'
        f"<PeriodicBoxVectors>{edges}</PeriodicBoxVectors><Parameters {values}/>{rest}</State>\n"
    )


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """A failure leaves any file that was there."""
    target = Path(path)
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
