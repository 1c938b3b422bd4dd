"""Jobs of replicas: their ensembles, their files, and how they resume. TESSERA_KILLS sets how many
kills."""

import random
import re
import shlex
import shutil
import signal
import sys
import time

import mdtraj
import numpy as np
import openmm
import pytest
from conftest import (
    BOLTZMANN,
    MPIRUN,
    PROGRAM,
    ROOT,
    WITH_PACKAGE,
    call,
    error_of,
    execute,
    load,
    plain,
    reference_context,
    save,
    table_of,
)
from gmx import write_peptide
from mixed_system import MixedSystem
from test_resuming import KILLS, running

sys.path.insert(0, str(PROGRAM.parent / "python"))
sys.path.insert(0, str(ROOT / "jobs"))
from validation.estimates import jackknife, log_ratio_slope

from tessera import replicas

LANGEVIN = "--integrator", "langevin-middle", "--dt", "0.5fs"
SPRINGS = 6


def write_table(folder, names, *rows):
    path = folder / "table.csv"
    path.write_text("\n".join([names, *(",".join(map(str, np.atleast_1d(row))) for row in rows)]))
    return path


def csv(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def results(folder):
    wanted = r"(final\.xml|.*\.(csv|dcd|xtc|trr))$"
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if re.match(wanted, path.name)
    }


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path: path.read_bytes() for path in files}


def state_of(system, positions):
    context = reference_context(system)
    context.setPositions(positions)
    return context.getState(getPositions=True)


def springs(folder, energy="k*(x^2+y^2+z^2)/2", count=SPRINGS):
    """Particles in wells, with a period of 0.6 ps at k = 1000."""
    system, well = openmm.System(), openmm.CustomExternalForce(energy)
    well.addGlobalParameter("k", 1000)
    for _ in range(count):
        well.addParticle(system.addParticle(10))
    system.addForce(well)
    positions = np.random.default_rng(1).normal(0, 0.05, (count, 3))
    return save(folder, system=system, state=state_of(system, positions))


def dimers(folder):
    """An ideal gas of molecules whose two atoms a spring holds together."""
    system, bonds = openmm.System(), openmm.CustomBondForce("k*r^2/2")
    bonds.addGlobalParameter("k", 500)
    bonds.setUsesPeriodicBoundaryConditions(True)
    for _ in range(SPRINGS):
        bonds.addBond(system.addParticle(10), system.addParticle(10))
    system.addForce(bonds)
    system.addForce(openmm.MonteCarloBarostat(1, 300, 2))
    system.setDefaultPeriodicBoxVectors(*6.5 * np.eye(3))
    rng = np.random.default_rng(1)
    positions = rng.uniform(0, 6, (SPRINGS, 1, 3)) + rng.normal(0, 0.05, (SPRINGS, 2, 3))
    return save(folder, system=system, state=state_of(system, positions.reshape(-1, 3)))


@pytest.fixture
def solute(tmp_path):
    """Water and ions, with a parameter each for the mesh, for pairs and for a restraint."""
    mix = MixedSystem("water", "ion")
    nonbonded, system = mix.nonbonded, mix.system
    nonbonded.addGlobalParameter("charge", 0)
    for particle, scale in (0, 0.6), (1, -0.3), (2, -0.3):
        nonbonded.addParticleParameterOffset("charge", particle, scale, 0, 0)
    pairs = openmm.CustomNonbondedForce("bump*exp(-20*r^2)")
    pairs.addGlobalParameter("bump", 0)
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setCutoffDistance(nonbonded.getCutoffDistance())
    pairs.setUseLongRangeCorrection(True)
    for _ in range(system.getNumParticles()):
        pairs.addParticle()
    for k in range(nonbonded.getNumExceptions()):
        pairs.addExclusion(*nonbonded.getExceptionParameters(k)[:2])
    distance, restraint = openmm.CustomBondForce("r"), openmm.CustomCVForce("20*(d-centre)^2")
    distance.addBond(0, 1)
    restraint.addCollectiveVariable("d", distance)
    restraint.addGlobalParameter("centre", 0.1)
    for force in pairs, restraint, openmm.CMMotionRemover():
        system.addForce(force)
    return mix.save(tmp_path)


