"""Drude dynamics in the program: columns, the log, stages, resuming and bad input."""

import re
import shutil

import openmm
import pytest
from conftest import ROOT, call, error_of, table_of
from mixed_system import POLARISABLE, MixedSystem
from test_resuming import assert_resumes_after_a_kill
from test_steps import assert_follows_openmm

LANGEVIN = openmm.DrudeLangevinIntegrator(300, 5, 1, 20, 0.001)
CHAINS = openmm.DrudeNoseHooverIntegrator(300, 20, 1, 5, 0.001)


def test_chains_pass_to_and_from_openmms_states(tmp_path, device):
    integrator = openmm.DrudeNoseHooverIntegrator(200, 40, 20, 10, 0.001)
    integrator.setMaxDrudeDistance(0)
    mix = MixedSystem(*POLARISABLE, "ion", count=12)
    mix.system.addForce(openmm.CMMotionRemover())
    assert_follows_openmm(mix, integrator, tmp_path, device, 2)


def test_a_stage_takes_the_chains_from_a_checkpoint_as_from_a_state(tmp_path, device):
    mix = MixedSystem(*POLARISABLE, count=6, method=openmm.NonbondedForce.CutoffPeriodic)
    system, state, integrator = mix.save(tmp_path, integrator=CHAINS)
    words = "run", system, integrator, "--steps", 30, "--device", device, "--precision", "double"
    call(*words, state, "--draw-velocities", "--seed", 1, "--out", tmp_path / "first")
    for name in "final.xml", "checkpoint":
        call(*words, tmp_path / "first" / name, "--out", tmp_path / name)
    ours, theirs = (table_of(tmp_path / name)[-1] for name in ("final.xml", "checkpoint"))
    for column in "temperature", "temperature_relative":
        assert ours[column] == pytest.approx(theirs[column], rel=1e-6)


@pytest.mark.parametrize(("integrator", "ranks"), [(LANGEVIN, 2), (CHAINS, 1)], ids=["2", "1"])
def test_a_killed_drude_run_ends_with_the_same_bytes(tmp_path, device, integrator, ranks):
    mix = MixedSystem(*POLARISABLE, count=6, method=openmm.NonbondedForce.CutoffPeriodic)
    every = 20 if device == "cpu" else 200
    words = ["run", *mix.save(tmp_path, integrator=integrator), "--deterministic", "--seed", 3]
    words += ["--steps", 40 * every, "--report-every", every, "--device", device]
    words += ["--draw-velocities", "--pressure", "100bar", "--drude-wall", "0.015nm"]
    out = assert_resumes_after_a_kill(tmp_path, words, ranks, killed_at_row=3, rows=40)
    assert "hard wall    at 0.015 nm" in (out / "run.log").read_text()
    first = table_of(out)[0]
    assert first["temperature_relative"] < 3 < 150 < first["temperature"]


def test_a_stored_checkpoint_goes_on_with_both_chains(tmp_path):
    fixture = ROOT / "tests/fixtures/format-4-baths"
    out = shutil.copytree(fixture / "out", tmp_path / "out")
    words = "--steps", 12, "--report-every", 3, "--trajectory-every", 0, "--device", "cpu"
    words += "--deterministic", "--seed", 1, "--draw-velocities"
    call("run", *fixture.glob("*.xml.gz"), *words, "--out", out, ranks=2)
    assert "resumed" in (out / "run.log").read_text()
    found, wanted = table_of(out), table_of(fixture / "unbroken")
    for name in "step", "potential_energy", "temperature", "temperature_relative":
        assert found[name] == pytest.approx(wanted[name], rel=1e-7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r'polarizability="[^"]*"', 'polarizability="0"', "a polarizability must be above 0"),
        (r'a12="[^"]*"', 'a12="2"', "the anisotropies above 0 with a sum below 3"),
        (r'<Pair p1="0"', '<Pair p1="3"', "needs two of the force's 3 Drude particles"),
        (r' p3="2"', ' p3="99"', r"system.xml:\d+: .*99"),
        (r'<Particle mass="\.4"', '<Particle mass="0"', "has no mass"),
        (r"(?s)<Force [^>]*DrudeForce.*?</Force>", "", "has no DrudeForce"),
    ],
)
def test_bad_input(tmp_path, old, new, message):
    files = MixedSystem("polarisable_chain", count=1).save(tmp_path, integrator=LANGEVIN)
    files[0].write_text(re.sub(old, new, files[0].read_text(), count=1))
    assert re.search(message, error_of(call("bench", *files, status=2)))


def test_the_options_need_a_drude_integrator(water):
    assert "needs a Drude" in error_of(call("bench", *water, "--drude-wall", 0.02, status=2))
