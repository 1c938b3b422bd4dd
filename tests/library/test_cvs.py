"""CustomCVForce and the forces of shapes in live simulations, against OpenMM's Reference."""

import copy
import functools
import re

import numpy as np
import openmm
import pytest
from conftest import plain
from custom_forces import add_pairs, chains_of
from cv_forces import (
    biased,
    cv_force,
    double_table,
    entangled,
    made_by,
    reference_of,
    shapes,
    taken_from,
    terms,
    torsion_bias,
    values_in,
)
from mixed_system import MixedSystem, add_nonbonded_force
from openmm import NonbondedForce
from test_derivatives import BAR
from test_implicit_solvent import add_custom, add_obc
from test_plugins import arrays_in
from world import context_like, near, once, parts_of, verlet

import tessera
from tessera import Update


def small(**keywords):
    return MixedSystem("chain", "four_site", "ion", count=43, **keywords)


def assert_agrees(simulation, mix, groups=-1, tolerance=1e-7):
    context = context_like(mix, simulation)
    energy, forces = mix.reference(context, groups)
    found = simulation.energy(groups)
    assert found.potential_energy == pytest.approx(energy, rel=tolerance)
    assert simulation.forces(groups) == near(forces, tolerance)
    state = context.getState(parameterDerivatives=True, groups=groups)
    wanted = dict(state.getEnergyParameterDerivatives())
    derivatives = {name: found.parameter_derivatives.get(name, 0) for name in wanted}
    assert derivatives == pytest.approx(wanted, rel=tolerance, abs=1e-9)
    assert simulation.collective_variables() == pytest.approx(values_in(context), rel=tolerance)


def start_with(start, mix, integrator=None, **options):
    state = mix.context().getState(positions=True, velocities=True)
    return start(mix.system, integrator, state, **options)


@pytest.mark.parametrize("periodic", [False, True])
def test_terms_and_shapes_of_every_class(start, periodic):
    mix = MixedSystem("chain", "ion" if periodic else "five_site")
    if periodic:
        mix.wrap_atoms()
    mix.system.addForce(entangled([*terms(mix, periodic), *shapes(mix)]))
    for force in shapes(mix):
        mix.system.addForce(force)
    assert_agrees(start_with(start, mix, deterministic=periodic), mix)


def with_tail(mix):
    add_pairs(mix, "lambda*size1*size2/r^6/1e3").setUseLongRangeCorrection(True)


PAIRS = {
    "ljpme": functools.partial(add_nonbonded_force, method=NonbondedForce.LJPME, cutoff=0.5),
    "no cutoff": functools.partial(add_nonbonded_force, method=NonbondedForce.NoCutoff, cutoff=1),
    "custom": add_pairs,
    "obc": functools.partial(add_obc, method="CutoffPeriodic"),
    "custom gb": functools.partial(add_custom, method="CutoffNonPeriodic"),
}


def test_pairs_of_every_class_beside_the_systems_own(start):
    mix = small()
    mix.system.addForce(entangled(made_by(mix, *PAIRS.values()), scale=300))
    add_pairs(mix)
    assert_agrees(start_with(start, mix), mix, tolerance=1e-6)


@pytest.mark.parametrize("method", ["CutoffPeriodic", "CutoffNonPeriodic", "NoCutoff"])
def test_more_small_interaction_groups_than_there_are_pair_lists(start, method):
    """The groups overlap. A table of a later force is overwritten, and one of theirs replaced."""
    mix, forces = small(method=NonbondedForce.NoCutoff), []
    for k in range(9):
        force = openmm.CustomNonbondedForce("f(r)*(w1+w2)" if k % 2 else "c*f(r)*size1*size2")
        force.setNonbondedMethod(getattr(force, method))
        force.setUseSwitchingFunction(True)
        force.setCutoffDistance(0.6)
        force.setSwitchingDistance(0.3)
        force.addGlobalParameter("c", 0.7)
        if k % 2:
            force.addComputedValue("w", "c*size^2")
        else:
            force.addEnergyParameterDerivative("c")
        force.addPerParticleParameter("size")
        for size in mix.random.uniform(0, 1, len(mix.positions)):
            force.addParticle([size])
        force.addExclusion(7, 1)
        force.addTabulatedFunction("f", openmm.Continuous1DFunction([2, 1, k, 0], 0, 2))
        force.addInteractionGroup(range(k, k + 12), range(5, 90))
        force.addInteractionGroup(range(20), range(3))
        forces.append(force)
    for force in entangled(forces), torsion_bias(mix):
        mix.system.addForce(force)
    simulation = start_with(start, mix)
    assert simulation.box.any() == (method == "CutoffPeriodic")
    bias, pairs = mix.system.getForce(7), mix.system.getForce(6).getCollectiveVariable(2)
    double_table(bias)
    pairs.getTabulatedFunction(0).setFunctionParameters([1, 4, 1, 0], 0, 2)
    pairs.setParticleParameters(7, [9])
    for force, index in (bias, 7), (pairs, simulation.cv_forces["v2"]):
        simulation.update(*tessera.updates_of(force, index))
    assert_agrees(simulation, mix)


