"""CustomIntegrator and CompoundIntegrator in a live simulation, against OpenMM.

TESSERA_SEEDS=300 tries more of the random programs.
"""

import copy
import os
import random

import numpy as np
import openmm
import pytest
from conftest import plain
from mixed_system import EVERYTHING, RECTANGULAR, MixedSystem, add_nonbonded_force, with_offsets
from openmm import NonbondedForce
from programs import (
    DRIFT,
    LEAPFROG,
    VELOCITY_VERLET,
    adaptive,
    hybrid_monte_carlo,
    langevin_middle,
    program,
)
from world import near, once, parts_of

import tessera

SEEDS = range(int(os.environ.get("TESSERA_SEEDS", "6")))
# Reference places sites only at the end of a time step.
WITHOUT_SITES = "water", "chain", "ion", "h_angles", "frozen_pair", "all_bonds_chain"


def reference_after(parts, steps):
    """The State and the variables."""
    system, integrator, state = parts
    integrator = copy.deepcopy(integrator)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("Reference"))
    context.setState(state)
    integrator.step(steps)
    variables = {
        integrator.getGlobalVariableName(k): integrator.getGlobalVariable(k)
        for k in range(integrator.getNumGlobalVariables())
    }
    for k in range(integrator.getNumPerDofVariables()):
        variables[integrator.getPerDofVariableName(k)] = np.array(integrator.getPerDofVariable(k))
    wanted = dict.fromkeys(("positions", "velocities", "parameters", "energy"), True)
    return context.getState(**wanted, groups=integrator.getIntegrationForceGroups()), variables


