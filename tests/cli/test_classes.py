"""The manual's table of OpenMM's classes is complete and true."""

import re

import openmm
import pytest
from conftest import ROOT, call, error_of, reference_context, save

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
    readers = "".join(path.read_text() for path in ROOT.glob("io/openmm/*.c"))
    for name, status in listed():
        is_program = issubclass(getattr(openmm, name), openmm.CustomIntegrator)
        saved_as = "CustomIntegrator" if is_program else name
        assert (status == "runs") == (f'"{saved_as}"' in readers), name


@pytest.mark.parametrize("name", ["LCPOForce", "DrudeSCFIntegrator", "RPMDIntegrator"])
def test_the_others_are_refused_by_name(water, name):
    assert (name, "refused") in listed()
    path, old = (
        (water[0], "NonbondedForce") if "Force" in name else (water[2], "LangevinMiddleIntegrator")
    )
    path.write_text(path.read_text().replace(f'type="{old}"', f'type="{name}"'))
    assert f"{name} is not supported" in error_of(call("energy", *water, ranks=2, status=2))


def test_the_option_does_not_drop_the_boost_of_a_program(water, tmp_path):
    save(tmp_path, integrator=openmm.AMDIntegrator(0.002, 100, -5000))
    words = "bench", *water, "--integrator", "langevin-middle", "--temperature", 300
    assert "boost" in error_of(call(*words, status=2))


@pytest.mark.parametrize("kind", ["aMD", "dual", "GaMD"])
def test_the_option_does_not_drop_the_boost_of_a_state(water, water_objects, tmp_path, kind):
    gaussian = openmm.CustomIntegrator(0.002)
    gaussian.addGlobalVariable("threshold_energy_Total", 0)
    integrator = {
        "aMD": openmm.AMDIntegrator(0.002, 100, -5000),
        "dual": openmm.DualAMDIntegrator(0.002, 1, 100, -5000, 10, 50),
        "GaMD": gaussian,
    }[kind]
    context = reference_context(water_objects["system"], integrator)
    context.setPositions(water_objects["state"].getPositions())
    save(tmp_path, state=context.getState(positions=True, integratorParameters=True))
    words = "bench", *water[:2], "--steps", 1
    plain = "--integrator", "verlet", "--dt", "1fs", "--temperature", 300
    assert "boost --integrator would drop" in error_of(call(*words, *plain, status=2))
    if kind == "aMD":
        assert "this run has no boost" in call(*words, water[2]).stderr
