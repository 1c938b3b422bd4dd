"""ATMForce in the program: columns, virials, barostats, schedules, resuming and bad input."""

import copy
import re
import shlex
import sys

import numpy as np
import openmm
import pytest
from conftest import (
    BOLTZMANN,
    MPIRUN,
    PROGRAM,
    ROOT,
    WITH_PACKAGE,
    call,
    energy,
    error_of,
    execute,
    load,
    plain,
    table_of,
)
from custom_forces import add_pairs, add_positioned_terms
from cv_forces import cv_force
from mixed_system import RECTANGULAR, MixedSystem, with_mild_offsets
from test_derivatives import finite_pressure
from test_generated_code import COMPILER, compile_kernels
from test_implicit_solvent import add_obc
from test_resuming import (
    LANGEVIN,
    assert_resumes_after_a_kill,
    results,
)
from test_steps import assert_follows_openmm
from transfer import GENERAL, LINEAR, USUAL, displace, into_gaps, offset, swapped, wrap


def test_steps_follow_openmm_and_the_perturbation_energy_has_a_column(tmp_path, device):
    mix = MixedSystem("chain", "four_site", "ion", count=31)
    swapped(wrap(mix))
    mix.system.addForce(cv_force("size", size=openmm.RGForce()))
    assert_follows_openmm(mix, openmm.VerletIntegrator(0.001), tmp_path, device, 2)
    context = mix.context()
    context.setState(load(tmp_path / "out/final.xml"))
    u1, u0, _ = map(plain, mix.atm.getPerturbationEnergy(context))
    row = table_of(tmp_path / "out")[-1]
    found = row["atm_u0"], row["atm_u1"], row["perturbation_energy"]
    assert found == pytest.approx((u0, u1, u1 - u0), abs=0.05)


@pytest.mark.parametrize(
    ("text", "strategy"), [(USUAL, "replicated"), (GENERAL, "slabs")], ids=["usual", "general"]
)
def test_the_virial_is_the_derivative_by_a_strain(tmp_path, device, text, strategy):
    """A strain leaves a fixed displacement as it is, and stretches an offset."""
    mix = MixedSystem("chain", "water", "ion", box=RECTANGULAR)
    mix.nonbonded.setUseSwitchingFunction(True)
    mix.nonbonded.setSwitchingDistance(0.45)
    add_pairs(mix, switched=True).setUseLongRangeCorrection(True)
    add_positioned_terms(mix)
    if text == GENERAL:
        add_obc(mix, "NoCutoff")
    into_gaps(wrap(mix, text))
    a, b = mix.molecules[7], mix.molecules[8]
    offset(mix, a, b[0], a[0])
    offset(mix, b, a[0], b[0])
    words = "--mesh", "pme", "--device", device, "--precision", "double"
    found, _ = energy(tmp_path, *mix.save(tmp_path), *words, "--mesh-strategy", strategy, ranks=3)
    tensor = np.array(found["pressure_virial_tensor"])
    for axis in 0, 2:
        wanted = finite_pressure(mix, tmp_path, words, axis, axis)
        assert tensor[axis, axis] == pytest.approx(wanted, abs=1e-5 * np.abs(tensor).max())


def test_levels_find_displaced_atoms_on_other_ranks(tmp_path, device):
    """The second state by itself is a plain System with other positions."""
    mix = MixedSystem("water", "ion", box=np.diag([4.2, 4.0, 3.9]))
    mix.nonbonded.setPMEParameters(3, 32, 32, 32)
    words = "--device", device, "--precision", "double", "--mesh-strategy", "multilevel"
    by, positions = np.array([2.6, -1.5, 5.4]), mix.positions
    mix.positions = [x + by * (k < 4) for k, x in enumerate(positions)]
    wanted, reference = energy(tmp_path, *mix.save(tmp_path), *words, ranks=4)
    mix.positions = positions
    displace(wrap(mix, "u1"), range(4), by)
    found, forces = energy(tmp_path, *mix.save(tmp_path), *words, ranks=4)
    assert found["potential_energy"] == pytest.approx(wanted["potential_energy"], abs=1e-6)
    assert forces == pytest.approx(reference, abs=1e-8 * np.abs(reference).max())


