"""The variables of CustomIntegrators, as XML has them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

import numpy as np

from tessera._native import Error

VARIABLES = "GlobalVariables", "PerDofVariables"


def members_of(integrator: ElementTree.Element) -> list[ElementTree.Element]:
    is_compound = integrator.get("type") == "CompoundIntegrator"
    return list(integrator) if is_compound else [integrator]


def program_of(member: ElementTree.Element) -> list[Any]:
    """All that a running simulation cannot change."""
    names = [one.get("name", one.tag) for part in member if part.tag in VARIABLES for one in part]
    return [names, *(ElementTree.tostring(part) for part in member if part.tag not in VARIABLES)]


def variables_of(member: ElementTree.Element) -> dict[str, Any]:
    found: dict[str, Any] = {
        one.attrib["name"]: float(one.attrib["value"])
        for one in member.iterfind("GlobalVariables/Variable")
    }
    for one in member.iterfind("PerDofVariables/*"):
        found[one.tag] = np.array([[float(row.attrib[axis]) for axis in "xyz"] for row in one])
    return found


def changed_variables(old: ElementTree.Element, new: ElementTree.Element) -> dict[str, Any]:
    if program_of(old) != program_of(new):
        raise Error(
            f"the {new.get('type')} has changed in more than its settings and variables, which a "
            "running simulation does not follow; make a new Simulation from this one's state()"
        )
    before = variables_of(old)
    return {
        name: value
        for name, value in variables_of(new).items()
        if not np.array_equal(value, before[name], equal_nan=True)
    }


def is_xml_name(name: str) -> bool:
    return name[:1] not in ".-" and name.replace(".", "_").replace("-", "_").isidentifier()


def state_of_program(variables: Mapping[str, Any]) -> str:
    """A CustomIntegrator's part of a State."""
    root = ElementTree.Element("IntegratorParameters", version="1")
    scalars, vectors = (ElementTree.SubElement(root, tag) for tag in VARIABLES)
    for name, value in variables.items():
        if np.ndim(value) > 0:
            listed = ElementTree.SubElement(vectors, name)
            for x, y, z in value.tolist():
                ElementTree.SubElement(listed, "Value", x=repr(x), y=repr(y), z=repr(z))
        elif is_xml_name(name):
            scalars.set(name, repr(value))
    return ElementTree.tostring(root, encoding="unicode")
