"""Files that many ranks write and read at once."""

import random
import shlex
import time

import numpy as np
import pytest
from conftest import MPIRUN, PROGRAM, call, execute, load, plain
from mdtraj.formats import DCDTrajectoryFile, XTCTrajectoryFile
from test_resuming import KILLS, results, rows_in, running, wait_for_rows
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