@pytest.mark.parametrize("text", ["u1", "u1+1e-9*u0^2"], ids=["usual", "general"])
def test_a_barostat_feels_the_displaced_state(tmp_path, device, text):
    """A stiff bond holds the volume at which it has its length in the second state."""
    mix = MixedSystem("ion", count=20, box=RECTANGULAR)
    mix.nonbonded.setNonbondedMethod(openmm.NonbondedForce.CutoffPeriodic)
    apart = mix.positions[16] - mix.positions[0]
    bond = openmm.CustomCompoundBondForce(2, f"1e7*(x2-x1-{1.03 * apart[0] - 0.2})^2")
    bond.addBond([0, 16])
    mix.system.addForce(bond)
    displace(wrap(mix, text), [0], (0.2, 0, 0))
    mix.system.addForce(openmm.MonteCarloBarostat(100, 300, 1))
    words = "--integrator", "verlet", "--dt", "1e-9ps", "--temperature", 300, "--seed", 1
    call("run", *mix.save(tmp_path), *words, "--steps", 150, "--out", tmp_path / "out",
         "--report-every", 150, "--device", device, ranks=2)  # fmt: skip
    first, last = table_of(tmp_path / "out")
    assert last["box_x"] / first["box_x"] == pytest.approx(1.03, abs=0.003)


def test_the_work_of_a_schedule_and_the_energies_of_other_states(tmp_path, device):
    """With atoms at rest, both are multiples of the perturbation energy."""
    mix = MixedSystem("chain", "ion", count=12)
    swapped(wrap(mix, LINEAR))
    (tmp_path / "states.csv").write_text("share\n0\n1\n")
    words = *mix.save(tmp_path), "--device", device, "--precision", "double"
    found, _ = energy(tmp_path, *words, "--states", tmp_path / "states.csv")
    words += "--integrator", "verlet", "--dt", "1e-9ps", "--temperature", 1, "--steps", 10
    words += "--schedule", "share=0,0.5,1e-8ps", "--report-every", 10
    call("run", *words, "--out", tmp_path / "out")
    row = table_of(tmp_path / "out")[-1]
    change = row["perturbation_energy"]
    assert abs(change) > 0.1
    found = 2 * row["work"], np.diff(found["state_energies"])[0], row["derivative_share"]
    assert found == pytest.approx([change] * 3, rel=1e-4)


@pytest.mark.parametrize(("text", "ranks"), [(USUAL, 2), (GENERAL, 1)], ids=["usual", "general"])
def test_a_killed_run_with_clashes_ends_with_the_same_bytes(tmp_path, device, text, ranks):
    mix = MixedSystem("chain", "water", count=8)
    mix.nonbonded.setPMEParameters(3.5, 12, 12, 12)
    into = mix.positions[mix.molecules[5][0]] - mix.positions[0] + 1e-5
    displace(wrap(mix, text), mix.molecules[0], into)
    every = 10 if device == "cpu" else 200
    words = ["run", *mix.save(tmp_path), *LANGEVIN, "--deterministic", "--seed", 3]
    words += ["--steps", 30 * every, "--report-every", every, "--device", device]
    words += ["--pressure", "100bar", "--mesh", "pme"]
    out = assert_resumes_after_a_kill(tmp_path, words, ranks, killed_at_row=3, rows=30)
    assert table_of(out)["perturbation_energy"][0] > 1e40


