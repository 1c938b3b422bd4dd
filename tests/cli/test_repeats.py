"""Systems with one of each molecule, as tessera.export_repeated writes them."""

import sys

import numpy as np
import openmm
import pytest
from conftest import (
    WITH_ASAN,
    WITH_PACKAGE,
    call,
    energy,
    error_of,
    execute,
    plain,
    reference_context,
    save,
)

SHAPES = {
    "chain": [[0, 0, 0], [0.2, 0, 0], [0.3, 0.15, 0], [0.3, 0.2, 0.2]],
    "ligand": [[0, 0, 0]],
    "water": [[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0.02, 0.02, 0]],
    "ion": [[0, 0, 0]],
}


def system_of(names):
    """Has every kind of item that lists particles. The ligand must follow a chain."""
    system, pairs = openmm.System(), openmm.NonbondedForce()
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    extra = openmm.CustomNonbondedForce("-a1*a2/(r+0.1)^6")
    extra.addPerParticleParameter("a")
    extra.setNonbondedMethod(extra.CutoffPeriodic)
    extra.setUseLongRangeCorrection(True)
    bonds, torsions = openmm.HarmonicBondForce(), openmm.CustomTorsionForce("k*theta^2")
    torsions.addPerTorsionParameter("k")
    field, ions = openmm.CustomExternalForce("sin(x)"), []
    for name in names:
        first, size = system.getNumParticles(), len(SHAPES[name])
        for k in range(size):
            system.addParticle(0 if (name, k) == ("water", 3) else 10 + size)
            pairs.addParticle(0.1 * (-1) ** k * len(name), 0.3, 0.5 * (k == 0))
            extra.addParticle([0.1 * (k + len(name))])
            for other in range(first, first + k):
                pairs.addException(other, first + k, 0.01 * (name == "chain"), 0.1, 0)
                extra.addExclusion(other, first + k)
        if name == "chain":
            for k in range(3):
                bonds.addBond(first + k, first + k + 1, 0.19, 800)
            torsions.addTorsion(*range(first, first + 4), [3])
        if name == "ligand":
            bonds.addBond(first - 1, first, 0.8, 40)
        if name == "water":
            for a, b, length in (0, 1, 0.1), (0, 2, 0.1), (1, 2, 0.1414):
                system.addConstraint(first + a, first + b, length)
            site = openmm.ThreeParticleAverageSite(first, first + 1, first + 2, 0.6, 0.2, 0.2)
            system.setVirtualSite(first + 3, site)
        if name == "ion":
            field.addParticle(first, [])
            ions.append(first)
    extra.addInteractionGroup(ions, range(system.getNumParticles()))
    for force in bonds, pairs, torsions, extra, field:
        system.addForce(force)
    return system


NAMES = ["chain", "ligand", "water", "chain", "ion"]

SCRIPT = """
import sys, numpy as np, openmm, tessera
system = openmm.XmlSerializer.deserialize(open("one.xml").read())
given = np.load("given.npz")
files = tessera.export_repeated(
    system, given["sizes"], given["counts"], given["x"], given["box"], "whole",
    velocities=given["v"], integrator=openmm.VerletIntegrator(0.001))
with tessera.Simulation(*files[:2], device="cpu") as simulation:
    np.savez("context.npz", energy=simulation.measure().potential_energy, f=simulation.forces())
"""


def export(folder, counts, side):
    """Gives all molecules' names, their positions and velocities, and the box."""
    names = [name for name, count in zip(NAMES, counts, strict=True) for _ in range(count)]
    rng = np.random.default_rng(0)
    places = 0.8 * np.indices((side,) * 3).reshape(3, -1).T[: len(names)] - 1
    places += rng.uniform(-0.1, 0.1, places.shape)
    x = np.array(
        [at + place for name, at in zip(names, places, strict=True) for place in SHAPES[name]]
    )
    v, box = rng.normal(0, 0.3, x.shape), 0.8 * side * np.eye(3)
    box[2, 0] = 0.8
    save(folder, one=system_of(NAMES))
    sizes = [len(SHAPES[name]) for name in NAMES]
    np.savez(folder / "given.npz", sizes=sizes, counts=counts, x=x, v=v, box=box)
    execute(*WITH_ASAN, sys.executable, "-c", SCRIPT, env=WITH_PACKAGE, cwd=folder)
    return names, x, v, box


def files_in(folder):
    return [folder / "whole" / name for name in ("system.xml", "coordinates.gro", "integrator.xml")]


def test_the_whole_has_openmms_energy_and_forces(tmp_path):
    names, x, v, box = export(tmp_path, [1, 1, 40, 9, 5], 4)
    context = reference_context(system_of(names))
    context.setPeriodicBoxVectors(*box)
    context.setPositions(x)
    context.setVelocities(v)
    state = context.getState(energy=True, forces=True, positions=True, velocities=True)
    wanted = plain(state.getForces(asNumpy=True))
    wanted[[context.getSystem().isVirtualSite(k) for k in range(len(x))]] = 0
    system, coordinates, _ = files_in(tmp_path)
    for start in coordinates, *save(tmp_path, state=state):
        found, forces = energy(tmp_path, system, start, "--device", "cpu")
        assert found["potential_energy"] == pytest.approx(
            plain(state.getPotentialEnergy()), rel=1e-5
        )
        assert forces == pytest.approx(wanted, abs=1e-2)

    text = system.read_text()
    for edited, message in [
        (
            text.replace(
                'count="1" particles="5"/>',
                'count="1" particles="4"/><Molecule count="1" particles="1"/>',
            ),
            "different molecules",
        ),
        (
            text.replace('particles="5"', 'particles="6"'),
            "have 15 particles, but the System has 14",
        ),
        (text.replace('count="40"', 'count="41"'), "this file has 206 atoms, but"),
        (text.replace('count="40"', 'count="2000000000"'), "which is the limit"),
        (text.replace('method="2"', 'method="1"'), "not periodic is not supported"),
    ]:
        system.write_text(edited)
        assert message in error_of(call("energy", system, coordinates, status=2))


def test_a_large_one_is_the_same_without_being_expanded(tmp_path):
    export(tmp_path, [1, 1, 24000, 1000, 500], 30)
    files, expanded = files_in(tmp_path), np.load(tmp_path / "context.npz")
    found, forces = energy(tmp_path, *files[:2], "--device", "cpu", ranks=2)
    assert found["potential_energy"] == pytest.approx(expanded["energy"], rel=1e-9)
    assert np.abs(forces - expanded["f"]).max() < 1e-6
    first = call("run", *files, "--steps", 1, "--trajectory-every", 0, "--out", tmp_path / "a")
    assert "warning" not in first.stderr
    going_on, _ = energy(tmp_path, files[0], tmp_path / "a/checkpoint", "--device", "cpu")
    last_row = (tmp_path / "a/energy.csv").read_text().splitlines()[-1].split(",")
    assert going_on["potential_energy"] == pytest.approx(float(last_row[2]), rel=1e-4)
