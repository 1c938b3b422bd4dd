"""CustomManyParticleForce, CustomHbondForce and CustomVolumeForce, against OpenMM's Reference."""

import itertools
import os
import random

import numpy as np
import openmm
import pytest
from conftest import BOLTZMANN, plain
from cv_forces import cv_force, taken_from
from many_body_forces import (
    HBOND,
    Particles,
    add_groups,
    add_many_particles,
    lopsided,
    monatomic_water,
    volume_force,
)
from mixed_system import RECTANGULAR, TILTED
from test_derivatives import BAR
from world import context_like, near, parts_of, verlet

import tessera

METHODS = "NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic"


def assert_same_forces(simulation, mix, tolerance=1e-9):
    energy, forces = mix.reference(context_like(mix, simulation))
    assert simulation.energy().potential_energy == pytest.approx(energy, rel=tolerance, abs=1e-9)
    assert simulation.forces() == near(forces, tolerance)


def at_rest(mix):
    return mix.context().getState(positions=True, velocities=True)


def add_random_groups(mix, method, cutoff, text=HBOND):
    """Each atom is in one group, so that no angle is degenerate."""
    groups = mix.random.permutation(len(mix.positions))[: len(mix.positions) // 3 * 3].reshape(
        -1, 3
    )
    half = len(groups) // 2
    return add_groups(mix, groups[:half], groups[half:], method, cutoff, text)