@pytest.mark.parametrize(("text", "ranks"), [(USUAL, 2), (GENERAL, 1)], ids=["usual", "general"])
def test_replicas_exchange_its_parameters_and_refuse_a_clash(tmp_path, device, text, ranks):
    """The last state is the other leg's. The first two would have their clash there, and it
    theirs."""
    mix = MixedSystem("ion", count=9)
    mix.nonbonded.setPMEParameters(3.5, 12, 12, 12)
    displace(wrap(mix, text), [0], mix.positions[5] - mix.positions[0] + 1e-3)
    files = mix.save(tmp_path)
    mix.positions[0] = 2 * mix.positions[0] - mix.positions[5]
    mix.positions[5] = mix.positions[0] + 1e-3
    (tmp_path / "other").mkdir()
    mix.save(tmp_path / "other")
    states = (0, 1, "state.xml"), (0.001, 1, "state.xml"), (0.3, -1, "other/state.xml")
    table = tmp_path / "table.csv"
    table.write_text("\n".join(["share,way,state_file", *(",".join(map(str, s)) for s in states)]))
    words = files[0], *LANGEVIN, "--replicas", table, "--exchange-every", 2, "--exchange", "all"
    words += "--report-every", 4, "--seed", 1, "--deterministic", "--mesh", "pme"
    words += "--device", device, "--precision", "double"
    for out, steps in ("whole", 16), ("parts", 8), ("parts", 16):
        call("run", *words, "--steps", steps, "--out", tmp_path / out, ranks=ranks)
    paths = np.loadtxt(tmp_path / "whole/exchanges.csv", delimiter=",", skiprows=1)
    assert set(paths[:, 1]) == {0, 1}
    assert set(paths[:, 3]) == {2}
    context = mix.context()
    for replica in range(3):
        own = tmp_path / f"whole/replica-{replica}"
        assert results(own) == results(tmp_path / f"parts/replica-{replica}")
        context.setState(load(own / "final.xml"))
        u1, u0, _ = map(plain, mix.atm.getPerturbationEnergy(context))
        assert table_of(own)["perturbation_energy"][-1] == pytest.approx(u1 - u0, rel=1e-5)
        sample = np.genfromtxt(own / "samples.csv", delimiter=",", names=True)[-1]
        for k, (share, way, _) in enumerate(states):
            context.setParameter("share", share)
            context.setParameter("way", way)
            wanted = mix.reference(context)[0] / (BOLTZMANN * 300)
            assert sample[f"reduced_potential_{k}"] == pytest.approx(wanted, rel=1e-5)


def test_a_state_of_the_other_direction_overflows_to_infinity_with_exact_sums(tmp_path, device):
    mix = MixedSystem("ion", count=9)
    usual = openmm.ATMForce(0, 0, 0, 0, 0, 0, 0, 0, 1).getEnergyFunction()
    displace(wrap(mix, usual), [0], mix.positions[5] - mix.positions[0] + 1e-3)
    values = {"Lambda2": 0.3, "Alpha": 0.02, "Umax": 800, "Ubcore": 400, "Acore": 0.0625}
    for name, value in ({"Lambda1": 0, "Uh": 0, "W0": 0, "Direction": 1} | values).items():
        mix.atm.addGlobalParameter(name, value)
    (tmp_path / "states.csv").write_text("Direction\n1\n-1\n")
    words = *LANGEVIN, "--states", tmp_path / "states.csv", "--deterministic", "--device", device
    call(
        "run",
        *mix.save(tmp_path),
        *words,
        "--steps",
        2,
        "--report-every",
        2,
        "--out",
        tmp_path / "out",
    )
    rows = table_of(tmp_path / "out")
    assert rows["state_energy_0"] == pytest.approx(rows["potential_energy"])
    assert np.isposinf(rows["state_energy_1"]).all()


def test_a_clash_without_a_soft_core_blows_up_and_shows_in_the_message(tmp_path):
    mix = MixedSystem("ion", count=9)
    displace(wrap(mix, LINEAR), [0], mix.positions[5] - mix.positions[0] + 1e-3)
    words = *mix.save(tmp_path), *LANGEVIN, "--steps", 10, "--device", "cpu"
    done = call("run", *words, "--out", tmp_path / "out", status=4, ranks=2)
    assert re.search(r"the ATMForce has u0 = \S+ and u1 = \S+e\+2\d", done.stderr)