SOLUTE_STATES = (
    "temperature,charge,bump,centre",
    (300, 0, 0, 0.1),
    (303, 0, 0, 0.2),
    (303, 0, 0.02, 0.2),
    (306, 0.05, 0.02, 0.2),
    (306, 0.1, 0.04, 0.3),
    (309, 0.1, 0.04, 0.3),
)


@pytest.fixture
def job(solute, tmp_path):
    """A command for six replicas that exchange, without its length and its folder."""
    words = ["run", *solute, *LANGEVIN, "--seed", 3, "--deterministic", "--exchange-every", 4]
    words += ["--replicas", write_table(tmp_path, *SOLUTE_STATES)]
    return [*words, "--report-every", 4, "--trajectory-every", 6]


def assert_within_errors(result, wanted, largest_error):
    for k in range(1, len(wanted)):
        error = result.reduced_error(0, k)
        assert error < largest_error
        assert result.reduced[k] == pytest.approx(wanted[k] - wanted[0], abs=4 * error)


@pytest.mark.parametrize("kind", ["neighbours", "all", None])
def test_harmonic_states_have_their_exact_free_energies(tmp_path, device, kind):
    stiffness, out = np.array([1000, 1500, 2200, 3300]), tmp_path / "out"
    words = ["run", *springs(tmp_path), "--integrator", "langevin-middle", "--dt", "18fs"]
    words += ["--temperature", 300, "--friction", 10, "--seed", 1, "--device", device]
    words += ["--replicas", write_table(tmp_path, "k", *stiffness), "--out", out]
    words += ["--steps", 6000, "--report-every", 10, "--trajectory-every", 0]
    call(*words, *(["--exchange-every", 10, "--exchange", kind] if kind else []))
    result, wanted = replicas.free_energies(out), 1.5 * SPRINGS * np.log(stiffness)
    assert_within_errors(result, wanted, 0.15)
    value, error = result.difference()
    assert value == pytest.approx(BOLTZMANN * 300 * (wanted[-1] - wanted[0]), abs=4 * error)

    # The energy in a state that nothing has sampled.
    samples = result.samples
    energy = samples.column("potential_energy") * 1800 / stiffness[samples.state]
    mean = result.weights(energy / (BOLTZMANN * 300)) @ energy
    assert mean == pytest.approx(1.5 * SPRINGS * BOLTZMANN * 300, rel=0.03)
    if not kind:
        return
    _, states = replicas.read_paths(out)
    assert (np.sort(states) == np.arange(4)).all()
    assert np.abs(np.diff(states, axis=0)).max() == (1 if kind == "neighbours" else 3)
    ends = "".join(" " + "".join(str(s) for s in path if s in (0, 3)) for path in states.T)
    log = (out / "run.log").read_text()
    assert f"round trips  {len(re.findall(r'03+(?=0)', ends))} from" in log
    if kind == "neighbours":
        swaps = ((states[:-1] == 0) & (states[1:] == 1)).sum()
        assert f"{swaps / 3:5.1f}% between state 0 and the next, in 300 tries" in log


@pytest.mark.parametrize("thermostat", ["langevin-middle", "v-rescale", "nose-hoover", "andersen"])
def test_each_state_has_its_temperature(tmp_path, device, thermostat):
    """The weak coupling leaves it to the exchanges to scale the velocities."""
    files, out = springs(tmp_path, "k*(x^2+y^2+z^2+x*y)^2*100"), tmp_path / "out"
    words = "--integrator", thermostat, "--friction", 2
    if thermostat == "andersen":
        system = load(files[0])
        system.addForce(openmm.AndersenThermostat(100, 2))
        save(tmp_path, system=system)
        words = "--integrator", "verlet"
    temperatures = np.array([200, 300, 450])
    words += "--replicas", write_table(tmp_path, "temperature", *temperatures), "--device", device
    words += "--steps", 60000, "--report-every", 100, "--exchange-every", 20, "--seed", 2
    call("run", *files, *words, "--dt", "10fs", "--trajectory-every", 0, "--out", out)
    samples = replicas.read_samples(out)
    found = np.bincount(samples.state, samples.column("temperature")) / samples.N_k
    assert found == pytest.approx(temperatures, rel=0.06)