@pytest.mark.parametrize("method", ["PME", "NoCutoff"])
def test_a_system_whose_only_nonbonded_force_is_inside(start, method):
    """It has far exceptions beside far bonds, offsets, and a reciprocal group that is ignored."""
    mix = small(method=getattr(NonbondedForce, method))
    far = 0, mix.molecules[41][0]
    mix.bonds.addBond(*far, 1, 5)
    mix.nonbonded.addException(*far, 0.1, 0.3, 0.5)
    mix.nonbonded.setReciprocalSpaceForceGroup(7)
    mix.nonbonded.addGlobalParameter("q", 0)
    mix.nonbonded.addParticleParameterOffset("q", 1, 0.5, 0, 0)
    inner, *others = taken_from(mix, 0)
    for force in entangled([inner], scale=300), *others:
        mix.system.addForce(force)
    simulation = start_with(start, mix)
    assert simulation.force_names[:2] == ["CustomCVForce", "HarmonicBondForce"]
    simulation.set_parameter("q", 1)
    assert_agrees(simulation, mix)
    simulation.update(Update([2], [[0.7, 0.2, 0.3]], simulation.cv_forces["v0"]))
    mix.system.getForce(0).getCollectiveVariable(0).setParticleParameters(2, 0.7, 0.2, 0.3)
    assert_agrees(simulation, mix)
    with pytest.raises(tessera.Error, match=r"not supported where .* collective variable"):
        simulation.charge_derivatives(simulation.cv_forces["v0"])


def test_a_long_range_correction_follows_the_parameters_and_the_box(start):
    mix = small()
    mix.system.addForce(cv_force("a*v^2", {"a": 2}, v=made_by(mix, with_tail)[0]))
    simulation = start_with(start, mix)
    simulation.set_parameter("lambda", 3)
    simulation.set_state(box=1.1 * mix.box)
    assert_agrees(simulation, mix, tolerance=1e-5)


def test_inner_derivatives_count_only_where_every_force_above_asks_for_some(start):
    mix = small()
    first, second = made_by(mix, add_pairs, add_pairs)
    silent = cv_force("2*x", x=cv_force("c*y", {"c": 3}, y=first))
    mix.system.addForce(cv_force("a*(u+w)", {"a": 2}, u=silent, w=second))
    simulation = start_with(start, mix)
    assert simulation.energy().parameter_derivatives["c"] == 0
    assert_agrees(simulation, mix)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (2, 1)])
def test_the_virial_is_the_energys_response_to_a_strain(start, row, column):
    """Without constraints, all atoms are strained alike. A shear would also turn an orientation."""
    mix = MixedSystem("chain", "flexible_four_site", "ion")
    pairs, count = made_by(mix, lambda m: add_pairs(m, switched=True)), 3 + (row == column)
    inner = entangled([*terms(mix, periodic=True)[:-1], *shapes(mix)[:count], *pairs], scale=3000)
    outer = [cv_force("v^2/1e4", v=inner), *shapes(mix)[:count]]
    taken_from(mix, 0)
    for force in outer:
        mix.system.addForce(force)
    simulation = start_with(start, mix)
    positions, virial = simulation.positions(), simulation.measure().pressure_tensor
    strain, energies = np.zeros((3, 3)), []
    for strain[row, column] in -1e-6, 1e-6:
        simulation.set_state(positions + positions @ strain, box=mix.box + mix.box @ strain)
        energies.append(simulation.energy().potential_energy)
    wanted = (energies[0] - energies[1]) / 2e-6 / np.linalg.det(mix.box) / BAR
    assert virial[row, column] == pytest.approx(wanted, rel=1e-6)


