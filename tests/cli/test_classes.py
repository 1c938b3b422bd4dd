"""The manual's table of OpenMM's classes is complete and true."""

import re

import openmm
import pytest
from conftest import ROOT, call, error_of

BASES = openmm.Force, openmm.Integrator, openmm.VirtualSite, openmm.TabulatedFunction


def listed():
    rows = re.findall(
        r"^\| (\w.+) \| (runs|refused) \|", (ROOT / "docs/input.md").read_text(), re.M
    )
    return [(name, status) for names, status in rows for name in names.split(", ")]


def test_every_class_is_listed_once():
    classes = {
        name
        for name, value in vars(openmm).items()
        if isinstance(value, type) and issubclass(value, BASES) and value not in BASES
    }
    assert sorted(name for name, _ in listed()) == sorted(classes)


def test_those_that_run_have_a_reader():
    readers = "".join(path.read_text() for path in ROOT.glob("io/openmm*.c"))
    assert [
        name for name, status in listed() if (status == "runs") != (f'"{name}"' in readers)
    ] == []


@pytest.mark.parametrize("name", ["CustomCVForce", "DrudeForce", "CustomIntegrator"])
def test_the_others_are_refused_by_name(water, name):
    assert (name, "refused") in listed()
    path, old = (
        (water[0], "NonbondedForce") if "Force" in name else (water[2], "LangevinMiddleIntegrator")
    )
    path.write_text(path.read_text().replace(f'type="{old}"', f'type="{name}"'))
    assert f"{name} is not supported" in error_of(call("energy", *water, ranks=2, status=2))
