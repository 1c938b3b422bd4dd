"""Input for a large system, from an OpenMM System that has each of its molecules once."""

from __future__ import annotations

import copy
import itertools
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tessera._inputs import plain
from tessera._native import Error
from tessera.files import _write_all

Bytes = NDArray[np.uint8]

# The columns of a .gro file.
WIDTH, DECIMALS, LABEL_WIDTH = 13, 7, 5
ATOMS_PER_PIECE = 1 << 16


def _sizes_of(topology: Any) -> list[int]:
    """A molecule ends with a residue, where no bond leads on. Virtual sites have no bonds."""
    last = {atom.residue.index: atom.index for atom in topology.atoms()}
    reach = [last[atom.residue.index] for atom in topology.atoms()]
    for a, b in topology.bonds():
        first, second = sorted((a.index, b.index))
        reach[first] = max(reach[first], second)
    ends = [k + 1 for k, furthest in enumerate(itertools.accumulate(reach, max)) if furthest == k]
    return [end - start for start, end in itertools.pairwise([0, *ends])]


def _labels_of(topology: Any) -> tuple[Bytes, NDArray[np.int64]]:
    """Each atom's columns of names, and its residue's index."""
    atoms = list(topology.atoms())
    text = "".join(f"{atom.residue.name:5.5}{atom.name:>5.5}" for atom in atoms)
    printable = "".join(c if " " <= c <= "~" else "?" for c in text)
    names = np.frombuffer(printable.encode(), np.uint8).reshape(-1, 2 * LABEL_WIDTH)
    return names, np.array([atom.residue.index for atom in atoms])


def _unnamed(sizes: Sequence[int]) -> tuple[Bytes, NDArray[np.int64]]:
    names = np.tile(np.frombuffer(b"MOL      X", np.uint8), (sum(sizes), 1))
    return names, np.repeat(np.arange(len(sizes)), sizes)


def _columns(numbers: NDArray[np.int64], width: int, decimals: int = 0) -> Bytes:
    """Right-justified text for each number, with a point before its last `decimals` digits."""
    text = np.full((*numbers.shape, width), ord("."), np.uint8)
    rest, has_sign = np.abs(numbers), numbers < 0
    for place in range(width):
        if decimals and place == decimals:
            continue
        is_digit = (rest > 0) | (place <= decimals + bool(decimals))
        rest, digit = np.divmod(rest, 10)
        filler = np.where(has_sign, ord("-"), ord(" "))
        text[..., width - 1 - place] = np.where(is_digit, ord("0") + digit, filler)
        has_sign &= is_digit
    return text


def _vector_columns(rows: Any, first: int, name: str) -> Bytes:
    values = np.asarray(rows, dtype=float)
    limit = 10.0 ** (WIDTH - DECIMALS - 2) - 1
    if not (fits := np.abs(values).max(axis=1) <= limit).all():
        raise Error(
            f"the {name} of atom {first + fits.argmin()} is not finite, or is past {limit:g}"
        )
    scaled = np.rint(values * 10.0**DECIMALS).astype(np.int64)
    return _columns(scaled, WIDTH, DECIMALS).reshape(len(values), -1)


def _atom_lines(
    sizes: Sequence[int],
    counts: Sequence[int],
    labels: tuple[Bytes, NDArray[np.int64]],
    vectors: Sequence[Any],
) -> Iterator[bytes]:
    names, residue_of = labels
    particle = atom = residue = 0
    for size, count in zip(sizes, counts, strict=True):
        own = residue_of[particle : particle + size] - residue_of[particle]
        residues = int(own[-1]) + 1
        for start in range(0, size * count, ATOMS_PER_PIECE):
            within = np.arange(start, min(start + ATOMS_PER_PIECE, size * count))
            molecule, place = np.divmod(within, size)
            first, wrap = atom + start, 10**LABEL_WIDTH
            parts = [
                _columns((residue + molecule * residues + own[place] + 1) % wrap, LABEL_WIDTH),
                names[particle + place],
                _columns((atom + within + 1) % wrap, LABEL_WIDTH),
            ]
            for k, rows in enumerate(vectors):
                name = ("position", "velocity")[k]
                parts.append(_vector_columns(rows[first : first + len(within)], first, name))
            yield np.hstack([*parts, np.full((len(within), 1), ord("\n"), np.uint8)]).tobytes()
        particle, atom, residue = particle + size, atom + size * count, residue + residues * count