@pytest.mark.parametrize("barostat", ["off", "monte-carlo"])
def test_temperatures_and_pressures_sample_their_ensembles(tmp_path, device, barostat):
    """Shirts's test (JCTC 9, 909), and the gas's exact free energies."""
    kelvin, bar, out = np.array([300, 370, 450]), np.array([1, 1.5, 1.5]), tmp_path / "out"
    columns = ("temperature", *kelvin)
    if barostat != "off":
        columns = "temperature,pressure", *zip(kelvin, bar, strict=True)
    words = ["run", *dimers(tmp_path), "--integrator", "langevin-middle", "--dt", "18fs"]
    words += ["--friction", 10, "--barostat", barostat, "--seed", 1, "--device", device]
    words += ["--steps", 12000, "--report-every", 10, "--exchange-every", 10, "--out", out]
    call(*words, "--replicas", write_table(tmp_path, *columns), "--trajectory-every", 0)
    result = replicas.free_energies(out)
    wanted = -1.5 * SPRINGS * np.log(kelvin)
    if barostat != "off":
        wanted -= (SPRINGS + 1) * np.log(kelvin / bar)
    assert_within_errors(result, wanted, 0.15)

    samples = result.samples
    enthalpy = samples.column("potential_energy")
    if barostat != "off":
        enthalpy += 0.0602214076 * 1.5 * samples.column("volume")
    cold, hot = (
        enthalpy[samples.state == k][np.argsort(samples.step[samples.state == k])] for k in (1, 2)
    )
    slope, error = jackknife(log_ratio_slope, cold, hot)
    assert slope == pytest.approx((1 / 370 - 1 / 450) / BOLTZMANN, abs=4 * error)
    assert error < 0.1 * slope


def test_a_custom_integrator_exchanges_parameters(tmp_path, device):
    program = openmm.CustomIntegrator(0.018)
    program.addGlobalVariable("kT", BOLTZMANN * 300)
    program.addComputePerDof("v", "v+dt*f/m/2")
    program.addComputePerDof("x", "x+dt*v/2")
    program.addComputePerDof("v", "0.8*v+0.6*sqrt(kT/m)*gaussian")
    program.addComputePerDof("x", "x+dt*v/2")
    program.addComputePerDof("v", "v+dt*f/m/2")
    stiffness, out = np.array([1000, 1800]), tmp_path / "out"
    words = ["run", *springs(tmp_path), *save(tmp_path, integrator=program), "--out", out]
    words += ["--replicas", write_table(tmp_path, "temperature", 300, 310), "--exchange-every", 2]
    words += ["--steps", 4000, "--report-every", 10, "--seed", 1, "--device", device]
    assert "give the one that it holds as --temperature" in error_of(call(*words, status=2))
    write_table(tmp_path, "k", *stiffness)
    call(*words, "--temperature", 300)
    assert_within_errors(replicas.free_energies(out), 1.5 * SPRINGS * np.log(stiffness), 0.15)


