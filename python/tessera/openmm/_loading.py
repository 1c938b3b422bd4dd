"""Loads the Platform into the OpenMM that it was built for."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from tessera._native import PREFIX, Error

NAME = "Tessera"
FOLDER = PREFIX / "lib/openmm"
ADVICE = "Install Tessera again, with pip's --force-reinstall --no-cache-dir"


def check_build() -> None:
    """Loading a plug-in into another release of OpenMM can crash, so this comes first."""
    try:
        import openmm
    except ImportError as error:
        raise Error(f"the Platform needs OpenMM, which cannot be imported: {error}") from error
    outcome, _, detail = (FOLDER / "platform.txt").read_text("utf-8").strip().partition(" ")
    if outcome != "built":
        raise Error(
            f"Tessera was built without its OpenMM Platform, since {detail}. "
            f"{ADVICE}, once OpenMM and a C++ compiler are there."
        )
    if detail != openmm.__version__:
        raise Error(
            f"Tessera's Platform was built for OpenMM {detail}, but this is {openmm.__version__}. "
            f"{ADVICE}."
        )


@functools.cache
def platform() -> Any:
    """Registers the Platform named "Tessera" with OpenMM, and returns it."""
    check_build()
    import openmm

    # Python's XML parser may need a later expat than the one that libtessera would bring in.
    importlib.import_module("pyexpat")
    try:
        openmm.Platform.loadPluginLibrary(str(FOLDER / "libOpenMMTessera.so"))
    except openmm.OpenMMException as error:
        raise Error(f"{error}. {ADVICE}.") from error
    return openmm.Platform.getPlatformByName(NAME)
