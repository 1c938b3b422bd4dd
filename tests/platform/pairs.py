"""A Context of Tessera beside one of OpenMM's Reference platform."""

import numpy as np
import openmm
from conftest import plain
from mixed_system import MixedSystem


def small(*kinds, **keywords):
    return MixedSystem(*(kinds or ("water", "chain", "four_site")), count=9, **keywords)


def context_of(mix, integrator=None, name="Tessera", **properties):
    platform = openmm.Platform.getPlatformByName(name)
    context = openmm.Context(
        mix.system, integrator or openmm.VerletIntegrator(0.001), platform, properties
    )
    context.setPositions(mix.positions)
    context.computeVirtualSites()
    return context


def pair_of(mix, make_integrator=lambda: None):
    """Tessera's, then Reference's."""
    precise = {"Precision": "double"}
    return [
        context_of(mix, make_integrator(), **precise),
        context_of(mix, make_integrator(), "Reference"),
    ]


def tight(integrator):
    integrator.setConstraintTolerance(1e-10)
    return integrator


def positions_of(context):
    return plain(context.getState(positions=True).getPositions(asNumpy=True))


def energy_of(context, groups=-1):
    return plain(context.getState(energy=True, groups=groups).getPotentialEnergy())


def assert_same(contexts, groups=-1, tolerance=1e-6):
    system = contexts[0].getSystem()
    is_real = [not system.isVirtualSite(k) for k in range(system.getNumParticles())]
    wanted = dict.fromkeys(("positions", "velocities", "forces", "energy"), True)
    states = [context.getState(**wanted, groups=groups) for context in contexts]
    for name in "Positions", "Velocities", "Forces":
        ours, theirs = (plain(getattr(one, f"get{name}")(asNumpy=True))[is_real] for one in states)
        np.testing.assert_allclose(ours, theirs, atol=tolerance * (1 + abs(theirs).max()), rtol=0)
    for name in ["PotentialEnergy", "Time"] + ["KineticEnergy"] * (groups == -1):
        ours, theirs = (plain(getattr(one, f"get{name}")()) for one in states)
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=tolerance, err_msg=name)
    assert states[0].getStepCount() == states[1].getStepCount()
