"""ATMForce, beside OpenMM's Reference platform."""

import openmm
import pytest
from conftest import plain
from mixed_system import MixedSystem
from pairs import assert_same, context_of, pair_of, tight
from transfer import into_gaps, swapped, wrap


def assert_same_perturbation(mix, contexts):
    ours, theirs = ([plain(e) for e in mix.atm.getPerturbationEnergy(one)] for one in contexts)
    assert ours == pytest.approx(theirs, rel=1e-6)
    ours, theirs = (
        dict(one.getState(forces=True, parameterDerivatives=True).getEnergyParameterDerivatives())
        for one in contexts
    )
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_steps_parameters_and_updates():
    mix = MixedSystem("water", "chain", "four_site", count=12)
    into_gaps(wrap(mix, is_inner=lambda force: isinstance(force, openmm.NonbondedForce)))
    mix.atm.setForceGroup(2)
    contexts = pair_of(mix, lambda: tight(openmm.VerletIntegrator(0.001)))
    assert_same_perturbation(mix, contexts)
    swapped(mix)
    for context in contexts:
        context.getIntegrator().step(3)
        context.setParameter("share", 0.6)
        mix.atm.updateParametersInContext(context)
        context.getIntegrator().step(3)
    assert_same_perturbation(mix, contexts)
    for groups in -1, 1, 4:
        assert_same(contexts, groups)


def test_an_inner_class_that_is_not_supported_is_named():
    mix = wrap(MixedSystem("ion", count=2))
    mix.atm.addForce(openmm.RGForce())
    with pytest.raises(openmm.OpenMMException, match="RGForce is not supported inside an ATM"):
        context_of(mix)
