"""Integrators with baths, beside OpenMM's Reference platform."""

import openmm
import pytest
from conftest import plain
from mixed_system import POLARISABLE
from pairs import assert_same, context_of, pair_of, small, tight
from subsystems import parts, subsystem_integrator


def test_chains_of_subsystems_pass_through_checkpoints_and_states():
    mix = parts(count=8)
    contexts = pair_of(mix, lambda: subsystem_integrator(mix))
    for context in contexts:
        context.setVelocitiesToTemperature(300, 1)
        context.getIntegrator().step(5)
        context.getIntegrator().setRelativeCollisionFrequency(40, 1)
        context.getIntegrator().step(5)
    assert_same(contexts, tolerance=1e-5)
    ours, theirs = (plain(one.getIntegrator().computeHeatBathEnergy()) for one in contexts)
    assert ours == pytest.approx(theirs, rel=1e-5)

    loaded, stated = (context_of(mix, subsystem_integrator(mix), Precision="double") for _ in "ab")
    loaded.loadCheckpoint(contexts[0].createCheckpoint())
    stated.setState(
        contexts[0].getState(positions=True, velocities=True, integratorParameters=True)
    )
    for context in loaded, stated, contexts[1]:
        context.getIntegrator().setRelativeCollisionFrequency(40, 1)
        context.getIntegrator().step(6)
    for context in loaded, stated:
        assert_same([context, contexts[1]], tolerance=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: openmm.DrudeLangevinIntegrator(0, 10, 0, 50, 0.001),
        lambda: openmm.DrudeNoseHooverIntegrator(200, 40, 20, 10, 0.001),
    ],
)
def test_drude_integrators_follow_their_setters_and_updates(make):
    mix = small(*POLARISABLE)
    mix.system.addForce(openmm.CMMotionRemover())
    mix.drudes.addScreenedPair(0, 8, 0.2)
    mix.drudes.setUsesPeriodicBoundaryConditions(True)
    contexts = pair_of(mix, lambda: tight(make()))
    mix.drudes.setParticleParameters(1, *mix.drudes.getParticleParameters(1)[:5], 1, 1e-3, 1.3, 0.7)
    mix.drudes.setScreenedPairParameters(2, *mix.drudes.getScreenedPairParameters(2)[:2], 0.5)
    for context in contexts:
        integrator = context.getIntegrator()
        integrator.setMaxDrudeDistance(0)
        context.setVelocitiesToTemperature(300, 1)
        integrator.step(4)
        mix.drudes.updateParametersInContext(context)
        (getattr(integrator, "setDrudeFriction", None) or integrator.setRelativeTemperature)(20)
        integrator.step(4)
    assert_same(contexts, tolerance=1e-5)
    ours, theirs = (plain(one.getIntegrator().computeDrudeTemperature()) for one in contexts)
    assert ours == pytest.approx(theirs, rel=1e-5)
