"""Force groups, settings, updates and the minimiser of a live simulation, against OpenMM.

TESSERA_SEEDS=300 tries more of the random Systems.
"""

import copy
import os
from pathlib import Path

import numpy as np
import openmm
import pytest
from conftest import plain
from mixed_system import MixedSystem
from random_system import RandomSystem
from world import WORLD, context_like, mixture, near, once, parts_of, verlet

import tessera
from tessera import Update, updates_of

SEEDS = range(int(os.environ.get("TESSERA_SEEDS", "4")))
FIXTURE = Path(__file__).parents[1] / "fixtures/format-4"


def assert_groups_like_openmm(mix, simulation, groups):
    context = context_like(mix, simulation)
    wanted = context.getState(energy=True, forces=True, parameterDerivatives=True, groups=groups)
    forces = plain(wanted.getForces(asNumpy=True))
    forces[[mix.system.isVirtualSite(k) for k in range(len(forces))]] = 0
    found = simulation.energy(groups)
    assert found.potential_energy == pytest.approx(plain(wanted.getPotentialEnergy()), 1e-6, 1e-3)
    assert np.abs(simulation.forces(groups) - forces).max() <= 1e-6 * np.abs(forces).max()
    for name, value in found.parameter_derivatives.items():
        assert value == pytest.approx(wanted.getEnergyParameterDerivatives()[name], 1e-6, 1e-6)


def scale_an_item(force, rng):
    """Scales one parameter of one item, or of all that are like it."""
    kind = type(force).__name__
    noun = tessera.updates.ITEMS[kind][0]
    get, put = (getattr(force, f"{verb}{noun}Parameters") for verb in ("get", "set"))
    if kind == "NonbondedForce" and rng.random() < 0.4:
        noun, get, put = "Exception", force.getExceptionParameters, force.setExceptionParameters
    items = [tessera._inputs.plain(get(k)) for k in range(getattr(force, f"getNum{noun}s")())]
    if not items:
        return
    is_row = kind in ("CustomNonbondedForce", "CustomGBForce")
    rows = [item if is_row or not kind.startswith("Custom") else item[-1] for item in items]
    chosen = rng.randrange(len(items))
    columns = [k for k, value in enumerate(rows[chosen]) if isinstance(value, float)]
    if not columns:
        return
    column, before, alike = rng.choice(columns), rows[chosen].copy(), rng.random() < 0.5
    for k, row in enumerate(rows):
        if k == chosen or (alike and row[columns[0] :] == before[columns[0] :]):
            row[column] = 0.97 * row[column] or (0.01 if column == columns[0] else 0.0)
            put(k, *([items[k]] if is_row else items[k]))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_system_follows_its_changes(start, seed):
    case = RandomSystem(100 + seed)
    mix, rng = case.mix, case.rng
    forces = [
        (k, force)
        for k, force in enumerate(mix.system.getForces())
        if type(force).__name__ in tessera.updates.ITEMS
    ]
    for _, force in forces:
        force.setForceGroup(rng.randrange(4))
    mix.nonbonded.setReciprocalSpaceForceGroup(rng.choice([-1, 4]))
    integrator = openmm.LangevinMiddleIntegrator(300, 5, 0.0005)
    integrator.setIntegrationForceGroups(-1 if seed % 2 else ~(1 << rng.randrange(5)))
    options = case.options(WORLD.size)
    print(*case.features, options)
    simulation = start(*parts_of(mix, integrator), as_given=seed % 3 > 0, **options)
    groups = set(rng.sample(range(5), 3))
    for _ in range(3):
        simulation.step(rng.randint(1, 6))
        for name in sorted({"a", "lambda"} & simulation.parameters.keys()):
            simulation.set_parameter(name, rng.uniform(0.2, 0.6))
        for index, force in rng.sample(forces, min(len(forces), 4)):
            scale_an_item(force, rng)
            simulation.update(*updates_of(force, index))
        assert_groups_like_openmm(mix, simulation, groups)
        simulation.set_state(simulation.positions() * rng.choice([1, 1.003]) + rng.uniform(0, 0.1))
        assert_groups_like_openmm(mix, simulation, integrator.getIntegrationForceGroups())


def add_tabulated(mix):
    compound = openmm.CustomCompoundBondForce(2, "f(distance(p1,p2))*g(k,1)")
    compound.addPerBondParameter("k")
    compound.addBond([3, 5], [1])
    pairs = openmm.CustomNonbondedForce("g(t1,t2)*f(r)")
    pairs.addPerParticleParameter("t")
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setCutoffDistance(0.6)
    pairs.setUseLongRangeCorrection(True)
    for k in range(len(mix.positions)):
        pairs.addParticle([k % 2])
    for k in range(mix.nonbonded.getNumExceptions()):
        pairs.addExclusion(*mix.nonbonded.getExceptionParameters(k)[:2])
    for force in pairs, compound:
        force.addTabulatedFunction("f", openmm.Continuous1DFunction([3, 1, 2, 0], 0, 0.6))
        force.addTabulatedFunction("g", openmm.Discrete2DFunction(2, 2, [1, 2, 2, 3]))
        mix.system.addForce(force)
    return pairs, compound


