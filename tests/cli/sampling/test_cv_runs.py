"""Collective variables in the program: columns, tiling, barostats, resuming and bad input."""

import re
import shlex
import sys

import numpy as np
import openmm
import pytest
from conftest import (
    MPIRUN,
    PROGRAM,
    ROOT,
    WITH_PACKAGE,
    call,
    energy,
    error_of,
    execute,
    load,
    table_of,
)
from custom_forces import add_pairs
from cv_forces import biased, cv_force, made_by, taken_from, values_in
from gmx import write_peptide
from mixed_system import RECTANGULAR, MixedSystem
from test_gay_berne import Mesogens
from test_generated_code import COMPILER, compile_kernels
from test_resuming import LANGEVIN, results
from test_steps import assert_follows_openmm


def test_steps_follow_openmm_and_each_variable_has_a_column(tmp_path, device):
    mix = biased(with_pairs=True, count=40)
    mix.system.addForce(
        cv_force("0", **{"size": openmm.RGForce(), '=a,"b': openmm.RGForce([0, 9])})
    )
    assert_follows_openmm(mix, openmm.VerletIntegrator(0.001), tmp_path, device, 2)
    header, *_, last = (tmp_path / "out/energy.csv").read_text().splitlines()
    row = dict(zip(header.split(","), map(float, last.split(",")), strict=True))
    names = ["phi", "psi", "path", "fit", "bonds", "contacts", "size", "size_2", "=a__b"]
    assert [name for name in row if name.startswith("cv_")] == [f"cv_{name}" for name in names]
    context = mix.context()
    context.setState(load(tmp_path / "out/final.xml"))
    wanted = values_in(context)
    for ours, theirs in ("psi", "psi"), ("contacts", "contacts"), ("size_2", "size"):
        assert row[f"cv_{ours}"] == pytest.approx(wanted[theirs], rel=1e-4)


def test_ellipsoids_as_a_variable(tmp_path, device):
    gas = Mesogens()
    words = "--device", device, "--precision", "double"
    gas.system.removeForce(1)
    alone, forces = energy(tmp_path, *gas.save(tmp_path), *words)
    gas.system.addForce(cv_force("v^2", v=taken_from(gas, 0)[0]))
    found, weighted = energy(tmp_path, *gas.save(tmp_path), *words, ranks=2)
    value = alone["potential_energy"]
    assert found["collective_variables"] == pytest.approx({"v": value}, rel=1e-9)
    assert [force["type"] for force in found["forces"]] == ["CustomCVForce"]
    assert weighted == pytest.approx(2 * value * forces, abs=1e-8 * abs(weighted).max())


def test_each_copy_has_variables_of_its_own(tmp_path, device):
    mix = biased(count=30, box=RECTANGULAR, method=openmm.NonbondedForce.CutoffPeriodic)
    mix.nonbonded.setUseDispersionCorrection(False)
    words = *mix.save(tmp_path), "--device", device, "--precision", "double"
    one, forces = energy(tmp_path, *words)
    tiled, all_forces = energy(tmp_path, *words, "--replicate", "3x1x2", ranks=3)
    assert tiled["potential_energy"] == pytest.approx(6 * one["potential_energy"], rel=1e-9)
    assert tiled["collective_variables"] == pytest.approx(one["collective_variables"], rel=1e-9)
    assert tiled["pressure_virial"] == pytest.approx(one["pressure_virial"], rel=1e-8)
    assert all_forces == pytest.approx(np.tile(forces, (6, 1)), abs=1e-8 * abs(forces).max())


def test_a_barostat_moves_the_molecules_that_inner_bonds_make_and_feels_the_bias(tmp_path, device):
    """A stiff restraint on the size of a gas holds its volume, which the pressure would crush."""
    mix = MixedSystem("ion", count=20, box=RECTANGULAR)
    taken_from(mix, 0)
    bond = openmm.CustomBondForce("r")
    bond.addBond(0, 5)
    bond.setUsesPeriodicBoundaryConditions(True)
    size = np.linalg.norm(np.std(mix.positions, axis=0))
    text = f"1e5*(size-{1.05 * size})^2"
    mix.system.addForce(cv_force(text, size=openmm.RGForce(), length=bond))
    mix.system.addForce(openmm.MonteCarloBarostat(100, 300, 1))
    words = "--integrator", "verlet", "--dt", "1e-9ps", "--temperature", 300, "--seed", 1
    call("run", *mix.save(tmp_path), *words, "--steps", 300, "--out", tmp_path / "out",
         "--report-every", 300, "--device", device, ranks=2)  # fmt: skip
    first, last = table_of(tmp_path / "out")
    assert last["cv_size"] == pytest.approx(1.05 * size, abs=0.015)
    assert last["volume"] > 1.08 * first["volume"]
    assert last["cv_length"] == pytest.approx(first["cv_length"], abs=1e-5)


def test_a_deterministic_run_resumes_to_the_same_bytes(tmp_path, device):
    mix = biased(with_pairs=True, count=20)
    words = *mix.save(tmp_path), *LANGEVIN, "--deterministic", "--seed", 3, "--device", device
    words += "--pressure", 1, "--report-every", 10, "--schedule", "k=0,200,20fs"
    for out, steps in ("whole", 60), ("parts", 30), ("parts", 60):
        call("run", *words, "--steps", steps, "--out", tmp_path / out, ranks=2)
    assert results(tmp_path / "whole") == results(tmp_path / "parts")


def test_what_cannot_be_tiled_or_scheduled_is_refused(tmp_path):
    mix = MixedSystem("chain", count=4)
    (pairs,) = made_by(mix, lambda m: add_pairs(m, "lambda/r^6").setUseLongRangeCorrection(True))
    mix.system.addForce(cv_force("v", v=pairs))
    for words, message in (
        (("--replicate", "2x1x1"), "cannot tile the collective variable v"),
        (("--schedule", "lambda=0,1,1ps"), "correction of the collective variable v depends"),
    ):
        done = call("bench", *mix.save(tmp_path), *LANGEVIN, *words, status=2)
        assert message in error_of(done)


@pytest.mark.skipif(not COMPILER.exists(), reason="built without CUDA")
def test_the_kernels_compile_with_and_without_a_formula(tmp_path):
    mix = biased(count=12)
    source = compile_kernels(mix.save(tmp_path), tmp_path / "cache").stdout
    assert set(re.findall(r"TES_ITEM tes_(\w+)_item", source)) == {"custom_cv_term", "cv_tree"}
    taken_from(mix, 7)
    assert "tes_cv_tree_item" in compile_kernels(mix.save(tmp_path), tmp_path / "cache").stdout


def test_the_examples_of_the_manual(tmp_path):
    write_peptide(tmp_path / "protein.pdb")
    launcher = f'launch() {{ {shlex.quote(str(MPIRUN))} 1 "$@"; }}\n'
    launcher += f'tessera() {{ launch {shlex.quote(str(PROGRAM))} "$@"; }}\n'
    page = (ROOT / "docs/sampling.md").read_text(encoding="utf-8")
    shown = ""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        words = {
            "python": (MPIRUN, 1, sys.executable, "-c", text),
            "sh": ("bash", "-ec", launcher + text),
        }
        shown += execute(*words[language], env=WITH_PACKAGE, cwd=tmp_path).stdout
    steered = table_of(tmp_path / "steered")
    assert steered["cv_rmsd"][0] < 0.01
    assert steered["cv_rmsd"][-1] == pytest.approx(0.2, abs=0.03)
    assert -12 < float(re.search(r"lowest (\S+)", shown)[1]) < -1.2
