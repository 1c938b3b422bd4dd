"""The custom forces in whole Systems, against OpenMM's Reference platform."""

import numpy as np
import openmm
import pytest
from conftest import call, energy, error_of, load, plain, reference_context, save, table_of
from customs import (
    add_centroids,
    add_everything,
    add_pairs,
    add_positioned_terms,
    add_restraints,
    add_terms,
)
from menagerie import CUTOFF, EVERYTHING, RECTANGULAR, Menagerie
from openmm import NonbondedForce
from test_derivatives import BAR, finite_pressure, impulse_of
from test_forces import assert_agrees
from test_resuming import LANGEVIN, results
from test_steps import assert_follows_openmm


def assert_each_agrees(zoo, folder, device, *words, ranks=3, tail=0):
    """OpenMM integrates a tail only to about 1e-5."""
    context = zoo.context()
    wanted = zoo.reference(context)
    found, forces = energy(folder, *zoo.save(folder), "--device", device, *words, ranks=ranks)
    tolerance = 1e-7 if device == "cpu" else 2e-5
    assert np.linalg.norm(forces - wanted[1]) <= tolerance * np.linalg.norm(wanted[1])
    for term in found["forces"][6:]:
        own = zoo.reference(context, {term["index"]})[0]
        assert own != 0
        assert term["energy"] == pytest.approx(own, rel=tolerance, abs=tolerance + 1e-4 * tail)
    derivatives = context.getState(parameterDerivatives=True).getEnergyParameterDerivatives()
    assert found.get("parameter_derivatives", {}) == pytest.approx(
        dict(derivatives), rel=tolerance, abs=1e-4 * tail
    )


@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "LJPME"])
def test_every_kind_beside_each_method(tmp_path, device, method):
    zoo = Menagerie(*EVERYTHING, method=getattr(NonbondedForce, method))
    add_terms(zoo)
    add_centroids(zoo)
    add_positioned_terms(zoo)
    add_pairs(zoo)
    assert_each_agrees(zoo, tmp_path, device)


@pytest.mark.parametrize("ranks", [1, 8])
def test_periodic_terms_of_wrapped_atoms(tmp_path, device, ranks):
    zoo = add_everything(Menagerie("chain", "ion"), periodic=True)
    zoo.wrap_atoms()
    assert_each_agrees(zoo, tmp_path, device, ranks=ranks if device == "cpu" else min(ranks, 2))


@pytest.mark.parametrize("wrapped", [False, True])
def test_coordinates_are_those_of_the_input(tmp_path, device, wrapped):
    """Even many boxes away."""
    zoo = Menagerie("chain", "ion")
    for molecule in zoo.molecules:
        shift = zoo.random.integers(-9, 9, 3) @ zoo.box
        for atom in molecule:
            zoo.positions[atom] = zoo.positions[atom] + shift
    if wrapped:
        zoo.wrap_atoms()
    add_positioned_terms(zoo)
    add_terms(zoo)
    assert_each_agrees(zoo, tmp_path, device)


def group(force):
    """The sets overlap, and so do the groups."""
    force.addInteractionGroup(range(40), range(20, 150))
    force.addInteractionGroup(range(30, 60), range(30, 60))


def exclude_more(force):
    for atom in range(0, 100, 7):
        force.addExclusion(atom, atom + 9)


PAIRS = {
    "switched": ({"switched": True}, None),
    "shorter": ({"cutoff": 0.5, "switched": True}, None),
    "longer": ({"cutoff": CUTOFF + 0.02}, None),
    "groups": ({}, group),
    "switched groups": ({"switched": True}, group),
    "own exclusions": ({}, exclude_more),
}


@pytest.mark.parametrize("name", PAIRS)
def test_pairs_and_their_tail(tmp_path, device, name):
    settings, edit = PAIRS[name]
    zoo = Menagerie("water", "chain", "ion")
    add_pairs(zoo, "lambda*size1*size2*exp(-9*r)")
    force = add_pairs(zoo, **settings)
    if edit:
        edit(force)
    without = zoo.reference()[0]
    force.setUseLongRangeCorrection(True)
    assert_each_agrees(zoo, tmp_path, device, tail=abs(zoo.reference()[0] - without))


