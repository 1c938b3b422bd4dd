"""Schedules and their work, against OpenMM with a change before each step."""

import re
import sys

import numpy as np
import openmm
import pytest
from conftest import (
    BOLTZMANN,
    MPIRUN,
    ROOT,
    WITH_PACKAGE,
    call,
    error_of,
    execute,
    load,
    reference_context,
    save,
    table_of,
)
from custom_forces import add_pairs, add_restraints
from mixed_system import with_mild_offsets
from openmm import NonbondedForce
from test_resuming import LANGEVIN, results

BAR = 0.0602214076


def path_in_openmm(mix, context, values):
    """Each step's potential energy and work. The context stays at the last step's positions."""
    rows, work = [], 0
    for step, parameters in enumerate(values):
        context.getIntegrator().step(min(step, 1))
        before = mix.reference(context)[0]
        for name, value in parameters.items():
            context.setParameter(name, value)
        after = mix.reference(context)[0]
        work += (after - before) * (step > 0)
        rows.append((after, work))
    return np.array(rows)


def with_terms(method):
    mix = with_mild_offsets(method=method)
    add_restraints(mix)
    bond, bias = openmm.HarmonicBondForce(), openmm.CustomCVForce("lambda*stretch")
    bond.addBond(0, 4, 0.2, 300)
    bias.addCollectiveVariable("stretch", bond)
    bias.addGlobalParameter("lambda", mix.context().getParameter("lambda"))
    mix.system.addForce(bias)
    return mix


def with_pairs(method):
    mix = with_mild_offsets(method=method)
    add_pairs(mix).setUseLongRangeCorrection(True)
    return mix


def with_groups(method):
    mix = with_terms(method)
    mix.nonbonded.setForceGroup(1)
    return mix


def multiple_steps(dt):
    return openmm.MTSIntegrator(dt, [(1, 1), (0, 2)])


@pytest.mark.parametrize(
    ("make", "method", "names", "ranks", "scheme"),
    [
        (with_terms, NonbondedForce.LJPME, ["a", "b"], 3, openmm.VerletIntegrator),
        (with_terms, NonbondedForce.CutoffPeriodic, ["lambda"], 2, openmm.VerletIntegrator),
        (with_pairs, NonbondedForce.PME, ["lambda"], 1, openmm.VerletIntegrator),
        (with_groups, NonbondedForce.PME, ["a", "lambda"], 2, multiple_steps),
    ],
    ids=["offsets", "terms", "pairs", "program"],
)
def test_steps_and_work_are_openmms(tmp_path, device, make, method, names, ranks, scheme):
    mix, integrator = make(method), scheme(0.001)
    integrator.setConstraintTolerance(1e-11)
    context = mix.context(integrator)
    context.setVelocitiesToTemperature(300, 1)
    words = "run", *mix.save(tmp_path, context, integrator=integrator), "--device", device
    words += "--mesh", "pme", "--steps", 24, "--report-every", 6
    for name in names:
        words += "--schedule", f"{name}=1,0.2,8fs,0.2,5fs,0.6,7fs"
    call(*words, "--out", tmp_path / "out", ranks=min(ranks, 3 if device == "cpu" else 2))
    call(*words, "--work", "off", "--out", tmp_path / "plain")

    line = np.interp(range(25), [0, 8, 13, 20], [1, 0.2, 0.2, 0.6])
    wanted = path_in_openmm(mix, context, [dict.fromkeys(names, value) for value in line])[::6]
    rows, tolerance = table_of(tmp_path / "out"), 2e-3 if device == "cpu" else 0.1
    assert rows[f"parameter_{names[0]}"] == pytest.approx(line[::6])
    assert np.ptp(wanted[:, 1]) > 3
    assert rows["work"] == pytest.approx(wanted[:, 1], abs=tolerance)
    assert "work" not in table_of(tmp_path / "plain").dtype.names
    for name in "out", "plain":
        found = table_of(tmp_path / name)["potential_energy"]
        assert found == pytest.approx(wanted[:, 0], abs=tolerance)
    assert load(tmp_path / "out/final.xml").getParameters()[names[0]] == 0.6


