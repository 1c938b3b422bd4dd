"""Tessera as a Platform of OpenMM. See docs/openmm.md.

Importing this changes nothing. `python -m tessera.openmm script.py` gives the Platform to a script.
"""

from tessera.openmm._loading import platform
from tessera.openmm._redirect import is_tessera

__all__ = ["is_tessera", "platform"]