def test_the_samples_and_the_frames_belong_to_their_states(job, solute, tmp_path, device):
    out, trr = tmp_path / "out", ("--trajectory", "all.trr", "--trajectory-every", 8)
    call(*job, *trr, "--pressure", 50, "--steps", 48, "--out", out, "--device", device)
    steps, states = replicas.read_paths(out)
    assert list(steps) == list(range(0, 49, 4))
    assert len({tuple(row) for row in states}) > 4

    system = load(solute[0])
    context = reference_context(system)
    for replica in 0, 4:
        samples = csv(out / f"replica-{replica}/samples.csv")
        assert list(samples["state"]) == list(states[:, replica])
        final = load(out / f"replica-{replica}/final.xml")
        assert final.getParameters()["centre"] == SOLUTE_STATES[1 + states[-1, replica]][3]
        context.setState(final)
        work, wanted = 0.0602214076 * 50 * plain(final.getPeriodicBoxVolume()), []
        for kelvin, *values in SOLUTE_STATES[1:]:
            for name, value in zip(("charge", "bump", "centre"), values, strict=True):
                context.setParameter(name, value)
            energy = plain(context.getState(getEnergy=True).getPotentialEnergy())
            wanted.append((energy + work) / (BOLTZMANN * kelvin))
        found = np.array([samples[f"reduced_potential_{k}"][-1] for k in range(6)])
        assert found == pytest.approx(wanted, abs=0.1)
        assert np.diff(found) == pytest.approx(np.diff(wanted), abs=3e-3)

    for name, every in ("trajectory.dcd", 6), ("all.trr", 8):

        def frames(folder, name=name):
            with mdtraj.open(str(folder / name)) as file:
                return file.read()[0]

        own = np.array([frames(out / f"replica-{k}") for k in range(6)])
        holders = np.argsort(states[np.arange(0, 49, every) // 4])
        for state in range(6):
            wanted = own[holders[:, state], np.arange(len(holders))]
            assert np.array_equal(frames(out / f"state-{state}"), wanted)
    header = (out / "replica-0/trajectory.dcd").read_bytes()[:196]
    assert (out / "state-3/trajectory.dcd").read_bytes()[:196] == header


@pytest.mark.parametrize("has_table", [False, True])
def test_a_replica_has_the_bytes_of_a_lone_run(solute, tmp_path, device, has_table):
    words = ["run", *solute, *LANGEVIN, "--deterministic", "--pressure", 1, "--device", device]
    words += ["--steps", 30, "--report-every", 10, "--trajectory-every", 15]
    given = [write_table(tmp_path, *SOLUTE_STATES)] if has_table else [4, "--temperature", 300]
    call(*words, "--replicas", *given, "--out", tmp_path / "out")
    rows = csv(tmp_path / "out/replica-table.csv")
    assert len(set(rows["seed"])) == len(rows)
    words += ["--seed", int(rows["seed"][3]), "--temperature", rows["temperature"][3]]
    words += [f"--set={name}={rows[name][3]}" for name in rows.dtype.names[2:]]
    call(*words, "--out", tmp_path / "alone")
    found = results(tmp_path / "out/replica-3")
    assert (found.pop("samples.csv", None) is not None) == has_table
    assert found == results(tmp_path / "alone")
    assert found != results(tmp_path / "out/replica-2")


def rounds_in(folder):
    paths = folder / "exchanges.csv"
    return paths.read_text().count("\n") if paths.exists() else 0


def test_a_killed_job_ends_with_the_same_bytes(job, tmp_path, device):
    """It is extended too, from a step between two exchanges."""
    steps, out = 4 * (3 * KILLS + 8), tmp_path / "out"
    ranks = 2 if device == "cpu" else 1
    job += ["--device", device, "--pressure", 1, "--trajectory", "a.xtc", "--trajectory-every", 3]
    call(*job, "--steps", steps, "--out", tmp_path / "whole", ranks=ranks)
    call(*job, "--steps", 7, "--out", out, ranks=ranks)
    job += ["--steps", steps, "--out", out]
    rng = random.Random(ranks)
    for _ in range(KILLS):
        pause, before = rng.choice(["0.0001s", "0.0001s", "0.05s"]), rounds_in(out)
        with running(*job, "--checkpoint-every", pause, ranks=ranks) as process:
            while rounds_in(out) <= before and process.poll() is None:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.03))
    call(*job, ranks=ranks)
    assert results(out) == results(tmp_path / "whole")
    before = everything_in(out)
    assert "has all" in call(*job).stdout
    assert everything_in(out) == before


def test_a_kill_between_the_checkpoints_and_damage_lose_nothing(job, tmp_path):
    out, early, late = tmp_path / "out", tmp_path / "early", tmp_path / "late"
    call(*job, "--steps", 8, "--out", early)
    shutil.copytree(early, late)
    call(*job, "--steps", 16, "--out", late)
    call(*job, "--steps", 24, "--out", tmp_path / "whole")

    def ahead(folder):
        for name in "replica-1", "replica-4":
            shutil.copytree(late / name, folder / name, dirs_exist_ok=True)

    for start, spoil in (
        (early, ahead),
        (late, lambda folder: (folder / "replica-2/checkpoint").write_text("damaged")),
        (late, lambda folder: (folder / "replicas.checkpoint").write_text("tessera_replicas 1")),
    ):
        shutil.copytree(start, out)
        spoil(out)
        for final in out.glob("*/final.xml"):
            final.unlink()
        call(*job, "--steps", 24, "--out", out)
        assert results(out) == results(tmp_path / "whole")
        shutil.rmtree(out)

    shutil.rmtree(late / "replica-3")
    before = everything_in(late)
    done = call(*job, "--steps", 24, "--out", late, status=2)
    assert "replica-3 has no checkpoint after 16 steps" in error_of(done)
    assert everything_in(late) == before


