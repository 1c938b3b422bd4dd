"""Charge derivatives and the pressure against finite differences of the energy."""

from statistics import NormalDist

import numpy as np
import openmm
import pytest
from conftest import call, energy, plain, reference_context, save
from menagerie import EVERYTHING, Menagerie, add_layer
from openmm import NonbondedForce

BAR = 0.0602214076

SUMS = {
    "pme": (NonbondedForce.PME, "pme"),
    "esp": (NonbondedForce.PME, "esp"),
    "ljpme": (NonbondedForce.LJPME, "pme"),
    "reaction field": (NonbondedForce.CutoffPeriodic, "pme"),
}


def switched(name, device):
    method, mesh = SUMS[name]
    zoo = Menagerie(*EVERYTHING, method=method)
    zoo.nonbonded.setUseSwitchingFunction(True)
    zoo.nonbonded.setSwitchingDistance(0.45)
    zoo.nonbonded.addException(0, zoo.molecules[42][0], 0.1, 0.3, 0.5)
    return zoo, ["--mesh", mesh, "--device", device, "--precision", "double"]


def energy_of(zoo, folder, words):
    """On the CPU, which starts faster."""
    return energy(folder, *zoo.save(folder), *words, "--device", "cpu")[0]["potential_energy"]


@pytest.mark.parametrize("name", SUMS)
def test_charge_derivatives(tmp_path, device, name):
    """The energy is quadratic in the charges, so a difference along any direction is exact."""
    zoo, words = switched(name, device)
    forces = [zoo.nonbonded, add_layer(zoo, NonbondedForce.PME, 0.5)]
    files = zoo.save(tmp_path)
    found = []
    for precision, ranks in ("double", 3), ("mixed", 1):
        more = "--precision", precision, "--charge-derivatives", tmp_path / "d"
        call("energy", *files, *words, *more, ranks=ranks)
        found.append(np.loadtxt(tmp_path / "d"))
    assert found[1] == pytest.approx(found[0], abs=0.02)

    def shift(force, change):
        for k, more in enumerate(change):
            charge, *rest = force.getParticleParameters(k)
            force.setParticleParameters(k, plain(charge) + more, *rest)

    for column, force in enumerate(forces):
        change = zoo.random.normal(size=len(zoo.positions)) * 1e-5
        shift(force, change)
        above = energy_of(zoo, tmp_path, words)
        shift(force, -2 * change)
        below = energy_of(zoo, tmp_path, words)
        shift(force, change)
        assert (above - below) / 2 == pytest.approx(found[0][:, column] @ change, rel=1e-6)


def clusters_of(system):
    """Lists of the atoms that constraints join."""
    cluster = [[k] for k in range(system.getNumParticles())]
    for k in range(system.getNumConstraints()):
        a, b, _ = system.getConstraintParameters(k)
        if cluster[a] is not cluster[b] and plain(system.getParticleMass(a)) > 0:
            joined = cluster[a] + cluster[b]
            for atom in joined:
                cluster[atom] = joined
    return cluster


def strained_energy(zoo, folder, words, strain):
    """The strain is symmetric. A turn then restores the box's triangular form."""
    box, positions = zoo.box, np.array(zoo.positions)
    mass = np.array([plain(zoo.system.getParticleMass(k)) or 1 for k in range(len(positions))])
    centres = [np.average(positions[c], axis=0, weights=mass[c]) for c in clusters_of(zoo.system)]
    turn, upper = np.linalg.qr((box + box @ strain).T)
    turn *= np.sign(np.diag(upper))
    zoo.box, zoo.positions = (
        np.tril((box + box @ strain) @ turn),
        (positions + centres @ strain) @ turn,
    )
    found = energy_of(zoo, folder, words)
    zoo.box, zoo.positions = box, positions
    return found


def finite_pressure(zoo, folder, words, a, b):
    strain = np.zeros((3, 3))
    strain[a, b] += 5e-8
    strain[b, a] += 5e-8
    change = strained_energy(zoo, folder, words, strain) - strained_energy(
        zoo, folder, words, -strain
    )
    return -change / 2e-7 / np.linalg.det(zoo.box) / BAR


