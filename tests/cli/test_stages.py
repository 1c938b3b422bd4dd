"""What one stage of a job hands to the next, and how a run gets its velocities and its noise."""

import re

import numpy as np
import openmm
import pytest
from conftest import (
    BOLTZMANN,
    PROGRAM,
    call,
    error_of,
    load,
    plain,
    reference_context,
    save,
    table_of,
)
from ellipsoids import BRICK, ROD, DataFile, Fluid, gay_berne
from mixed_system import MixedSystem

STEP = "--dt", "1fs", "--temperature", 300
LANGEVIN = "--integrator", "langevin-middle", *STEP
COUNT, MASS = 200, 30


def gas(*forces):
    system = openmm.System()
    for _ in range(COUNT):
        system.addParticle(MASS)
    box = openmm.HarmonicBondForce()
    box.setUsesPeriodicBoundaryConditions(True)
    for force in box, *forces:
        system.addForce(force)
    return system


def trap(k):
    force = openmm.CustomExternalForce("k*(x^2+y^2+z^2)")
    force.addGlobalParameter("k", k)
    for particle in range(COUNT):
        force.addParticle(particle)
    return force


def state_of(system, kelvin=300, **parameters):
    """With every parameter, as OpenMM saves them."""
    context = reference_context(system)
    context.setPositions(np.random.default_rng(1).uniform(0, 2, (COUNT, 3)))
    if kelvin:
        context.setVelocitiesToTemperature(kelvin, 1)
    for name, value in parameters.items():
        context.setParameter(name, value)
    return context.getState(positions=True, velocities=True, parameters=True)


def stage(out, *words, steps=2, **keywords):
    return call("run", *words, "--steps", steps, "--out", out, **keywords)


def velocities_in(out):
    return plain(load(out / "final.xml").getVelocities(asNumpy=True)).ravel()


def are_unrelated(a, b):
    return abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 4 / np.sqrt(a.size)


CONTROLS = {
    "isotropic, 2 bar, 280 K": lambda: openmm.MonteCarloBarostat(2, 280),
    "anisotropic, 1, 2 and 3 bar, 280 K": lambda: openmm.MonteCarloAnisotropicBarostat(
        openmm.Vec3(1, 2, 3), 280
    ),
    "membrane, 2 bar, 280 K": lambda: openmm.MonteCarloMembraneBarostat(2, 20, 280, 0, 0),
    "flexible, 2 bar, 280 K": lambda: openmm.MonteCarloFlexibleBarostat(2, 280),
}


@pytest.mark.parametrize("wanted", CONTROLS)
def test_options_hold_for_one_stage(tmp_path, wanted):
    system = gas(CONTROLS[wanted](), openmm.AndersenThermostat(280, 1))
    files = save(tmp_path, system=system, i=openmm.VerletIntegrator(0.001), s=state_of(system))
    stage(tmp_path / "a", *files, "--temperature", 500, "--pressure", 70)
    assert not dict(load(tmp_path / "a/final.xml").getParameters())
    shown = stage(tmp_path / "b", *files[:2], tmp_path / "a/final.xml").stdout
    assert wanted in shown
    assert "500 K" not in shown


def test_a_temperature_left_in_a_state_does_not_reach_the_barostat(tmp_path):
    system = gas(openmm.MonteCarloBarostat(1, 300))
    state = state_of(system, MonteCarloTemperature=500)
    for held, kelvin in (300, 300), (500, 500):
        files = save(tmp_path, a=system, b=state, c=openmm.LangevinMiddleIntegrator(held, 1, 0.001))
        done = stage(tmp_path / str(held), *files)
        assert f"1 bar, {kelvin} K" in done.stdout
        assert ("500 K is left out" in done.stderr) == (held == 300)