@pytest.mark.parametrize("exchanges", [True, False])
def test_six_replicas_go_on_from_one_rank_count_on_another(job, tmp_path, exchanges):
    job = [word for word in job if word != "--deterministic"] + ["--device", "cpu"]
    job += ["--exchange-every", 4 * exchanges]
    call(*job, "--steps", 16, "--out", tmp_path / "whole")
    out = tmp_path / "out"
    for steps, ranks in ((4, 4), (8, 12), (16, 1)) if exchanges else ((8, 7), (16, 2)):
        call(*job, "--steps", steps, "--out", out, ranks=ranks)
    for replica in range(6):
        found, wanted = (
            csv(x / f"replica-{replica}/samples.csv") for x in (out, tmp_path / "whole")
        )
        assert list(found["state"]) == list(wanted["state"])
        assert found["reduced_potential_5"] == pytest.approx(
            wanted["reduced_potential_5"], abs=1e-3
        )
    assert len(results(out)) == len(results(tmp_path / "whole"))


@pytest.mark.parametrize("exchanges", [5, 0])
def test_a_signal_stops_them_all_and_a_random_seed_is_kept(tmp_path, exchanges):
    out, table = tmp_path / "out", write_table(tmp_path, "temperature", 300, 310, 320)
    words = ["run", *springs(tmp_path), *LANGEVIN, "--replicas", table, "--out", out]
    words += ["--exchange-every", exchanges, "--report-every", 10**6]
    with running(*words, "--steps", 10**9) as process:
        while not (out / "replica-2/samples.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGUSR1)
        assert process.wait() == 75
    seeds = (out / "replica-table.csv").read_text()
    done = call(*words, "--steps", 10**9, "--max-time", "0.01s", status=75)
    assert "--max-time" in done.stderr
    assert all("\nresumed" in (out / f"replica-{k}/run.log").read_text() for k in range(3))
    assert (out / "replica-table.csv").read_text() == seeds


@pytest.mark.parametrize(("exchanges", "lost", "ranks"), [(10, 0, 2), (10, 2, 1), (0, 2, 1)])
def test_a_replica_that_blows_up_is_named_and_the_others_go_on(tmp_path, exchanges, lost, ranks):
    """The time step is too long for its state."""
    stiffness, out = [1000, 1100, 1200, 1300], tmp_path / "out"
    stiffness[lost] = 127000
    words = ["run", *springs(tmp_path), "--integrator", "langevin-middle", "--dt", "18fs"]
    words += ["--temperature", 300, "--seed", 1, "--exchange-every", exchanges, "--out", out]
    words += ["--replicas", write_table(tmp_path, "k", *stiffness), "--device", "cpu"]
    words += ["--report-every", 5, "--trajectory-every", 5]
    for steps in 100, 100, 200:
        done = call(*words, "--steps", steps, status=4, ranks=ranks)
        assert error_of(done).startswith(f"tessera: error: replica {lost}: ")
        for k in set(range(4)) - {lost}:
            assert load(out / f"replica-{k}/final.xml").getStepCount() == steps
            assert len(table_of(out / f"replica-{k}")) == 1 + steps // 5
    assert (out / f"replica-{lost}/last-good.xml").exists()
    assert f"replica {lost} has blown up" in (out / "run.log").read_text()
    if exchanges:
        _, states = replicas.read_paths(out)
        assert states[-1, lost] == -1
        assert set(states[5:, 3]) == set(range(4)) - {lost}
        with mdtraj.open(str(out / "state-1/trajectory.dcd")) as frames:
            assert len(frames) == 41


def test_each_replica_can_have_its_own_state_and_seed(tmp_path):
    system, _ = springs(tmp_path)
    (tmp_path / "my states").mkdir()
    starts = [np.full((SPRINGS, 3), 0.01 * k) for k in range(3)]
    for k, positions in enumerate(starts):
        save(tmp_path / "my states", **{f"s{k}": state_of(load(system), positions)})
    table = tmp_path / "table.txt"
    rows = "".join(f'{7 + k}\t"my states/s{k}.xml"\r\n' for k in range(3))
    table.write_text(f"\ufeffSeed\tState_File\r\n{rows}", newline="")
    words = ["run", system, *LANGEVIN, "--temperature", 300, "--replicas", table, "--steps", 0]
    call(*words, "--out", tmp_path / "out", ranks=2)
    assert list(csv(tmp_path / "out/replica-table.csv")["seed"]) == [7, 8, 9]
    for k, positions in enumerate(starts):
        final = load(tmp_path / f"out/replica-{k}/final.xml")
        assert plain(final.getPositions(asNumpy=True)) == pytest.approx(positions)

    context = reference_context(load(system))
    context.setPositions(starts[1])
    context.setParameter("k", 5)
    save(tmp_path / "my states", s1=context.getState(getPositions=True, getParameters=True))
    table.write_text(f"temperature\tstate_file\n{rows}")
    words = [word for word in words if word not in ("--temperature", 300)]
    message = error_of(call(*words, "--out", tmp_path / "none", status=2, ranks=2))
    assert "replica 1 has k = 5 from its State, but replica 0 has 1000" in message

    springs(tmp_path / "my states", count=SPRINGS + 1)[1].rename(tmp_path / "my states/s2.xml")
    message = error_of(call(*words, "--out", tmp_path / "none", status=2, ranks=2))
    assert re.search(r"replica 2: .*s2\.xml.* 7 .* 6", message)
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        ("temperature,kk\n300,1", "", 'table.csv:1: the System has no global parameter "kk"'),
        ("temperature\n300\n\n0", "", "table.csv:4: the temperature of 0 K must be above 0"),
        ("temperature,Temperature\n300,300", "", "Temperature is named twice"),
        ("temperature\n300", "--temperature 300", "also given by --temperature"),
        ("temperature,k\n300,1", "--set k=2", "k is also given by --set"),
        ("temperature,seed\n300,1.5", "", "table.csv:2: a seed must be a whole number"),
        ("temperature,state_file\n300,state.xml", "", "this is a second State"),
        ("temperature\n300", "--exchange-every 5", "two or more states"),
        ("temperature\n1\n2", "--exchange all", "--exchange needs --exchange-every"),
        ("temperature\n1\n2", "--exchange-every 5 --schedule k=1,2,1ps", "does not go with --sch"),
        ("temperature\n1\n2", "--exchange-every 5 --integrator verlet", "needs a thermostat"),
        ("temperature\n1\n2", "--replicas 2 --exchange-every 5", "needs --replicas with a table"),
        ("temperature\n1\n2", "--replicas 0", 'cannot read "0" for --replicas'),
    ],
)
def test_a_bad_table_is_refused_before_any_work(tmp_path, table, more, message):
    words = "run", *springs(tmp_path), *LANGEVIN, "--replicas", write_table(tmp_path, table)
    ranks = 3 if "kk" in table else 1
    done = call(*words, *more.split(), "--out", tmp_path / "out", status=2, ranks=ranks)
    assert message in error_of(done)
    assert not (tmp_path / "out").exists()