@pytest.mark.parametrize("barostat", ["monte-carlo", "rescale"])
def test_a_run_that_is_extended_ends_with_the_same_bytes(tmp_path, device, barostat):
    words = "run", *with_mild_offsets().save(tmp_path), *LANGEVIN[:4], "--device", device
    words += "--deterministic", "--seed", 2, "--barostat", barostat, "--report-every", 20
    words += "--schedule", "a=0,1,15fs,1,5fs,0.5,15fs", "--schedule", "pressure=1,900,40fs"
    words += "--schedule", "temperature=300,100,40fs"
    call(*words, "--steps", 80, "--out", tmp_path / "whole", ranks=2)
    for steps in 20, 80:
        call(*words, "--steps", steps, "--out", tmp_path / "parts", ranks=2)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    assert np.ptp(table_of(tmp_path / "whole")["volume"]) > 0


def gas(folder, *forces, count=400):
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*4 * np.eye(3))
    for _ in range(count):
        system.addParticle(10)
    for force in forces:
        system.addForce(force)
    context = openmm.Context(
        system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(np.random.default_rng(1).uniform(0, 4, (count, 3)))
    return save(folder, system=system, state=context.getState(positions=True))


@pytest.mark.parametrize(
    "integrator", ["langevin-middle", "brownian", "v-rescale", "nose-hoover", "verlet"]
)
def test_every_thermostat_follows_the_temperature(tmp_path, device, integrator):
    andersen = [openmm.AndersenThermostat(1000, 50)] * (integrator == "verlet")
    words = "run", *gas(tmp_path, *andersen), "--integrator", integrator, "--dt", "2fs"
    words += "--schedule", "temperature=100K,400K,1ps,400K,0.5ps,200K,1ps", "--seed", 1
    words += "--steps", 1500, "--report-every", 5, "--device", device, "--out", tmp_path / "out"
    call(*words, *([] if andersen else ["--friction", 50]))
    rows = table_of(tmp_path / "out")
    wanted = np.interp(rows["time"], [0, 1, 1.5, 2.5], [100, 400, 400, 200])
    assert rows["target_temperature"] == pytest.approx(wanted)
    assert rows["temperature"][0] == pytest.approx(100, rel=0.15)
    assert "work" not in rows.dtype.names
    # A Brownian step's velocities are its displacements over dt, whose variance is 2 kT/(m g dt).
    ratio = rows["temperature"][1:] / wanted[1:] / (20 if integrator == "brownian" else 1)
    assert ratio.reshape(6, -1).mean(axis=1) == pytest.approx(np.ones(6), abs=0.1)


@pytest.mark.parametrize("name", ["pressure", "MonteCarloPressure"])
def test_slow_compression_of_a_gas_takes_its_free_energy(tmp_path, device, name):
    nothing = openmm.CustomExternalForce("0*periodicdistance(x,y,z,0,0,0)")
    nothing.addParticle(0)
    files = gas(tmp_path, nothing, openmm.MonteCarloBarostat(1, 300, 1), count=20)
    words = "run", *files, *LANGEVIN, "--dt", "1fs", "--seed", 1, "--device", device
    words += "--schedule", f"{name}=13,13,0.5ps,52,5ps", "--steps", 5500, "--report-every", 500
    call(*words, "--out", tmp_path / "out")
    rows, thermal_energy = table_of(tmp_path / "out"), 300 * BOLTZMANN
    assert rows["work"][1] == 0
    assert rows["work"][-1] == pytest.approx(21 * thermal_energy * np.log(4), rel=0.05)
    assert rows["volume"][-1] == pytest.approx(21 * thermal_energy / (52 * BAR), rel=0.7)


def test_switching_both_ways_gives_the_free_energy(tmp_path, device):
    """Two ions on a spring are charged and discharged, too fast to stay in equilibrium."""
    system, spring, force = openmm.System(), openmm.HarmonicBondForce(), NonbondedForce()
    force.addGlobalParameter("on", 0)
    for charge in 0.5, 0.5:
        force.addParticleParameterOffset("on", force.addParticle(0, 1, 0), charge, 0, 0)
        system.addParticle(10)
    spring.addBond(0, 1, 0.4, 2000)
    system.addForce(force)
    system.addForce(spring)
    context = reference_context(system)
    context.setPositions([(0, 0, 0), (0.4, 0, 0)])
    files = save(tmp_path, system=system, state=context.getState(positions=True))
    words = "run", *files, *LANGEVIN, "--dt", "4fs", "--friction", 40, "--seed", 1
    words += "--schedule", "on=0" + ",0,0.4ps,1,0.4ps,1,0.4ps,0,0.4ps" * 63
    words += "--steps", 63 * 400, "--report-every", 200, "--device", device
    call(*words, "--out", tmp_path / "out")

    thermal_energy, r = 300 * BOLTZMANN, np.linspace(0.1, 1, 2000)
    weight = r**2 * np.exp(-1000 * (r - 0.4) ** 2 / thermal_energy)
    wanted = -np.log(np.average(np.exp(-138.935458 / 4 / r / thermal_energy), weights=weight))
    forward, back = np.diff(table_of(tmp_path / "out")["work"]).reshape(-1, 2).T / thermal_energy
    assert forward.mean() - 0.5 > wanted > 0.5 - back.mean()
    tries = np.linspace(wanted - 5, wanted + 5, 1001)[:, None]  # Bennett's acceptance ratio
    excess = (1 / (1 + np.exp(forward - tries)) - 1 / (1 + np.exp(back + tries))).sum(axis=1)
    assert tries[np.abs(excess).argmin(), 0] == pytest.approx(wanted, abs=0.5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["lambda=0,1"], "name=from,to,100ps"),
        (["lambda=0,1,0ps"], "name=from,to,100ps"),
        (["lambda=0,1,1ps,2"], "name=from,to,100ps"),
        (["lambda=0" + ",1,1ps" * 256], "name=from,to,100ps"),
        (["lambda=0K,1K,1ps"], "not in K"),
        (["c=0,1,1ps"], "no custom force, offset or barostat"),
        (["a=1,-9,1ps,1,1ps"], "at -9, an offset takes"),
        (["lambda=0,1,1ps", "--set", "lambda=1"], "also given by"),
        (["lambda=0,1,1ps", "--schedule", "lambda=1,2,1ps"], "also given by"),
        (["pressure=1,2,1ps", "--pressure", "1"], "also given by --pressure"),
        (["temperature=1,0,1ps", "--pressure", "1"], "above 0 K for a barostat"),
        (["temperature=1,2,1ps", "--integrator", "verlet"], "with a thermostat"),
    ],
    ids=range(12),
)
def test_bad_schedules(tmp_path, words, message):
    files = with_terms(NonbondedForce.PME).save(tmp_path)
    held = LANGEVIN[:4] if words[0].startswith("temp") else LANGEVIN
    words = *files, *held, "--out", tmp_path / "out", "--schedule", *words
    assert message in error_of(call("run", *words, status=2))


