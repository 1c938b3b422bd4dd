"""Analyses the folder of a run with --replicas. See docs/replicas.md."""

from tessera.replicas.estimates import FreeEnergies, free_energies
from tessera.replicas.folder import Samples, read_paths, read_samples
from tessera.replicas.plots import plot

__all__ = ["FreeEnergies", "Samples", "free_energies", "plot", "read_paths", "read_samples"]
