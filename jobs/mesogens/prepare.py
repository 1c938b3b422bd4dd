"""Makes the example's data file: 588 Gay-Berne rods on a stretched face-centred lattice.

Usage: python prepare.py [FOLDER]
"""

import gzip
import itertools
import math
import sys
from pathlib import Path

CELLS = 7, 7, 3
BASIS = (0, 0, 0), (0.5, 0.5, 0), (0.5, 0, 0.5), (0, 0.5, 0.5)
DIAMETERS = 1, 1, 3
RODS_PER_VOLUME = 0.32


def data_file() -> str:
    width = (len(BASIS) / (RODS_PER_VOLUME * math.prod(DIAMETERS))) ** (1 / 3)
    cell = [width * diameter for diameter in DIAMETERS]
    sites = [
        [(index + offset + 0.25) * edge for index, offset, edge in zip(at, part, cell, strict=True)]
        for at in itertools.product(*map(range, CELLS))
        for part in BASIS
    ]
    density = 6 / (math.pi * math.prod(DIAMETERS))  # For a mass of 1.
    lines = ["Gay-Berne rods along z", "", f"{len(sites)} atoms", "1 atom types"]
    lines += [f"{len(sites)} ellipsoids", ""]
    for axis, count, edge in zip("xyz", CELLS, cell, strict=True):
        lines.append(f"0 {count * edge:.6f} {axis}lo {axis}hi")
    lines += ["", "Atoms # ellipsoid", ""]
    for tag, (x, y, z) in enumerate(sites, 1):
        lines.append(f"{tag} 1 1 {density:.8f} {x:.6f} {y:.6f} {z:.6f}")
    lines += ["", "Ellipsoids", ""]
    lines += [f"{tag} {' '.join(map(str, DIAMETERS))} 1 0 0 0" for tag in range(1, len(sites) + 1)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    (folder / "rods.data.gz").write_bytes(gzip.compress(data_file().encode(), mtime=0))