@pytest.mark.usefixtures("water")
def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/schedules.md").read_text(), re.S))
    assert "warning" not in call(*blocks["sh"].replace("\\", "").split()[1:]).stderr
    rows = table_of(tmp_path / "annealed")
    assert list(rows["target_temperature"]) == [50, 175, 300, 300, 250, 200]
    assert rows["target_pressure"][-1] == 1
    printed = execute(MPIRUN, 1, sys.executable, "-c", blocks["python"], env=WITH_PACKAGE).stdout
    assert 10 < float(printed) < 150


@pytest.mark.parametrize("frozen", [0, 10])
def test_a_brownian_gas_has_the_pressure_of_the_present_temperature(tmp_path, frozen):
    """Frozen atoms count under a barostat, however seldom that moves."""
    box = openmm.HarmonicBondForce()
    box.setUsesPeriodicBoundaryConditions(True)
    files = gas(tmp_path, box, openmm.MonteCarloBarostat(1, 300, 1000))
    system = load(files[0])
    for particle in range(frozen):
        system.setParticleMass(particle, 0)
    save(tmp_path, system=system)
    words = "--integrator", "brownian", "--dt", "1fs", "--schedule", "temperature=100K,400K,10fs"
    call("run", *files, *words, "--steps", 12, "--report-every", 3, "--out", tmp_path / "out")
    rows = table_of(tmp_path / "out")
    wanted = 400 * BOLTZMANN * rows["target_temperature"] / rows["volume"] / 0.0602214076
    assert rows["pressure"] == pytest.approx(wanted, rel=1e-6)
