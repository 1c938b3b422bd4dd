"""DrudeForce and its integrators in live simulations, against OpenMM's Reference platform."""

import numpy as np
import openmm
import pytest
from conftest import plain
from cv_forces import cv_force, taken_from
from mixed_system import POLARISABLE, MixedSystem
from test_baths import assert_follows
from test_derivatives import BAR
from world import context_like, near, parts_of

import tessera


def polarisable(count=18):
    mix = MixedSystem(*POLARISABLE, "ion", count=count)
    mix.system.addForce(openmm.CMMotionRemover(2))
    return mix


def pair_lengths(mix, positions):
    pairs = [mix.drudes.getParticleParameters(k)[:2] for k in range(mix.drudes.getNumParticles())]
    ends = positions.reshape(-1, len(mix.positions), 3)[:, pairs]
    return np.linalg.norm(ends[:, :, 0] - ends[:, :, 1], axis=-1)


def assert_same_forces(simulation, mix):
    energy, forces = mix.reference(context_like(mix, simulation))
    assert simulation.energy().potential_energy == pytest.approx(energy, abs=1e-3)
    assert simulation.forces() == near(forces, 1e-6)


def test_forces_and_their_updates(start):
    mix = polarisable()
    simulation = start(*parts_of(mix))
    assert_same_forces(simulation, mix)
    mix.drudes.setParticleParameters(1, *mix.drudes.getParticleParameters(1)[:5], 1, 1e-3, 1.3, 0.7)
    mix.drudes.setScreenedPairParameters(2, *mix.drudes.getScreenedPairParameters(2)[:2], 0.5)
    simulation.update(*tessera.updates_of(mix.drudes, 6))
    assert_same_forces(simulation, mix)
    with pytest.raises(tessera.Error, match="a polarizability must be above 0"):
        simulation.update(tessera.Update([0], [[1, 0, 1, 1]], 6))
    assert_same_forces(simulation, mix)


@pytest.mark.parametrize("is_variable", [False, True])
def test_screened_pairs_across_the_box(start, is_variable):
    mix = polarisable(count=64)
    mix.drudes.addScreenedPair(0, mix.drudes.getNumParticles() - 1, 0.2)
    mix.drudes.setUsesPeriodicBoundaryConditions(True)
    wanted = mix.reference()
    if is_variable:  # A copy through XML would lose the flag.
        inner = taken_from(mix, 6)[0]
        holder = cv_force("v", v=inner)
        mix.system.addForce(holder)
        holder.getCollectiveVariable(0).setUsesPeriodicBoundaryConditions(True)
    simulation = start(*parts_of(mix))
    assert simulation.energy().potential_energy == pytest.approx(wanted[0], abs=1e-3)
    assert simulation.forces() == near(wanted[1], 1e-6)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (2, 1)])
def test_the_virial_is_the_energys_response_to_a_strain(start, row, column):
    mix = MixedSystem("polarisable_chain", count=8)
    mix.system.removeForce(0)
    mix.bonds.setUsesPeriodicBoundaryConditions(True)
    state = mix.context().getState(positions=True, velocities=True)
    simulation = start(mix.system, None, state)
    positions, virial = simulation.positions(), simulation.measure().pressure_tensor
    strain, energies = np.zeros((3, 3)), []
    for strain[row, column] in -1e-6, 1e-6:
        simulation.set_state(positions + positions @ strain, box=mix.box + mix.box @ strain)
        energies.append(simulation.energy().potential_energy)
    wanted = (energies[0] - energies[1]) / 2e-6 / np.linalg.det(mix.box) / BAR
    assert virial[row, column] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    "integrator",
    [
        openmm.DrudeLangevinIntegrator(0, 10, 0, 50, 0.001),
        openmm.DrudeNoseHooverIntegrator(200, 40, 20, 10, 0.001),
    ],
    ids=lambda integrator: type(integrator).__name__,
)
def test_steps_at_the_wall_follow_openmm(start, integrator):
    mix = polarisable()
    integrator.setConstraintTolerance(1e-11)
    integrator.setMaxDrudeDistance(0.5)
    given = parts_of(mix, integrator, com_speed=1)
    context = mix.context(integrator)
    context.setState(given[2])
    simulation = start(*given)
    assert_follows(simulation, context, 10)
    lengths = pair_lengths(mix, simulation.positions())
    wall = 1.001 * lengths.max()
    integrator.setMaxDrudeDistance(wall)
    longest = 0
    for _ in range(8):
        assert_follows(simulation, context, 1)
        longest = max(longest, pair_lengths(mix, simulation.positions()).max())
    assert simulation.wall == wall >= longest * (1 - 1e-12) > 0.9 * wall
    found = simulation.measure()
    assert found.temperature == pytest.approx(plain(integrator.computeSystemTemperature()))
    assert found.relative_temperature == pytest.approx(plain(integrator.computeDrudeTemperature()))


