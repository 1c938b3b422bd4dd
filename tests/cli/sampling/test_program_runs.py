"""Whole runs of a CustomIntegrator. tests/library/test_programs.py checks single steps."""

import os
import re
import shutil
import signal
import sys
import time

import numpy as np
import openmm
import pytest
from conftest import (
    MPIRUN,
    ROOT,
    WITH_PACKAGE,
    call,
    error_of,
    execute,
    load,
    plain,
    save,
    table_of,
)
from mixed_system import MixedSystem, with_offsets
from programs import (
    LEAPFROG,
    VELOCITY_VERLET,
    adaptive,
    hybrid_monte_carlo,
    langevin_middle,
    program,
)
from test_generated_code import COMPILER, compile_kernels
from test_library import example
from test_plumed import both_ways, needs_plumed, precisely
from test_resuming import processes_of, results, rows_in, running, wait_for_rows


def files_of(folder, mix, integrator):
    return *mix.save(folder), *save(folder, integrator=integrator)


def at_constant_pressure():
    mix = MixedSystem("water", "ion", "four_site", count=18)
    mix.system.addForce(openmm.CMMotionRemover(3))
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300, 4))
    return mix


def remembering():
    integrator = langevin_middle(300, 5, 0.001)
    integrator.addPerDofVariable("noise", 0)
    integrator.addComputePerDof("noise", "0.9*noise + gaussian")
    integrator.addComputePerDof("v", "v + 0.01*noise")
    integrator.addComputeGlobal("kT", "kT*(1 + 0.01*uniform)")
    integrator.addUpdateContextState()
    return integrator


def test_a_killed_run_ends_with_the_same_bytes(tmp_path, device):
    every = 10 if device == "cpu" else 500
    words = ["run", *files_of(tmp_path, at_constant_pressure(), remembering()), "--seed", 1]
    words += ["--steps", 12 * every, "--report-every", every, "--deterministic", "--device", device]
    call(*words, "--out", tmp_path / "whole")
    out = tmp_path / "out"
    for _ in range(2):
        with running(*words, "--out", out, "--checkpoint-every", "0.0001s") as job:
            wait_for_rows(job, out, rows_in(out) + 3)
    call(*words, "--out", out)
    assert "\nresumed" in (out / "run.log").read_text()
    assert results(out) == results(tmp_path / "whole")


