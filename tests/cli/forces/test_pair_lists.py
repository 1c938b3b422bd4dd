"""Pair lists with estimated lifetimes conserve energy, whatever the pair forces are or become."""

import numpy as np
import openmm
import pytest
from conftest import BOLTZMANN, call, load, plain, reference_context, save, table_of

SIDE, SPACING, CUTOFF = 7, 0.375, 0.38
COUNT = SIDE**3


def soft_force(strength, reach=CUTOFF, kinds=None):
    """Smooth where it ends, so that only missed pairs change the energy."""
    force = openmm.CustomNonbondedForce(f"{strength}*step({reach}-r)*(1+cos(3.14159265*r/{reach}))")
    force.addGlobalParameter("A", 0)
    force.addPerParticleParameter("s")
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(CUTOFF)
    for kind in np.ones(COUNT) if kinds is None else kinds:
        force.addParticle([kind])
    return force


def fluid(force, masses=None):
    """A System, and its State at 300 K."""
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * SIDE * SPACING)
    masses = np.full(COUNT, 40.0) if masses is None else masses
    for mass in masses:
        system.addParticle(mass)
    system.addForce(force)
    context = reference_context(system)
    context.setPositions(np.indices([SIDE] * 3).reshape(3, -1).T * SPACING)
    noise = np.random.default_rng(1).normal(size=(COUNT, 3))
    context.setVelocities(noise * np.sqrt(BOLTZMANN * 300 / masses)[:, None])
    return system, context.getState(positions=True, velocities=True)


def heating(folder, device, force, *words, masses=None, after=0.0):
    """How much the total energy varies after a time under each policy, in kJ/mol."""
    system, state = fluid(force, masses)
    files = save(folder, system=system, state=state)
    found = {}
    for lists in "exact", "estimated":
        call(
            *("run", *files, "--integrator", "verlet", "--dt", "10fs", "--steps", 1000, *words),
            *("--report-every", 200, "--device", device, "--pair-lists", lists),
            *("--out", folder / lists),
        )
        rows = table_of(folder / lists)
        found[lists] = np.ptp(rows["total_energy"][rows["time"] > after])
    return found


def assert_no_worse(found):
    assert found["estimated"] < 3 * found["exact"] + 0.5, found


def test_lists_hold_after_a_schedule(tmp_path, device):
    words = "--schedule", "A=0,100,1ps"
    assert_no_worse(heating(tmp_path, device, soft_force("A"), *words, after=1.9))


def test_lists_hold_half_way_through_a_schedule(tmp_path, device):
    """The force is off at both ends, and steady from 1 ps to 19 ps."""
    force = soft_force("100*min(1,20*min(A,1-A))")
    assert_no_worse(heating(tmp_path, device, force, "--schedule", "A=0,1,20ps", after=1.9))


def test_lists_hold_for_a_rare_light_kind(tmp_path, device):
    """Only its pairs interact, and the others hardly move."""
    rare = np.arange(COUNT) % 70 == 33
    force = soft_force("60*max(s1,s2)", kinds=rare.astype(float))
    assert_no_worse(heating(tmp_path, device, force, masses=np.where(rare, 20.0, 2000.0)))


def test_lists_hold_for_a_force_that_ends_well_inside_its_cutoff(tmp_path, device):
    assert_no_worse(heating(tmp_path, device, soft_force("10", reach=0.18)))


def test_long_list_intervals_hold_for_a_solute_that_gathers_speed(tmp_path, device):
    """The heavy solvent alone would keep its lists for the longest time that is allowed."""
    kinds = np.arange(COUNT) == 0
    system, state = fluid(soft_force("2*max(s1,s2)", kinds=kinds * 1.0), np.where(kinds, 40, 4e4))
    pull = openmm.CustomExternalForce("-12*x-5*y")
    pull.addParticle(0)
    system.addForce(pull)
    context = reference_context(system, openmm.VerletIntegrator(0.004))
    context.setState(state)
    context.getIntegrator().step(900)
    call(
        *("run", *save(tmp_path, system=system, state=state), "--integrator", "verlet"),
        *("--dt", "4fs", "--steps", 900, "--report-every", 450, "--device", device),
        *("--pair-lists", "estimated", "--out", tmp_path / "out"),
    )
    assert list(table_of(tmp_path / "out")["step"]) == [0, 450, 900]
    found = load(tmp_path / "out/final.xml").getVelocities(asNumpy=True)
    wanted = context.getState(velocities=True).getVelocities(asNumpy=True)
    assert plain(found) == pytest.approx(plain(wanted), abs=1e-4)
