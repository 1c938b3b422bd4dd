"""Energies in other states, derivatives and schedules, against OpenMM and exact results."""

import mdtraj
import numpy as np
import openmm
import pytest
from conftest import (
    BOLTZMANN,
    PROGRAM,
    ROOT,
    call,
    energy,
    error_of,
    execute,
    load,
    plain,
    reference_context,
    save,
    table_of,
)
from custom_forces import add_centroids, add_everything, add_pairs
from mixed_system import MixedSystem, with_offsets
from openmm import NonbondedForce
from test_derivatives import BAR
from test_resuming import LANGEVIN, results

STATES = [{"lambda": x, "a": a, "b": b} for x, a, b in [(1, 1, 0), (0.3, 0.95, 1), (0, 0, 0.5)]]


def alchemical(folder, method=NonbondedForce.PME):
    """With offsets, custom forces and their tail, and the options for its table of states."""
    mix = add_everything(with_offsets(method), switched=True)
    mix.nonbonded.addParticleParameterOffset("a", 0, -0.9, 0, 0)
    mix.system.getForce(12).setUseLongRangeCorrection(True)
    rows = STATES[0], *(state.values() for state in STATES)
    (folder / "states").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return mix, ["--states", folder / "states"]


def energies_in_states(mix, context):
    for state in STATES:
        for item in state.items():
            context.setParameter(*item)
        yield mix.reference(context)[0]


@pytest.mark.parametrize("method", ["NoCutoff", "CutoffPeriodic", "PME", "LJPME"])
def test_energies_in_other_states(tmp_path, device, method):
    mix, words = alchemical(tmp_path, getattr(NonbondedForce, method))
    context = mix.context()
    context.setParameter("b", 0.25)
    own, files = mix.reference(context), mix.save(tmp_path, context)
    found, forces = energy(tmp_path, *files, *words, "--device", device, ranks=3)
    close = 1e-3 if device == "cpu" else 0.05
    wanted = list(energies_in_states(mix, context))
    assert found["state_energies"] == pytest.approx(wanted, abs=close)
    assert found["potential_energy"] == pytest.approx(own[0], abs=close)
    assert np.linalg.norm(forces - own[1]) < close / 1e3 * np.linalg.norm(own[1])


@pytest.mark.parametrize("options", [[], ["--deterministic"]], ids=["plain", "deterministic"])
@pytest.mark.parametrize("method", ["PME", "LJPME"])
def test_a_state_may_charge_what_has_no_charge(tmp_path, device, method, options):
    mix = MixedSystem("ion")
    mix.nonbonded.setNonbondedMethod(getattr(openmm.NonbondedForce, method))
    mix.nonbonded.addGlobalParameter("a", 0)
    for k in range(64):
        mix.nonbonded.setParticleParameters(k, 0, 0.3, 0)
        mix.nonbonded.addParticleParameterOffset("a", k, mix.random.uniform(-1, 1), 0, 1)
    (tmp_path / "states").write_text("a\n1\n")
    words = *mix.save(tmp_path), "--states", tmp_path / "states", "--device", device, *options
    context = mix.context()
    context.setParameter("a", 1)
    found = energy(tmp_path, *words, ranks=2)[0]["state_energies"]
    assert found == pytest.approx(
        [mix.reference(context)[0]], rel=1e-7 if device == "cpu" else 2e-5
    )


