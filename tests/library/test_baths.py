"""Nose-Hoover thermostats for parts of a System, against OpenMM's Reference platform."""

import numpy as np
import openmm
import pytest
from conftest import BOLTZMANN, plain
from subsystems import parts, subsystem_integrator
from world import near, parts_of

import tessera


def assert_follows(simulation, context, steps):
    simulation.step(steps)
    context.getIntegrator().step(steps)
    state = context.getState(positions=True, velocities=True, energy=True)
    assert simulation.positions() == near(plain(state.getPositions(asNumpy=True)), 1e-7)
    system = context.getSystem()
    is_real = [not system.isVirtualSite(k) for k in range(simulation.particles)]
    wanted = plain(state.getVelocities(asNumpy=True))
    assert simulation.velocities()[is_real] == near(wanted[is_real], 1e-5)
    assert simulation.kinetic_energy() == pytest.approx(plain(state.getKineticEnergy()), rel=1e-6)


def test_steps_follow_openmm_through_setters_states_and_checkpoints(start, folder):
    mix = parts()
    integrator = subsystem_integrator(mix)
    context = mix.context(integrator)
    context.setState(parts_of(mix, com_speed=1)[2])
    integrator.step(4)
    state = context.getState(positions=True, velocities=True, integratorParameters=True)
    simulation = start(mix.system, integrator, state)
    assert [bath.degrees_of_freedom for bath in simulation.baths] == [36, 0, 117, 36]
    assert_follows(simulation, context, 10)
    integrator.setTemperature(250, 0)
    integrator.setCollisionFrequency(60, 1)
    integrator.setRelativeTemperature(20, 1)
    assert_follows(simulation, context, 6)

    state, baths = simulation.state(), simulation.baths
    simulation.save(folder / "checkpoint")
    simulation.step(3)
    simulation.set_bath(3, temperature=99)
    simulation.restore(folder / "checkpoint")
    assert simulation.baths == baths
    assert_follows(simulation, context, 6)
    context.setState(state)
    assert_follows(start(mix.system, integrator, state), context, 6)


def test_velocities_are_drawn_at_each_baths_temperature(start):
    mix = parts(count=64)
    state = mix.context().getState(positions=True)
    simulation = start(mix.system, subsystem_integrator(mix), state, replicate="3x2x2", seed=1)
    velocities = simulation.velocities().reshape(12, -1, 3)
    water = np.array([molecule[:3] for molecule in mix.molecules[::4]])
    twice_kinetic = (np.array([[16], [1], [1]]) * velocities[:, water] ** 2).sum()
    assert twice_kinetic / (12 * 16 * 6 * BOLTZMANN) == pytest.approx(200, rel=0.15)
    assert simulation.measure().relative_temperature == pytest.approx(50, rel=0.15)


@pytest.mark.parametrize(
    ("lone", "pairs", "message"),
    [
        ([4, 4], [], "particle 4 is thermostated twice"),
        ([4], [(5, 4)], "particle 4 is thermostated twice"),
        ([3], [], "particle 3 has no mass"),
        ([999], [], "there is no particle 999"),
        ([0], [], "a constraint joins particles 0 and 1"),
        ([], [(4, 59)], "are a pair, but are .* nm apart"),
    ],
)
def test_bad_thermostats(start, lone, pairs, message):
    integrator = openmm.NoseHooverIntegrator(0.001)
    integrator.addSubsystemThermostat(lone, pairs, 300, 1, 300, 1)
    with pytest.raises(tessera.Error, match=message):
        start(*parts_of(parts(), integrator))


def test_bad_settings_change_nothing(start):
    mix = parts()
    given = parts_of(mix, subsystem_integrator(mix))
    with pytest.raises(tessera.Error, match="has 2 thermostats"):
        start(*given, temperature=300)
    simulation = start(*given)
    before = simulation.baths
    with pytest.raises(tessera.Error, match="above 0"):
        simulation.set_bath(3, temperature=0)
    with pytest.raises(tessera.Error, match="not negative"):
        simulation.set_wall(-1)
    assert (simulation.baths, simulation.wall) == (before, 0)