def assert_follows_openmm(start, mix, integrator, steps, com_speed=0, tolerance=2e-6):
    parts = parts_of(mix, integrator, com_speed)
    simulation = start(*parts)
    simulation.step(steps // 2)
    simulation.step(steps - steps // 2)
    state, variables = once(lambda: reference_after(parts, steps))
    moves = [mix.system.getParticleMass(k)._value > 0 for k in range(len(mix.positions))]
    assert simulation.positions() == near(plain(state.getPositions(asNumpy=True)), tolerance)
    assert simulation.velocities()[moves] == near(
        plain(state.getVelocities(asNumpy=True))[moves], 10 * tolerance
    )
    for name, value in variables.items():
        scale = 10 * tolerance * (1 + np.abs(value).max())
        assert simulation.variable(name) == pytest.approx(value, abs=scale), name
    assert simulation.parameters == pytest.approx(dict(state.getParameters()), abs=tolerance)
    found = simulation.measure()
    assert found.kinetic_energy == pytest.approx(plain(state.getKineticEnergy()), 10 * tolerance)
    assert found.potential_energy == pytest.approx(plain(state.getPotentialEnergy()), 1e-4, 1e-3)
    return simulation


def in_groups(mix):
    """Each force has a group of its own, and the first reciprocal part has group 9."""
    for group, force in enumerate(mix.system.getForces()):
        force.setForceGroup(group)
    mix.nonbonded.setReciprocalSpaceForceGroup(9)
    return mix


def add_custom_pairs(mix, text="0.02*c*exp(-8*r)/r^2"):
    """They could share the NonbondedForce's lists."""
    force = openmm.CustomNonbondedForce(text)
    force.addGlobalParameter("c", 1)
    force.addEnergyParameterDerivative("c")
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.6)
    for _ in mix.positions:
        force.addParticle([])
    for k in range(mix.nonbonded.getNumExceptions()):
        force.addExclusion(*mix.nonbonded.getExceptionParameters(k)[:2])
    mix.system.addForce(force)
    return force


def test_sites_coupled_constraints_and_a_kinetic_energy_with_forces(start):
    mix = MixedSystem(*EVERYTHING, box=RECTANGULAR)
    mix.add_far_sites(in_box=True)
    mix.system.addForce(openmm.CMMotionRemover(3))
    integrator = program(LEAPFROG)
    integrator.setKineticEnergyExpression("m*w*w/2; w = v + dt/2*f/m")
    assert_follows_openmm(start, mix, integrator, 6)


def test_forces_within_a_step_see_the_sites_in_their_places(start):
    mix = MixedSystem("four_site", "nested_sites", count=8)
    parts = parts_of(mix, program(f"{VELOCITY_VERLET} | push := f | last = energy", last=0))
    simulation = start(*parts)
    simulation.step(3)
    assert simulation.variable("push") == near(simulation.forces())
    assert simulation.variable("last") == pytest.approx(simulation.measure().potential_energy)


def test_each_group_by_itself_and_a_mask_that_leaves_some_out(start):
    mix = MixedSystem(*WITHOUT_SITES, count=18)
    add_nonbonded_force(mix, NonbondedForce.CutoffPeriodic, 0.5)
    add_custom_pairs(mix)
    wall = openmm.CustomExternalForce("c*x^2")
    wall.addGlobalParameter("c", 1)
    wall.addParticle(3)
    mix.system.addForce(wall)
    groups = range(11)
    text = "slope = deriv(energy7, c) |"  # Reference keeps only its last evaluation's derivatives.
    text += "|".join(f"push{g} := f{g} | e{g} = energy{g}" for g in groups)
    text += f"| {LEAPFROG} | none = deriv(energy, c) | all = energy"
    names = dict.fromkeys(["slope", "none", "all", *(f"e{g}" for g in groups)], 0)
    integrator = program(text, 0.0005, **names)
    integrator.setIntegrationForceGroups(set(groups) - {3, 7})
    assert_follows_openmm(start, in_groups(mix), integrator, 4)


def test_multiple_time_steps_while_atoms_and_their_variables_migrate(start):
    mix = in_groups(MixedSystem("water", "chain", "ion", count=18))
    for force in mix.bonded:
        force.setForceGroup(1)
    integrator = openmm.MTSIntegrator(0.002, [(9, 1), (0, 2), (1, 4)])
    integrator.setConstraintTolerance(1e-11)
    integrator.addPerDofVariable("label", 0)
    integrator.setPerDofVariableByName("label", mix.positions)
    integrator.addComputePerDof("label", "label + cross(v, vector(0, 0, dt))")
    assert_follows_openmm(start, mix, integrator, 12, com_speed=30)


def test_a_program_sets_the_step_size_offsets_and_other_parameters(start):
    mix = with_offsets()
    simulation = assert_follows_openmm(start, mix, adaptive(), 6)
    assert simulation.step_size != 0.0005
    before = simulation.time
    simulation.step(1)
    assert simulation.time - before == pytest.approx(simulation.step_size)


@pytest.mark.parametrize("has_tail", [False, True])
def test_a_parameter_of_custom_pairs_changes_within_steps(start, has_tail):
    mix = MixedSystem("water", "ion", count=12)
    add_custom_pairs(mix, "c*0.001/r^6").setUseLongRangeCorrection(has_tail)
    text = f"{LEAPFROG} | work = work - energy | c = c + 0.5 | work = work + energy"
    assert_follows_openmm(start, mix, program(text, work=0), 6, tolerance=1e-5)


@pytest.mark.parametrize("kinds", [("water", "ion"), WITHOUT_SITES], ids=["groups", "coupled"])
def test_one_time_step_may_outrun_the_lists_and_be_taken_back(start, kinds):
    mix = MixedSystem(*kinds, count=12)
    integrator = hybrid_monte_carlo(0.001, 12, threshold=0.02)
    simulation = assert_follows_openmm(start, mix, integrator, 5, com_speed=30, tolerance=1e-5)
    assert simulation.variable("refused") > 0


def test_a_jump_that_leaves_no_trace_is_evaluated_on_lists_of_its_own(start):
    """It comes after intervals in which the lists' lifetimes have grown."""
    text = f"""{LEAPFROG} | n = n + 1
        if n = 9 | start := x | x := x + step(m - 20)*vector(0.79, 0.26, -0.24)
        there = energy | push := f | x := start | end"""
    mix = MixedSystem("water", "ion", count=48)
    assert_follows_openmm(start, mix, program(text, 0.0002, n=0, there=0), 12)


@pytest.mark.parametrize("barostat", ["monte-carlo", "rescale"])
def test_langevin_middle_as_a_program_has_the_built_in_noise_and_controls(start, barostat):
    mix = MixedSystem("water", "chain", "four_site", count=18)
    mix.system.addForce(openmm.CMMotionRemover(2))
    mix.system.addForce(openmm.AndersenThermostat(300, 20))
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300, 3))
    built_in = openmm.LangevinMiddleIntegrator(300, 5, 0.001)
    built_in.setConstraintTolerance(1e-11)
    runs = [
        start(*parts_of(mix, integrator), seed=7, barostat=barostat)
        for integrator in (built_in, langevin_middle(300, 5, 0.001))
    ]
    for simulation in runs:
        simulation.step(13)
    assert abs(runs[1].box - mix.box).max() > 1e-5
    # Cell rescaling follows the built-in step, and comes before the program's.
    assert runs[1].box == near(runs[0].box, 1e-9 if barostat == "monte-carlo" else 2e-4)
    assert runs[1].positions() == near(
        runs[0].positions(), 1e-9 if barostat == "monte-carlo" else 2e-4
    )


