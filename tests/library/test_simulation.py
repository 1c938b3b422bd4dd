"""Reading and changing a live simulation, against OpenMM."""

import locale
import os
import subprocess

import custom_forces
import numpy as np
import openmm
import pytest
from conftest import plain, table_of
from ellipsoids import BRICK, REAL, ROD, DataFile, Fluid, gay_berne
from mixed_system import MixedSystem, add_nonbonded_force, with_offsets
from mpi4py import MPI
from openmm import NonbondedForce, unit
from world import WORLD, context_like, mixture, near, once, parts_of, verlet

import tessera
from tessera import Update

METHODS = NonbondedForce.PME, NonbondedForce.NoCutoff, NonbondedForce.CutoffNonPeriodic


def assert_like_openmm(mix, simulation, tolerance=1e-7):
    energy, forces = mix.reference(context_like(mix, simulation))
    assert simulation.forces() == near(forces, tolerance)
    assert simulation.measure().potential_energy == near(energy, tolerance)


def test_energies_by_force_and_group_are_openmms(start):
    mix = custom_forces.add_everything(with_offsets())
    mix.nonbonded.setReciprocalSpaceForceGroup(31)
    mix.angles.setForceGroup(2)
    simulation = start(*parts_of(mix))
    assert_like_openmm(mix, simulation)
    found, context = simulation.measure(), mix.context()
    assert found.group_energies == near([mix.reference(context, {k})[0] for k in range(32)], 1e-7)
    assert simulation.force_names == [force.getName() for force in mix.system.getForces()]
    assert found.force_energies[0] + found.force_energies[[1, 3, 4, 5]].sum() == near(
        found.group_energies[[0, 31]].sum()
    )
    derivatives = context.getState(parameterDerivatives=True).getEnergyParameterDerivatives()
    assert found.parameter_derivatives == pytest.approx({"lambda": derivatives["lambda"]}, rel=1e-7)
    assert simulation.parameters == {"a": 1, "b": 0, "lambda": 0.7}
    assert simulation.box == near(mix.box)


def test_steps_and_measurements_are_those_of_run(start, folder, device):
    mix = mixture()
    context = mix.context(openmm.LangevinMiddleIntegrator(300, 5, 0.001))
    context.setStepCount(7)
    files = once(lambda: tessera.export(context, folder))
    options = {
        "seed": 3,
        "deterministic": True,
        "pressure": 1 * unit.bar,
        "dt": 0.5 * unit.femtosecond,
        "integrator_kind": "v-rescale",
        "mesh": "pme",
        "precision": "double",
    }
    tessera.command("run", *files, steps=60, out=folder / "out", device=device, **options)
    simulation = start(*files, **options)
    simulation.step(60)
    found, row = simulation.measure(), table_of(folder / "out")[-1]
    assert (simulation.current_step, simulation.time) == (67, pytest.approx(0.03))
    for name in "potential_energy", "kinetic_energy", "temperature", "pressure":
        assert getattr(found, name) == pytest.approx(row[name], rel=1e-7)
    for name in "xx", "yy", "zz", "xy", "xz", "yz":
        a, b = map("xyz".index, name)
        assert found.pressure_tensor[[a, b], [b, a]] == pytest.approx(
            row[f"pressure_{name}"], rel=1e-7
        )
    assert np.diag(simulation.box) == pytest.approx([row[f"box_{axis}"] for axis in "xyz"])

    later = start(*files, **options)
    later.restore(folder / "out/checkpoint")
    assert (later.positions() == simulation.positions()).all()
    later.save(folder / "out/checkpoint")
    with pytest.raises(tessera.Error, match="holds a run with the options"):
        tessera.command("run", *files, steps=90, out=folder / "out", device=device, **options)