def test_a_folder_takes_only_its_own_job(tmp_path):
    out, table = tmp_path / "out", write_table(tmp_path, "temperature", 300, 310)
    words = ["run", *springs(tmp_path), *LANGEVIN, "--seed", 1, "--out", out, "--steps"]
    call(*words, 10, "--replicas", table, "--exchange-every", 5)
    before = everything_in(out)
    for more, message in (
        (["--temperature", 300], "holds the run.log of an earlier run"),
        (["--replicas", 3], "a run of 2 replicas, not 3"),
        (["--replicas", 2], "another table"),
        (["--replicas", table], "with --exchange-every 5"),
        (["--replicas", table, "--exchange-every", 5, "--seed", 2], "with the seed 1"),
        (["--replicas", table, "--exchange-every", 5, "--friction", 2], "--friction 2/ps"),
    ):
        assert message in error_of(call(*words, 20, *more, status=2))
        assert everything_in(out) == before


def test_a_stored_folder_goes_on(tmp_path):
    fixture, out = ROOT / "tests/fixtures/replicas-1", tmp_path / "out"
    shutil.copytree(fixture / "out", out)
    words = [ROOT / "tests/fixtures/format-1" / f"{x}.xml.gz" for x in ("system", "state")]
    words += [*(fixture / "options.txt").read_text().split(), "--replicas", fixture / "table.csv"]
    call("run", *words, "--device", "cpu", "--steps", 20, "--out", out, ranks=2)
    assert (out / "exchanges.csv").read_text() == (fixture / "unbroken/exchanges.csv").read_text()
    found, wanted = csv(out / "replica-2/samples.csv"), csv(fixture / "unbroken/samples.csv")
    for name in wanted.dtype.names:
        assert found[name] == pytest.approx(wanted[name], rel=1e-7)
    with mdtraj.open(str(out / "state-1/trajectory.dcd")) as frames:
        assert len(frames) == 5