def test_a_barostat_counts_updates_and_energies_follow_its_box(start):
    mix = MixedSystem("water", "ion", count=12)
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300, 2))
    twice, once_only = (
        start(*parts_of(mix, program(text + "| last = energy", last=0)), seed=1)
        for text in ("update | update", "update")
    )
    twice.step(6)
    once_only.step(12)
    assert abs(twice.box - mix.box).max() > 1e-5
    assert twice.box == near(once_only.box)
    assert twice.variable("last") == pytest.approx(twice.measure().potential_energy, 1e-8)


def test_a_refused_move_leaves_the_forces_as_they_were(start):
    mix = MixedSystem("water", "ion", count=12)
    mix.system.addForce(openmm.MonteCarloBarostat(1e4, 300, 1))
    text = "before += f*f | update | after += f*f"
    simulation = start(*parts_of(mix, program(text, before=0, after=0)), seed=1)
    outcomes = set()
    for _ in range(30):
        box = simulation.box.copy()
        simulation.step(1)
        is_refused = np.array_equal(simulation.box, box)
        assert (simulation.variable("before") == simulation.variable("after")) == is_refused
        outcomes.add(is_refused)
    assert outcomes == {True, False}


def random_lines(rng, depth=0):
    def value(per_dof):
        names = ["p", "q", "n", "0.7", "dt"] + ["v", "w", "m", "sin(x)"] * per_dof
        group = rng.choice(["", "0", "9"])
        first = rng.choice([*names, f"energy{group}/100", *[f"f{group}/1000"] * 3 * per_dof])
        return f"sin({first} + {rng.choice(names)})"

    for _ in range(rng.randrange(2, 9 - 2 * depth)):
        kind = rng.randrange(10 if depth < 2 else 8)
        if kind < 8:
            yield [
                f"{rng.choice('pq')} = {value(False)}",
                f"{rng.choice('pq')} += {value(True)}/50",
                f"w := {value(True)}",
                f"v := v + {value(True)}",
                f"x := x + 0.001*{value(True)}",
                "constrain x | constrain v",
                "update",
                f"c = 1 + {value(False)}",
            ][kind]
        elif kind == 8:
            yield f"if {value(False)} {rng.choice(['<', '>', '<=', '>=', '!='])} 0.1"
            yield from [*random_lines(rng, depth + 1), "end"]
        else:
            yield f"k{depth} = 0 | while k{depth} < 1 + {value(False)} | k{depth} = k{depth} + 1"
            yield from [*random_lines(rng, depth + 1), "end"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(start, seed):
    """Fusing, caching and foreseeing change no result."""
    rng = random.Random(seed)
    mix = in_groups(MixedSystem("ion", "chain", count=6))
    add_custom_pairs(mix)
    mix.system.addForce(openmm.CMMotionRemover())
    text = ""
    while not 0 < text.count("end") < 6:  # OpenMM's time is exponential in the number of blocks.
        text = "|".join(["n = n + 1", *random_lines(rng), *random_lines(rng), "w := w"])
    integrator = program(text, p=0.3, q=-1, n=0, k0=0, k1=0)
    assert_follows_openmm(start, mix, integrator, 4, tolerance=1e-5)


def test_draws_differ_by_step_pass_atom_and_axis_and_not_by_mention(start):
    text = """k = 0 | while k < 2 | first := second | second := gaussian | p = q | q = uniform
        k = k + 1 | end | same := gaussian*(uniform + 1) - gaussian*uniform - gaussian"""
    simulation = start(*parts_of(MixedSystem("ion"), program(text, k=0, p=0, q=0)), seed=2)
    drawn = []
    for _ in range(3):
        simulation.step(1)
        drawn += [simulation.variable(name) for name in ("first", "second", "p", "q")]
    numbers = np.concatenate([np.ravel(one) for one in drawn])
    assert len(set(numbers)) == len(numbers)
    assert (numbers.mean(), numbers.std()) == pytest.approx((0, 1), abs=0.1)
    assert abs(simulation.variable("same")).max() < 1e-14


def test_a_failed_step_leaves_the_variables_and_parameters_of_the_last_good_one(start):
    mix = MixedSystem("water", "ion", count=12)
    add_custom_pairs(mix)
    text = """n = n + 1 | c = n | w := n | k = 0
        while k < 3 | x := x + 0.2 | last = energy | k = k + 1 | end
        if n = 4 | v := log(-n) | end"""
    simulation = start(*parts_of(mix, program(text, n=0, k=0, last=0)))
    before = simulation.positions()
    with pytest.raises(tessera.Error, match="unstable at step 4"):
        simulation.step(9)
    assert (simulation.variable("n"), simulation.parameters["c"]) == (3, 3)
    assert (simulation.variable("w") == 3).all()
    assert simulation.positions() == near(before + 1.8)
    assert simulation.measure().potential_energy == pytest.approx(simulation.variable("last"))


def test_variables_are_set_saved_rebuilt_and_handed_to_openmm(start, folder):
    mix, integrator = with_offsets(), adaptive()
    integrator.addPerDofVariable("label", 4)
    simulation = start(*parts_of(mix, integrator), deterministic=True)
    simulation.set_variable("label", mix.positions)
    simulation.set_parameter("a", 0.98)
    simulation.set_settings(step_size=0.0004)
    integrator.setGlobalVariableByName("work", 1000)
    simulation.step(3)
    simulation.save(folder / "checkpoint")

    def ahead():
        simulation.step(2)
        return simulation.time, simulation.parameters, simulation.variable("work")

    wanted = ahead()
    assert (wanted[1]["a"], wanted[2]) == pytest.approx((0.975, 1000), rel=0.1)
    assert wanted[1]["a"] == pytest.approx(0.975)
    simulation.set_variable("label", 0)
    simulation.restore(folder / "checkpoint")
    assert ahead() == wanted
    other = adaptive()
    other.addPerDofVariable("label", 0)
    context = mix.context(other)
    context.setState(simulation.state())
    assert other.getGlobalVariableByName("work") == wanted[2]
    assert np.array(other.getPerDofVariableByName("label")) == near(np.array(mix.positions))
    with pytest.raises(tessera.Error, match="no variable heat"):
        simulation.variable("heat")
    integrator.addComputeGlobal("work", "0")
    with pytest.raises(tessera.Error, match="more than its settings and variables"):
        simulation.step(1)


def compound():
    integrator = openmm.CompoundIntegrator()
    integrator.addIntegrator(openmm.VerletIntegrator(0.001))
    integrator.addIntegrator(program(f"v := v + dt*f/m | {DRIFT} | n = n + 1", 0.0005, n=0))
    integrator.addIntegrator(openmm.LangevinMiddleIntegrator(0, 30, 0.0007))
    integrator.addIntegrator(openmm.NoseHooverIntegrator(200, 40, 0.001))
    for k in range(4):
        integrator.getIntegrator(k).setConstraintTolerance(1e-11)
    integrator.getIntegrator(2).setIntegrationForceGroups({0, 1, 2, 9})
    return integrator


def test_a_compound_integrator_switches_and_each_member_keeps_its_settings(start, folder):
    mix = in_groups(MixedSystem("water", "chain", count=8))
    mix.system.addForce(openmm.CMMotionRemover())
    ours, theirs = compound(), compound()
    parts = parts_of(mix, ours)
    simulation, context = start(*parts), mix.context(theirs)
    context.setState(parts[2])
    for leg, member in enumerate([1, 0, 3, 2, 1, 0, 3]):
        for integrator in ours, theirs:
            integrator.setCurrentIntegrator(member)
            if leg == 1:
                integrator.setStepSize(0.0008)
        simulation.step(2)
        theirs.step(2)
        if leg == 3:
            simulation.save(folder / "checkpoint")
            simulation.select_integrator(0)
            simulation.restore(folder / "checkpoint")
        assert simulation.current_integrator == member
    state = context.getState(positions=True)
    assert simulation.positions() == near(plain(state.getPositions(asNumpy=True)), 1e-7)
    assert simulation.time == pytest.approx(plain(state.getTime()))
    assert simulation.variable("n", integrator=1) == 4
    context.setState(simulation.state())
    with pytest.raises(tessera.Error, match="integrator 4"):
        simulation.select_integrator(4)


def test_what_is_saved_has_the_latest_setters(start, folder):
    integrator = program("count = count + 1", count=0)
    simulation = start(*parts_of(MixedSystem("water", count=8), integrator))
    integrator.setStepSize(0.0005)
    simulation.save(folder / "checkpoint")
    integrator.setGlobalVariableByName("count", 31.25)
    assert "31.25" in openmm.XmlSerializer.serialize(simulation.state())
    simulation.restore(folder / "checkpoint")
    assert simulation.step_size == 0.0005
