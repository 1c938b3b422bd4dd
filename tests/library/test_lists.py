"""The pair lists follow a live simulation's parameters."""

import numpy as np
import openmm
from test_pair_lists import fluid, soft_force


def test_lists_hold_after_a_parameter_is_set(start):
    """With steps of 10 fs, the energy would wander by as much as the limit on exact lists too."""
    system, state = fluid(soft_force("A"))
    simulation = start(system, openmm.VerletIntegrator(0.005), state, pair_lists="estimated")
    simulation.step(800)
    for strength in range(10, 101, 10):
        simulation.set_parameter("A", strength)
        simulation.step(20)
    totals = []
    for _ in range(4):
        simulation.step(400)
        found = simulation.measure()
        totals.append(found.potential_energy + found.kinetic_energy)
    assert np.ptp(totals) < 0.05 * system.getNumParticles()