def test_the_errors_match_the_scatter_of_correlated_samples():
    """Two wells, of which each sample keeps most of the one before."""
    rng, width, found = np.random.default_rng(1), np.array([1, 0.6]), []
    rows, state = np.tile(np.arange(1500), 2), np.repeat([0, 1], 1500)
    for _ in range(40):
        x = rng.normal(size=(1500, 2))
        for k in range(1, len(x)):
            x[k] = 0.9 * x[k - 1] + np.sqrt(1 - 0.9**2) * x[k]
        u_kn = ((x * width).T.ravel() / width[:, None]) ** 2 / 2
        result = replicas.FreeEnergies(replicas.Samples(ROOT, {}, u_kn, state, state, rows, rows))
        found.append((result.reduced[1] + np.log(0.6)) / result.reduced_error(0, 1))
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(1, abs=0.3)

    apart = np.array([0 * rows + 1e4 * state, 1e4 * (1 - state)]) + u_kn
    result = replicas.FreeEnergies(replicas.Samples(ROOT, {}, apart, state, state, rows, rows))
    assert result.reduced_error(0, 1) == np.inf


def test_the_analysis_prints_and_plots_while_a_row_is_being_written(tmp_path):
    out, table = tmp_path / "out", write_table(tmp_path, "k", 1000, 1200)
    words = ["run", *springs(tmp_path), *LANGEVIN, "--temperature", 300, "--replicas", table]
    call(*words, "--steps", 200, "--report-every", 10, "--exchange-every", 10, "--out", out)
    with (out / "replica-1/samples.csv").open("a") as samples:
        samples.write("210,0.1")
    command = sys.executable, "-m", "tessera.replicas"
    shown = execute(*command, out, "--plot", tmp_path / "plot.png", env=WITH_PACKAGE).stdout
    assert [line.split()[:2] for line in shown.splitlines()[1:]] == [["0", "18"], ["1", "18"]]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(FileNotFoundError, match="does not hold a run with --replicas"):
        replicas.free_energies(tmp_path)


def test_plan_shares_the_ranks_out(water):
    alone, shared, split = (
        call("plan", *water, "--ranks", 2, *more).stdout
        for more in ([], ["--replicas", 7], ["--replicas", 1])
    )
    assert "7 on 2 rank(s): 3 or 4 on each" in shared
    assert split.startswith(alone)
    one = float(re.search(r"memory, MB +(\S+)", shared)[1])
    assert float(re.search(r"memory on a rank +(\S+)", shared)[1]) == pytest.approx(
        4 * one, abs=0.3
    )


def test_the_examples_of_the_manual(tmp_path):
    write_peptide(tmp_path / "protein.pdb")
    program = f'tessera() {{ {shlex.join(map(str, (MPIRUN, "alone", PROGRAM)))} "$@"; }}\n'
    page, shown = (ROOT / "docs/replicas.md").read_text(encoding="utf-8"), ""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        words = {"python": (sys.executable, "-c", text), "sh": ("bash", "-ec", program + text)}
        shown += execute(*words[language], env=WITH_PACKAGE, cwd=tmp_path).stdout
    assert np.isfinite(np.array(re.search(r"PMF \[(.*)\]", shown)[1].split(), float)).any()

    # In vacuum, the reduced potentials are linear in the scale.
    samples = replicas.read_samples(tmp_path / "rest", skip=0)
    slopes = np.diff(samples.u_kn, axis=0) / np.diff(samples.table["scale"])[:, None]
    assert slopes == pytest.approx(np.tile(slopes[0], (3, 1)), rel=1e-6)
    assert (
        len(mdtraj.load(tmp_path / "rest/state-0/trajectory.dcd", top=tmp_path / "peptide.pdb"))
        == 6
    )