def test_files_of_older_releases_have_no_type(tmp_path):
    mix = MixedSystem("ion", count=12)
    swapped(wrap(mix))
    displace(mix, [4], (0.1, 0.2, 0))
    system, state = mix.save(tmp_path)
    wanted, _ = energy(tmp_path, system, state, "--device", "cpu")
    text = re.sub(r' type="(fixed|offset)"', "", system.read_text())
    system.write_text(text.replace(' pi0="-1" pi1="-1" pj0="-1" pj1="-1"', ""))
    found, _ = energy(tmp_path, system, state, "--device", "cpu")
    assert found["perturbation_energy"] == wanted["perturbation_energy"] != 0


def with_solvent(mix):
    force = openmm.GBSAOBCForce()
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.6)
    for _ in mix.positions:
        force.addParticle(0.1, 0.2, 1)
    mix.atm.addForce(force)


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda m: m.atm.addForce(openmm.RGForce()), (), "RGForce is not supported inside an ATM"),
        (lambda m: m.system.addForce(copy.copy(m.atm)), (), "a second ATMForce"),
        (lambda m: m.system.addForce(cv_force("v", v=copy.copy(m.atm))), (), "as a collective"),
        (lambda m: m.atm.addParticle(), (), "has 4 particles, but the System has 3"),
        (lambda m: offset(m, [0], 1, 3), (), "names a particle that the System lacks"),
        (lambda m: m.atm.setEnergyFunction("u2"), (), "u2"),
        (lambda m: None, ("--replicate", "2x1x1"), "cannot tile an ATMForce"),
        (lambda m: None, ("--charge-derivatives", "d"), "or inside an ATMForce"),
        (with_solvent, (), "a periodic GBSAOBCForce is not supported inside an ATMForce"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, change, words, message):
    mix = wrap(MixedSystem("ion", count=3))
    files = mix.save(tmp_path)
    change(mix)
    files[0].write_text(openmm.XmlSerializer.serialize(mix.system))
    done = execute(MPIRUN, "alone", PROGRAM, "energy", *files, *words, status=2, cwd=tmp_path)
    assert message in error_of(done)


def test_a_scheduled_self_term_is_refused_only_where_the_weights_depend_on_it(tmp_path):
    words = *LANGEVIN, "--schedule", "a=0,1,4fs", "--steps", 4, "--device", "cpu"
    mix = with_mild_offsets()
    into_gaps(wrap(mix))
    call(
        "run",
        *mix.save(tmp_path),
        *words,
        "--report-every",
        4,
        "--mesh",
        "pme",
        "--out",
        tmp_path / "out",
    )
    context = mix.context()
    context.setState(load(tmp_path / "out/final.xml"))
    found = table_of(tmp_path / "out")["potential_energy"][-1]
    assert found == pytest.approx(mix.reference(context)[0], rel=1e-7)
    mix.atm.setEnergyFunction(GENERAL)
    done = call("bench", *mix.save(tmp_path), *words, status=2)
    assert "--schedule is not supported for a, which changes a self term" in error_of(done)


@pytest.mark.skipif(not COMPILER.exists(), reason="built without CUDA")
def test_the_kernels_compile(tmp_path):
    mix = MixedSystem("chain", count=31)
    add_pairs(mix, "lambda*size1*size2/r")
    add_positioned_terms(mix)
    into_gaps(wrap(mix))
    source = compile_kernels(mix.save(tmp_path), tmp_path / "cache").stdout
    assert {"custom_atm_term", "atm_weights"} <= set(re.findall(r"TES_ITEM tes_(\w+)_item", source))
    assert "atm_pairs.cuh" in source


def test_the_example_of_the_manual(tmp_path):
    launcher = f'tessera() {{ {shlex.quote(str(MPIRUN))} 1 {shlex.quote(str(PROGRAM))} "$@"; }}\n'
    page = (ROOT / "docs/transfer.md").read_text(encoding="utf-8")
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        words = {
            "python": (MPIRUN, 1, sys.executable, "-c", text),
            "sh": ("bash", "-ec", launcher + text),
        }
        execute(*words[language], env=WITH_PACKAGE, cwd=tmp_path)
    rows = table_of(tmp_path / "leg")
    assert rows["perturbation_energy"] == pytest.approx(rows["atm_u1"] - rows["atm_u0"], abs=1e-3)
    assert abs(rows["perturbation_energy"]).max() > 1
