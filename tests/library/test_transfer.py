"""ATMForce in live simulations, against OpenMM's Reference."""

import custom_forces
import numpy as np
import openmm
import pytest
from conftest import plain
from mixed_system import MixedSystem, add_nonbonded_force, with_mild_offsets
from openmm import NonbondedForce
from test_implicit_solvent import add_custom, add_obc
from transfer import GENERAL, LINEAR, USUAL, displace, gap, into_gaps, swapped, wrap
from world import WORLD, context_like, near, parts_of, verlet

import tessera


def small(**keywords):
    return MixedSystem("chain", "four_site", "ion", count=31, **keywords)


def start_with(start, mix, integrator=None, **options):
    return start(mix.system, integrator, mix.context().getState(positions=True), **options)


def assert_agrees(simulation, mix, groups=-1, tolerance=1e-7):
    context = context_like(mix, simulation)
    energy, forces = mix.reference(context, groups)
    found = simulation.energy(groups)
    assert found.potential_energy == pytest.approx(energy, rel=tolerance)
    assert simulation.forces(groups) == near(forces, tolerance)
    state = context.getState(forces=True, parameterDerivatives=True, groups=groups)
    wanted = dict(state.getEnergyParameterDerivatives())
    derivatives = {name: found.parameter_derivatives.get(name, 0) for name in wanted}
    assert derivatives == pytest.approx(wanted, rel=10 * tolerance, abs=1e-9)
    u1, u0, energy = map(plain, mix.atm.getPerturbationEnergy(context))
    own = simulation.transfer_energies()
    assert (own.u0, own.u1, own.energy) == pytest.approx((u0, u1, energy), rel=10 * tolerance)
    assert own.perturbation == pytest.approx(u1 - u0, rel=1e-5, abs=10 * tolerance * abs(u0))


