"""Pair formulae that the compiler expands in powers of the distance, and some that it must not."""

import numpy as np
import openmm
import pytest
from conftest import energy, plain, reference_context, save

LENNARD_JONES = "4*e*((s/r)^12-(s/r)^6)"
FORCE_SWITCH = (
    "step(1-r)*inner+step(r-1)*step(1.2-r)*outer-step(r-1)*step(1-r)*outer;"
    "inner=e*(s^12/r^12-s^6/r^6+0.1*s);"
    "outer=e*(s^12*(1/r^6-1/1.2^6)^2/(1-1/1.2^6)-s^6*(1/r^3-1/1.2^3)^2/(1-1/1.2^3))"
)
FORMULAE = {
    "one piece": f"step(1.2-r)*({LENNARD_JONES}+e*(1/r+0.3*r^2-1.3))",
    "two pieces": FORCE_SWITCH,
    "a choice": "select(step(1-r), e/r, s*r^3)",
    "two joins": "step(1-r)*e/r+step(r-0.8)*s*r^3",
    "terms that cancel": "1e6*e*step(r-1.19)*(r-1.19)^3",
    "many powers": "e*(1.2-r)^8",
    "a coefficient out of range": "e*(1e4*s/r)^12*1e-48",
}


def dimers(text):
    """Far apart, and at distances on both sides of the joins."""
    random = np.random.default_rng(5)
    system = openmm.System()
    force = openmm.CustomNonbondedForce(f"{text};s=(s1+s2)/2;e=sqrt(e1*e2)")
    force.setNonbondedMethod(force.CutoffNonPeriodic)
    force.setCutoffDistance(1.2)
    force.addPerParticleParameter("s")
    force.addPerParticleParameter("e")
    positions = []
    for k, distance in enumerate([0.99999, 1.00001, 1.195, *np.linspace(0.3, 1.19, 14)]):
        for x in 0, distance:
            system.addParticle(1)
            force.addParticle(random.uniform(0.2, 0.4, 2))
            positions.append((x, 2 * (k % 4), 2 * (k // 4)))
    system.addForce(force)
    return system, np.array(positions)


@pytest.mark.parametrize("text", FORMULAE.values(), ids=FORMULAE)
def test_each_pair_has_openmms_force(tmp_path, device, text):
    system, positions = dimers(text)
    context = reference_context(system)
    context.setPositions(positions)
    state = context.getState(positions=True, forces=True)
    _, found = energy(tmp_path, *save(tmp_path, system=system, state=state), "--device", device)
    wanted = plain(state.getForces(asNumpy=True))
    tolerance = 1e-8 if device == "cpu" else 1e-4
    assert found == pytest.approx(wanted, rel=tolerance, abs=tolerance / 10)