@pytest.mark.parametrize(
    ("text", "integral"),
    [
        ("1/r^4", 1 / CUTOFF),
        ("1/r^12", CUTOFF**-9 / 9),
        ("exp(-20*r)/r^2", np.exp(-20 * CUTOFF) / 20),
        *((f"step({end}-r)/r", (end**2 - CUTOFF**2) / 2) for end in (0.621, 1, 1.241, 7)),
    ],
)
def test_tails_that_are_known_exactly(tmp_path, text, integral):
    zoo = Menagerie("ion", count=3)
    state = zoo.save(tmp_path)[1]
    add_pairs(zoo, f"1e6*{text}").setUseLongRangeCorrection(True)
    add_pairs(zoo, f"1e6*{text}")
    found = energy(tmp_path, *save(tmp_path, system=zoo.system), state)[0]["forces"]
    wanted = 2e6 * np.pi * 3**2 / np.linalg.det(zoo.box) * integral
    assert found[6]["energy"] - found[7]["energy"] == pytest.approx(wanted, rel=1e-7)


def test_pairs_share_a_list_where_they_can(tmp_path):
    zoo = Menagerie("water", "chain")
    add_pairs(zoo)
    add_pairs(zoo, cutoff=0.5)
    exclude_more(add_pairs(zoo))
    shown = call("plan", *zoo.save(tmp_path), *LANGEVIN, "--ranks", 1).stdout.splitlines()
    lists = [line.split("; ")[-1] for line in shown if line.startswith("pairs ") and ";" in line]
    assert lists == ["runs custom force 6, 7", "runs custom force 8"]


def test_pairs_of_particles_that_all_differ_without_a_nonbonded_force(tmp_path, device):
    """They are too many for a table of every two."""
    dice, system = np.random.default_rng(1), openmm.System()
    system.setDefaultPeriodicBoxVectors(*RECTANGULAR)
    force = openmm.CustomNonbondedForce("c1*c2*f(r)/(1+r^2)")
    force.addTabulatedFunction("f", openmm.Continuous1DFunction(dice.uniform(0, 1, 9), 0.1, 0.5))
    force.addPerParticleParameter("a")
    force.addComputedValue("c", "sqrt(a)")
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.6)
    for _ in range(600):
        system.addParticle(1)
        force.addParticle([dice.uniform()])
    system.addForce(force)
    context = reference_context(system)
    context.setPositions(dice.uniform(0, 2, (600, 3)))
    state = context.getState(positions=True, energy=True, forces=True)
    wanted = plain(state.getPotentialEnergy()), plain(state.getForces(asNumpy=True))
    assert_agrees(tmp_path, device, save(tmp_path, system=system, state=state), wanted)


@pytest.mark.parametrize("groups", [{0, 7}, {11, 12}])
def test_force_groups(tmp_path, device, groups):
    zoo = add_everything(Menagerie("water", "chain"))
    words = "--groups", ",".join(map(str, groups))
    assert_agrees(tmp_path, device, zoo.save(tmp_path), zoo.reference(groups=groups), *words)


@pytest.mark.parametrize("side, ranks", [(2, 2), (11, 1)])
def test_tiles_have_the_energy_of_one_each(tmp_path, device, side, ranks):
    """The larger has too many atoms for a rank to claim all its sets of terms at once."""
    zoo = Menagerie("water", "chain", method=NonbondedForce.CutoffPeriodic)
    zoo.nonbonded.setUseDispersionCorrection(False)
    add_terms(zoo)
    add_centroids(zoo)
    add_pairs(zoo)
    one, forces = zoo.reference()
    copies = side * (side - 1) * side
    wanted = copies * one, np.tile(forces, (copies, 1))
    words = "--replicate", f"{side}x{side - 1}x{side}"
    assert_agrees(tmp_path, device, zoo.save(tmp_path), wanted, *words, ranks=ranks)


def test_the_pressure_includes_them(tmp_path, device):
    """Points in space stay where they are, so a strain that turns the box leaves those out."""
    zoo = Menagerie("water", "chain", "ion", "all_bonds_chain")
    zoo.nonbonded.setUseSwitchingFunction(True)
    zoo.nonbonded.setSwitchingDistance(0.45)
    add_terms(zoo, periodic=True)
    add_centroids(zoo)
    add_pairs(zoo, switched=True).setUseLongRangeCorrection(True)
    words = "--device", device, "--precision", "double"
    for parts in [(0, 1), (0, 2), (1, 2)], [(0, 0), (1, 1), (2, 2)]:
        found, _ = energy(tmp_path, *zoo.save(tmp_path), *words, ranks=3)
        tensor = np.array(found["pressure_virial_tensor"])
        for a, b in parts:
            wanted = finite_pressure(zoo, tmp_path, words, a, b)
            assert tensor[a, b] == pytest.approx(wanted, abs=1e-5 * np.abs(tensor).max())
        zoo.box = np.diag(np.diag(zoo.box))
        zoo.positions = [x + zoo.box[0] for x in zoo.positions]
        add_restraints(zoo)
        zoo.positions = [x - zoo.box[0] for x in zoo.positions]
        add_positioned_terms(zoo)


