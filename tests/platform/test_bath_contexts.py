"""Integrators with baths, beside OpenMM's Reference platform."""

import pytest
from conftest import plain
from pairs import assert_same, context_of, pair_of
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