KINDS = {
    "step size and parameters": lambda: (with_offsets(), adaptive()),
    "long time steps": lambda: (at_constant_pressure(), hybrid_monte_carlo(0.002, 5, 0.5)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_in_parts_equals_one_in_one(tmp_path, device, kind):
    words = ["run", *files_of(tmp_path, *KINDS[kind]()), "--deterministic", "--seed", 1]
    words += ["--temperature", 300, "--report-every", 3, "--device", device, "--out"]
    call(*words, tmp_path / "whole", "--steps", 6, ranks=2)
    for steps in 4, 6:
        call(*words, tmp_path / "parts", "--steps", steps, ranks=2)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    if "parameters" in kind:
        assert load(tmp_path / "whole/final.xml").getParameters()["a"] < 1


def test_a_stored_checkpoint_goes_on(tmp_path):
    """Its CompoundIntegrator's program has a per-DOF variable, and sets dt and a parameter."""
    fixture = ROOT / "tests/fixtures/format-4-program"
    out = shutil.copytree(fixture / "out", tmp_path / "out")
    words = "--steps", 12, "--report-every", 3, "--deterministic", "--seed", 1, "--device", "cpu"
    call("run", *fixture.glob("*.xml.gz"), *words, "--out", out, ranks=2)
    found, wanted = table_of(out), table_of(fixture / "unbroken")
    for name in "step", "time", "potential_energy", "kinetic_energy", "volume":
        assert found[name] == pytest.approx(wanted[name], rel=1e-7)


def test_variables_go_to_the_next_stage_and_to_openmm(tmp_path):
    def counting(stride=1):
        return program(f"{LEAPFROG} | n = n + stride | w := w + n", n=0, stride=stride)

    def after(name, state, integrator):
        (path,) = save(tmp_path, integrator=integrator)
        done = call("run", system, state, path, "--steps", 2, "--out", tmp_path / name)
        context = mix.context(integrator)
        context.setState(load(tmp_path / name / "final.xml"))
        return done.stderr, integrator.getGlobalVariable(0), integrator.getPerDofVariable(1)[5].y

    mix = MixedSystem("water", "ion", count=8)
    system, state = mix.save(tmp_path)
    assert after("first", state, counting())[1:] == (2, 3)
    assert after("second", tmp_path / "first/final.xml", counting())[1:] == (4, 10)
    for name in "final.xml", "checkpoint":
        note, *variables = after(name, tmp_path / "first" / name, counting(stride=5))
        assert variables == [10, 15]
        assert "variables are left out" in note


def test_a_signal_stops_an_endless_loop(tmp_path):
    text = f"{LEAPFROG} | n = n + 1 | while n = 3 | total += v | end"
    files = files_of(tmp_path, MixedSystem("ion", count=8), program(text, n=0, total=0))
    out = tmp_path / "out"
    with running("run", *files, "--steps", 9, "--report-every", 1, "--out", out, ranks=2) as job:
        wait_for_rows(job, out, 3)
        time.sleep(0.1)
        os.kill(max(processes_of(job)), signal.SIGTERM)
        assert job.wait(30) == 75
        assert "time step 3, where the loop from step 7 of" in job.stderr.read()
    assert not (out / "final.xml").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("update | v := v + dt*force/m", "step 1 of the CustomIntegrator, column 8: .*force"),
        ("n = (1 + 2", "step 0 of the CustomIntegrator, column 7"),
        ("update | update | n = 2*v", "step 2 of the CustomIntegrator, column 3"),
        ("n = deriv(energy, mu)", "step 0 of the CustomIntegrator, column .*mu"),
        ("update | k = 1", "step 1 .*k"),
        ("update | if n | end", "step 1 of the CustomIntegrator, column 2: a condition"),
        ("update | while n < 1", "step 1 "),
        ("update | end", "step 1 "),
    ],
)
def test_a_bad_program_is_refused_with_its_place(tmp_path, text, complaint):
    files = files_of(tmp_path, MixedSystem("ion", count=2), program(text, n=0))
    message = error_of(call("run", *files, "--steps", 1, "--out", tmp_path / "out", status=2))
    assert re.search(rf"integrator\.xml:\d+: .*{complaint}", message)


@needs_plumed
def test_plumed_biases_a_program_as_the_same_custom_forces_do(tmp_path, device, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, biased, built = both_ways(tmp_path)
    text = f"k = 0 | while k < 4 | {VELOCITY_VERLET} | k = k + 1 | end"
    words = *save(tmp_path, integrator=program(text, 0.0005, k=0)), *precisely(device)
    words += "--steps", 8, "--temperature", 300, "--seed", 1, "--pressure", 1
    call("run", *biased, *words, "--out", "found", ranks=2)
    call("run", *built, *words, "--out", "wanted")
    found, wanted = (
        plain(load(tmp_path / name / "final.xml").getPositions(asNumpy=True))
        for name in ("found", "wanted")
    )
    np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.usefixtures("water")
def test_the_manuals_example(tmp_path):
    words = MPIRUN, 1, sys.executable, example("integrators.md", "python", tmp_path)
    k, work = map(float, execute(*words, env=WITH_PACKAGE, cwd=tmp_path).stdout.split())
    assert k == 200
    assert 0 < work < 200 * 3 * 0.75**2


@pytest.mark.skipif(not COMPILER.exists(), reason="built without CUDA")
def test_the_kernels_compile(tmp_path):
    integrator = adaptive()
    integrator.addPerDofVariable("w", 0)
    integrator.addTabulatedFunction("g", openmm.Continuous1DFunction([0, 1, 3], 0, 1))
    integrator.addComputePerDof("w", "cross(w, f1)*g(uniform) + dot(v, x)*gaussian")
    integrator.beginIfBlock("push > gaussian")
    integrator.addComputeSum("push", "_x(w)")
    integrator.endBlock()
    source = compile_kernels(files_of(tmp_path, with_offsets(), integrator), tmp_path).stdout
    assert source.count("scheme.cuh") == 2