def add_random_sets(mix, rng, method):
    is_few, is_central = len(mix.positions) < 10, rng.random() < 0.5
    places = rng.choice(
        [1, 2, 3, 4, 4, 5] if is_few else [2] if method == "NoCutoff" else [2, 3, 3]
    )
    text = lopsided(places) + (f"+x1*z{places}+y{places}" if rng.random() < 0.2 else "")
    cutoff = rng.uniform(0.35, 0.5) * np.diag(mix.box).min()
    force = add_many_particles(mix, places, method, cutoff, is_central, text)
    for place in range(places * (places > 1 + is_central and rng.random() < 0.6)):
        force.setTypeFilter(place, rng.sample([-1, 0, 1, 2, 7], rng.choice([0, 2, 3, 4])))
    pairs = list(itertools.combinations(range(len(mix.positions)), 2))
    for pair in rng.sample(pairs, rng.choice([0, len(pairs) // 8])):
        force.addExclusion(*pair[:: rng.choice([-1, 1])])


@pytest.mark.parametrize("seed", range(int(os.environ.get("TESSERA_SEEDS", "16"))))
def test_random_forces(start, device, seed):
    """Cutoffs of up to half the box let a set close on itself through the boundary."""
    rng = random.Random(seed)
    method = METHODS[min(seed % 4, 2)]
    box = rng.choice([RECTANGULAR, TILTED]) * rng.choice([0.3, 1])
    mix = Particles(rng.choice([2, 3]), box, seed, images=2 * (method == METHODS[2]))
    for own in method, rng.choice(METHODS):
        add_random_sets(mix, rng, own)
    force = add_random_groups(mix, method, 0.5 * box[2, 2])
    for donor in range(rng.choice([0, force.getNumDonors()])):
        force.addExclusion(donor, donor)
    is_mixed = device == "gpu" and seed % 3 > 0
    options = {"loopback": rng.random() < 0.3, "deterministic": rng.random() < 0.2}
    options |= {"precision": "mixed"} if is_mixed else {}
    simulation = start(*parts_of(mix, rng.choice([None, verlet()])), **options)
    assert_same_forces(simulation, mix, 5e-5 if is_mixed else 1e-9)


def test_forces_without_sets_and_groups_that_share_atoms(start):
    mix = Particles(2)
    add_many_particles(mix, 3, "CutoffPeriodic", 0.9, True).setTypeFilter(1, [9])
    add_groups(mix, [(0, 1, 2)], [], "NoCutoff", 1)
    groups = [(0, 1, -1), (1, 0, -1), (2, 2, -1)]
    add_groups(mix, groups, groups, "NoCutoff", 1, "depth*distance(d1,a1)^2+distance(d2,a1)^2")
    simulation = start(mix.system, None, at_rest(mix))
    x, wanted = mix.positions, 0
    force = mix.system.getForce(2)
    for k, acceptor in itertools.product(range(3), groups):
        d1, d2, _, (depth, _) = force.getDonorParameters(k)
        wanted += depth * np.sum((x[d1] - x[acceptor[0]]) ** 2) + np.sum(
            (x[d2] - x[acceptor[0]]) ** 2
        )
    assert simulation.measure().force_energies == pytest.approx([0, 0, wanted])
    assert np.isfinite(simulation.forces()).all()


def all_classes(method="CutoffPeriodic"):
    mix = Particles(3, images=int(method == "CutoffPeriodic"))
    add_many_particles(mix, 3, method, 0.7, True, "lambda*q1*q3*f(distance(p1,p2))*distance(p2,p3)")
    add_random_groups(mix, method, 0.9)
    mix.system.addForce(volume_force())
    mix.system.getForce(2).setForceGroup(2)
    return mix


@pytest.mark.parametrize(
    ("method", "integrator"),
    [
        ("CutoffNonPeriodic", openmm.VerletIntegrator(0.004)),
        ("CutoffPeriodic", openmm.MTSIntegrator(0.004, [(1, 1), (0, 2)])),
    ],
    ids=["Verlet", "MTS"],
)
def test_steps_follow_openmm_through_many_lists(start, method, integrator):
    mix = all_classes(method)
    given = parts_of(mix, integrator, com_speed=2)
    context = mix.context(integrator)
    context.setState(given[2])
    simulation = start(*given)
    simulation.step(80)
    integrator.step(80)
    wanted = plain(context.getState(positions=True).getPositions(asNumpy=True))
    assert simulation.positions() == pytest.approx(wanted, abs=1e-7)


def test_copies_of_water_have_its_forces_and_keep_their_energy(start):
    water = monatomic_water(4)
    groups, text = [(k, -1, -1) for k in range(64)], "(0.5-distance(d1,a1))^2*depth*a1"
    add_groups(water, groups[:20], groups[20:], "CutoffPeriodic", 0.5, text)
    energy, forces = water.reference()
    simulation = start(*parts_of(water, openmm.VerletIntegrator(0.002)), replicate="2x1x1")
    before = simulation.measure()
    assert before.potential_energy == pytest.approx(2 * energy, rel=1e-9)
    assert simulation.forces() == near(np.tile(forces, (2, 1)))
    simulation.step(60)
    after = simulation.measure()
    gained = after.kinetic_energy - before.kinetic_energy
    assert before.potential_energy - after.potential_energy == pytest.approx(gained, rel=0.01)


def test_groups_parameters_and_updates(start):
    mix = all_classes()
    sets, groups, _ = mix.system.getForces()
    simulation = start(*parts_of(mix, verlet()))
    simulation.set_parameter("lambda", 0.3)

    def check(force, index):
        simulation.update(*tessera.updates_of(force, index))
        simulation.step(2)
        context = context_like(mix, simulation)
        for group in range(3):
            energy, forces = mix.reference(context, {group})
            assert simulation.energy({group}).potential_energy == pytest.approx(energy, rel=1e-9)
            assert simulation.forces({group}) == near(forces)
        assert_same_forces(simulation, mix)

    for k in range(sets.getNumParticles()):  # Like rows stay alike.
        (q,), kind = sets.getParticleParameters(k)
        sets.setParticleParameters(k, [2 * q], kind)
    sets.getTabulatedFunction(0).setFunctionParameters([3, 1, 0, 1, 5], 0, 3.2)
    check(sets, 0)
    sets.setParticleParameters(3, [7], sets.getParticleParameters(3)[1])
    check(sets, 0)
    groups.setAcceptorParameters(1, *groups.getAcceptorParameters(1)[:3], [2, 9, 0])
    groups.getTabulatedFunction(0).setFunctionParameters(2, 3, [5, 4, 3, 2, 1, 7])
    check(groups, 1)
    for k in range(groups.getNumDonors()):
        groups.setDonorParameters(k, *groups.getDonorParameters(k)[:3], [k + 1, 1])
    check(groups, 1)
    with pytest.raises(tessera.Error, match="has no acceptors"):
        simulation.update(tessera.Update([0], [[1]], 0, acceptors=True))


def test_collective_variables(start):
    mix = all_classes()
    inner = dict(zip("abc", taken_from(mix, 0), strict=True))
    mix.system.addForce(cv_force("a*b/50+sin(c)*a", **inner))
    add_many_particles(mix, 2, "CutoffPeriodic", 0.8, False)
    simulation = start(*parts_of(mix, verlet()))
    simulation.step(3)
    assert_same_forces(simulation, mix)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (2, 2), (1, 0), (2, 0), (2, 1)])
def test_the_virial_is_the_energys_response_to_a_strain(start, row, column):
    """The energies end smoothly, so that the cutoffs have no impulse."""
    mix = Particles(3)
    add_many_particles(mix, 3, "CutoffPeriodic", 0.9, True,
                       f"(0.9-distance(p1,p2))*(0.9-distance(p1,p3))*{lopsided(3)}")  # fmt: skip
    add_random_groups(mix, "CutoffPeriodic", 0.9, f"(0.9-distance(d1,a1))*({HBOND})")
    mix.system.addForce(volume_force())
    simulation = start(mix.system, None, at_rest(mix))
    virial = simulation.measure().pressure_tensor
    strain, energies = np.zeros((3, 3)), []
    for strain[row, column] in -1e-6, 1e-6:
        simulation.set_state(mix.positions + mix.positions @ strain, box=mix.box + mix.box @ strain)
        energies.append(simulation.energy().potential_energy)
    wanted = (energies[0] - energies[1]) / 2e-6 / np.linalg.det(mix.box) / BAR
    assert virial[row, column] == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("kind", ["donors", "central", "single"])
def test_the_pressure_has_the_impulse_of_a_cutoff(start, kind):
    """Each set is three particles on a line, with one distance near the cutoff. Their squares are
    spread evenly, so that the energy falls steadily with the size, step by step."""
    count, cutoff, width = 216, 0.5, 0.04
    mix = Particles(6, 12 * np.eye(3), noise=0, images=0)
    far = np.sqrt(cutoff**2 - width * (np.arange(count) + 0.5) / count)
    offsets = np.outer(far, [1, 0, 0]), np.tile([0.1, 0, 0], (count, 1))
    mix.positions = np.vstack([mix.positions, *(mix.positions + one for one in offsets)])
    for _ in range(2 * count):
        mix.system.addParticle(18)
    if kind == "donors":
        groups = [(k, -1, -1) for k in range(2 * count)]
        add_groups(mix, groups[:count], groups[count:], "CutoffPeriodic", cutoff, "3")
    else:
        types = np.arange(3 * count) // count
        force = add_many_particles(mix, 3, "CutoffPeriodic", cutoff, kind == "central", "3", types)
        force.setTypeFilter(0, [0 if kind == "central" else 2])
    found = start(mix.system, None, at_rest(mix)).measure()
    assert found.potential_energy == pytest.approx(3 * count)
    wanted = 3 * count / width * 2 * cutoff**2 / np.linalg.det(mix.box) / BAR
    assert found.pressure_tensor[0, 0] == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize("barostat", ["monte-carlo", "rescale"])
def test_a_barostat_feels_a_volume_force(start, barostat):
    """A stiff spring holds the volume of a gas, far from where the pressure would take it."""
    mix = Particles(2, 2 * np.eye(3))
    mix.system.addForce(volume_force("400*(v-7.5)^2"))
    integrator = openmm.LangevinMiddleIntegrator(300, 5, 0.01)
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300, 1))
    simulation = start(*parts_of(mix, integrator), barostat=barostat, seed=1)
    simulation.step(400)
    spread = np.sqrt(BOLTZMANN * 300 / 800)
    assert np.linalg.det(simulation.box) == pytest.approx(7.5, abs=5 * spread)


def test_a_box_under_twice_a_cutoff_is_refused(start):
    mix = all_classes()
    simulation = start(*parts_of(mix))
    with pytest.raises(tessera.Error, match=r"the cutoff of 0\.9 nm is over half the new box"):
        simulation.set_state(box=0.9 * mix.box)
    assert_same_forces(simulation, mix)