def test_tables_maps_and_offsets_change_and_are_saved(start, folder):
    mix = mixture()
    mix.nonbonded.addGlobalParameter("a", 0.5)
    mix.nonbonded.addParticleParameterOffset("a", 0, 0.1, 0, 0)
    mix.nonbonded.addExceptionParameterOffset("a", 1, 0.1, 0, 0)
    tabulated = add_tabulated(mix)
    parts = parts_of(mix, verlet())
    simulation, later = start(*parts), start(*parts)
    simulation.set_parameter("a", 0.9)
    for force in tabulated:
        force.getTabulatedFunction(0).setFunctionParameters([5, 4, 1, 0], 0, 0.6)
        force.getTabulatedFunction(1).setFunctionParameters(2, 2, [4, 1, 1, 2])
    mix.maps.setMapParameters(0, 3, range(9))
    mix.maps.setMapParameters(1, 8, np.cos(range(64)))
    own, *atoms = mix.maps.getTorsionParameters(0)
    mix.maps.setTorsionParameters(0, 1 - own, *atoms)
    mix.nonbonded.setParticleParameterOffset(0, "a", 0, 0.3, 0.01, 0.2)
    mix.nonbonded.setExceptionParameterOffset(0, "a", 1, -0.1, 0, 0)
    simulation.update(Update(None, np.cos(range(64)), force=5, table=1))
    for index, force in enumerate(mix.system.getForces()):
        simulation.step(2)
        simulation.update(*updates_of(force, index))
    assert_groups_like_openmm(mix, simulation, -1)
    simulation.save(folder / "saved")
    later.restore(folder / "saved")
    assert later.forces() == near(simulation.forces())


def test_pairs_that_ignore_the_box_follow_updates(start):
    mix = mixture(method=openmm.NonbondedForce.NoCutoff)
    mix.bonds.setUsesPeriodicBoundaryConditions(True)
    simulation = start(*parts_of(mix, verlet()), as_given=True)
    mix.nonbonded.setParticleParameters(3, 0.9, 0.2, 0.3)
    mix.bonds.setBondParameters(0, *mix.bonds.getBondParameters(0)[:3], 1e4)
    for index, force in enumerate((mix.nonbonded, mix.bonds)):
        simulation.step(3)
        simulation.update(*updates_of(force, index))
    simulation.set_state(1.01 * simulation.positions())
    assert_groups_like_openmm(mix, simulation, -1)


def test_all_copies_follow_updates(start):
    mix = MixedSystem("water", "chain")
    mix.angles.setForceGroup(1)
    system, integrator, state = parts_of(mix, verlet())
    simulation = start(system, integrator, state, replicate="2x1x1")
    mix.nonbonded.setParticleParameters(3, 0.9, 0.2, 0.3)
    mix.angles.setAngleParameters(0, *mix.angles.getAngleParameters(0)[:4], 9)
    simulation.update(*updates_of(mix.nonbonded, 0))
    simulation.update(*updates_of(mix.angles, 2))
    fresh = start(system, integrator, state, replicate="2x1x1")
    assert simulation.energy().potential_energy == near(fresh.energy().potential_energy, 1e-10)
    assert simulation.forces({1})[len(mix.positions) :] == near(mix.reference(groups={1})[1], 1e-6)


def test_gay_berne_particles_change(start):
    mix, force = MixedSystem("ion"), openmm.GayBerneForce()
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.8)
    for k in range(64):
        force.addParticle(0.2, 1, k ^ 1, -1, 0.3, 0.2, 0.2, 1.2, 1, 1)
    force.addException(0, 4, 0.2, 0.5)
    index = mix.system.addForce(force)
    simulation = start(*parts_of(mix, verlet()))
    for size in 0.33, 0.36:
        simulation.step(3)
        force.setParticleParameters(5, 0.22, 2, 4, -1, size, 0.2, 0.2, 1.5, 1, 1)
        force.setExceptionParameters(0, 0, 4, size, 3)
        simulation.update(*updates_of(force, index))
        assert simulation.forces() == near(start(mix.system, simulation.state()).forces(), 1e-10)
        assert simulation.energy().potential_energy == near(
            mix.reference(context_like(mix, simulation))[0], 1e-6
        )
    with pytest.raises(tessera.Error, match="needs a yparticle"):
        simulation.update(Update([0], [[0.2, 1, 0.3, 0.2, 0.1, 1, 1, 1]], index))


@pytest.mark.parametrize(
    ("integrator", "setters"),
    [
        (openmm.LangevinMiddleIntegrator(0, 20, 0.001), {"Friction": 90, "StepSize": 0.0007}),
        (
            openmm.NoseHooverIntegrator(100, 50, 0.001),
            {"Temperature": 500, "CollisionFrequency": 9},
        ),
        (openmm.BrownianIntegrator(0, 500, 0.001), {"Friction": 900, "IntegrationForceGroups": 1}),
    ],
)
def test_an_integrators_setters_are_followed(start, integrator, setters):
    mix, integrator = mixture(), copy.copy(integrator)
    mix.angles.setForceGroup(1)
    integrator.setConstraintTolerance(1e-11)
    parts = parts_of(mix, integrator)
    simulation, context = start(*parts), mix.context(integrator)
    context.setState(parts[2])
    for name, value in *setters.items(), ("ConstraintTolerance", 1e-12):
        getattr(integrator, f"set{name}")(value)
        simulation.step(4)
        integrator.step(4)
    wanted = context.getState(positions=True)
    assert simulation.positions() == near(plain(wanted.getPositions(asNumpy=True)), 1e-7)
    assert simulation.time == pytest.approx(plain(wanted.getTime()))