def test_a_sharp_cutoff_gives_the_impulse_of_the_same_standard_force(tmp_path, device):
    positions = np.random.default_rng(1).uniform(0, 3, (2000, 3))
    wanted = impulse_of(tmp_path, device, positions, 3, 0.7) * -4e15 * (0.001 / 0.7) ** 6 / BAR
    system, force = load(tmp_path / "system.xml"), openmm.CustomNonbondedForce("-0.004/r^6")
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.7)
    for _ in positions:
        force.addParticle()
    system.removeForce(0)
    system.addForce(force)
    files = *save(tmp_path, system=system), tmp_path / "state.xml"
    found, _ = energy(tmp_path, *files, "--device", device, ranks=2)
    assert np.diag(found["pressure_impulse_tensor"]) == pytest.approx(wanted, rel=1e-4)


def test_steps_follow_openmm(tmp_path, device):
    zoo = add_everything(Menagerie("water", "chain", "four_site", "ion"))
    add_positioned_terms(zoo)
    assert_follows_openmm(zoo, openmm.VerletIntegrator(0.001), tmp_path, device, ranks=3)


def restrained(barostat):
    zoo = add_everything(Menagerie("water", "chain", "ion"), periodic=True)
    zoo.system.addForce(barostat)
    return zoo


@pytest.mark.parametrize("barostat", ["monte-carlo", "rescale"])
def test_a_restrained_run_at_constant_pressure_resumes_exactly(tmp_path, device, barostat):
    files = restrained(openmm.MonteCarloBarostat(1000, 300, 3)).save(tmp_path)
    words = ["run", *files, *LANGEVIN, "--barostat", barostat, "--deterministic", "--seed", 1]
    words += ["--schedule", "lambda=0.7,0.2,50fs", "--report-every", 30, "--report-by-force"]
    words += ["--trajectory-every", 30, "--device", device, "--out"]
    call(*words, tmp_path / "whole", "--steps", 120, ranks=4)
    for steps in 61, 62, 120:
        call(*words, tmp_path / "parts", "--steps", steps, ranks=4)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    assert len(set(table_of(tmp_path / "whole")["volume"])) == 5