def test_charge_derivatives_are_the_energys_slope(start):
    mix = MixedSystem("ion")
    add_nonbonded_force(mix, NonbondedForce.CutoffPeriodic, 0.7)
    simulation = start(*parts_of(mix))
    forces = simulation.forces()
    for index in 0, 6:
        force, slope = mix.system.getForce(index), 0
        charge, *rest = force.getParticleParameters(5)
        for change in 0.5, -0.5, 0:
            force.setParticleParameters(5, plain(charge) + change, *rest)
            slope += 2 * change * mix.reference()[0]
        assert simulation.charge_derivatives(index)[5] == pytest.approx(slope, rel=1e-6)
    assert simulation.forces() == near(forces)
    with pytest.raises(tessera.Error, match="has 2 NonbondedForces"):
        simulation.charge_derivatives()
    with pytest.raises(tessera.Error, match="force 1 is not a NonbondedForce"):
        simulation.charge_derivatives(1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("moves", [False, True])
def test_a_new_state_counts_like_a_fresh_one(start, method, moves):
    mix, other = (
        mixture(method=method),
        mixture(method=method, seed=2, box=np.diag([2.9, 2.3, 2.0])),
    )
    simulation = start(*parts_of(mix, verlet() if moves else None))
    simulation.step(20) if moves else simulation.measure()
    mix.box, mix.positions = other.box, [x + 5 for x in other.positions]
    system, _, state = parts_of(mix, com_speed=3)
    box = state.getPeriodicBoxVectors() if method == NonbondedForce.PME else None
    simulation.set_state(state.getPositions(), state.getVelocities(asNumpy=True), box)
    assert simulation.positions() == near(plain(state.getPositions(asNumpy=True)))
    assert_like_openmm(mix, simulation)
    fresh = start(system, verlet() if moves else None, state)
    for one in (simulation, fresh) if moves else ():
        one.step(30)
    assert simulation.velocities() == near(fresh.velocities(), 1e-4)
    assert simulation.measure().kinetic_energy == near(fresh.measure().kinetic_energy, 1e-5)


def test_the_mesh_follows_a_new_box(start):
    mix = MixedSystem("water", "ion")
    simulation = start(*parts_of(mix, verlet()), mesh="esp")
    simulation.set_state(box=1.8 * mix.box)
    mix.nonbonded.setPMEParameters(6, 128, 128, 128)
    mix.box = 1.8 * mix.box
    exact = once(lambda: mix.reference()[1])
    assert np.linalg.norm(simulation.forces() - exact) < 1e-3 * np.linalg.norm(exact)


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_state_that_is_refused_changes_nothing(start, method):
    mix = mixture(method=method)
    simulation = start(*parts_of(mix, verlet()))
    good, energy = simulation.positions(), simulation.measure().potential_energy
    lost, torn, flat, far = (good.copy() for _ in range(4))
    lost[5, 1], torn[1], flat[:3] = (
        np.nan,
        good[1] + 1,
        good[0] + [[0, 0, 0], [0.1, 0, 0], [0.2, 0, 0]],
    )
    far[mix.molecules[2]] += 2e7
    refusals = [
        ({"positions": lost}, "position of particle 5"),
        ({"positions": torn}, "are constrained to"),
        ({"positions": flat}, "constraints on particle 0"),
        ({"velocities": good[1:]}, "must have the shape"),
    ]
    if method == NonbondedForce.PME:
        refusals += [
            ({"box": np.eye(3)}, "over half the new box"),
            ({"box": 3 * np.ones((3, 3))}, "along x"),
        ]
    else:
        refusals += [
            ({"box": mix.box}, "not periodic"),
            ({"positions": far}, "need a box of over|past mixed precision"),
        ]
    for keywords, message in refusals:
        with pytest.raises(tessera.Error, match=message) as caught:
            simulation.set_state(**keywords)
        assert caught.value.status == 2
        assert simulation.measure().potential_energy == near(energy)
    simulation.step(10)
    assert_like_openmm(mix, simulation)


def test_parameters_change_between_steps(start):
    mix = custom_forces.add_everything(with_offsets())
    simulation = start(*parts_of(mix, verlet()), set={"b": 0.2})
    for name, value in ("a", 0.4), ("lambda", 0.1), ("b", 1):
        simulation.step(10)
        simulation.set_parameter(name, value)
        assert simulation.parameters[name] == value
        assert_like_openmm(mix, simulation)
    for name, value, message in (
        ("a", -9, "below 0"),
        ("c", 1, "no global"),
        ("b", np.inf, "finite"),
    ):
        with pytest.raises(tessera.Error, match=message):
            simulation.set_parameter(name, value)
    assert simulation.parameters == {"a": 0.4, "b": 1, "lambda": 0.1}


def test_a_barostat_heeds_its_new_pressure(start):
    mix = MixedSystem("water")
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300, 1))
    parts = parts_of(mix, openmm.LangevinMiddleIntegrator(300, 5, 0.001))
    changed, fresh = start(*parts, seed=1), start(*parts, seed=1, pressure="-3000bar")
    changed.set_parameter("MonteCarloPressure", -3000 * unit.bar)
    for simulation in changed, fresh:
        simulation.step(20)
    assert changed.box == near(fresh.box)
    assert np.linalg.det(changed.box) > 1.02 * np.linalg.det(mix.box)
    with pytest.raises(tessera.Error, match="held at -3000"):
        fresh.set_parameter("MonteCarloPressure", 1)