def test_bad_settings_are_refused(start):
    simulation = start(*parts_of(mixture(), verlet()))
    for settings, message in (
        ({"temperature": 300}, "Verlet integrator has no temperature"),
        ({"step_size": np.nan}, "above 0"),
        ({"barostat_frequency": 5}, "needs just one barostat"),
        ({"barostat_frequency": 0.5}, "whole number"),
        ({"groups": [32]}, "from 0 to 31"),
        ({"dt": 1}, "none of the settings"),
    ):
        with pytest.raises(tessera.Error, match=message):
            simulation.set_settings(**settings)
    simulation.step(2)
    assert simulation.time == 0.002


def test_a_state_as_given_is_openmms(start):
    mix = mixture()
    system, integrator, state = parts_of(mix, verlet())
    tessera.check(system, integrator)
    simulation, context = start(system, integrator, state, as_given=True), mix.context()
    noise = np.random.default_rng(1).normal(size=(len(mix.positions), 3))
    positions = plain(state.getPositions(asNumpy=True)) + 0.002 * noise
    simulation.set_state(positions, noise)
    assert simulation.positions() == near(positions, 1e-14)
    context.setPositions(positions)
    context.computeVirtualSites()
    simulation.place_sites()
    assert simulation.positions() == near(plain(context.getState(True).getPositions(True)))
    assert_groups_like_openmm(mix, simulation, -1)
    simulation.constrain_positions()
    simulation.constrain_velocities()
    context.setPositions(simulation.positions())
    context.setVelocities(
        noise * [[system.getParticleMass(k)._value > 0] for k in range(len(noise))]
    )
    context.applyVelocityConstraints(1e-12)
    wanted = plain(context.getState(velocities=True).getVelocities(True))
    assert simulation.velocities() == near(wanted, 1e-6)
    assert simulation.grid() == (4.2, 24, 25, 21)


def test_a_minimum_is_written_as_a_state(start, folder):
    mix, energies = MixedSystem("water", "chain", count=12), []
    integrator = openmm.NoseHooverIntegrator(300, 50, 0.001)
    simulation = start(*parts_of(mix, integrator))
    simulation.minimize(5, report=lambda _k, energy, *_arrays: energies.append(energy))
    state = simulation.state(energy=True, forces=True)
    energy, forces = mix.reference(context_like(mix, simulation))
    assert plain(state.getPotentialEnergy()) == pytest.approx(energy, abs=1e-4)
    assert plain(state.getForces(asNumpy=True)) == near(forces, 1e-6)
    assert once(lambda: energies[-1]) == pytest.approx(energy, abs=1e-4)
    context = context_like(mix, simulation)
    openmm.LocalEnergyMinimizer.minimize(context, 10, 20)
    assert mix.reference(context)[0] > energy - 1
    with pytest.raises((ZeroDivisionError, tessera.Error), match="division"):
        simulation.minimize(0.01, report=lambda *_all: 1 / 0)

    simulation.step(10)
    simulation.save_state(folder / "state.xml")
    later = start(mix.system, integrator, folder / "state.xml")
    for one in simulation, later:
        one.step(10)
    assert later.velocities() == near(simulation.velocities(), 1e-6)


def test_stored_settings_are_restored(start):
    """The context had taken 3 steps of 1 fs and 2 of 0.5 fs, and had stiffened a bond."""
    files = [FIXTURE.with_name("format-3") / f"{name}.xml.gz" for name in ("system", "state")]
    simulation = start(*files, integrator_kind="verlet", dt="1fs")
    simulation.restore(FIXTURE / "context.checkpoint")
    assert simulation.energy().potential_energy == pytest.approx(-0.6867452538, abs=1e-6)
    simulation.step(2)
    assert (simulation.current_step, simulation.time) == (7, pytest.approx(0.005))


@pytest.mark.parametrize(
    "options", [{}, {"coulomb_cutoff": "0.5nm"}, {"mesh_strategy": "multilevel", "mesh_levels": 2}]
)
def test_groups_with_none_or_half_of_a_sum_that_esp_gives(start, options):
    mix = mixture()
    mix.nonbonded.setForceGroup(1)
    mix.nonbonded.setReciprocalSpaceForceGroup(2)
    simulation = start(*parts_of(mix, verlet()), mesh="esp", **options)
    for groups in {0}, {1}, {0, 2}:
        energy, forces = mix.reference(context_like(mix, simulation), groups)
        assert simulation.forces(groups) == near(forces, 1e-6)
        assert simulation.energy(groups).potential_energy == pytest.approx(energy)
