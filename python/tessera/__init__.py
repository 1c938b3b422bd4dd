"""Runs OpenMM Systems with Tessera, on the ranks of an MPI communicator. See docs/python.md."""

from tessera._native import PREFIX, Error
from tessera.files import command, export, plot
from tessera.measurements import Bath, GroupEnergy, Measurement, TransferEnergies
from tessera.plugins import Particles, Plugin
from tessera.repeats import export_repeated
from tessera.simulation import Simulation, check
from tessera.updates import Update, updates_of

__all__ = [
    "PREFIX",
    "Bath",
    "Error",
    "GroupEnergy",
    "Measurement",
    "Particles",
    "Plugin",
    "Simulation",
    "TransferEnergies",
    "Update",
    "check",
    "command",
    "export",
    "export_repeated",
    "plot",
    "updates_of",
]