def _system_text(system: Any, box: Any, sizes: Sequence[int], counts: Sequence[int]) -> str:
    """Neighbours that each occur once become one entry, so that terms may join them."""
    from openmm import XmlSerializer

    entries: list[list[int]] = []
    for size, count in zip(sizes, counts, strict=True):
        if entries and entries[-1][1] == count == 1:
            entries[-1][0] += size
        else:
            entries.append([size, count])
    boxed = copy.deepcopy(system)
    boxed.setDefaultPeriodicBoxVectors(*box.tolist())
    head, closing, _ = XmlSerializer.serialize(boxed).rpartition("</System>")
    lines = "".join(f'\t\t<Molecule count="{n}" particles="{size}"/>\n' for size, n in entries)
    return f"{head}\t<Repeats>\n{lines}\t</Repeats>\n{closing}\n"


def export_repeated(
    system: Any,
    molecules: Any,
    counts: Sequence[int],
    positions: Any,
    box: Any,
    folder: str | os.PathLike[str],
    *,
    velocities: Any = None,
    integrator: Any = None,
) -> list[Path]:
    """Writes system.xml, coordinates.gro and any integrator.xml, and returns their paths.

    `system` has one of each molecule. `molecules` is its Topology, or each molecule's count of
    particles. `counts` says how many there are of each. `positions` and `velocities` have a row for
    each atom of them all, in that order, and are read in pieces, so they may be memory maps. `box`
    has a row for each edge. For one rank to call."""
    from openmm import XmlSerializer

    has_names = hasattr(molecules, "atoms")
    sizes = _sizes_of(molecules) if has_names else [operator.index(size) for size in molecules]
    counts = [operator.index(count) for count in counts]
    if sum(sizes) != system.getNumParticles() or min(sizes, default=0) < 1:
        raise Error(
            f"the molecules have {sum(sizes)} particles, but the System {system.getNumParticles()}"
        )
    if len(counts) != len(sizes) or min(counts) < 1:
        raise Error(f"each molecule needs a count of 1 or more; their sizes are {sizes[:50]}")
    atoms = sum(size * count for size, count in zip(sizes, counts, strict=True))
    vectors = [plain(given) for given in (positions, velocities) if given is not None]
    for rows in vectors:
        if len(rows) != atoms or len(rows[0]) != 3:
            raise Error(f"the positions and any velocities must have the shape {(atoms, 3)}")
    edges = np.array(plain(box), dtype=float)
    if edges.shape != (3, 3):
        raise Error(f"box must have the shape (3, 3), not {edges.shape}")

    labels = _labels_of(molecules) if has_names else _unnamed(sizes)
    box_line = " ".join(repr(float(x)) for x in edges.ravel()[[0, 4, 8, 1, 2, 3, 5, 6, 7]])
    contents: dict[Path, Iterable[bytes]] = {
        Path(folder, "system.xml"): [_system_text(system, edges, sizes, counts).encode()],
        Path(folder, "coordinates.gro"): itertools.chain(
            [f"Written by tessera.export_repeated\n{atoms}\n".encode()],
            _atom_lines(sizes, counts, labels, vectors),
            [f"{box_line}\n".encode()],
        ),
    }
    if integrator is not None:
        contents[Path(folder, "integrator.xml")] = [XmlSerializer.serialize(integrator).encode()]
    Path(folder).mkdir(parents=True, exist_ok=True)
    _write_all(contents)
    return list(contents)
