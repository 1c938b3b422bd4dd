"""Runs that are killed, stopped, extended, moved and damaged. TESSERA_KILLS sets how many kills."""

import contextlib
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import openmm
import pytest
from conftest import MPIRUN, PROGRAM, ROOT, call, error_of, load, plain, save, table_of
from mixed_system import EVERYTHING, MixedSystem
from openmm import NonbondedForce

KILLS = int(os.environ.get("TESSERA_KILLS", "3"))
LANGEVIN = "--integrator", "langevin-middle", "--dt", "0.5fs", "--temperature", 300
OFTEN = "--report-every", 10, "--trajectory-every", 20


def contents(folder, *unless):
    return {p.name: p.read_bytes() for p in folder.iterdir() if p.name not in ("lock", *unless)}


def results(folder):
    found = contents(folder)
    return {name: found[name] for name in found if re.match(r"final\.xml$|energy|traj", name)}


def rows_in(folder):
    table = folder / "energy.csv"
    return table.read_text().count("\n") - 1 if table.exists() else -1


def processes_of(job):
    found = []
    for entry in Path("/proc").iterdir():
        with contextlib.suppress(ProcessLookupError):
            if entry.name.isdigit() and os.getsid(int(entry.name)) == job.pid:
                found.append(int(entry.name))
    return found


@contextlib.contextmanager
def running(*words, ranks=1):
    """Ends with SIGKILL for mpirun and every rank."""
    job = subprocess.Popen(
        list(map(str, (MPIRUN, ranks, PROGRAM, *words))),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        yield job
    finally:
        for process in processes_of(job):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        job.communicate()


def wait_for_rows(job, folder, rows):
    while rows_in(folder) < rows:
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.001)


@pytest.fixture
def run(tmp_path):
    """A command, without its length, for a small box of water and ions."""
    mix = MixedSystem("water", "ion")
    mix.system.addForce(openmm.CMMotionRemover())
    return ["run", *mix.save(tmp_path), *LANGEVIN, *OFTEN, "--out", tmp_path / "out"]


@pytest.mark.parametrize("ensemble", ["nvt", "npt"])
@pytest.mark.parametrize("transport", [None, "nccl", "direct"])
def test_a_killed_run_ends_with_the_same_bytes(water, tmp_path, device, ensemble, transport):
    """The unbroken run takes the default transport."""
    several = transport is not None
    ranks = (3 if device == "cpu" else 2) if several else 1
    rows = 4 * KILLS + 8
    every = 25 if device == "cpu" else 10 if several else 500
    words = ["run", *water, "--deterministic", "--device", device, "--seed", 3]
    words += ["--steps", rows * every, "--report-every", every, "--trajectory-every", 2 * every]
    if ensemble == "npt":
        words += ["--pressure", "1bar", "--trajectory-format", "xtc", "--write-forces"]
    call(*words, "--out", tmp_path / "whole", ranks=ranks)

    words += ["--transport", transport or "auto"]
    rng, out = random.Random(f"{ensemble}{ranks}"), tmp_path / "out"
    for row in sorted(rng.sample(range(2 * KILLS + 2), KILLS)):
        pause = rng.choice(["0.0001s", "0.0001s", "0.1s", "1h"])
        with running(*words, "--out", out, "--checkpoint-every", pause, ranks=ranks) as job:
            wait_for_rows(job, out, max(row, rows_in(out) + 1))
            time.sleep(rng.uniform(0, 0.02))
        assert not (out / "final.xml").exists()
    call(*words, "--out", out, ranks=ranks)
    assert (out / "run.log").read_text().count("\nresumed") == KILLS
    assert results(out) == results(tmp_path / "whole")


def with_everything(barostat=None, method=NonbondedForce.PME):
    mix = MixedSystem(*EVERYTHING, method=method)
    mix.system.addForce(openmm.CMMotionRemover(3))
    if barostat:
        mix.system.addForce(barostat)
    else:
        mix.add_far_sites(False)
    return mix


def shrinking():
    """A System whose mesh has to follow the box."""
    mix = MixedSystem("water", "ion")
    mix.nonbonded.setPMEParameters(0, 0, 0, 0)
    mix.system.addForce(openmm.MonteCarloBarostat(3000, 300, 1))
    return mix


def with_andersen():
    mix = MixedSystem("water", "chain", method=NonbondedForce.LJPME)
    mix.system.addForce(openmm.AndersenThermostat(300, 50))
    return mix