def test_a_flexible_box_is_given_as_openmm_takes_it(start):
    mix = MixedSystem("ion", box=np.array([[2.1, 0, 0], [1.05, 2, 0], [-1.05, 1, 2]]))
    mix.system.addForce(openmm.MonteCarloFlexibleBarostat(1, 300, 1))
    simulation, context = start(*parts_of(mix, verlet()), seed=1), mix.context()
    for _ in range(10):
        simulation.step(5)
        context.setPeriodicBoxVectors(*simulation.box)
    assert simulation.box[1, 0] != 1.05


def change_everything(mix):
    """Changes the System, and returns the same as updates. An exclusion becomes an interaction."""
    force, random = mix.nonbonded, np.random.default_rng(5)
    particles = random.choice(len(mix.positions), 40, replace=False)
    rows = random.uniform((-0.5, 0.05, 0), (0.5, 0.1, 0.5), (40, 3))
    for index, row in zip(particles, rows, strict=True):
        force.setParticleParameters(index, *row)
    for index, row in zip((1, 6), rows, strict=False):
        force.setExceptionParameters(index, *force.getExceptionParameters(index)[:2], *row)
    bonds, pairs = mix.system.getForce(6), mix.system.getForce(12)
    bonds.setBondParameters(2, *bonds.getBondParameters(2)[:2], [77])
    pairs.setParticleParameters(9, [0.21, 3])
    return (
        Update(particles, [force.getParticleParameters(k) for k in particles]),
        Update([1, 6], rows[:2], exceptions=True),
        Update([2], [[77]], force=6),
        Update([9], [[0.21, 3]], force=12),
    )


@pytest.mark.parametrize("moves", [False, True])
def test_updates_give_the_energy_of_a_fresh_simulation(start, moves):
    mix = custom_forces.add_everything(with_offsets())
    simulation = start(*parts_of(mix, verlet() if moves else None, com_speed=5))
    simulation.set_parameter("b", 0.5)
    simulation.step(40) if moves else simulation.measure()
    positions, velocities = simulation.positions(), simulation.velocities()
    first, *others = change_everything(mix)
    simulation.update(Update(first.indices, np.ones((40, 3))))
    simulation.update(first)
    simulation.update(*others)
    assert simulation.positions() == near(positions, 1e-14)
    assert (simulation.velocities() == velocities).all()
    assert simulation.current_step == 40 * moves
    assert_like_openmm(mix, simulation)
    fresh = start(
        mix.system, context_like(mix, simulation).getState(positions=True, parameters=True)
    )
    assert simulation.measure().force_energies == near(fresh.measure().force_energies, 1e-10)


def test_charges_can_come_into_a_system_without_any(start):
    mix = MixedSystem("ion")
    rows = [mix.nonbonded.getParticleParameters(k) for k in range(64)]
    simulation = start(*parts_of(mix, verlet()))
    simulation.update(Update(range(64), [[0, *row[1:]] for row in rows]))
    simulation.step(5)
    simulation.update(Update(range(64), rows))
    assert_like_openmm(mix, simulation)


