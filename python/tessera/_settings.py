"""Follows setters that are called on OpenMM's objects after a simulation has read them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from tessera._inputs import xml_of
from tessera._native import Error
from tessera._programs import changed_variables, members_of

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
# A thermostat's attributes: which of its two baths holds each, and as what.
BATH_SETTINGS = {
    "temperature": (0, "temperature"),
    "collisionFrequency": (0, "friction"),
    "relativeTemperature": (1, "temperature"),
    "relativeCollisionFrequency": (1, "friction"),
    "drudeTemperature": (1, "temperature"),
    "drudeFriction": (1, "friction"),
}
WALLS = ("maximumPairDistance", "maxDrudeDistance")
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


@dataclass
class Changes:
    """What setters have changed."""

    settings: dict[str, float] = field(default_factory=dict)
    member_settings: dict[int, dict[str, float]] = field(default_factory=dict)
    variables: dict[int, dict[str, Any]] = field(default_factory=dict)
    current_member: int | None = None
    baths: dict[int, dict[str, float]] = field(default_factory=dict)
    wall: float | None = None


def changes_between(
    old: Mapping[str, str], new: Mapping[str, str], parameters: Mapping[str, float], is_alone: bool
) -> dict[str, float]:
    """`is_alone` is whether a barostat would be the System's only one."""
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


def add_program_changes(old: ElementTree.Element, new: ElementTree.Element, to: Changes) -> None:
    if len(members_of(old)) != len(members_of(new)):
        raise Error(f"the CompoundIntegrator has gained an integrator; {RESTART}")
    if old.get("currentIntegrator") != new.get("currentIntegrator"):
        to.current_member = int(new.attrib["currentIntegrator"])
    for k, (before, now) in enumerate(zip(members_of(old), members_of(new), strict=True)):
        to.variables[k] = changed_variables(before, now)
        if settings := changes_between(before.attrib, now.attrib, {}, True):
            to.member_settings[k] = settings


def take_bath_changes(old: ElementTree.Element, new: ElementTree.Element, to: Changes) -> None:
    """Also makes them in `old`, so that only other changes remain."""
    for name in WALLS:
        if old.get(name) != new.get(name):
            to.wall = float(new.attrib[name])
            old.set(name, new.attrib[name])
    thermostats = old.findall("Thermostat"), new.findall("Thermostat")
    if new.attrib["type"].startswith("Drude"):
        thermostats = [old], [new]
    if len(thermostats[0]) != len(thermostats[1]):
        raise Error(f"the {new.get('type')} has gained a thermostat; {RESTART}")
    for k, (before, now) in enumerate(zip(*thermostats, strict=True)):
        for name, (bath, setting) in BATH_SETTINGS.items():
            if before.get(name) != now.get(name):
                to.baths.setdefault(2 * k + bath, {})[setting] = float(now.attrib[name])
                before.set(name, now.attrib[name])


class Settings:
    """What the objects that control the dynamics held when they were last followed."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._objects = [
            part for part in parts if hasattr(part, "getStepSize") or hasattr(part, "getNumForces")
        ]
        self._followed = self._present = self._read()

    def _read(self) -> list[str]:
        return [xml_of(control) for part in self._objects for control in controls_of(part)]

    def changes(self, parameters: Callable[[], Mapping[str, float]]) -> Changes:
        """Raises if steps with the simulation's global parameters would ignore any other change
        to the objects."""
        self._present = self._read()
        if len(self._present) != len(self._followed):
            raise Error(OTHER_CONTROLS)
        is_alone = sum('Barostat"' in text for text in self._present) == 1
        changes = Changes()
        for before, now in zip(self._followed, self._present, strict=True):
            if before == now:
                continue
            old, new = ElementTree.fromstring(before), ElementTree.fromstring(now)
            if new.get("type") in ("CustomIntegrator", "CompoundIntegrator"):
                add_program_changes(old, new, changes)
            else:
                take_bath_changes(old, new, changes)
                changes.settings |= changes_between(old.attrib, new.attrib, parameters(), is_alone)
        return changes

    def mark_followed(self) -> None:
        self._followed = self._present
