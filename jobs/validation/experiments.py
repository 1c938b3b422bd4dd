"""Runs whose averages are known, from NIST's tables or from statistical mechanics."""

import math
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from validation import systems
from validation.estimates import jackknife, log_ratio_slope
from validation.systems import EPSILON, SIGMA, Cube

BOLTZMANN, BAR = 0.00831446261815324, 0.0602214076
LIQUID_KELVIN = 0.85 * EPSILON / BOLTZMANN


@dataclass
class Check:
    name: str
    found: float
    error: float
    wanted: float
    allowance: float = 0

    @property
    def passes(self) -> bool:
        return abs(self.found - self.wanted) <= 3 * self.error + self.allowance


@dataclass
class Outcome:
    checks: list[Check]
    curves: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class Runner:
    program: Path
    device: str
    length: float
    seed: int

    def run(self, cube: Cube, steps: int, kelvin: float, dt: str, *words: object) -> np.ndarray:
        """The rows of energy.csv after the first fifth.  Options in `words` go last, and win."""
        steps = round(steps * self.length)
        with tempfile.TemporaryDirectory() as name:
            system, state = cube.save(Path(name))
            relaxed, out = Path(name) / "relaxed.xml", Path(name) / "out"
            self.call("minimize", system, state, "--steps", 20, "--out", relaxed)
            dynamics = "--integrator", "langevin-middle", "--dt", dt, "--temperature", kelvin
            output = "--report-every", min(97, steps // 100), "--trajectory-every", 0, "--out", out
            length = "--steps", steps, "--seed", self.seed
            self.call("run", system, relaxed, *dynamics, *length, *output, *words)
            rows = np.genfromtxt(out / "energy.csv", delimiter=",", names=True)
        return rows[len(rows) // 5 :]

    def call(self, *words: object) -> None:
        command = [str(word) for word in (self.program, *words, "--device", self.device)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def mean_of(name: str, values: np.ndarray, wanted: float, allowance: float = 0) -> Check:
    return Check(name, *jackknife(np.mean, values), wanted, allowance)


def water_density(name: str, density: float, uncertainty: float, runner: Runner) -> Outcome:
    """NIST's cell has under 300 molecules, for which 3 kg/m^3 are allowed."""
    rows = runner.run(systems.water(name, 16, 1), 250_000, 300, "2fs", "--pressure", 1)
    checks = [
        mean_of(f"{name}: density, kg/m^3", rows["density"], density, uncertainty + 3),
        mean_of(f"{name}: pressure, bar", rows["pressure"], 1),
    ]
    return Outcome(checks, {name: np.stack([rows["time"], rows["density"]])})


def equation_of_state(point: Sequence[float], runner: Runner) -> Outcome:
    """NIST's pressure takes the fluid to be uniform at the cutoff, and so has that impulse."""
    temperature, density, energy, pressure = point
    rows = runner.run(systems.argon(density), 200_000, temperature * EPSILON / BOLTZMANN, "8fs")
    uniform = 2 * math.pi / 3 * density**2 * 3**3 * 4 * (3.0**-12 - 3.0**-6)
    reduced = (rows["pressure"] - rows["pressure_impulse"]) * BAR * SIGMA**3 / EPSILON + uniform
    name = f"Lennard-Jones at T {temperature}, density {density}"
    return Outcome(
        [
            mean_of(f"{name}: U/N", rows["potential_energy"] / 500 / EPSILON, energy, 0.0005),
            mean_of(f"{name}: p", reduced, pressure, 0.002),
        ]
    )


def barostat_options(method: str) -> list[str]:
    """Argon is softer than water, so it follows a rescaling several times as slowly."""
    return ["--barostat", method, *(["--barostat-time", "1.5ps"] if method == "rescale" else [])]


def crystal_pressure(kind: str, method: str, runner: Runner) -> Outcome:
    """In a crystal, since the shape of a liquid's box would wander.  It has no switch."""
    cube, kelvin = systems.argon(1.0, crystal=True), 60
    settings: dict[str, object] = {"pressure": 200}
    wanted = dict.fromkeys(("xx", "yy", "zz"), 200.0)
    if kind == "Anisotropic":
        wanted = {"xx": 100, "yy": 200, "zz": 300}
        settings = {f"pressure{axes[0]}": value for axes, value in wanted.items()}
    if kind == "Membrane":
        settings |= {"surfaceTension": 270, "xymode": 0, "zmode": 0}
    cube.add_force(f"MonteCarlo{kind}Barostat", temperature=kelvin, frequency=10, **settings)
    rows = runner.run(cube, 80_000, kelvin, "8fs", *barostat_options(method))

    name = f"{kind}, {method}"
    series = {axes: rows[f"pressure_{axes}"] for axes in wanted}
    if kind == "Membrane":
        lateral = (series["xx"] + series["yy"]) / 2
        checks = [
            mean_of(f"{name}: zz, bar", series["zz"], 200),
            mean_of(f"{name}: tension, bar nm", (series["zz"] - lateral) * rows["box_z"], 270),
        ]
    elif kind == "Flexible":
        checks = [
            mean_of(f"{name}: pressure, bar", rows["pressure"], 200),
            mean_of(f"{name}: xy, bar", rows["pressure_xy"], 0),
        ]
    else:
        checks = [mean_of(f"{name}: {axes}, bar", series[axes], wanted[axes]) for axes in wanted]
    return Outcome(checks)


def two_pressures(method: str, switched: bool, runner: Runner) -> Outcome:
    """The ratio of the volumes' distributions is exp(-(P2 - P1) V / kT) (Shirts, JCTC 9, 909)."""
    name = f"Isotropic, {method}, {'switched' if switched else 'cut off'}"
    checks, volumes = [], []
    for k, bar in enumerate((200, 300)):
        words = "--pressure", bar, "--seed", runner.seed + k, *barostat_options(method)
        cube = systems.argon(0.82, switched=switched)
        rows = runner.run(cube, 150_000, LIQUID_KELVIN, "8fs", *words)
        checks.append(mean_of(f"{name}: pressure, bar", rows["pressure"], bar))
        volumes.append(rows["volume"])
    slope = jackknife(log_ratio_slope, *volumes)
    checks.append(Check(f"{name}: slope, 1/nm^3", *slope, -100 * BAR / (BOLTZMANN * LIQUID_KELVIN)))
    return Outcome(checks, {name: np.stack(volumes)})


def thermostat(name: str, is_water: bool, runner: Runner) -> Outcome:
    """The steps are short, since every scheme's kinetic energy is off by the square of the step."""
    cube = systems.water("TIP3P", 6, 0.9) if is_water else systems.argon(0.82)
    kelvin, dt = (300, "0.5fs") if is_water else (LIQUID_KELVIN, "4fs")
    freedom = 3 * len(cube.particles) - len(cube.constraints) - 3
    cube.add_force("CMMotionRemover", frequency=1)
    words = ["--integrator", name, "--friction", "10/ps"]
    if name == "andersen":
        cube.add_force("AndersenThermostat", temperature=kelvin, frequency=10)
        words = ["--integrator", "verlet"]
    rows = runner.run(cube, 300_000, kelvin, dt, *words)

    deviations = (rows["temperature"] / kelvin - 1) * math.sqrt(freedom / 2)
    name = f"{name}, {'water' if is_water else 'argon'}"
    checks = [
        mean_of(f"{name}: mean kinetic energy, of the canonical", rows["temperature"] / kelvin, 1),
        Check(f"{name}: its variance, of the canonical", *jackknife(np.var, deviations), 1),
    ]
    return Outcome(checks, {name: deviations})


METHODS = "monte-carlo", "rescale"
THERMOSTATS = "langevin-middle", "nose-hoover", "v-rescale", "andersen"

# The reference values are from NIST's Standard Reference Simulation Website.
EXPERIMENTS: dict[str, list[Callable[[Runner], Outcome]]] = {
    "water": [
        partial(water_density, "SPC/E", 998.1, 2.9),
        partial(water_density, "TIP3P", 983.9, 0.2),
    ],
    "argon": [
        partial(equation_of_state, (0.85, 0.86, -6.0305, 1.2660)),
        partial(equation_of_state, (0.90, 0.82, -5.7456, 0.82386)),
    ],
    "volumes": [partial(two_pressures, m, switched) for m in METHODS for switched in (True, False)],
    "shapes": [
        *(partial(crystal_pressure, k, m) for k in ("Anisotropic", "Membrane") for m in METHODS),
        partial(crystal_pressure, "Flexible", "monte-carlo"),
    ],
    "thermostats": [
        partial(thermostat, name, wet) for wet in (False, True) for name in THERMOSTATS
    ],
}
