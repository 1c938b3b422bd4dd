"""OpenMM's DCDFile converts each coordinate in Python, which takes as long as hundreds of steps."""

from __future__ import annotations

import functools
import os
import struct
from typing import Any

import numpy as np
from openmm import app, unit

MARKER = struct.Struct("<i")


def write_frames_with_numpy() -> None:
    """OpenMM still writes all but the coordinates, as a frame without atoms, and all refusals."""
    original = app.DCDFile.writeModel

    @functools.wraps(original)
    def write_model(self: Any, positions: Any, *arguments: Any, **keywords: Any) -> None:
        topology, file = self._topology, self._file
        values = (
            positions.value_in_unit(unit.nanometer) if unit.is_quantity(positions) else positions
        )
        is_usual = isinstance(values, np.ndarray) and values.shape == (topology.getNumAtoms(), 3)
        if not is_usual or not np.isfinite(values).all():
            original(self, positions, *arguments, **keywords)
            return
        self._topology = app.Topology()
        self._topology.getPeriodicBoxVectors = topology.getPeriodicBoxVectors
        try:
            original(self, values[:0], *arguments, **keywords)
        finally:
            self._topology = topology
        file.seek(-6 * MARKER.size, os.SEEK_END)
        for axis in (10 * values).astype(np.float32).T:
            marker = MARKER.pack(axis.nbytes)
            file.write(marker + axis.tobytes() + marker)
        file.flush()

    app.DCDFile.writeModel = write_model
