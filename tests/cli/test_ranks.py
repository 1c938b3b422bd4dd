"""What a job on several ranks tells its user: plans, links, timings and lost ranks."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import MPIRUN, PROGRAM, VILLIN, call, error_of


def result_of(tmp_path, *words, ranks=1):
    call(*words, "--json", tmp_path / "result.json", ranks=ranks)
    return json.loads((tmp_path / "result.json").read_text())


def test_a_plan_has_the_decomposition_and_traffic_of_a_run(tmp_path, device):
    words = *VILLIN, "--device", device, "--ranks-per-node", 3
    plan = result_of(tmp_path, "plan", *words, "--ranks", 6)
    run = result_of(tmp_path, "bench", *words, "--steps", 2, ranks=6)
    for key in "atoms", "ranks", "rank_grid", "mesh_grid", "mesh_strategy", "slabs":
        assert plan[key] == run[key]
    for key in "bytes_per_step", "messages_per_step":
        assert plan[key] == pytest.approx(run[key], rel=0.1)


def test_a_plan_for_more_ranks_than_mesh_planes(tmp_path):
    plan = result_of(tmp_path, "plan", *VILLIN, "--replicate", "6x6x6", "--ranks", 1000)
    assert plan["slabs"] <= max(plan["mesh_grid"]) < 1000
    assert plan["most_atoms"] == pytest.approx(plan["atoms"] / 1000, rel=0.05)
    assert 0 < plan["projected_efficiency"] < 1
    assert plan["device_bytes"] > plan["nccl_bytes"] > 1e9


def test_measured_links_are_options_of_plan():
    options = call("links", "--device", "cpu", "--ranks-per-node", 2, ranks=4).stdout.split()
    assert options[::2] == ["--node-link", "--network-link", "--ranks-per-node"]
    assert options[1].split(",")[1] == "0us"  # A rank has no second peer on its node.
    shown = call("plan", *VILLIN, "--ranks", 8, *options).stdout
    assert options[1] in shown
    assert options[3] in shown
    assert "projection" in shown


def test_a_run_ends_with_the_spread_of_each_phase(water, tmp_path, device):
    call("run", *water, "--steps", 20, "--device", device, "--out", tmp_path / "md", ranks=2)
    log = (tmp_path / "md/run.log").read_text()
    for phase in "pairs", "halo", "mesh_exchange", "update", "atoms":
        mean, least, most = map(float, re.search(rf"^{phase} +(\d.*)", log, re.M)[1].split()[:3])
        assert 0 < least <= mean <= most


def test_a_timeline_has_every_phase_of_a_step_in_order(water, tmp_path, device):
    words = "--steps", 30, "--device", device, "--loopback", "--timeline"
    timeline = result_of(tmp_path, "bench", *water, *words)["timeline"]
    phases = [interval["phase"] for interval in timeline]
    # The halo's phases are its two exchanges and the momentum's sum.
    assert (phases.count("halo"), phases.count("mesh_exchange"), phases[-1]) == (3, 4, "update")
    assert all(0 <= i["from_us"] <= i["to_us"] <= timeline[-1]["to_us"] for i in timeline)
    assert len({interval["lane"] for interval in timeline}) == (5 if device == "gpu" else 1)


def test_the_transport_is_reported(water, tmp_path, device):
    words = "bench", *water, "--steps", 2, "--device", device
    assert "transport" not in result_of(tmp_path, *words)
    for asked, used in ("nccl", "nccl" if device == "gpu" else "mpi"), ("direct", "direct"):
        assert result_of(tmp_path, *words, "--transport", asked, ranks=2)["transport"] == used
    call("run", *words[1:], "--transport", "direct", "--out", tmp_path / "md", ranks=2)
    assert re.search("^transport +direct", (tmp_path / "md/run.log").read_text(), re.M)


def test_direct_exchange_is_refused_where_it_cannot_be_used(water):
    words = "bench", *water, "--device", "cpu", "--transport", "direct"
    assert "no two ranks" in error_of(call(*words, "--ranks-per-node", 1, ranks=2, status=5))
    rehearsal = "--rehearse", "--replicate", "2x1x1", "--rank-grid", "2x1x1"
    assert "--transport direct" in error_of(call(*words, *rehearsal, status=2))


@pytest.fixture(params=["nccl", "direct"])
def endless_job(request, water, tmp_path, device):
    """Three ranks that are taking steps, and their process ids."""
    tell_id = "sh", "-c", 'echo $$ >"$OMPI_COMM_WORLD_RANK.pid"; exec "$@"', "sh"
    options = "--time", "1us", "--report-every", 1, "--timeout", "2s", "--device", device
    options += "--transport", request.param
    job = subprocess.Popen(
        list(map(str, (MPIRUN, 3, *tell_id, PROGRAM, "run", *water, *options))),
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    table = tmp_path / "out/energy.csv"
    while not (table.exists() and table.read_text().count("\n") > 3):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.05)
    yield job, [int((tmp_path / f"{rank}.pid").read_text()) for rank in range(3)]
    job.terminate()
    job.communicate()


def assert_all_end(ids):
    deadline = time.monotonic() + 60
    for process in ids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            while ") Z " not in Path(f"/proc/{process}/stat").read_text():
                assert time.monotonic() < deadline
                time.sleep(0.05)


@pytest.mark.parametrize("rank", [0, 2])
def test_a_stopped_rank_is_named_and_ends_the_job(endless_job, rank):
    job, ids = endless_job
    os.kill(ids[rank], signal.SIGSTOP)
    errors = job.communicate(timeout=120)[1]
    assert job.returncode == 5
    assert re.search(rf"rank {rank} \(.*\) has not answered for 2 s", errors)
    assert_all_end(ids)


def test_a_killed_rank_ends_the_job(endless_job):
    job, ids = endless_job
    os.kill(ids[1], signal.SIGKILL)
    errors = job.communicate(timeout=120)[1]
    assert job.returncode != 0
    assert "rank 1 " in errors
    assert_all_end(ids)


def test_a_job_that_is_suspended_as_a_whole_goes_on(endless_job):
    job, ids = endless_job
    for sent in signal.SIGSTOP, signal.SIGCONT:
        for process in ids:
            os.kill(process, sent)
        time.sleep(3)
    assert job.poll() is None
