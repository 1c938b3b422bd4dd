"""Files that many ranks write and read at once."""

import os
import random
import re
import shlex
import time

import numpy as np
import pytest
from conftest import MPIRUN, PROGRAM, call, error_of, execute, load, plain, save, table_of
from mdtraj.formats import DCDTrajectoryFile, XTCTrajectoryFile
from mixed_system import MixedSystem
from test_resuming import KILLS, resealed, results, rows_in, running, wait_for_rows
from test_trajectories import LANGEVIN, PRECISION, free_particles

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

FRAMES = "--trajectory", "trajectory.xtc", "--trajectory", "trajectory.trr", "--write-velocities"


def chains(atoms):
    """Steps of all sizes, so that XTC has runs of every length."""
    rng = np.random.default_rng(atoms)
    return np.cumsum(0.3 * rng.normal(size=(atoms, 3)) * rng.random((atoms, 1)) ** 3, 0) % 8


def test_many_ranks_write_what_one_does(tmp_path, device):
    """Three holders take two rounds."""
    files = free_particles(tmp_path, chains(2100), edge=8)
    words = ["run", *files, *LANGEVIN, "--replicate", "4x4x6", "--seed", 1, "--device", device]
    words += ["--steps", 0, "--trajectory-every", 1, *FRAMES, "--select", "5-9,999-150000", "--out"]
    call(*words, tmp_path / "one")
    assert "written by 3 rank(s)" in call(*words, tmp_path / "three", ranks=3).stdout
    one, three = results(tmp_path / "one"), results(tmp_path / "three")
    for name in "trajectory.dcd", "trajectory.trr", "final.xml":
        assert one[name] == three[name], name
    atoms = 96 * 2100
    saved = [(tmp_path / name / "checkpoint").read_bytes() for name in ("one", "three")]
    assert saved[0][-60 * atoms - 4 : -4] == saved[1][-60 * atoms - 4 : -4]

    with DCDTrajectoryFile(str(tmp_path / "one/trajectory.dcd")) as dcd:
        wanted = dcd.read()[0] / 10
    with XTCTrajectoryFile(str(tmp_path / "three/trajectory.xtc")) as xtc:
        assert np.abs(xtc.read()[0] - wanted).max() < PRECISION["xtc"]


def test_ranks_that_do_not_see_the_folder_leave_it_to_rank_0(tmp_path):
    """Each rank works in a folder of its own, as on nodes with their own disks."""
    words = ["run", *free_particles(tmp_path, chains(2100), edge=8), *LANGEVIN, "--seed", 1]
    words += ["--trajectory-every", 2, *FRAMES, "--deterministic", "--device", "cpu", "--out"]
    call(*words, tmp_path / "shared", "--steps", 4, ranks=2)
    for rank in "01":
        (tmp_path / rank / "out").mkdir(parents=True)
    (tmp_path / "1/out/trajectory.dcd").touch()
    for steps in 2, 4:
        command = shlex.join(map(str, [PROGRAM, *words, "out", "--steps", steps]))
        done = execute(MPIRUN, 2, "sh", "-c", f"cd $OMPI_COMM_WORLD_RANK; {command}", cwd=tmp_path)
        assert "since not all see the folder" in done.stdout
    assert results(tmp_path / "0/out") == results(tmp_path / "shared")
    assert results(tmp_path / "1/out") == {"trajectory.dcd": b""}


