"""A rehearsal carries the load of a rank in the real job, and refuses what it cannot stand for."""

import copy
import json
import re

import openmm
import pytest
from conftest import PROGRAM, ROOT, VILLIN, call, error_of, execute, save

EIGHT = "--replicate", "2x2x2", "--rank-grid", "2x2x2"
ONE_STEP = "--rehearse", "--device", "cpu", "--steps", 1


def bench(tmp_path, *words, ranks=1):
    """What it prints, and its JSON."""
    path = tmp_path / "result.json"
    shown = call("bench", *words, "--steps", 2, "--json", path, ranks=ranks).stdout
    return shown, json.loads(path.read_text())


@pytest.mark.parametrize("mesh", [("--mesh-strategy", "replicated"), ("--slabs", 3)])
def test_ghosts_messages_and_bytes_are_those_of_a_real_run(water, tmp_path, device, mesh):
    words = *water, *EIGHT, *mesh, "--device", device, "--ranks-per-node", 4
    real = bench(tmp_path, *words, ranks=8)[1]
    shown, rehearsed = bench(tmp_path, *words, "--rehearse")
    assert "rehearsed_ranks" not in real
    assert rehearsed["rehearsed_ranks"] == 8
    for key in "atoms", "ranks", "ranks_per_node", "rank_grid", "mesh_grid", "slabs":
        assert rehearsed[key] == real[key]
    for key in "most_atoms", "most_ghosts", "bytes_per_step", "messages_per_step":
        assert rehearsed[key] == pytest.approx(real[key], rel=0.05)

    omits = real["slabs"] > 0 or any(points % 2 for points in real["mesh_grid"])
    assert rehearsed["rehearsed_forces"] == ("without mesh" if omits else "all")
    assert ("mesh forces  left out" in shown) == omits
    assert [row["latency_us"] for row in rehearsed["latencies"]] == [0, 5, 10, 20, 40]
    assert {"halo", "mesh_exchange"} <= {row["phase"] for row in rehearsed["timeline"]}


def test_the_script_rehearses_a_thousand_ranks_in_the_memory_of_one(water, tmp_path):
    words = *water, "--device", "cpu", "--steps", 1, "--job", 4, "--out", tmp_path
    table = execute(ROOT / "jobs/rehearse", *words, env={"TESSERA": str(PROGRAM)}).stdout
    assert re.search(r"\| 1,024 \| 8 \| 16x16x16 \| 8x8x16 \|.*%", table)
    path = tmp_path / "16x16x16-on-8x8x16.json"
    job, alone = json.loads(path.read_text()), json.loads((tmp_path / "2x2x1.json").read_text())
    assert job["most_atoms"] == job["atoms"] / 1024 == alone["atoms"]
    assert job["host_bytes"] - alone["host_bytes"] < 48 * job["atoms"]  # Positions and velocities.
    row = execute(ROOT / "jobs/scaling", path, tmp_path / "2x2x1.json").stdout.splitlines()[-1]
    assert row.startswith("| rehearsed | 1024 |")
    assert row.endswith(f" {alone['ms_per_step'] / job['ms_per_step']:.0%} |")


@pytest.mark.parametrize(
    ("words", "ranks", "message"),
    [
        (EIGHT, 2, "one process"),
        (EIGHT[:2], 1, "needs the job's --rank-grid"),
        (("--replicate", "2x3x2", *EIGHT[2:]), 1, "2x2x2 does not divide --replicate 2x3x2"),
        (("--replicate", "32x32x32", "--rank-grid", "32x32x32"), 1, "at most 16384"),
        (("--replicate", "2x2x4", *EIGHT[2:]), 1, "tilts it"),
    ],
)
def test_a_job_without_the_symmetry_is_refused(words, ranks, message):
    done = call("bench", *VILLIN, *ONE_STEP, *words, ranks=ranks, status=2)
    assert message in error_of(done)


def add_centroid_bond(system):
    force = openmm.CustomCentroidBondForce(2, "distance(g1, g2)")
    force.addBond([force.addGroup([0, 1]), force.addGroup([3, 4])])
    system.addForce(force)


def add_exception_between_molecules(system):
    force = next(f for f in system.getForces() if isinstance(f, openmm.NonbondedForce))
    force.addException(0, 3, 0.1, 0.3, 0)


def add_flexible_barostat(system):
    system.addForce(openmm.MonteCarloFlexibleBarostat(1, 300))


@pytest.mark.parametrize(
    ("add", "name"),
    [
        (add_centroid_bond, "CustomCentroidBondForce"),
        (add_exception_between_molecules, "global atoms"),
        (add_flexible_barostat, "MonteCarloFlexibleBarostat"),
    ],
)
def test_a_force_without_the_symmetry_is_refused(water_objects, tmp_path, add, name):
    system = copy.deepcopy(water_objects["system"])
    add(system)
    files = save(tmp_path, **water_objects | {"system": system})
    done = call("bench", *files, *ONE_STEP, *EIGHT, status=2)
    assert name in error_of(done)