def test_any_groups_after_steps_that_leave_some_out(start):
    mix, integrator = biased(with_pairs=True, count=30), verlet()
    integrator.setIntegrationForceGroups({0, 1, 3})
    integrator.setConstraintTolerance(1e-11)
    parts = parts_of(mix, integrator, com_speed=20)
    simulation, context = start(*parts), mix.context(copy.copy(integrator))
    context.setVelocities(parts[2].getVelocities())
    simulation.step(25)
    context.getIntegrator().step(25)
    wanted = plain(context.getState(positions=True).getPositions(asNumpy=True))
    assert simulation.positions() == near(wanted, 1e-7)
    for groups in {2}, {1, 3}:
        assert_agrees(simulation, mix, groups)


def test_a_custom_integrator_takes_single_trees_and_steers_one(start):
    mix, integrator = biased(with_pairs=True, count=20), openmm.CustomIntegrator(0.001)
    integrator.addGlobalVariable("bias", 0)
    integrator.addComputeGlobal("bias", "bias+energy2")
    integrator.addComputeGlobal("k", "k+bias")
    for group in range(4):
        integrator.addComputePerDof("v", f"v+{1 + group}*dt*f{group}/m")
    integrator.addComputePerDof("x", "x+dt*v")
    integrator.addConstrainPositions()
    integrator.setConstraintTolerance(1e-11)
    parts = parts_of(mix, integrator, com_speed=20)
    simulation, context = start(*parts), mix.context(copy.copy(integrator))
    context.setVelocities(parts[2].getVelocities())
    simulation.step(15)
    context.getIntegrator().step(15)
    wanted = plain(context.getState(positions=True).getPositions(asNumpy=True))
    assert simulation.positions() == near(wanted, 1e-7)
    assert simulation.parameters["k"] == pytest.approx(context.getParameter("k"), rel=1e-7)
    assert_agrees(simulation, mix)


@pytest.mark.parametrize("deterministic", [False, True])
def test_updates_of_tables_references_and_inner_terms_outlast_a_checkpoint(
    start, folder, deterministic
):
    mix = biased(count=12)
    simulation = start_with(start, mix, verlet(), deterministic=deterministic)
    orientation, bias, restraint = mix.system.getForces()[6:]
    path = restraint.getCollectiveVariable(0)
    fit, bonds = (path.getCollectiveVariable(k) for k in range(2))
    index = simulation.cv_forces

    double_table(bias)
    orientation.setK(70)
    fit.setReferencePositions(reference_of(mix))
    for k in range(bonds.getNumBonds()):
        bonds.setBondParameters(k, *bonds.getBondParameters(k)[:2], 0.1, 3e4)
    changed = (orientation, 6), (bias, 7), (fit, index["fit"]), (bonds, index["bonds"])
    for _ in range(2):
        simulation.update(*(one for pair in changed for one in tessera.updates_of(*pair)))
        assert_agrees(simulation, mix)
        fit.setParticles([])
        orientation.setParticles([9, 1, 30, 17])
        bonds.setBondParameters(1, *bonds.getBondParameters(1)[:2], 0.2, 1e4)
    simulation.save(folder / "checkpoint")
    resumed = start_with(start, biased(count=12), verlet(), deterministic=deterministic)
    resumed.restore(folder / "checkpoint")
    assert_agrees(resumed, mix)

    everything = np.zeros((len(mix.positions), 4))
    for rows, message in (everything, "none of its particles"), (everything + 2, "chosen by 1"):
        with pytest.raises(tessera.Error, match=message):
            simulation.update(Update(None, rows, index["fit"]))
    assert_agrees(simulation, mix)


class Height(tessera.Plugin):
    fields = "positions", "forces", "energies"

    def __init__(self, view):
        self.view = view

    def apply(self, particles):
        self.view(particles.forces)[:, 2] -= 1
        self.view(particles.energies)[:] += self.view(particles.positions)[:, 2]


def test_a_plugin_as_a_variable(start, folder, device):
    view, _ = arrays_in("numpy" if device == "cpu" else "cupy")
    mix, height = MixedSystem("ion", count=8), openmm.CustomExternalForce("z")
    for atom in range(8):
        height.addParticle(atom)
    mix.system.addForce(cv_force("h^2", h=height))
    stand_in = '<Force type="PluginForce" version="0" plugin="0"/>'
    text = openmm.XmlSerializer.serialize(mix.system)
    text = re.sub(r"(?s)<Force [^>]*CustomExternalForce.*?</Force>", stand_in, text)
    once(lambda: (folder / "system.xml").write_text(text))
    parts = folder / "system.xml", *parts_of(mix, verlet())[1:]
    simulation = start(*parts, plugins=[Height(view)])
    simulation.step(5)
    assert_agrees(simulation, mix)
    with pytest.raises(tessera.Error, match="variable h needs plug-in 0"):
        start(*parts)