def free_pairs(count):
    """Soft springs without other forces. One parent in ten is frozen."""
    system, force = openmm.System(), openmm.DrudeForce()
    for k in range(count):
        pair = system.addParticle(0.4), system.addParticle(12 * (k % 10 > 0))
        force.addParticle(*pair, -1, -1, -1, 1, 0.1, 1, 1)
    system.addForce(force)
    context = openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatform(0))
    context.setPositions(np.random.default_rng(1).uniform(0, 5, (count, 3)).repeat(2, axis=0))
    return system, context.getState(positions=True)


@pytest.mark.parametrize(("kind", "rate"), [("drude-langevin", 100), ("drude-nose-hoover", 10)])
def test_both_temperatures_are_drawn_and_held_within_the_wall(start, kind, rate):
    system, state = free_pairs(1000)
    settings = {
        "dt": "1fs",
        "temperature": 300,
        "friction": rate,
        "drude_friction": rate,
        "seed": 1,
    }
    simulation = start(system, None, state, integrator_kind=kind, drude_temperature=5, **settings)
    for steps in [0] + [100] * (kind == "drude-langevin"):
        simulation.step(steps)
        found = simulation.measure()
        assert (found.temperature, found.relative_temperature) == pytest.approx((300, 5), rel=0.12)
    simulation.step(10)
    ends = simulation.positions().reshape(-1, 2, 3)
    wall = 0.6 * np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).max()
    simulation.set_wall(wall)
    for _ in range(10):
        simulation.step(1)
        ends = simulation.positions().reshape(-1, 2, 3)
        assert 0.9 < np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).max() / wall <= 1
    assert ends[::10, 1] == near(plain(state.getPositions(asNumpy=True))[1::20], 1e-14)


def test_twice_the_wall_is_an_error(start):
    integrator = openmm.DrudeLangevinIntegrator(300, 1, 1, 1, 0.001)
    simulation = start(*parts_of(polarisable(), integrator), drude_wall=1e-4)
    with pytest.raises(tessera.Error, match=r"step 1: particle .* twice as far as its wall"):
        simulation.step(5)


def test_a_schedule_drives_only_the_first_bath(start):
    system, state = free_pairs(1000)
    integrator = openmm.DrudeLangevinIntegrator(300, 200, 5, 200, 0.001)
    simulation = start(system, integrator, state, schedule="temperature=300,100,20fs", seed=1)
    simulation.step(60)
    found = simulation.measure()
    assert (found.temperature, found.relative_temperature) == pytest.approx((100, 5), rel=0.12)


def test_langevin_ignores_force_groups_that_are_set_later_too(start):
    mix, integrator = polarisable(), openmm.DrudeLangevinIntegrator(0, 10, 0, 100, 0.001)
    mix.bonds.setForceGroup(1)
    simulation = start(*parts_of(mix, integrator))
    integrator.setIntegrationForceGroups({0})
    simulation.step(1)
    assert_same_forces(simulation, mix)