def test_no_term_is_lost_as_atoms_migrate_and_the_box_shrinks(tmp_path, device):
    """30 moves leave the box three cutoffs tall, below which OpenMM's Reference drops pairs."""
    steps = 1000 if device == "cpu" else 300
    zoo = restrained(openmm.MonteCarloBarostat(10000, 300, steps // 30))
    words = "--integrator", "langevin-middle", "--dt", "1fs", "--temperature", 600, "--seed", 1
    words += "--steps", steps, "--report-by-force", "--device", device
    call("run", *zoo.save(tmp_path), *words, "--out", tmp_path / "out", ranks=4)
    context, last = zoo.context(), table_of(tmp_path / "out")[-1]
    context.setState(load(tmp_path / "out/final.xml"))
    columns = [name for name in last.dtype.names if "Custom" in name]
    assert len(columns) == 7
    for group, name in enumerate(columns, 6):
        wanted = zoo.reference(context, {group})[0]
        assert last[name] == pytest.approx(wanted, rel=1e-7 if device == "cpu" else 1e-4)
    assert last["volume"] < 0.97 * np.linalg.det(zoo.box)


def test_the_molecules_that_a_barostat_moves(tmp_path):
    """A custom bond joins two of them. A centroid bond does not, as it may in OpenMM."""
    zoo = Menagerie("chain", "ion")
    add_terms(zoo)
    molecules = zoo.context().getMolecules()
    add_centroids(zoo)
    zoo.system.addForce(openmm.MonteCarloBarostat(1e5, 300, 1))
    words = "--integrator", "verlet", "--dt", "1e-9fs", "--steps", 20, "--seed", 1
    call("run", *zoo.save(tmp_path), *words, "--out", tmp_path / "out", ranks=2)
    moved = plain(load(tmp_path / "out/final.xml").getPositions(asNumpy=True)) - zoo.positions
    assert len(np.unique(moved.round(7), axis=0)) == len(molecules) == 63
    assert max(np.ptp(moved[list(atoms)], axis=0).max() for atoms in molecules) < 1e-7


@pytest.mark.parametrize("place", [0, 2])
def test_a_restrained_dimer_takes_no_volume(tmp_path, place):
    """Beside n free atoms, the mean volume is (n + 1) kT / P wherever it is held."""
    system, bond = openmm.System(), openmm.CustomBondForce("1e3*(r-0.1)^2")
    restraint = openmm.CustomExternalForce(f"5*((x-{place})^2+(y-{place})^2+(z-{place})^2)")
    for _ in range(6):
        system.addParticle(10)
    bond.addBond(0, 1)
    bond.setUsesPeriodicBoundaryConditions(True)
    restraint.addParticle(0)
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * 6)
    for force in bond, restraint, openmm.MonteCarloBarostat(1, 300, 1):
        system.addForce(force)
    context = reference_context(system)
    context.setPositions(place + np.arange(18).reshape(6, 3) / 50)
    words = *save(tmp_path, system=system, state=context.getState(positions=True)), *LANGEVIN
    words += "--dt", "10fs", "--steps", 60000, "--report-every", 20, "--seed", 1, "--device", "cpu"
    call("run", *words, "--out", tmp_path / "out")
    volume = table_of(tmp_path / "out")["volume"].mean()
    assert volume == pytest.approx(5 * 0.0083145 * 300 / BAR, rel=0.07)


def test_minimize_meets_the_restraints(tmp_path, device):
    zoo = Menagerie("chain", "ion")
    add_restraints(zoo, "1e6*((x-x0)^2+(y-y0)^2+(z-z0)^2)")
    files = zoo.save(tmp_path)
    call("minimize", *files, "--device", device, "--out", tmp_path / "m.xml", ranks=2)
    context = zoo.context()
    before = zoo.reference(context, {6})[0]
    context.setState(load(tmp_path / "m.xml"))
    assert zoo.reference(context, {6})[0] < 0.01 * before


def with_tail(text):
    return lambda zoo: add_pairs(zoo, text).setUseLongRangeCorrection(True)


REFUSALS = {
    "in either order": (lambda zoo: add_pairs(zoo, "size1/r"), []),
    "does not converge": (with_tail("1/r^3"), []),
    "names coordinates": (add_restraints, ["--replicate", "2x1x1"]),
    "far-reaching periodic": (lambda zoo: add_centroids(zoo, True), ["--replicate", "2x1x1"]),
    "a particle or a group stands": (lambda zoo: add_centroids(zoo, text="g1*2"), []),
    "takes particles or groups": (lambda zoo: add_centroids(zoo, text="distance(g1,2)"), []),
    '"g4" is no variable': (lambda zoo: add_centroids(zoo, text="distance(g1,g4)"), []),
    "half the": (lambda zoo: add_pairs(zoo, cutoff=1.2), []),
    "particles, but the System": (lambda zoo: add_pairs(zoo).addParticle([0, 0]), []),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(tmp_path, message):
    edit, words = REFUSALS[message]
    zoo = Menagerie("chain", "ion")
    state = zoo.save(tmp_path)[1]
    edit(zoo)
    files = *save(tmp_path, system=zoo.system), state
    said = error_of(call("energy", *files, *words, ranks=2, status=2))
    assert message in said
    assert "system.xml:" in said


def test_a_blow_up_names_the_custom_force(tmp_path, device):
    zoo = Menagerie("chain", "ion")
    add_restraints(zoo, "1e12*(x-x0)^2")
    words = *LANGEVIN, "--steps", 100, "--device", device, "--out", tmp_path / "out"
    said = error_of(call("run", *zoo.save(tmp_path), *words, ranks=2, status=4))
    assert "CustomExternalForce" in said


@pytest.mark.parametrize(
    "edit", [lambda zoo: add_pairs(zoo, "log(-r)"), lambda zoo: add_restraints(zoo, "sqrt(x-x0)")]
)
def test_an_undefined_expression_is_named(tmp_path, device, edit):
    zoo = Menagerie("chain", "ion")
    edit(zoo)
    said = error_of(call("energy", *zoo.save(tmp_path), "--device", device, ranks=2, status=4))
    assert "the expression of force 6" in said
