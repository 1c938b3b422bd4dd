"""Draws how well a run's states overlap, and how well its replicas mix."""

import os
from typing import TYPE_CHECKING

import numpy as np

from tessera.replicas.estimates import FreeEnergies
from tessera.replicas.folder import Floats, Integers, read_paths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PATHS_SHOWN = 3


def transitions(states: Integers) -> Floats:
    """The chance that an exchange takes a replica from the row's state to the column's."""
    counts = np.zeros((states.shape[1],) * 2)
    before, after = states[:-1].ravel(), states[1:].ravel()
    np.add.at(counts, (before[after >= 0], after[after >= 0]), 1)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def draw_matrix(figure: "Figure", axes: "Axes", matrix: Floats, title: str) -> None:
    figure.colorbar(axes.imshow(matrix, vmin=0, cmap="Blues"), ax=axes, shrink=0.8)
    axes.set(title=title, xlabel="state", ylabel="state")
    axes.locator_params(integer=True)


def draw_paths(axes: "Axes", steps: Integers, states: Integers) -> None:
    for replica in np.unique(np.linspace(0, states.shape[1] - 1, PATHS_SHOWN).astype(int)):
        path = np.where(states[:, replica] < 0, np.nan, states[:, replica])
        axes.step(steps, path, where="post", linewidth=0.7, label=f"replica {replica}")
    axes.set(title="paths", xlabel="step", ylabel="state")
    axes.locator_params(axis="y", integer=True)
    axes.legend(loc="upper right", fontsize="small")


def plot(result: FreeEnergies, path: str | os.PathLike[str] | None = None) -> "Figure":
    """The free energies and the overlap and, with exchanges, the transitions and a few paths."""
    try:
        from matplotlib.figure import Figure
    except ImportError as missing:
        raise ImportError("plots need Matplotlib: pip install matplotlib") from missing
    rows = 2 if result.samples.has_exchanges else 1
    figure = Figure(figsize=(10, 4 * rows), layout="constrained")
    axes = figure.subplots(rows, 2).ravel()
    states = range(len(result.reduced))
    errors = np.array([result.reduced_error(0, k) for k in states])
    axes[0].errorbar(states, result.reduced, np.where(np.isinf(errors), np.nan, errors), fmt="o-")
    axes[0].set(title="free energy", xlabel="state", ylabel="F/kT")
    axes[0].locator_params(axis="x", integer=True)
    draw_matrix(figure, axes[1], result.overlap, "overlap")
    if result.samples.has_exchanges:
        steps, paths = read_paths(result.samples.folder)
        draw_paths(axes[2], steps, paths)
        draw_matrix(figure, axes[3], transitions(paths), "transitions")
    if path is not None:
        figure.savefig(path, dpi=120)
    return figure