@pytest.mark.parametrize("name", SUMS)
def test_pressure_tensor(tmp_path, device, name):
    zoo, words = switched(name, device)
    files = zoo.save(tmp_path)
    found, _ = energy(tmp_path, *files, *words, ranks=3)
    tensor = np.array(found["pressure_virial_tensor"])
    mixed, _ = energy(tmp_path, *files, *words, "--precision", "mixed")
    size = np.abs(tensor).max()
    assert found["pressure_virial"] == pytest.approx(np.trace(tensor) / 3)
    assert mixed["pressure_virial_tensor"] == pytest.approx(tensor, abs=2e-4 * size)
    for a, b in zip(*np.triu_indices(3), strict=True):
        assert finite_pressure(zoo, tmp_path, words, a, b) == pytest.approx(
            tensor[a, b], abs=1e-5 * size
        )


@pytest.mark.parametrize("in_box", [False, True])
def test_pressure_with_symmetry_sites(tmp_path, device, in_box):
    """Along the axes only, since a symmetry does not turn with the box."""
    zoo, words = switched("pme", device)
    zoo.add_far_sites(in_box)
    zoo.box = np.diag(np.diag(zoo.box))
    tensor = np.array(
        energy(tmp_path, *zoo.save(tmp_path), *words, ranks=2)[0]["pressure_virial_tensor"]
    )
    for a in range(3):
        assert finite_pressure(zoo, tmp_path, words, a, a) == pytest.approx(tensor[a, a], rel=1e-5)


def test_the_force_from_a_symmetry_site_in_a_tilted_box(tmp_path, device):
    zoo, words = switched("pme", device)
    zoo.add_far_sites(in_box=True)
    force = energy(tmp_path, *zoo.save(tmp_path), *words, ranks=2)[1][0]
    start, energies = zoo.positions[0], []
    step = zoo.random.normal(size=3) * 1e-6
    for sign in 1, -1:
        zoo.positions[0] = start + sign * step
        energies.append(zoo.reference()[0])
    assert (energies[1] - energies[0]) / 2 == pytest.approx(force @ step, rel=1e-5)


def impulse_of(tmp_path, device, positions, edge, cutoff):
    """The tensor's diagonal over the energy's step, in 1/nm^3, for points without a core."""
    system, force = openmm.System(), NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * edge)
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(cutoff)
    for _ in positions:
        system.addParticle(1)
        force.addParticle(0, 0.001, 1e15)
    system.addForce(force)
    context = reference_context(system)
    context.setPositions(positions)
    files = save(tmp_path, system=system, state=context.getState(positions=True))
    found, _ = energy(tmp_path, *files, "--device", device, ranks=2)
    return np.diag(found["pressure_impulse_tensor"]) * BAR / (-4 * 1e15 * (0.001 / cutoff) ** 6)


def test_the_impulse_of_a_uniform_fluid(tmp_path, device):
    count, edge, cutoff = 10000, 3.0, 0.7
    positions = np.random.default_rng(1).uniform(0, edge, (count, 3))
    wanted = 2 * np.pi / 3 * (count / edge**3) ** 2 * cutoff**3
    found = impulse_of(tmp_path, device, positions, edge, cutoff)
    assert found == pytest.approx([wanted] * 3, rel=0.03)


def test_the_impulse_of_a_shell_of_neighbours(tmp_path, device):
    """Lone pairs, whose distances peak just inside the cutoff as narrowly as a crystal's."""
    shell, cutoff, spacing, side = NormalDist(0.69, 0.022), 0.7, 1.6, 16
    first = spacing * np.indices([side] * 3).reshape(3, -1).T
    apart = [(shell.inv_cdf((k + 0.5) / side**3), 0, 0) for k in range(side**3)]
    found = impulse_of(tmp_path, device, np.vstack([first, first + apart]), side * spacing, cutoff)
    assert found[0] == pytest.approx(shell.pdf(cutoff) * cutoff / spacing**3, rel=0.015)