@pytest.mark.parametrize("command", ["run", "minimize"])
@pytest.mark.parametrize(("words", "k"), [([], 400), (["--set", "k=700"], 700)])
def test_only_a_changed_parameter_is_carried(tmp_path, command, words, k):
    strong = gas(trap(1000))
    *files, weak = save(tmp_path, strong=strong, state=state_of(strong), weak=gas(trap(400)))
    if command == "run":
        state = tmp_path / "a/final.xml"
        stage(state.parent, *files, *LANGEVIN, *words)
    else:
        state = tmp_path / "minimized.xml"
        call("minimize", *files, "--steps", 1, "--out", state, *words)
    if not words:
        reference_context(gas()).setState(load(state))

    for out in tmp_path / "b", tmp_path / "c":
        stage(out, weak, state, *LANGEVIN)
        spread = np.sum(plain(load(state).getPositions(asNumpy=True)) ** 2)
        assert table_of(out)["potential_energy"][0] == pytest.approx(k * spread, rel=1e-5)
        logged = "its k = 700 overrides the default of 400" in (out / "run.log").read_text()
        assert logged == bool(words)
        state = out / "final.xml"


@pytest.mark.parametrize("barostat", CONTROLS)
def test_export_writes_only_the_changed_parameters(tmp_path, monkeypatch, barostat):
    monkeypatch.syspath_prepend(PROGRAM.parent / "python")
    import tessera

    changed = trap(1000)
    changed.addGlobalParameter("lambda", 1)
    system = gas(changed, CONTROLS[barostat](), openmm.AndersenThermostat(280, 1))
    context = reference_context(system)
    context.setState(state_of(system, **{"lambda": 0.5, "AndersenTemperature": 310}))
    state = load(tessera.export(context, tmp_path)[1])
    assert dict(state.getParameters()) == {"lambda": 0.5, "AndersenTemperature": 310}
    assert len(list(tmp_path.iterdir())) == 3


def test_a_set_that_an_option_replaces_gets_a_note(tmp_path):
    system = gas(openmm.MonteCarloBarostat(1, 300))
    files = save(tmp_path, system=system, state=state_of(system))
    done = stage(tmp_path / "a", *files, *LANGEVIN, "--set", "MonteCarloTemperature=200")
    assert "--set MonteCarloTemperature has no effect" in done.stderr


def test_noise_goes_on_through_stages_and_is_never_replayed(tmp_path, device):
    """At this friction, a free particle's velocity is the last step's noise."""
    system, state = save(tmp_path, system=gas(), state=state_of(gas()))
    words = system, *LANGEVIN, "--friction", "1e6", "--seed", 1, "--device", device
    stage(tmp_path / "whole", *words, state, steps=4)
    stage(tmp_path / "a", *words, state)
    stage(tmp_path / "b", *words, tmp_path / "a/final.xml")
    assert velocities_in(tmp_path / "b") == pytest.approx(
        velocities_in(tmp_path / "whole"), abs=1e-5
    )

    state.write_text((tmp_path / "a/final.xml").read_text().replace('Count="2"', 'Count="0"'))
    stage(tmp_path / "reset", *words, state)
    assert are_unrelated(velocities_in(tmp_path / "reset"), velocities_in(tmp_path / "a"))


@pytest.mark.parametrize(
    "commands", ["fix heat all langevin 1 1 0.002 7\nrun 20", "velocity all create 1 7\nrun 1"]
)
def test_each_lammps_stage_has_numbers_of_its_own(tmp_path, device, commands):
    script = Fluid([ROD, BRICK], side=5, spacing=4).save(tmp_path, gay_berne() + commands)
    found = []
    for out in tmp_path / "a", tmp_path / "b":
        call("run", script, "--device", device, "--out", out)
        found.append(DataFile(out / "final.data").velocities)
        script.write_text(re.sub("read_data .*", f"read_data {out}/final.data", script.read_text()))
    assert are_unrelated(*found)


@pytest.mark.parametrize("integrator", ["verlet", "nose-hoover"])
def test_replicas_differ_once_their_velocities_are_drawn(tmp_path, device, integrator):
    words = *save(tmp_path, a=gas(), b=state_of(gas(), 50)), "--integrator", integrator, *STEP
    said = stage(tmp_path / "same", *words, "--seed", 1).stderr
    assert "the seed has no effect" in said
    for seed in 1, 2:
        out, drawn = tmp_path / str(seed), ("--draw-velocities", "--seed", seed)
        assert "seed" not in stage(out, *words, *drawn, "--device", device, ranks=seed).stderr
        assert MASS * np.var(velocities_in(out)) / BOLTZMANN == pytest.approx(300, rel=0.25)
    assert are_unrelated(velocities_in(tmp_path / "1"), velocities_in(tmp_path / "2"))
    assert "--draw-velocities" in error_of(stage(out, *words, "--seed", 2, status=2))


