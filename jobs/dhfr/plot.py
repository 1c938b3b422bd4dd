"""Bars of each engine's speed, with a panel for each size."""

from pathlib import Path

import matplotlib.pyplot as plt

NAMES = {"tessera": "Tessera", "gromacs": "GROMACS", "openmm": "OpenMM"}


def plot(ns_per_day: dict[int, dict[str, float]], path: Path) -> None:
    """Takes the speeds by atoms, then engine."""
    size = 3.2 * len(ns_per_day), 1.9
    figure, rows = plt.subplots(
        1, len(ns_per_day), figsize=size, layout="constrained", sharey=True, squeeze=False
    )
    for axes, (atoms, speeds) in zip(rows[0], ns_per_day.items(), strict=True):
        colours = ["C0" if engine == "tessera" else "silver" for engine in speeds]
        bars = axes.barh([NAMES[engine] for engine in speeds], list(speeds.values()), color=colours)
        axes.bar_label(bars, fmt="%.0f", padding=3)
        axes.set(title=f"{atoms:,} atoms", xlabel="ns/day", xlim=(0, 1.2 * max(speeds.values())))
        axes.spines[["top", "right"]].set_visible(False)
    rows[0, 0].invert_yaxis()
    figure.savefig(path, dpi=90)
