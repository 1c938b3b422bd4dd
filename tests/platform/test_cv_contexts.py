"""CustomCVForce's inner Context and app.Metadynamics, beside OpenMM's Reference platform."""

import numpy as np
import openmm
import pytest
from conftest import plain
from custom_forces import chains_of
from cv_forces import biased, cv_force, double_table, reference_of, values_in
from openmm import app
from pairs import assert_same, energy_of, pair_of, small, tight


def assert_same_values(contexts):
    ours, theirs = map(values_in, contexts)
    assert ours == pytest.approx(theirs, rel=1e-6)


def test_every_update_of_collective_variables():
    mix = biased(count=9)
    contexts = pair_of(mix, lambda: tight(openmm.VerletIntegrator(0.001)))
    orientation, bias, restraint = mix.system.getForces()[6:]
    reference = reference_of(mix)
    double_table(bias)
    orientation.setK(5)
    orientation.setParticles([])
    for context in contexts:
        context.getIntegrator().step(2)
        for force in orientation, bias:
            force.updateParametersInContext(context)
        middle = restraint.getInnerContext(context)
        innermost = middle.getSystem().getForce(0).getInnerContext(middle)
        fit = innermost.getSystem().getForce(0)
        fit.setReferencePositions(reference)
        fit.updateParametersInContext(innermost)
        context.setParameter("b", 1.5)
        context.getIntegrator().step(2)
    assert_same(contexts)
    assert_same_values(contexts)
    orientation.setParticles([1, 1])
    with pytest.raises(openmm.OpenMMException, match="duplicated particle index 1"):
        orientation.updateParametersInContext(contexts[0])


def test_an_inner_context_has_forces_and_takes_a_state_of_its_own():
    mix = biased("chain", "ion", count=12)
    contexts, restraint = pair_of(mix), mix.system.getForce(8)
    inner = [restraint.getInnerContext(context) for context in contexts]
    for _ in range(2):
        assert_same_values(contexts)
        ours, theirs = (
            plain(one.getState(forces=True, groups={0}).getForces(asNumpy=True)) for one in inner
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-6 * abs(theirs).max())
        for change in (
            lambda c: c.setParameter("b", 7),
            lambda c: c.setPositions(mix.positions[::-1]),
        ):
            for one in inner:
                change(one)
            assert energy_of(inner[0]) == pytest.approx(energy_of(inner[1]), rel=1e-6)
        for context in contexts:
            context.getIntegrator().step(2)
    assert_same(contexts)


def test_metadynamics_lays_the_hills_that_it_does_on_openmm():
    found = []
    for name, properties in ("Tessera", {"Precision": "double"}), ("Reference", {}):
        mix, variables = small("chain", "ion"), []
        for k in range(2):
            angle = openmm.CustomTorsionForce("theta")
            angle.addTorsion(*chains_of(mix)[0][k : k + 4])
            variables.append(app.BiasVariable(angle, -np.pi, np.pi, 0.4, True, 20))
        meta = app.Metadynamics(mix.system, variables, 300, 6, 5, 3)
        platform, integrator = (
            openmm.Platform.getPlatformByName(name),
            openmm.VerletIntegrator(0.001),
        )
        simulation = app.Simulation(app.Topology(), mix.system, integrator, platform, properties)
        simulation.context.setPositions(mix.positions)
        meta.step(simulation, 18)
        found.append([*meta.getCollectiveVariables(simulation), *plain(meta.getFreeEnergy()).flat])
    assert min(found[1]) < -10
    assert found[0] == pytest.approx(found[1], abs=1e-6)


def stretch(state):
    x = plain(state.getPositions(asNumpy=True))
    strength = state.getParameters()["strength"]
    return strength * np.sum(x**2) / 2, -strength * x


def test_a_python_force_and_the_volume_as_variables():
    mix = small("chain", "ion")
    mix.system.addForce(openmm.PythonForce(stretch, {"strength": 0.5}))
    volumes = [openmm.CustomVolumeForce(text) for text in ("v", "ax")]
    inner = cv_force("sqrt(s)*v", s=openmm.PythonForce(stretch, {"strength": 0.5}), v=volumes[0])
    mix.system.addForce(cv_force("w^2*edge", w=inner, edge=volumes[1]))
    mix.system.getForce(7).setForceGroup(4)
    contexts = pair_of(mix)
    for context in contexts:
        context.getIntegrator().step(3)
        context.setParameter("strength", 2)
        context.setPeriodicBoxVectors(*1.1 * mix.box)
    assert_same_values(contexts)
    for groups in -1, {0}, {4}:
        assert_same(contexts, groups)
