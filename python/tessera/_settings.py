"""Follows setters that are called on OpenMM's objects after a simulation has read them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from tessera._native import Error

# The global parameters that hold a barostat's and a thermostat's attributes once they are loaded.
BAROSTAT_PARAMETERS = {
    "pressure": "MonteCarloPressure",
    "pressurex": "MonteCarloPressureX",
    "pressurey": "MonteCarloPressureY",
    "pressurez": "MonteCarloPressureZ",
    "surfaceTension": "MonteCarloSurfaceTension",
    "temperature": "MonteCarloTemperature",
}
ANDERSEN_PARAMETERS = {
    "frequency": "AndersenCollisionFrequency",
    "temperature": "AndersenTemperature",
}
# The settings that hold an integrator's attributes.
INTEGRATOR_SETTINGS = {
    "stepSize": "step_size",
    "temperature": "temperature",
    "friction": "friction",
    "collisionFrequency": "friction",
    "constraintTolerance": "constraint_tolerance",
    "integrationForceGroups": "groups",
}
RESTART = "to go on with that, make a new Simulation from this one's state()"
OTHER_CONTROLS = (
    "the System has gained or lost a barostat, a thermostat or a CMMotionRemover since the "
    f"simulation began; {RESTART}"
)


def controls_of(part: Any) -> list[Any]:
    """An Integrator itself, or a System's barostats, thermostats and motion removers."""
    if hasattr(part, "getStepSize"):
        return [part]
    kinds = "Barostat", "Thermostat", "CMMotionRemover"
    return [force for force in part.getForces() if type(force).__name__.endswith(kinds)]


def parameter_of(kind: str, attribute: str) -> str | None:
    if kind.endswith("Barostat"):
        return BAROSTAT_PARAMETERS.get(attribute)
    return ANDERSEN_PARAMETERS.get(attribute) if kind == "AndersenThermostat" else None


def setting_of(kind: str, attribute: str) -> str | None:
    if kind.endswith("Integrator"):
        return INTEGRATOR_SETTINGS.get(attribute)
    return "barostat_frequency" if kind.endswith("Barostat") and attribute == "frequency" else None


def changes_between(
    before: str, now: str, parameters: Mapping[str, float], is_alone: bool
) -> dict[str, float]:
    """`is_alone` is whether a barostat would be the System's only one."""
    old, new = (ElementTree.fromstring(text).attrib for text in (before, now))
    if old["type"] != new["type"]:
        raise Error(OTHER_CONTROLS)
    changes = {}
    for attribute, value in new.items():
        if attribute == "name" or value == old.get(attribute):
            continue
        setting = setting_of(new["type"], attribute)
        parameter = parameter_of(new["type"], attribute)
        if setting and (is_alone or setting != "barostat_frequency"):
            changes[setting] = int(value) if setting == "groups" else float(value)
        elif not parameter or parameters.get(parameter) != float(value):
            advice = f"call set_parameter({parameter!r}, {value})" if parameter else RESTART
            raise Error(
                f"the {new['type']}'s {attribute} has changed from {old.get(attribute)} to "
                f"{value}, which a running simulation does not follow; {advice}"
            )
    return changes


class Settings:
    """What the objects that control the dynamics held when they were last followed."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._objects = [
            part for part in parts if hasattr(part, "getStepSize") or hasattr(part, "getNumForces")
        ]
        self._followed = self._present = self._read()

    def _read(self) -> list[str]:
        if not self._objects:
            return []
        from openmm import XmlSerializer

        return [
            XmlSerializer.serialize(control)
            for part in self._objects
            for control in controls_of(part)
        ]

    def changes(self, parameters: Callable[[], Mapping[str, float]]) -> dict[str, float]:
        """The settings that setters have changed. Raises if steps with the simulation's global
        parameters would ignore any other change to the objects."""
        self._present = self._read()
        if len(self._present) != len(self._followed):
            raise Error(OTHER_CONTROLS)
        is_alone = sum('Barostat"' in text for text in self._present) == 1
        changes: dict[str, float] = {}
        for before, now in zip(self._followed, self._present, strict=True):
            if before != now:
                changes |= changes_between(before, now, parameters(), is_alone)
        return changes

    def mark_followed(self) -> None:
        self._followed = self._present