def kabsch(x, y):
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    left, _, right = np.linalg.svd(y.T @ x)
    left[:, 2] *= np.linalg.det(left @ right)
    return np.sqrt(np.mean(np.sum((x - y @ left @ right) ** 2, axis=1)))


def test_degenerate_shapes_have_the_right_rmsd_and_finite_forces(start):
    mix = MixedSystem("ion", count=8)
    taken_from(mix, 0)
    x, some = np.array(mix.positions), [0, 2, 5, 7]
    line, plane = np.outer(np.arange(8), [0.1, 0.2, 0.3]), x * [1, 1, 0]
    cube = np.array(list(np.ndindex(2, 2, 2)), dtype=float)
    references = [x, x + 500, x * [-1, -1, 1], -x, line, plane, cube, 0 * x]
    choices = [(y, list(range(8))) for y in references] + [(line, some[:k]) for k in (1, 2, 3)]
    fits = {f"v{k}": openmm.RMSDForce(*choice) for k, choice in enumerate(choices)}
    mix.system.addForce(cv_force("+".join(fits), **fits))
    for choice in choices:
        mix.system.addForce(openmm.OrientationRestraintForce(10, *choice))
    mix.system.addForce(openmm.RGForce([3]))
    simulation = start_with(start, mix)
    for positions in x, line, -cube, x - 30:
        simulation.set_state(positions)
        wanted = [kabsch(positions[chosen], y[chosen]) for y, chosen in choices]
        found = list(simulation.collective_variables().values())
        assert found == pytest.approx(wanted, rel=1e-9, abs=1e-10)
        assert abs(simulation.forces()).max() < 1e4


def test_minimising_meets_a_restraint(start):
    mix = MixedSystem("chain", count=2)
    size = openmm.RGForce([atom for chain in chains_of(mix) for atom in chain])
    mix.system.addForce(cv_force("1e6*(size-0.35)^2", size=size))
    simulation = start_with(start, mix, verlet())
    assert abs(simulation.collective_variables()["size"] - 0.35) > 0.05
    simulation.minimize(max_iterations=40)
    assert simulation.collective_variables()["size"] == pytest.approx(0.35, abs=2e-3)


def test_an_expression_that_becomes_undefined_is_named(start):
    mix = MixedSystem("ion", count=8)
    size = np.linalg.norm(np.std(mix.positions, axis=0))
    root = cv_force(f"sqrt(size-{size - 1e-3})", size=openmm.RGForce())
    mix.system.addForce(cv_force("1e4*root", root=root))
    with pytest.raises(tessera.Error, match="the collective variable root has no finite value"):
        start_with(start, mix, verlet()).step(50)


BAD = [
    (r"\s*<Position [^>]*>", "", "has 7 reference positions, but needs one for each of .* 8"),
    ('index="5"', 'index="3"', "particle 3 is named twice"),
    ('index="5"', 'index="8"', "there is no particle 8"),
    ('<Position x="[^"]*"', '<Position x="nan"', "reference positions of its particles must be"),
    (r"(?s)<Force [^>]*RMSDForce.*?</Force>", "", "the collective variable fit has no <Force>"),
    (r"(?s)<Force [^>]*RMSDForce.*?</Force>", r"\g<0>\g<0>", "holds only one <Force>"),
    ('type="RMSDForce"', 'type="CMMotionRemover"', "cannot be a collective variable"),
    ('type="RMSDForce"', 'type="LCPOForce"', "LCPOForce is not supported"),
    (r'"2\*fit"', '"2*fat"', r'force 0 \(CustomCVForce\): in its energy, column 3: "fat"'),
    ("</System>", '<Repeats><Molecule count="2" particles="8"/></Repeats></System>', "Repeats"),
]


def test_bad_input_is_refused_with_its_line(tmp_path):
    mix = MixedSystem("ion", count=8)
    taken_from(mix, 0)
    mix.system.addForce(cv_force("2*fit", fit=openmm.RMSDForce(mix.positions, [0, 3, 5])))
    text, path = openmm.XmlSerializer.serialize(mix.system), tmp_path / "system.xml"
    for old, new, message in BAD:
        path.write_text(re.sub(old, new, text, count=1))
        with pytest.raises(tessera.Error, match=rf"system.xml:\d+: .*{message}"):
            tessera.check(path)