def test_an_update_that_is_refused_changes_nothing(start):
    mix = mixture()
    simulation = start(*parts_of(mix, verlet()))
    good = Update([0], [[1, 0.3, 1]])
    for bad, message in (
        (Update([9999], good.values), "no particle 9999"),
        (Update([-1], good.values, exceptions=True), "no exception -1"),
        (Update([0], [[1, 0.3, -1]]), "not negative"),
        (Update([0], [[1, 2]]), "takes 3 numbers"),
        (Update([0], [[1, 2]], force=1, exceptions=True), "HarmonicBondForce. has no exceptions"),
        (Update([0], [[1, np.nan]], force=1), "must be finite"),
        (Update([0], [[0.5, 0, 1]], force=3), "must be whole"),
        (Update([0], [[2]], force=5), "no such map"),
        (Update([0], [1], force=5, table=2), "no table 2"),
        (Update([9], [1], force=5, table=0), "no table value 9"),
        (Update([0], [[1]], force=99), "no force 99"),
        (Update([0.5], good.values), "whole indices"),
    ):
        with pytest.raises(tessera.Error, match=message):
            simulation.update(good, bad)
    simulation.update()
    assert_like_openmm(mix, simulation)


def test_a_checkpoint_holds_the_changes_and_goes_on_exactly(start, folder):
    mix = custom_forces.add_everything(with_offsets())
    parts = parts_of(mix, openmm.LangevinMiddleIntegrator(300, 5, 0.0005))
    first, second = (start(*parts, deterministic=True) for _ in range(2))
    with pytest.raises(tessera.Error, match="the options"):
        start(*parts, friction=2).save(folder / "other")
        first.restore(folder / "other")
    alone = start(*parts, comm=MPI.COMM_SELF)
    first.update(*change_everything(mix))
    first.set_state(box=1.05 * mix.box)
    first.step(15)
    first.set_parameter("a", 0.8)
    first.save(folder / "saved")
    second.set_parameter("b", 1)
    for simulation in second, alone:
        simulation.restore(folder / "saved")
        assert (simulation.current_step, simulation.parameters) == (15, first.parameters)
        assert_like_openmm(mix, simulation, 1e-6)
    for simulation in first, second:
        simulation.step(25)
    assert (first.positions() == second.positions()).all()
    with pytest.raises(tessera.Error, match="cannot write") as caught:
        first.save(folder / "no/such")
    assert caught.value.status == 3


def test_two_simulations_run_side_by_side(start):
    side = WORLD.rank % 2
    half = WORLD.Split(side)
    systems = [
        parts_of(mix, verlet(), com_speed=8) for mix in (mixture(), MixedSystem("water", seed=2))
    ]
    own, whole = start(*systems[side], comm=half), [start(*parts) for parts in systems]
    half.Free()
    for steps in 30, 30:
        for simulation in own, *whole:
            simulation.step(steps)
    assert own.positions() == near([one.positions() for one in whole][side], 1e-5)


def test_bad_input_is_an_error_on_every_rank(start):
    system, integrator, state = parts_of(mixture(), verlet())
    broken = mixture().system
    broken.addForce(openmm.LCPOForce())
    for parts, options, message in (
        ((broken, state), {}, r"<System>:\d+: .*LCPOForce"),
        ((system, "missing.xml"), {}, "missing.xml: cannot open"),
        ((system,), {}, "give a System and a State"),
        ((None,), {}, "no input files"),
        ((system, state), {"steps": 1}, "--steps is not an option of a context"),
        ((system, state), {"devise": "cpu"}, "not known"),
        ((system, state), {"comm": MPI.COMM_NULL}, "MPI_COMM_NULL"),
        ((system, state), {"schedule": "a=0,1,1ps"}, "needs an integrator"),
    ):
        with pytest.raises(tessera.Error, match=message):
            start(*parts, **options)
    with pytest.raises((tessera.Error, ValueError), match="Unsupported object"):
        start(system, 3)
    with pytest.raises(tessera.Error, match="need an Integrator"):
        start(system, state).step(1)
    with (
        start(system, integrator, state) as simulation,
        pytest.raises(tessera.Error, match="-1 steps"),
    ):
        simulation.step(-1)
    with pytest.raises(tessera.Error, match="closed"):
        simulation.measure()


def test_a_simulation_that_blows_up_can_be_mended(start):
    mix = mixture()
    simulation = start(*parts_of(mix, verlet()))
    positions, velocities = simulation.positions(), simulation.velocities()
    simulation.set_state(velocities=1e4 * velocities)
    with pytest.raises(tessera.Error, match="unstable at step") as caught:
        simulation.step(100)
    assert caught.value.status == 4
    simulation.set_state(positions, velocities)
    simulation.step(10)
    assert_like_openmm(mix, simulation)