def test_drawing_velocities_needs_a_temperature(tmp_path):
    files = save(tmp_path, a=gas(), b=state_of(gas()), c=openmm.VerletIntegrator(0.001))
    done = stage(tmp_path / "out", *files, "--draw-velocities", status=2)
    assert "needs --temperature" in error_of(done)


def test_every_note_and_warning_reaches_the_log(tmp_path):
    files = save(tmp_path, a=gas(), b=state_of(gas(), kelvin=0))
    words = "--integrator", "verlet", "--dt", "1fs", "--mesh", "esp", "--friction", 1, "--seed", 1
    said = stage(tmp_path / "xml", *files, *words, ranks=2).stderr
    assert "the run starts at rest" in said
    script = Fluid([ROD, BRICK]).save(tmp_path, gay_berne() + "velocity all create 1 7 loop geom")
    for out, text in ("xml", said), ("script", stage(tmp_path / "script", script).stderr):
        notices = re.findall(r"tessera: (note|warning): (.*)", text)
        assert notices
        log = (tmp_path / out / "run.log").read_text()
        assert re.findall(r"\n(note|warning) +(.*)", log) == notices


def test_a_job_that_minimises_first_goes_on_with_other_ranks(tmp_path, device):
    mix = MixedSystem("water", "chain")
    context = mix.context()
    context.setVelocitiesToTemperature(300, 1)
    system, state = mix.save(tmp_path, context)
    minimized, out = tmp_path / "minimized.xml", tmp_path / "out"
    run = system, minimized, *LANGEVIN, "--report-every", 2, "--device", device

    def minimize(steps, ranks):
        call("minimize", system, state, "--steps", steps, "--out", minimized, ranks=ranks)
        return plain(load(minimized).getPositions(asNumpy=True))

    first = minimize(8, 1)
    stage(out, *run)
    assert (minimize(8, 2) != first).any()
    stage(out, *run, steps=4, ranks=2)
    assert list(table_of(out)["step"]) == [0, 2, 4]
    assert (plain(load(out / "input-state.xml").getPositions(asNumpy=True)) == first).all()

    minimize(7, 1)
    assert "out/input-state.xml" in error_of(stage(out, *run, steps=6, status=2))
    stage(out, system, out / "input-state.xml", *run[2:], steps=6)


def test_the_kept_state_stands_in_for_the_original(tmp_path):
    system = gas(trap(1))
    files = save(tmp_path, system=system, state=state_of(system, k=3))
    words = files[0], "--integrator", "nose-hoover", *STEP, "--deterministic", "--device", "cpu"
    stage(tmp_path / "a", *words, files[1])
    stage(tmp_path / "b", *words, tmp_path / "a/final.xml")
    stage(tmp_path / "b", *words, tmp_path / "b/input-state.xml", steps=4)
    stage(tmp_path / "c", *words, tmp_path / "a/final.xml", steps=4)
    assert (tmp_path / "b/final.xml").read_text() == (tmp_path / "c/final.xml").read_text()


@pytest.mark.parametrize(
    "words", ["--schedule=temperature=300,400,5fs", "--schedule=pressure=1,9,5fs"]
)
def test_a_checkpoint_starts_a_stage_after_a_schedule_that_carries_nothing(tmp_path, words):
    system, *rest = save(tmp_path, a=gas(), b=openmm.LangevinMiddleIntegrator(300, 1, 0.001))
    (state,) = save(tmp_path, c=state_of(gas()))
    stage(tmp_path / "a", system, *rest, state, words, "--final-format", "checkpoint")
    stage(tmp_path / "b", system, *rest, tmp_path / "a/final.checkpoint")
    assert list(table_of(tmp_path / "b")["step"]) == [2, 4]