def test_a_run_reports_states_and_is_not_disturbed_by_them(tmp_path, device):
    mix, states = alchemical(tmp_path)
    mix.system.addForce(openmm.MonteCarloBarostat(100, 300, 5))
    words = ["run", *mix.save(tmp_path), *LANGEVIN, "--steps", 40, "--report-every", 10]
    words += ["--deterministic", "--seed", 1, "--mesh", "pme", "--device", device, "--out"]
    call(*words, tmp_path / "with", *states, ranks=2)
    call(*words, tmp_path / "without", ranks=2)
    assert results(tmp_path / "with")["final.xml"] == results(tmp_path / "without")["final.xml"]

    last, context = table_of(tmp_path / "with")[-1], mix.context()
    context.setState(load(tmp_path / "with/final.xml"))
    slope = context.getState(parameterDerivatives=True).getEnergyParameterDerivatives()["lambda"]
    assert last["derivative_lambda"] == pytest.approx(slope, rel=2e-5)
    for k, wanted in enumerate(energies_in_states(mix, context)):
        assert last[f"state_energy_{k}"] == pytest.approx(wanted, abs=0.05)
        reduced = (last[f"state_energy_{k}"] + 100 * BAR * last["volume"]) / (BOLTZMANN * 300)
        assert last[f"reduced_potential_{k}"] == pytest.approx(reduced, rel=1e-8)

    (tmp_path / "states").write_text("lambda\n0\n")
    assert "--states" in error_of(call(*words, tmp_path / "with", *states, status=2))


def test_mbar_finds_the_free_energy_of_springs(tmp_path, device):
    from pymbar import MBAR

    system, force = openmm.System(), openmm.CustomExternalForce("k*(x^2+y^2+z^2)/2")
    force.addGlobalParameter("k", 0)
    for _ in range(4):
        force.addParticle(system.addParticle(1))
    system.addForce(force)
    context = reference_context(system)
    context.setPositions(np.zeros((4, 3)))
    files = save(tmp_path, system=system, state=context.getState(positions=True))
    springs, samples = (400, 600, 900), []
    (tmp_path / "states").write_text("k\n" + "\n".join(map(str, springs)))
    for k in springs:
        words = "--integrator", "langevin-middle", "--dt", "10fs", "--friction", 30, "--seed", k
        words += "--temperature", 300, "--steps", 20000, "--report-every", 40, "--set", f"k={k}"
        words += "--states", tmp_path / "states", "--device", device, "--out", tmp_path / str(k)
        call("run", *files, *words)
        rows = table_of(tmp_path / str(k))[1:]
        samples.append([rows[f"reduced_potential_{state}"] for state in range(3)])
    found = MBAR(np.hstack(samples), [500] * 3).compute_free_energy_differences()
    assert found["dDelta_f"][0, 2] < 0.1
    assert found["Delta_f"][0, 2] == pytest.approx(
        6 * np.log(9 / 4), abs=3 * found["dDelta_f"][0, 2]
    )


def test_a_schedule_is_a_change_before_each_step(tmp_path, device):
    mix = add_everything(MixedSystem("water", "chain"), switched=True)
    mix.system.getForce(12).setUseLongRangeCorrection(True)
    integrator = openmm.VerletIntegrator(0.001)
    integrator.setConstraintTolerance(1e-11)
    context = mix.context(integrator)
    context.setVelocitiesToTemperature(300, 1)
    integrator.step(3)
    words = *mix.save(tmp_path, context, integrator=integrator), "--schedule", "lambda=1,0.2,20fs"
    words += "--steps", 30, "--report-every", 10, "--device", device, "--out", tmp_path / "out"
    call("run", *words, ranks=3)

    rows, final = table_of(tmp_path / "out"), load(tmp_path / "out/final.xml")
    wanted = []
    for step in range(30):
        context.setParameter("lambda", max(0.2, 1 - 0.04 * step))
        wanted += [mix.reference(context)[0]] if step % 10 == 0 else []
        integrator.step(1)
    assert rows["parameter_lambda"] == pytest.approx([1, 0.6, 0.2, 0.2])
    assert rows["potential_energy"][:3] == pytest.approx(
        wanted, abs=1e-3 if device == "cpu" else 0.1
    )
    assert final.getParameters()["lambda"] == 0.2
    assert plain(final.getPositions(asNumpy=True)) == pytest.approx(
        plain(context.getState(positions=True).getPositions(asNumpy=True)),
        abs=1e-7 if device == "cpu" else 2e-5,
    )