KINDS = {
    "chain, flexible box": (
        lambda: with_everything(openmm.MonteCarloFlexibleBarostat(1, 300, 3)),
        ["--integrator", "nose-hoover", "--mesh-strategy", "slabs"],
    ),
    "no box": (lambda: with_everything(method=NonbondedForce.NoCutoff), []),
    "shrinking, tiled": (shrinking, ["--replicate", "2x1x1", "--mesh", "esp"]),
    "shrinking, in levels": (shrinking, ["--mesh-strategy", "multilevel", "--mesh-levels", 3]),
    "impulses": (shrinking, ["--mesh-every", 3, "--dt", "0.5fs"]),
    "rescaling": (shrinking, ["--barostat", "rescale", "--integrator", "v-rescale"]),
    "collisions": (with_andersen, ["--integrator", "verlet"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_in_several_parts_equals_one_in_one(tmp_path, device, kind):
    """The parts end between rows, and twice within one list interval."""
    make, words = KINDS[kind]
    words = ["run", *make().save(tmp_path), *LANGEVIN, *words, "--deterministic", "--seed", 1]
    words += ["--report-every", 30, "--trajectory-every", 30, "--device", device, "--out"]
    call(*words, tmp_path / "whole", "--steps", 120, ranks=2)
    for steps in 61, 62, 120:
        call(*words, tmp_path / "parts", "--steps", steps, ranks=2)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    assert load(tmp_path / "parts/final.previous.xml").getStepCount() == 62


def test_the_energy_is_the_same_at_each_join(tmp_path, device):
    """The seed is picked, and so has to come from the checkpoint."""
    out = tmp_path / "out"
    files = with_everything(openmm.MonteCarloBarostat(1, 300, 3)).save(tmp_path)
    words = "run", *files, *LANGEVIN, *OFTEN, "--out"
    legs = [(1, device), (4, "cpu"), (3, "cpu"), (2, device)]
    for leg, (ranks, where) in enumerate(legs):
        before = table_of(out) if leg else None
        call(*words, out, "--steps", 20 * leg + 20, "--device", where, ranks=ranks)
        (seed,) = set(re.findall(r"\nseed +(\d+)", (out / "run.log").read_text()))
        for name in "potential_energy", "kinetic_energy", "volume":
            close = pytest.approx(before[name], rel=1e-9 if device == "cpu" else 1e-5) if leg else 0
            assert not leg or table_of(out)[name][: len(before)] == close, f"with --seed {seed}"
    assert list(table_of(out)["step"]) == list(range(0, 81, 10))

    call(*words, tmp_path / "whole", "--steps", 80, "--seed", seed, "--device", "cpu")
    found, wanted = (load(folder / "final.xml") for folder in (out, tmp_path / "whole"))
    assert plain(found.getPositions(asNumpy=True)) == pytest.approx(
        plain(wanted.getPositions(asNumpy=True)), abs=1e-6 if device == "cpu" else 1e-3
    )


def test_a_checkpoint_of_format_1_goes_on(tmp_path):
    fixture = ROOT / "tests/fixtures/format-1"
    shutil.copytree(fixture / "out", tmp_path / "out")
    words = (fixture / "options.txt").read_text().split()
    files = fixture.glob("*.xml.gz")
    call("run", *files, *words, "--steps", 40, "--out", tmp_path / "out", "--device", "cpu")
    others = [path for path in fixture.glob("*.xml.gz") if path.name != "state.xml.gz"]
    again = *others, tmp_path / "out/input-state.xml", *words, "--out", tmp_path / "out"
    assert "has all 40 steps" in call("run", *again, "--steps", 40).stdout
    found, wanted = table_of(tmp_path / "out"), table_of(fixture / "unbroken")
    for name in "step", "potential_energy", "kinetic_energy", "volume":
        assert found[name] == pytest.approx(wanted[name], rel=1e-7)


def test_a_checkpoint_with_the_runs_own_sections_goes_on_and_starts_a_stage(tmp_path):
    """Its run began at step 20 from format 1's checkpoint, and has three trajectories."""
    fixture, first, out = (
        ROOT / "tests/fixtures/format-4-run",
        ROOT / "tests/fixtures/format-1",
        tmp_path / "out",
    )
    shutil.copytree(fixture / "out", out)
    words = first / "system.xml.gz", first / "integrator.xml.gz", "--device", "cpu"
    options = (fixture / "options.txt").read_text().split()
    call("run", *words, first / "out/checkpoint", *options, "--steps", 20, "--out", out, ranks=2)
    found, wanted = table_of(out), table_of(fixture / "unbroken")
    for name in "step", "potential_energy", "kinetic_energy", "volume":
        assert found[name] == pytest.approx(wanted[name], rel=1e-7)
    call("run", *words, fixture / "out/checkpoint", "--steps", 0, "--out", tmp_path / "next")
    for name in "step", "time", "potential_energy":
        assert table_of(tmp_path / "next")[name] == pytest.approx(wanted[name][1], rel=1e-7)
    assert load(tmp_path / "next/final.xml").getParameters()["MonteCarloPressureX"] == 5


def test_a_folder_without_its_state_goes_on_after_another_minimisation(tmp_path):
    fixture, out = ROOT / "tests/fixtures/format-1", tmp_path / "out"
    shutil.copytree(fixture / "out", out)
    system, state, minimum = fixture / "system.xml.gz", fixture / "state.xml.gz", tmp_path / "m.xml"
    words = *(fixture / "options.txt").read_text().split(), "--out", out, "--device", "cpu"
    run = "run", system, minimum, fixture / "integrator.xml.gz", *words, "--steps"
    call("minimize", system, state, "--steps", 2, "--out", minimum)
    assert "the same minimisation done again" in call(*run, 40).stderr
    wanted = table_of(fixture / "unbroken")["potential_energy"]
    assert table_of(out)["potential_energy"] == pytest.approx(wanted, rel=1e-7)

    call("minimize", system, state, "--steps", 3, "--out", minimum)
    assert "another State" in error_of(call(*run, 50, status=2))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_to_any_rank_stops_at_a_checkpoint(run, tmp_path, number):
    out = tmp_path / "out"
    with running(*run, "--device", "cpu", ranks=2) as job:
        wait_for_rows(job, out, 2)
        os.kill(job.pid if number == signal.SIGUSR1 else max(processes_of(job)), number)
        assert job.wait(60) == 75
        said = job.stderr.read()
    assert "error" not in said
    (steps,) = re.findall(r"tessera: stopped after (\d+) ", said)
    assert f"\nsteps {steps}\n".encode() in (out / "checkpoint").read_bytes()
    assert not (out / "final.xml").exists()


def test_each_job_advances_however_short_its_time(run, tmp_path):
    words = *run, "--steps", 30, "--max-time", "0.001s", "--seed", 1, "--deterministic"
    statuses = [call(*words, status=None).returncode for _ in range(3)]
    assert statuses == [75, 75, 0]
    call(*words, "--max-time", "1h", "--out", tmp_path / "whole")
    assert results(tmp_path / "out") == results(tmp_path / "whole")


def test_a_second_job_is_refused(run, tmp_path):
    with running(*run) as job:
        wait_for_rows(job, tmp_path / "out", 1)
        assert "another job is running" in error_of(call(*run, ranks=2, status=2))
        assert job.poll() is None


def test_only_the_same_run_goes_on(run, tmp_path):
    out, (system, state) = tmp_path / "out", run[1:3]
    call(*run, "--steps", 20)
    before = contents(out)

    def refusal(*words):
        return error_of(call(*run, "--steps", 30, *words, status=2))

    assert "has all 20 steps already" in call(*run, "--steps", 20).stdout
    assert "more than the 10 asked for" in refusal("--steps", 10)
    assert "--temperature 310K" in refusal("--temperature", 310)
    assert "--seed 4" in refusal("--seed", 4)
    assert "--trajectory-every 5" in refusal("--trajectory-every", 5)
    assert "--select 0-9" in refusal("--select", "0-9")
    assert "another Integrator" in refusal(*save(tmp_path, i=openmm.VerletIntegrator(0.001)))
    for path, kind in (system, "System"), (state, "State"):
        text = path.read_text()
        path.write_text(re.sub(r'(mass|Position x)="', r"\g<0>1", text.replace('"-', '"'), count=1))
        assert f"another {kind} than {path}" in refusal()
        text = re.sub(r'(\w+="[^"]*") (\w+="[^"]*")/>', r"\2 \1/><!-- -->", text)
        path.write_text(re.sub(r'openmmVersion="', r"\g<0>1", text), newline="\r\n")
    assert contents(out) == before
    call(*run, "--steps", 30, "--report-every", 5, "--mesh", "pme")
    assert list(table_of(out)["step"]) == [0, 10, 20, 25, 30]


def resealed(data):
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")


DAMAGE = {
    "is empty": lambda data: b"",
    "is cut short": lambda data: data[: len(data) // 2],
    "altered": lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
    "is not a Tessera checkpoint": lambda data: b"OpenMM Binary Checkpoint\n" + data,
    "its span is not valid": lambda data: resealed(data.replace(b"\nspan ", b"\nspan -")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_falls_back_alone(run, tmp_path, damage):
    out, newest = tmp_path / "out", tmp_path / "out/checkpoint"
    run += ["--deterministic", "--seed", 1]
    for steps in 10, 30:
        call(*run, "--steps", steps)
    wanted, previous = results(out), (out / "checkpoint.previous").read_bytes()
    damaged = DAMAGE[damage](newest.read_bytes())
    newest.write_bytes(damaged)
    (out / "final.xml").unlink()

    (out / "checkpoint.previous").write_bytes(b"")
    before = contents(out)
    said = error_of(call(*run, "--steps", 30, status=2))
    assert damage in said
    assert "checkpoint.previous is empty" in said
    assert contents(out) == before

    (out / "checkpoint.previous").write_bytes(previous)
    (said,) = re.findall("warning: .*", call(*run, "--steps", 30).stderr)
    assert damage in said
    assert "falling back to checkpoint.previous, at step 10" in said
    assert results(out) == wanted
    assert (out / "checkpoint.damaged").read_bytes() == damaged


def test_what_no_fallback_mends(run, tmp_path):
    out = tmp_path / "out"
    call(*run, "--steps", 30)

    def refusal(name, edit):
        good = (out / name).read_bytes()
        (out / name).write_bytes(edit(good))
        before = contents(out)
        said = error_of(call(*run, "--steps", 40, ranks=3, status=2))
        assert contents(out) == before
        (out / name).write_bytes(good)
        return said

    foreign = (ROOT / "tests/fixtures/format-1/out/checkpoint").read_bytes()
    assert "another System" in refusal("checkpoint", lambda data: foreign)
    later = refusal("checkpoint", lambda data: resealed(data.replace(b"point 1", b"point 9")))
    assert "needs a later Tessera" in later
    assert "cut or changed" in refusal("trajectory.dcd", lambda data: data[:-1])
    assert "cut or changed" in refusal("energy.csv", lambda data: data.replace(b"\n", b"\r\n"))

    (out / "energy.csv").unlink()
    assert "a new one begins" in call(*run, "--steps", 40).stderr
    assert list(table_of(out)["step"]) == [30, 40]
    for name in "checkpoint", "checkpoint.previous":
        (out / name).unlink()
    assert "but no checkpoint" in error_of(call(*run, status=2))


@pytest.mark.parametrize("name", ["checkpoint.new", "final.xml.new", "trajectory.dcd"])
def test_a_full_disk_loses_nothing(run, tmp_path, name):
    out = tmp_path / "out"
    run += ["--deterministic", "--seed", 1, "--checkpoint-every", "0.0001s"]
    call(*run, "--steps", 20, ranks=2)
    if name == "trajectory.dcd":
        with running(*run, ranks=2) as job:
            wait_for_rows(job, out, 5)
            writer = int((out / "lock").read_text().split()[1])
            resource.prlimit(writer, resource.RLIMIT_FSIZE, (30000, 30000))
            done = subprocess.CompletedProcess([], job.wait(60), stderr=job.stderr.read())
    else:
        (out / name).symlink_to("/dev/full")
        done = call(*run, "--steps", 60, ranks=2, status=None)
    assert done.returncode == 3
    assert f"{name}: cannot write it" in error_of(done)

    steps = 10 * rows_in(out) + 40
    assert "warning" not in call(*run, "--steps", steps, ranks=2).stderr
    call(*run, "--steps", steps, "--out", tmp_path / "whole", ranks=2)
    assert results(out) == results(tmp_path / "whole")


def test_a_folder_that_cannot_be_written(run):
    for folder in "/proc/tessera", run[1] / "below a file":
        assert "cannot write it" in error_of(call(*run, "--out", folder, ranks=3, status=3))


def test_stages_seeds_and_ranks_have_noise_of_their_own(tmp_path):
    """At this friction, a free particle's velocity is the step's noise."""
    system = openmm.System()
    for _ in range(400):
        system.addParticle(1)
    context = openmm.Context(system, openmm.VerletIntegrator(1))
    context.setPositions(np.random.default_rng(1).uniform(0, 2, (400, 3)))
    files = save(tmp_path, system=system, state=context.getState(positions=True))

    def noise(name, state, seed):
        words = "--friction", "1e6", "--steps", 6, "--trajectory-every", 1, "--write-velocities"
        out = tmp_path / name
        call("run", files[0], state, *LANGEVIN, *words, "--seed", seed, "--out", out, ranks=2)
        frames = np.fromfile(out / "trajectory.trr", ">f4").reshape(7, -1)
        return frames[1:, -1200:]

    first = noise("a", files[1], 42)
    steps = np.vstack([first, noise("b", files[1], 43), noise("c", tmp_path / "a/final.xml", 42)])
    shifted = [np.corrcoef(steps, np.roll(steps, 3 * lag, 1))[:18, 18:] for lag in range(400)]
    shifted[0] -= np.eye(18)
    assert np.abs(shifted).max() < 5.5 / np.sqrt(1200)


def assert_resumes_after_a_kill(folder, words, ranks, killed_at_row, rows):
    """A run of `rows` rows must end with an unbroken one's bytes. Returns its folder."""
    whole, out = folder / "whole", folder / "out"
    call(*words, "--out", whole, ranks=ranks)
    with running(*words, "--out", out, "--checkpoint-every", "0.0001s", ranks=ranks) as job:
        wait_for_rows(job, out, killed_at_row)
    assert rows_in(out) < rows
    call(*words, "--out", out, ranks=ranks)
    assert results(out) == results(whole)
    return out
