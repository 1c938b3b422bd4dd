"""What a live simulation reports."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Measurement:
    """In kJ/mol, K and bar. The pressure is NaN without a periodic box, and the work without a
    schedule that does any."""

    potential_energy: float
    kinetic_energy: float
    temperature: float
    pressure: float
    pressure_tensor: NDArray[np.float64]
    force_energies: NDArray[np.float64]
    group_energies: NDArray[np.float64]
    parameter_derivatives: dict[str, float]
    work: float
    relative_temperature: float


@dataclass(frozen=True)
class Bath:
    """Thermostat t has the baths 2t, for its lone particles and its pairs' centres of mass, and
    2t + 1, for the pairs' relative motion."""

    temperature: float
    friction: float
    degrees_of_freedom: int


@dataclass(frozen=True)
class TransferEnergies:
    """An ATMForce's. `perturbation` is u1 - u0, and `energy` the value of its expression."""

    u0: float
    u1: float
    perturbation: float
    energy: float


@dataclass(frozen=True)
class GroupEnergy:
    """The energy of some force groups, in kJ/mol."""

    potential_energy: float
    parameter_derivatives: dict[str, float]
