"""The many-body forces on the Platform."""

import openmm
import pytest
from many_body_forces import add_among_molecules, add_hydrogen_bonds, volume_force
from pairs import assert_same, pair_of, small


def test_updates_of_parameters_and_tables():
    mix = small("chain")
    sets = add_among_molecules(mix, "CutoffPeriodic", is_central=True)
    groups = add_hydrogen_bonds(mix, "CutoffNonPeriodic")
    mix.system.addForce(volume_force())
    contexts = pair_of(mix)
    assert_same(contexts)
    sets.setParticleParameters(5, [9], 1)
    groups.setDonorParameters(1, *groups.getDonorParameters(1)[:3], [30, 1])
    groups.setAcceptorParameters(2, *groups.getAcceptorParameters(2)[:3], [0, 70, 0])
    groups.getTabulatedFunction(0).setFunctionParameters(2, 3, [5, 4, 3, 2, 1, 7])
    for context in contexts:
        for force in sets, groups:
            force.updateParametersInContext(context)
        context.setParameter("lambda", 2)
        context.setPeriodicBoxVectors(*1.1 * mix.box)
        context.getIntegrator().step(3)
    for chosen in -1, {0}, {sets.getForceGroup()}, {groups.getForceGroup()}:
        assert_same(contexts, chosen)
    sets.setParticleParameters(5, [9], 0)
    with pytest.raises(openmm.OpenMMException, match="reinitialize"):
        sets.updateParametersInContext(contexts[0])