def test_killed_writers_leave_whole_frames_and_the_same_bytes(tmp_path, device):
    atoms, rows, out = 3200, 2 * KILLS + 8, tmp_path / "out"
    words = ["run", *free_particles(tmp_path, chains(atoms), edge=8), *LANGEVIN, "--seed", 1]
    words += ["--steps", 10 * rows, "--report-every", 10, "--trajectory-every", 2, *FRAMES]
    words += ["--deterministic", "--device", device, "--out"]
    call(*words, tmp_path / "whole", ranks=3)
    whole, rng = results(tmp_path / "whole"), random.Random(1)
    frame = len(whole["trajectory.trr"]) // (5 * rows + 1)
    for _ in range(KILLS):
        pause = rng.choice(["0.0001s", "0.0001s", "0.05s"])
        with running(*words, out, "--checkpoint-every", pause, ranks=3) as job:
            wait_for_rows(job, out, max(rows_in(out), 0) + 1)
            time.sleep(rng.uniform(0, 0.02))
        found = (out / "trajectory.trr").read_bytes()
        assert whole["trajectory.trr"].startswith(found[: len(found) // frame * frame])
    call(*words, out, ranks=3)
    assert results(out) == whole
    with XTCTrajectoryFile(str(out / "trajectory.xtc")) as xtc:
        last = xtc.read()[0][-1]
    wanted = plain(load(out / "final.xml").getPositions(asNumpy=True))
    assert np.abs((last - wanted + 4) % 8 - 4).max() < PRECISION["xtc"]


def test_groups_of_scattered_ids_resume_on_many_ranks(tmp_path):
    """Each constraint joins two atoms from anywhere in an input so large that rank 0 keeps it."""
    positions, rng = chains(66000), np.random.default_rng(0)
    pairs = rng.permutation(66000).reshape(-1, 2)
    positions[pairs[:, 1]] = positions[pairs[:, 0]] + [0.1, 0, 0]
    files = free_particles(tmp_path, positions, edge=8)
    system = load(files[0])
    for first, second in pairs:
        system.addConstraint(first, second, 0.1)
    save(tmp_path, system=system)
    words = "run", *files, *LANGEVIN, "--seed", 1, "--deterministic", "--report-every", 1, "--out"
    call(*words, tmp_path / "whole", "--steps", 2, ranks=3)
    for steps in 1, 2:
        call(*words, tmp_path / "out", "--steps", steps, ranks=3)
    assert results(tmp_path / "out") == results(tmp_path / "whole")

    (tmp_path / "out/final.xml").unlink()
    saved = bytearray((tmp_path / "out/checkpoint").read_bytes())
    saved[-12 * 66000 - 12 : -12 * 66000 - 4] = np.float64("nan").tobytes()
    for data, message in (saved, "checksum is wrong"), (resealed(saved), "table of atoms is not"):
        (tmp_path / "out/checkpoint").write_bytes(data)
        assert message in error_of(
            call("energy", files[0], tmp_path / "out/checkpoint", ranks=3, status=2)
        )


def test_a_checkpoint_starts_a_stage_as_its_state_does(tmp_path, device):
    """The first stage is tiled, starts late, has a chain, sets a parameter and changes its box."""
    mix = MixedSystem("water", "chain")
    mix.nonbonded.addGlobalParameter("scale", 0)
    mix.nonbonded.addParticleParameterOffset("scale", 0, 0.1, 0, 0)
    context = mix.context()
    context.setStepCount(7)
    context.setTime(0.5)
    system, state = mix.save(tmp_path, context)
    common = "--integrator", "nose-hoover", "--dt", "0.5fs", "--temperature", 300, "--steps", 30
    common += "--device", device, "--deterministic", "--replicate", "2x1x1", "--seed", 1
    first = "run", system, state, *common, "--set", "scale=0.5", "--pressure", "1bar"
    call(*first, "--barostat", "rescale", "--out", tmp_path / "a", ranks=2)
    call("run", system, tmp_path / "a/checkpoint", *common, "--out", tmp_path / "b", ranks=3)
    before, after = table_of(tmp_path / "a")[-1], table_of(tmp_path / "b")[0]
    assert before["volume"] != table_of(tmp_path / "a")[0]["volume"]
    for name in "step", "time", "potential_energy", "kinetic_energy", "volume":
        assert after[name] == pytest.approx(before[name], rel=1e-7 if device == "cpu" else 1e-4)
    assert load(tmp_path / "b/final.xml").getParameters()["scale"] == 0.5
    said = error_of(
        call("energy", system, tmp_path / "a/checkpoint", "--replicate", "1x2x1", status=2)
    )
    assert "its run had --replicate 2x1x1" in said


def test_stages_need_no_text(water, tmp_path):
    """They end as stages through States do, since nothing here is random."""
    words = "--integrator", "nose-hoover", "--steps", 10, "--device", "cpu", "--out"
    for ending, kind in ("xml", "text"), ("checkpoint", "checkpoint"):
        start = tmp_path / f"minimum.{ending}"
        call("minimize", *water[:2], "--steps", 3, "--device", "cpu", "--out", start)
        for stage in "ab":
            out = tmp_path / f"{stage}-{kind}"
            call("run", water[0], start, water[2], *words, out, "--final-format", kind)
            start = out / f"final.{ending}"
    assert not list((tmp_path / "b-checkpoint").glob("*.xml"))
    wanted, found = table_of(tmp_path / "b-text"), table_of(tmp_path / "b-checkpoint")
    for name in "step", "time", "potential_energy", "kinetic_energy":
        assert found[name] == pytest.approx(wanted[name], rel=1e-9)
    assert "not both" in error_of(call("energy", *water, start, status=2))


def test_a_long_wait_is_shown(water, tmp_path):
    """The System comes through a pipe, and only once the wait for it has been told of."""
    pipe = tmp_path / "pipe.xml"
    os.mkfifo(pipe)
    with running("energy", pipe, water[1]) as job:
        assert re.fullmatch(r"tessera: reading the input.* \(\d+ s\)\n", job.stderr.readline())
        pipe.write_bytes(water[0].read_bytes())
        assert job.wait(60) == 0
