"""Puts Tessera in the place of OpenMM's CUDA platform, for Python code.

Frameworks check a platform's name against those that they know, so the list of platforms has
Tessera as "CUDA". That is not done in C++, where other plug-ins would add CUDA's kernels to it.
"""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from tessera.openmm._loading import NAME, platform

REFUSAL = "Tessera cannot run this Context: "
CUDA = "CUDA"


def is_tessera(context: Any) -> bool:
    """Whether Tessera runs an OpenMM Context, by whichever name it was asked for."""
    import openmm

    return bool(openmm.Platform.getName(context.getPlatform()) == NAME)


@functools.cache
def note(text: str) -> None:
    """Writes each text once, since some scripts make thousands of Contexts."""
    print(f"tessera: note: {text}", file=sys.stderr, flush=True)


def stand_in_for(cuda: Any) -> Any:
    """Tessera by the name of `cuda`, which is None if OpenMM has no such platform."""
    import openmm

    class TesseraAsCuda(openmm.Platform):  # type: ignore[misc]
        def __init__(self) -> None:
            self.this = platform().this

        def getName(self) -> str:
            return CUDA

        def getSpeed(self) -> float:
            return 400.0  # CUDA's and HIP's is 100.

        def setPropertyDefaultValue(self, name: str, value: str) -> None:
            super().setPropertyDefaultValue(name, value)
            if cuda is not None and name.removeprefix("Cuda") in cuda.getPropertyNames():
                cuda.setPropertyDefaultValue(name, value)

    return TesseraAsCuda()


def redirect_platforms(listed: list[Any], stand_in: Any) -> None:
    import openmm

    get = openmm.Platform.getPlatform

    def get_platform(which: int | str) -> Any:
        if isinstance(which, str):
            return stand_in if which == CUDA else get(which)
        if not 0 <= which < len(listed):
            raise openmm.OpenMMException("Invalid platform index")
        return listed[which]

    openmm.Platform.getNumPlatforms = staticmethod(lambda: len(listed))
    openmm.Platform.getPlatform = staticmethod(get_platform)
    openmm.Platform.getPlatformByName = staticmethod(lambda name: get_platform(name))


def redirect_contexts(cuda: Any, stand_in: Any) -> None:
    import openmm

    create, get_platform = openmm.Context.__init__, openmm.Context.getPlatform

    def create_elsewhere(context: Any, system: Any, integrator: Any, *chosen: Any) -> None:
        if not chosen or cuda is None:
            create(context, system, integrator)
            return
        given = dict(chosen[1]) if len(chosen) > 1 else {}
        own = {name: value for name, value in given.items() if name not in ("Device", "Options")}
        create(context, system, integrator, cuda, own)

    @functools.wraps(create)
    def create_context(context: Any, *arguments: Any) -> None:
        chosen = arguments[2:]
        takes_default = len(arguments) == 2 and (
            os.environ.get("OPENMM_DEFAULT_PLATFORM", CUDA) == CUDA
        )
        if not takes_default and not (chosen and chosen[0] is stand_in):
            create(context, *arguments)
            return
        try:
            create(context, *arguments[:2], platform(), *chosen[1:])
        except openmm.OpenMMException as error:
            if not str(error).startswith(REFUSAL):
                raise
            reason = str(error).removeprefix(REFUSAL)
        else:
            context._asked_for_cuda = bool(chosen)
            return
        create_elsewhere(context, *arguments)
        note(f"OpenMM's {get_platform(context).getName()} platform runs a Context: {reason}")

    @functools.wraps(get_platform)
    def platform_of(context: Any) -> Any:
        return stand_in if getattr(context, "_asked_for_cuda", False) else get_platform(context)

    openmm.Context.__init__ = create_context
    openmm.Context.getPlatform = platform_of


def redirect() -> None:
    """From now on, a Context that asks for CUDA or for nothing is Tessera's if it can be."""
    import openmm

    platform()
    known = [openmm.Platform.getPlatform(k) for k in range(openmm.Platform.getNumPlatforms())]
    cuda = next((one for one in known if one.getName() == CUDA), None)
    stand_in = stand_in_for(cuda)
    others = [one for one in known if one.getName() not in (CUDA, NAME)]
    redirect_platforms([*others, stand_in], stand_in)
    redirect_contexts(cuda, stand_in)