def test_the_hosts_decimal_comma_changes_nothing(start, folder, monkeypatch):
    command = ["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"]
    if once(lambda: subprocess.run(["env", *command], capture_output=True).returncode):
        pytest.skip("no locale definitions")
    mix = custom_forces.add_everything(with_offsets())
    files = once(lambda: mix.save(folder))
    monkeypatch.setitem(os.environ, "LOCPATH", str(folder))
    locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    try:
        simulation = start(*files, set={"a": 0.5})
        simulation.save(folder / "saved")
        simulation.restore(folder / "saved")
        assert locale.str(0.5) == "0,5"
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")
    assert simulation.parameters["a"] == 0.5
    assert_like_openmm(mix, simulation)


def test_ellipsoids_keep_the_units_of_their_script(start, folder, device):
    fluid = Fluid((ROD, BRICK), units=REAL)
    script = once(lambda: fluid.save(folder, gay_berne(units=REAL)))
    options = {"device": device, "precision": "double"}
    tessera.command("energy", script, forces=folder / "f", **options)
    simulation = start(script)
    assert np.hstack([simulation.forces(), simulation.torques()]) == near(np.loadtxt(folder / "f"))
    assert simulation.positions() == near(fluid.positions)
    assert simulation.box == near(fluid.box)
    tessera.command("run", script, steps=30, out=folder / "out", **options)
    simulation.step(30)
    final, row = DataFile(folder / "out/final.data"), table_of(folder / "out")[-1]
    assert simulation.positions() == near(final.positions)
    assert simulation.orientations() == near(final.quaternions)
    assert simulation.measure().temperature == pytest.approx(row["temperature"])
    with pytest.raises(tessera.Error, match="LAMMPS script is not supported"):
        simulation.set_state(final.positions)


def test_a_setter_after_the_start_is_never_ignored(start):
    mix, integrator = mixture(), openmm.LangevinMiddleIntegrator(300, 1, 0.001)
    barostat = openmm.MonteCarloBarostat(1, 300, 25)
    mix.system.addForce(barostat)
    simulation = start(*parts_of(mix, integrator))
    for target, setting, value, message in [
        (integrator, "StepSize", 0, "step size is given 0"),
        (integrator, "RandomNumberSeed", 5, "randomSeed has changed from 0 to 5"),
        (barostat, "DefaultTemperature", 350, "set_parameter.'MonteCarloTemperature', 350"),
    ]:
        before = getattr(target, f"get{setting}")()
        getattr(target, f"set{setting}")(value)
        with pytest.raises(tessera.Error, match=message):
            simulation.step(1)
        getattr(target, f"set{setting}")(before)
    barostat.setDefaultPressure(200)
    simulation.set_parameter("MonteCarloPressure", 200)
    simulation.step(1)
    mix.system.addForce(openmm.AndersenThermostat(300, 1))
    with pytest.raises(tessera.Error, match="gained or lost"):
        simulation.step(1)
    assert simulation.current_step == 1


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_state_has_units_and_starts_the_next_simulation(start, method):
    mix = mixture(method=method)
    pull = openmm.CustomExternalForce("pull*x")
    pull.addGlobalParameter("pull", 0)
    pull.addGlobalParameter("untouched", 3)
    pull.addParticle(0)
    mix.system.addForce(pull)
    simulation = start(*parts_of(mix, verlet()))
    simulation.set_parameter("pull", 100)
    simulation.step(5)
    state, context = simulation.state(), mix.context()
    assert dict(state.getParameters()) == {"pull": 100}
    context.setState(state)
    wanted = context.getState(positions=True, velocities=True, forces=True)
    for name in "positions", "velocities", "forces":
        theirs = getattr(wanted, f"get{name.title()}")(asNumpy=True)
        ours = getattr(simulation, name)(units=True)
        assert ours.value_in_unit(theirs.unit) == near(getattr(simulation, name)())
    assert_like_openmm(mix, simulation)
    assert plain(wanted.getPositions(asNumpy=True)) == near(simulation.positions())

    later = start(mix.system, verlet(), state)
    for one in simulation, later:
        one.step(5)
    assert (later.current_step, later.time) == (10, pytest.approx(0.01))
    assert later.positions() == near(simulation.positions(), 1e-6)