@pytest.mark.parametrize(
    ("method", "text", "move", "options"),
    [
        ("PME", USUAL, into_gaps, {"mesh_strategy": "slabs"}),
        ("LJPME", GENERAL, swapped, {"deterministic": True}),
        ("Ewald", LINEAR, swapped, {}),
        ("CutoffPeriodic", "u1-u0", into_gaps, {}),
        ("NoCutoff", USUAL, into_gaps, {"deterministic": True}),
        ("CutoffNonPeriodic", GENERAL, swapped, {}),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_every_class_inside(start, method, text, move, options):
    box = {"box": np.diag([2.1, 2.0, 1.95])} if method == "Ewald" else {}
    mix = MixedSystem("chain", "ion", "ion", method=getattr(NonbondedForce, method), **box)
    is_periodic = mix.nonbonded.usesPeriodicBoundaryConditions()
    custom_forces.add_terms(mix, is_periodic)
    custom_forces.add_centroids(mix, is_periodic)
    custom_forces.add_positioned_terms(mix)
    pairs = custom_forces.add_pairs(mix, cutoff=0.55)
    pairs.setUseLongRangeCorrection(method == "PME")
    grouped = custom_forces.add_pairs(mix, "lambda*size1*size2/(r+0.1)^8/1e3")
    grouped.addInteractionGroup(range(9), range(3, 60))
    grouped.setUseLongRangeCorrection(method == "CutoffPeriodic")
    move(wrap(mix, text))
    assert_agrees(
        start_with(start, mix, **options), mix, tolerance=1e-6 if method == "PME" else 1e-7
    )


def test_more_neighbours_than_the_density_suggests(start):
    mix = MixedSystem("ion", box=np.diag([8.0, 8, 8]), method=NonbondedForce.CutoffPeriodic)
    mix.positions[1:50] = mix.random.uniform(1, 1.6, (49, 3))
    displace(wrap(mix, LINEAR), [0], 1.3 - mix.positions[0])
    displace(mix, [1, 60], (0.1, 0, 0))
    assert_agrees(start_with(start, mix), mix)


def test_the_same_classes_outside_keep_their_displaced_atoms(start):
    mix = small()
    add_nonbonded_force(mix, NonbondedForce.PME, 0.5).setName("outer")
    custom_forces.add_pairs(mix).setName("outer")
    custom_forces.add_pairs(mix, "lambda*depth1*depth2*exp(-9*r)")
    add_nonbonded_force(mix, NonbondedForce.CutoffNonPeriodic, 0.9)
    into_gaps(wrap(mix, USUAL, lambda force: force.getName() != "outer"))
    mix.atm.setForceGroup(9)
    integrator = verlet()
    integrator.setIntegrationForceGroups({0})
    simulation = start(*parts_of(mix, integrator))
    for groups in -1, 1 << 9, 1:
        assert_agrees(simulation, mix, groups)


@pytest.mark.parametrize("has_box", [False, True])
@pytest.mark.parametrize(
    ("add", "method"), [(add_obc, "NoCutoff"), (add_custom, "CutoffNonPeriodic")]
)
def test_an_implicit_solvent_inside(start, add, method, has_box):
    mix = small(method=getattr(NonbondedForce, "PME" if has_box else method))
    add(mix, method, 1.1)
    swapped(wrap(mix))
    displace(mix, mix.molecules[9], (-4, 3, 0))
    simulation = start(*parts_of(mix, verlet(), 3))
    simulation.step(10)
    assert_agrees(simulation, mix)


@pytest.mark.parametrize("text", [USUAL, GENERAL], ids=["usual", "general"])
def test_parameters_and_offsets_of_displaced_atoms_change(start, text):
    mix = with_mild_offsets()
    into_gaps(wrap(mix, text))
    displace(mix, mix.molecules[1][:2], (0.003, 0, 0.002))
    simulation = start_with(start, mix)
    for name, value in ("a", 0.3), ("b", 0.6), ("share", 0.8):
        simulation.set_parameter(name, value)
        assert_agrees(simulation, mix)


def test_updates_change_the_displacements_and_which_atoms_have_them(start):
    mix = wrap(small())
    simulation = start(*parts_of(mix, verlet()))
    assert simulation.transfer_energies().perturbation == 0
    for change in into_gaps, lambda m: displace(m, m.molecules[0], gap(m)), swapped:
        change(mix)
        simulation.update(*tessera.updates_of(mix.atm, 0))
        simulation.step(3)
        assert_agrees(simulation, mix)
    with pytest.raises(tessera.Error, match="names a particle that the System lacks"):
        simulation.update(tessera.Update([0], [[0] * 6 + [999, 1, -1, -1]], 0))
    assert_agrees(simulation, mix)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("way", [1, -1])
def test_a_clash_in_either_state_does_no_harm(start, device, way, deterministic):
    """In the reverse direction, it is the undisplaced atoms that lie in one place."""
    mix = MixedSystem("ion", "water", count=16)
    ion, other, home = 0, mix.molecules[10][0], mix.positions[0]
    if way < 0:
        mix.positions[ion] = mix.positions[other] + 1e-9
    displace(wrap(mix), [ion], way * (mix.positions[other] + 1e-9 - home))
    mix.atm.setGlobalParameterDefaultValue(1, way)
    precision = {"precision": "mixed"} if device == "gpu" else {}
    simulation = start(*parts_of(mix, verlet()), deterministic=deterministic, **precision)
    assert way * simulation.transfer_energies().perturbation > 1e60
    energy, forces = mix.reference()
    assert simulation.energy().potential_energy == pytest.approx(energy, rel=1e-4)
    rest = np.delete(np.arange(len(forces)), [ion, other])
    assert simulation.forces()[rest] == near(forces[rest], 1e-4)
    simulation.step(20)
    assert_agrees(simulation, mix, tolerance=1e-4)


def test_a_state_without_a_finite_energy_does_harm_only_with_a_weight(start):
    mix = MixedSystem("ion", count=8)
    wall = openmm.CustomExternalForce("sqrt(5-x)")
    wall.addParticle(0)
    mix.system.addForce(wall)
    displace(wrap(mix, LINEAR), [0], (7, 0, 0))
    mix.atm.setGlobalParameterDefaultValue(0, 0)
    simulation = start(*parts_of(mix, verlet()))
    simulation.step(5)
    assert simulation.forces() == near(mix.reference(context_like(mix, simulation))[1], 1e-7)
    assert simulation.transfer_energies().u1 == pytest.approx(np.finfo(np.float32).max)
    simulation.set_parameter("share", 0.1)
    with pytest.raises(tessera.Error, match="not finite"):
        simulation.measure()


def test_the_impulse_of_the_cutoff_is_that_of_the_states(start):
    """A displacement of almost nothing moves pairs from the lists to the states."""
    mix = MixedSystem("water", "chain", method=NonbondedForce.CutoffPeriodic)
    custom_forces.add_pairs(mix)
    wanted = start_with(start, mix).measure().pressure_tensor
    displace(wrap(mix, LINEAR), range(40), (1e-12, 0, 0))
    assert start_with(start, mix).measure().pressure_tensor == near(wanted)


@pytest.mark.parametrize("text", [USUAL, GENERAL], ids=["usual", "general"])
def test_multiple_time_steps_as_in_atom_openmm(start, text):
    mix = small()
    into_gaps(wrap(mix, text, lambda force: isinstance(force, NonbondedForce)))
    mix.atm.setForceGroup(1)
    integrator = openmm.MTSIntegrator(0.001, [(1, 1), (0, 2)])
    integrator.setConstraintTolerance(1e-11)
    parts = parts_of(mix, integrator, 20 * (WORLD.size > 1))
    simulation, context = start(*parts), mix.context(integrator)
    context.setState(parts[2])
    simulation.step(1)
    integrator.step(1)
    wanted = plain(context.getState(positions=True).getPositions(asNumpy=True))
    assert simulation.positions() == pytest.approx(wanted, abs=1e-7)
    simulation.step(30)
    assert_agrees(simulation, mix)


def test_a_system_without_one_has_no_transfer_energies(start):
    with pytest.raises(tessera.Error, match="has no ATMForce"):
        start_with(start, MixedSystem("ion", count=2)).transfer_energies()
