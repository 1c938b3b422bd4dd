"""The many-body forces in the program: resuming, schedules, the log and bad input."""

import json
import re

import numpy as np
import openmm
import pytest
from conftest import call, energy, error_of, table_of
from many_body_forces import (
    REACH,
    Particles,
    add_groups,
    add_many_particles,
    monatomic_water,
    volume_force,
)
from test_resuming import assert_resumes_after_a_kill


def water_with_all_classes():
    water = monatomic_water(4)
    groups = [(k, -1, -1) for k in range(64)]
    text = "lambda*depth*a1*(0.5-distance(d1,a1))^2"
    add_groups(water, groups[:20], groups[20:], "CutoffPeriodic", 0.5, text)
    water.system.addForce(volume_force("lambda*10*(v-2)^2"))
    return water


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_killed_run_ends_with_the_same_bytes(tmp_path, device, ranks):
    files = water_with_all_classes().save(
        tmp_path, integrator=openmm.LangevinMiddleIntegrator(300, 1, 0.005)
    )
    every = 5 if device == "cpu" else 200
    words = ["run", *files, "--deterministic", "--seed", 3, "--draw-velocities", "--pressure", 1]
    words += ["--steps", 30 * every, "--report-every", every, "--device", device]
    out = assert_resumes_after_a_kill(tmp_path, words, ranks, killed_at_row=7, rows=30)
    assert re.search(
        r"many-body +force 2, cutoff 0.5 nm.*every rank", (out / "run.log").read_text()
    )


def test_the_work_of_a_schedule_is_the_change_in_the_total_energy(tmp_path, device):
    files = water_with_all_classes().save(tmp_path, integrator=openmm.VerletIntegrator(0.0005))
    words = "--steps", 40, "--report-every", 40, "--device", device, "--out", tmp_path / "out"
    call("run", *files, *words, "--schedule", "lambda=0.7,9,0.02ps", "--precision", "double")
    table = table_of(tmp_path / "out")
    assert table["work"][-1] > 50
    assert np.ptp(table["total_energy"]) == pytest.approx(table["work"][-1], rel=0.01)


def test_distances_at_the_pole_of_stillinger_and_webers_formulae(tmp_path, device):
    """Each particle has one near neighbour, and one within roundings of the cutoff."""
    water = monatomic_water(6)
    water.system.setDefaultPeriodicBoxVectors(*30 * np.eye(3))
    way = water.random.normal(size=(72, 3))
    way /= np.linalg.norm(way, axis=1)[:, None]
    centres = 10 * water.positions[:72]
    reach = REACH * (1 + water.random.uniform(-3e-7, 1e-7, (72, 1)))
    water.positions = np.vstack([centres, centres + reach * way, centres - 0.27 * way])
    wanted, forces = water.reference()
    found, ours = energy(tmp_path, *water.save(tmp_path), "--device", device)
    assert found["potential_energy"] == pytest.approx(wanted, rel=1e-5)
    assert ours == pytest.approx(forces, abs=1e-4 * abs(forces).max())


def test_a_rehearsal_takes_water_and_refuses_donors(tmp_path):
    files = water_with_all_classes().save(tmp_path, integrator=openmm.VerletIntegrator(0.002))
    files[0].write_text(
        re.sub(r"(?s)<Force [^>]*CustomVolumeForce.*?</Force>", "", files[0].read_text())
    )
    words = "bench", *files, "--rehearse", "--rank-grid", "2x2x1", "--replicate", "2x2x1"
    words += "--steps", 2, "--device", "cpu"
    assert "rehearsed" in call(*words, "--groups", "0,1").stdout
    assert "does not support a CustomHbondForce" in error_of(call(*words, status=2))


def test_a_plan_counts_the_lists_and_the_sums(tmp_path):
    water = water_with_all_classes()
    water.system.removeForce(3)
    files, plans = water.save(tmp_path, integrator=openmm.VerletIntegrator(0.002)), []
    for groups in "0", "0,1", "0,1,2":
        words = "--replicate", "10x10x10", "--ranks", 8, "--json", tmp_path / "plan.json"
        call("plan", *files, *words, "--groups", groups)
        plans.append(json.loads((tmp_path / "plan.json").read_text()))
    pairs, triples, donors = plans
    neighbours = 4 / 3 * np.pi * (REACH + 0.3) ** 3 / 0.31**3
    assert triples["device_bytes"] - pairs["device_bytes"] > 8000 * neighbours * 8
    assert triples["most_ghosts"] > 1.4 * pairs["most_ghosts"]
    assert donors["bytes_per_step"] - triples["bytes_per_step"] == 8 * 64000 * (24 + 16)


@pytest.fixture
def files(tmp_path):
    mix = Particles(2, images=0)
    add_many_particles(mix, 3, "CutoffPeriodic", 0.9, True).addExclusion(0, 1)
    add_groups(mix, [(0, 1, 2)], [(3, 4, 5)], "CutoffPeriodic", 0.8).addExclusion(0, 0)
    mix.system.addForce(volume_force())
    return mix.save(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('particlesPerSet="3"', 'particlesPerSet="9"', "particlesPerSet"),
        ('index="1" types=""', 'index="1" types="1;2"', "whole numbers with commas"),
        ('index="1" types=""', 'index="0" types="1"/><Filter index="0" types="2"', "second filter"),
        (r'(?s)energy="lambda\*q1[^"]*"(.*?)PerSet="3"(.*?)<Filter.*?</TypeF',
         r'energy="q1"\1PerSet="2"\2<Filter index="0" types="9"/></TypeF', "OpenMM ignores"),
        ('(<Exclusion p1="0" p2="1"/>)', r'\1<Exclusion p1="1" p2="0"/>', "is repeated"),
        ('cutoff=".8"', 'cutoff="1"', "over half the box"),
        (' p3="5"', ' p3="-1"', "uses a3, which this acceptor lacks"),
        (' p3="5"', ' p3="8"', "there is no particle 8"),
        ('acceptor="0"', 'acceptor="1"', "there is no acceptor 1"),
        ("90/v", "90/ay", '"ay" is no variable'),
    ],
)  # fmt: skip
def test_bad_input(files, old, new, message):
    files[0].write_text(re.sub(old, new, files[0].read_text(), count=1))
    assert re.search(rf"system.xml:\d+: .*{message}", error_of(call("energy", *files, status=2)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('method="2"', 'method="1"', "is not periodic"),
        (r"lambda\*q1", "x1", "names coordinates"),
        ("", "", "crosses the box"),
        (r"(?s)<Force [^>]*CustomHbondForce.*?</Force>", "", "a CustomVolumeForce"),
    ],
)
def test_what_cannot_be_tiled(files, old, new, message):
    files[0].write_text(re.sub(old, new, files[0].read_text(), count=1))
    assert message in error_of(call("energy", *files, "--replicate", "2x1x1", status=2))
