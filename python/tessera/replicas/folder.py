"""Reads the tables in the folder of a run with --replicas, also while that goes on."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def read_table(path: Path) -> dict[str, Floats]:
    """The columns by name. A last line that is still being written is left out."""
    heading, *lines = path.read_text(encoding="utf-8").split("\n")
    names = heading.split(",")
    rows = (
        np.loadtxt(lines[:-1], delimiter=",", ndmin=2) if lines[:-1] else np.empty((0, len(names)))
    )
    return dict(zip(names, rows.T, strict=True))


@dataclass(frozen=True)
class Samples:
    """The samples of all replicas, in the order of their states."""

    folder: Path
    table: dict[str, Floats]
    """Each state's seed, temperature and other values, by name."""
    u_kn: Floats
    """The reduced potentials, by state and then sample."""
    state: Integers
    replica: Integers
    step: Integers
    row: Integers
    """Each sample's place in its replica's samples.csv."""

    @property
    def N_k(self) -> Integers:  # As pymbar names it.
        return np.bincount(self.state, minlength=len(self.u_kn))

    @property
    def temperature(self) -> Floats:
        """Of each state, in K."""
        return next(column for name, column in self.table.items() if name.lower() == "temperature")

    @property
    def has_exchanges(self) -> bool:
        return (self.folder / "exchanges.csv").exists()

    def column(self, name: str) -> Floats:
        """A column of the replicas' energy.csv, with a value for each sample."""
        values = np.empty(len(self.step))
        for replica in np.unique(self.replica):
            path = self.folder / f"replica-{replica}" / "energy.csv"
            table, own = read_table(path), self.replica == replica
            if name not in table:
                raise ValueError(f"{path} has no column {name}, but {', '.join(table)}")
            if not np.isin(self.step[own], table["step"]).all():
                raise ValueError(f"{path} lacks the rows of some samples")
            values[own] = table[name][np.searchsorted(table["step"], self.step[own])]
        return values


def read_samples(folder: str | os.PathLike[str], skip: float = 0.1) -> Samples:
    """Drops the input State's sample, and then the fraction `skip` of each replica's."""
    folder = Path(folder)
    if not 0 <= skip < 1:
        raise ValueError(f"skip is {skip}, but must be at least 0 and under 1")
    if not (folder / "replica-table.csv").exists():
        raise FileNotFoundError(f"{folder} does not hold a run with --replicas")
    table = read_table(folder / "replica-table.csv")
    count = len(next(iter(table.values())))
    if not (folder / "replica-0" / "samples.csv").exists():
        raise ValueError(
            f"{folder} has no samples, which need a table of states, a thermostat and no schedule"
        )
    parts = []
    for replica in range(count):
        columns = read_table(folder / f"replica-{replica}" / "samples.csv")
        rows = np.arange(len(columns["step"]))
        reduced = [columns[f"reduced_potential_{k}"] for k in range(count)]
        whole = np.array([columns["state"], 0 * rows + replica, columns["step"], rows, *reduced])
        parts.append(whole[:, 1 + math.ceil(skip * max(len(rows) - 1, 0)) :])
    joined = np.hstack(parts)
    joined = joined[:, np.argsort(joined[0], kind="stable")]
    state, replicas, step, row = joined[:4].astype(np.int64)
    return Samples(folder, table, joined[4:], state, replicas, step, row)


def read_paths(folder: str | os.PathLike[str]) -> tuple[Integers, Integers]:
    """The steps of the exchanges, and the states after each, by replica: -1 once one is lost."""
    steps, *states = read_table(Path(folder) / "exchanges.csv").values()
    return steps.astype(np.int64), np.array(states).T.astype(np.int64)
