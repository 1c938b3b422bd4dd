"""One figure of the experiments' outcomes."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from validation.experiments import Outcome


def plot_water(axes: Axes, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        for name, (time, density) in outcome.curves.items():
            colour = axes.plot(time, density, linewidth=0.5, label=name)[0].get_color()
            axes.axhline(outcome.checks[0].wanted, color=colour, linestyle="--")
    axes.set(title="Water, and NIST's densities", xlabel="ps", ylabel="kg/m³")


def plot_volumes(axes: Axes, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        for name, volumes in outcome.curves.items():
            centred = volumes - volumes.mean()
            edges = np.linspace(-1.5, 1.5, 13) * centred.std()
            first, second = (np.histogram(values, edges)[0] + 0.5 for values in centred)
            axes.plot((edges[1:] + edges[:-1]) / 2, np.log(second / first), "o", label=name)
    axes.axline((0, 0), slope=outcomes[0].checks[-1].wanted, color="black", label="exact slope")
    axes.set(
        title="Volumes at 300 and 200 bar", xlabel="nm³ from the mean", ylabel="log of the ratio"
    )


def plot_thermostats(axes: Axes, outcomes: list[Outcome]) -> None:
    edges = np.linspace(-4, 4, 17)
    for outcome in outcomes:
        for name, deviations in outcome.curves.items():
            density = np.histogram(deviations, edges)[0] / len(deviations) / (edges[1] - edges[0])
            axes.plot((edges[1:] + edges[:-1]) / 2, density, ".", label=name)
    x = np.linspace(-4, 4, 100)
    axes.plot(x, np.exp(-x * x / 2) / np.sqrt(2 * np.pi), color="black", label="canonical")
    axes.set(title="Kinetic energy", xlabel="canonical deviations from the mean", ylabel="density")


def plot(outcomes: dict[str, list[Outcome]], path: Path) -> None:
    panels = {"water": plot_water, "volumes": plot_volumes, "thermostats": plot_thermostats}
    figure, row = plt.subplots(1, len(panels), figsize=(13, 4), layout="constrained")
    for axes, (name, draw) in zip(row, panels.items(), strict=True):
        if name in outcomes:
            draw(axes, outcomes[name])
            axes.legend(fontsize="x-small")
    figure.savefig(path, dpi=90)