def test_a_steered_group_is_pulled_through_the_box_and_its_bricks(tmp_path, device):
    mix = MixedSystem("chain", "ion")
    add_centroids(mix, text="1e4*(x1-lambda)^2")
    words = *mix.save(tmp_path), *LANGEVIN, "--dt", "2fs", "--schedule", "lambda=0.3,5,3ps"
    words += "--steps", 1500, "--trajectory-every", 1500, "--unwrapped", "--device", device
    call("run", *words, "--rank-grid", "3x1x1", "--out", tmp_path / "out", ranks=3)
    with mdtraj.formats.DCDTrajectoryFile(str(tmp_path / "out/trajectory.dcd")) as file:
        assert file.read()[0][-1, :5, 0].mean() / 10 == pytest.approx(5, abs=0.1)


def test_a_table_of_states_as_a_spreadsheet_saves_it(tmp_path):
    mix, words = alchemical(tmp_path)
    files = mix.save(tmp_path)
    wanted = energy(tmp_path, *files, *words)[0]["state_energies"]
    text = '\ufeff"b", lambda\ta # names\r\n\r\n0,1,1,\r\n,,\r\n1 3e-1 .95\r\n0.5,0,0'
    (tmp_path / "states").write_bytes(text.encode())
    assert energy(tmp_path, *files, *words)[0]["state_energies"] == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lambda,c\n1,1", 'states:1: the System has no global parameter "c"'),
        ("0.5\n1", "states:1: the System has no"),
        ("a,a\n1,1", "states:1: a is named twice"),
        ("a\n1\n0,5", "states:3: this line has 2 values for 1 names; write decimals with a point"),
        ("a\tb\n0,5\t", "states:2: this line has a comma, but the names are not"),
        ("a b\n0,5", "states:2: this line has a comma, but the names are not"),
        ('a,b\n"0,5",', 'states:2: "0,5" is not a finite number; write decimals'),
        ("a,b\n,0,5", "states:2: each name needs one value"),
        ("a,b\n1 000,", "states:2: each name needs one value"),
        ("a\tb\n\t1 000", "states:2: each name needs one value"),
        ("a;b\n1;1", "states:1: part the columns by commas"),
        ("a\nnan", 'states:2: "nan" is not a finite number'),
        ("a\n", "a line for each state"),
        ("a\n" + "1\n" * 10001, "states:10002: a table holds at most 10000"),
        ("a\n1\n-9", "in state 1, an offset takes"),
        ("MonteCarloPressure\n1", "steers a thermostat or a barostat"),
    ],
    ids=range(16),
)
def test_bad_states(tmp_path, text, message):
    mix = with_offsets()
    add_pairs(mix)
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300))
    (tmp_path / "states").write_text(text)
    words = *mix.save(tmp_path), "--states", tmp_path / "states"
    assert message in error_of(call("energy", *words, ranks=2, status=2))


def test_the_hydration_example_runs_and_goes_on(tmp_path):
    """Too briefly for a free energy."""
    words = ROOT / "jobs/hydration", "--samples", 10, "--every", 5, "--out", tmp_path
    words += "--engines", "tessera", "--tessera", PROGRAM, "--device", "cpu"
    shown = execute(*words).stdout
    assert shown.split()[::2] == ["tessera", "±", "kJ/mol"]
    assert execute(*words).stdout == shown

    # With the System's own PME, the cost of the charges is off by up to 0.03 kJ/mol.
    system = load(tmp_path / "system.xml")
    (nonbonded,) = (f for f in system.getForces() if isinstance(f, openmm.NonbondedForce))
    nonbonded.setEwaldErrorTolerance(1e-6)
    context = reference_context(system)
    context.setState(load(tmp_path / "tessera/replica-5/final.xml"))
    samples = np.genfromtxt(tmp_path / "tessera/replica-5/samples.csv", delimiter=",", names=True)
    last, wanted = samples[-1], []
    for state in np.loadtxt(tmp_path / "states.csv", delimiter=",", skiprows=1):
        context.setParameter("lambda_charges", state[0])
        context.setParameter("lambda_sterics", state[1])
        wanted.append(plain(context.getState(energy=True).getPotentialEnergy()))
    found = [BOLTZMANN * 298.15 * last[f"reduced_potential_{k}"] for k in range(len(wanted))]
    assert np.diff(found) == pytest.approx(np.diff(wanted), abs=0.01)
