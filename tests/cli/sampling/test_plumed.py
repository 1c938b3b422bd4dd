"""PLUMED, against the same biases in OpenMM, and through kills."""

import os
import random
import re
import shutil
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
    energy,
    error_of,
    execute,
    table_of,
)
from mixed_system import MixedSystem
from test_resuming import LANGEVIN, results, rows_in, running, wait_for_rows

needs_plumed = pytest.mark.skipif(
    not (os.environ.get("PLUMED_KERNEL") or shutil.which("plumed")), reason="no PLUMED"
)

RESTRAINTS = """\
UNITS LENGTH=A ENERGY=kcal/mol
c: COM ATOMS=1-3 NOPBC
d: DISTANCE ATOMS=c,40
t: TORSION ATOMS=4,5,6,7
RESTRAINT ARG=d,t AT=3,0.5 KAPPA=2,4
"""
METAD = """\
d: DISTANCE ATOMS=1,40
t: TORSION ATOMS=4,5,6,7
far: DISTANCE ATOMS=20,60
m: METAD ARG=d,t PACE=5 HEIGHT=2 SIGMA=0.05,0.3 BIASFACTOR=6
PRINT ARG=d,t,m.bias FILE=COLVAR
PRINT ARG=far STRIDE=7 FILE=FAR
"""
# Neither of these has a restart of its own.
MEMORY = "a: ABMD ARG=far TO=0.3 KAPPA=50\nEXTENDED_LAGRANGIAN ARG=d KAPPA=500 TAU=0.1\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mixture():
    return MixedSystem("water", "chain", "ion", "four_site", count=24)


def plumed(folder, text):
    (folder / "plumed.dat").write_text(text)
    return "--plumed", folder / "plumed.dat"


def add_restraints(mix):
    distance = openmm.CustomCentroidBondForce(2, "418.4*(distance(g1,g2)-0.3)^2")
    distance.addBond([distance.addGroup([0, 1, 2]), distance.addGroup([39])])
    distance.setUsesPeriodicBoundaryConditions(True)
    torsion = openmm.CustomTorsionForce("8.368*atan2(sin(theta-0.5),cos(theta-0.5))^2")
    torsion.addTorsion(3, 4, 5, 6)
    mix.system.addForce(distance)
    mix.system.addForce(torsion)


def both_ways(tmp_path):
    """The words for the restraints in PLUMED, and for the same in the System."""
    mix = mixture()
    (tmp_path / "built").mkdir()
    text = "\ufeff" + RESTRAINTS.replace("\n", "\r\n")
    biased = *mix.save(tmp_path), *plumed(tmp_path, text)
    add_restraints(mix)
    return mix, biased, mix.save(tmp_path / "built")


def precisely(device):
    return "--device", device, *(["--precision", "double"] if device == "gpu" else [])


@needs_plumed
def test_a_bias_adds_its_energy_its_forces_and_its_virial(tmp_path, device):
    mix, biased, built = both_ways(tmp_path)
    found, forces = energy(tmp_path, *biased, *precisely(device), ranks=2)
    wanted, wanted_forces = mix.reference()
    assert found["forces"][-1]["name"] == "PLUMED"
    assert found["forces"][-1]["energy"] > 10
    assert found["potential_energy"] == pytest.approx(wanted, abs=1e-4)
    assert forces == pytest.approx(wanted_forces, abs=1e-3)
    own = energy(tmp_path, *built, *precisely(device))[0]
    for key in own:
        if key.startswith("pressure"):
            assert np.array(found[key]) == pytest.approx(np.array(own[key]), rel=1e-8, abs=1e-6)
    assert any(key.startswith("pressure") for key in own)


@needs_plumed
@pytest.mark.parametrize(("barostat", "ranks"), [("monte-carlo", 3), ("rescale", 1)])
def test_steps_follow_those_of_the_same_custom_forces(tmp_path, device, barostat, ranks):
    _, biased, built = both_ways(tmp_path)
    words = *LANGEVIN, *precisely(device), "--seed", 1, "--steps", 80, "--report-every", 20
    words += "--pressure", "1bar", "--barostat", barostat
    call("run", *biased, *words, "--out", "found", ranks=min(ranks, 2 if device == "gpu" else 3))
    call("run", *built, *words, "--out", "wanted")
    found, wanted = table_of(tmp_path / "found"), table_of(tmp_path / "wanted")
    assert np.ptp(wanted["volume"]) > 0
    for column in "potential_energy", "kinetic_energy", "volume", "pressure":
        assert found[column] == pytest.approx(wanted[column], rel=1e-6, abs=1e-4)
    assert "RESTRAINT" in (tmp_path / "found/plumed.log").read_text()


@needs_plumed
def test_minimize_gives_it_the_true_masses(tmp_path):
    _, biased, built = both_ways(tmp_path)
    for name, words in ("found", biased), ("wanted", built):
        call("minimize", *words, "--steps", 5, "--out", f"{name}.xml", "--device", "cpu")
    found, wanted = (
        energy(tmp_path, built[0], f"{name}.xml")[0]["potential_energy"]
        for name in ("found", "wanted")
    )
    assert found == pytest.approx(wanted, abs=1e-3)


def kill_and_finish(words, out, ranks, seed):
    rng = random.Random(seed)
    for row, pause in (3, "0.0001s"), (6, "0.05s"):
        with running(*words, "--out", out, "--checkpoint-every", pause, ranks=ranks) as job:
            wait_for_rows(job, out, max(row, rows_in(out) + 1))
            time.sleep(rng.uniform(0, 0.01))
        assert not (out / "final.xml").exists()
    call(*words, "--out", out, ranks=ranks)
    assert (out / "run.log").read_text().count("\nresumed") == 2


def outputs_in(folder):
    return {p.name: p.read_bytes() for p in folder.iterdir() if p.name[0].isupper()}


@needs_plumed
def test_a_killed_deterministic_run_ends_with_the_same_bytes(tmp_path, monkeypatch, device):
    every = 20 if device == "cpu" else 200
    words = "run", *mixture().save(tmp_path), *plumed(tmp_path, METAD + MEMORY), *LANGEVIN
    words += "--deterministic", "--device", device, "--seed", 3, "--pressure", "1bar"
    words += "--steps", 24 * every, "--report-every", every, "--trajectory-every", every
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    for folder in whole, killed:
        folder.mkdir()
    monkeypatch.chdir(whole)
    call(*words, ranks=2)
    monkeypatch.chdir(killed)
    kill_and_finish(words, killed / "out", 2, 1)
    assert results(killed / "out") == results(whole / "out")
    assert outputs_in(killed) == outputs_in(whole)
    assert len(outputs_in(whole)) == 3


def steps_in(path):
    return list(np.rint(np.loadtxt(path)[:, 0] / 0.0005).astype(int))


@needs_plumed
def test_no_hill_or_row_is_lost_or_doubled(tmp_path, device):
    """Runs end just before a hill, at one and after one. Then kills leave the files too long."""
    every = 20 if device == "cpu" else 200
    words = "run", *mixture().save(tmp_path), *plumed(tmp_path, METAD), *LANGEVIN
    words += "--device", device, "--seed", 3, "--report-every", every
    for steps in 9, 15, 21:
        call(*words, "--steps", steps)
        assert steps_in("COLVAR") == list(range(steps + 1))
    before = outputs_in(tmp_path)
    assert "finished" in call(*words, "--steps", 21).stdout
    assert outputs_in(tmp_path) == before

    last = 24 * every
    (tmp_path / "out/final.xml").unlink()
    (tmp_path / "out/run.log").unlink()
    with running(*words, "--steps", last) as job:
        wait_for_rows(job, tmp_path / "out", 8)
    assert steps_in("FAR")[-1] >= 21
    call(*words, "--steps", last, ranks=2)
    assert steps_in("COLVAR") == list(range(last + 1))
    assert steps_in("FAR") == list(range(0, last + 1, 7))
    assert steps_in("HILLS") == list(range(5, last + 1, 5))
    assert not (tmp_path / "out/plumed.journal").exists()

    # The last bias is the sum of all hills before it, whose file has them scaled by 6/5.
    hills, row = np.loadtxt("HILLS")[:-1], np.loadtxt("COLVAR")[-1]
    turn = (hills[:, 2] - row[2] + np.pi) % (2 * np.pi) - np.pi
    squares = ((hills[:, 1] - row[1]) / 0.05) ** 2 + (turn / 0.3) ** 2
    shapes = np.maximum(np.exp(-squares / 2) - np.exp(-6.25), 0) / (1 - np.exp(-6.25))
    assert row[3] == pytest.approx(hills[:, 5] @ shapes * 5 / 6, rel=5e-3)

    (tmp_path / "HILLS").write_text("another run's\n")
    message = error_of(call(*words, "--steps", last + 5, status=2))
    assert "HILLS no longer begins with" in message
    assert steps_in("COLVAR") == list(range(last + 1))


@needs_plumed
def test_a_grid_that_is_read_and_overwritten_resumes_from_the_journal(tmp_path, monkeypatch):
    text = "t: TORSION ATOMS=4,5,6,7\nm: METAD ARG=t PACE=5 HEIGHT=2 SIGMA=0.3 GRID_MIN=-pi "
    text += "GRID_MAX=pi GRID_BIN=100 GRID_WSTRIDE=10 GRID_WFILE=GRID"
    words = "run", *mixture().save(tmp_path), *LANGEVIN, "--seed", 3, "--device", "cpu"
    call(*words, *plumed(tmp_path, text), "--steps", 10)
    words += plumed(tmp_path, text + " GRID_RFILE=GRID")
    for name, ends in ("whole", [40]), ("parts", [25, 40]):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        shutil.copy(tmp_path / "GRID", "GRID")
        for steps in ends:
            call(*words, "--steps", steps)
    for name in "GRID", "HILLS":
        found, wanted = (np.loadtxt(tmp_path / run / name) for run in ("parts", "whole"))
        assert found == pytest.approx(wanted, abs=1e-6)


@needs_plumed
def test_committor_ends_the_run(tmp_path):
    text = "t: TIME\nCOMMITTOR ARG=t BASIN_LL1=0.0052 BASIN_UL1=1 FILE=COMMITTED\n"
    words = "run", *mixture().save(tmp_path), *plumed(tmp_path, text), *LANGEVIN
    call(*words, "--steps", 1000, "--report-every", 20, ranks=2)
    assert 11 < table_of(tmp_path / "out")["step"][-1] <= 20
    assert "asked to stop at step 11" in (tmp_path / "out/run.log").read_text()
    assert (tmp_path / "out/final.xml").exists()


@needs_plumed
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("d: DISTANC ATOMS=1,2", r"plumed.dat: .*DISTANC"),
        ("d: DISTANCE ATOMS=1,9999", r"plumed.dat: .*9999"),
        ("e: ENERGY\nPRINT ARG=e FILE=E", "ENERGY is not supported"),
        ("d: DISTANCE ATOMS=1,2\nPRINT ARG=d FILE=d.gz", "d.gz is compressed"),
    ],
)
def test_bad_input_gets_one_error(tmp_path, text, message):
    done = call("run", *mixture().save(tmp_path), *LANGEVIN, *plumed(tmp_path, text), status=2)
    assert re.search(message, error_of(done))


@needs_plumed
def test_a_changed_input_does_not_resume(tmp_path):
    words = "run", *mixture().save(tmp_path), *LANGEVIN
    call(*words, *plumed(tmp_path, RESTRAINTS), "--steps", 1)
    changed = plumed(tmp_path, RESTRAINTS.replace("AT=3", "AT=4"))
    assert "--plumed (with the" in error_of(call(*words, *changed, "--steps", 2, status=2))


@pytest.mark.parametrize(
    "name",
    [
        "without-work",
        *(pytest.param(f"from-{n}", marks=needs_plumed) for n in ("files", "journal")),
    ],
)
def test_stored_runs_go_on(tmp_path, name):
    """The first is from before schedules had a column for their work."""
    fixture = ROOT / "tests/fixtures/format-4-biased"
    shutil.copytree(fixture / name, tmp_path, dirs_exist_ok=True)
    words = fixture / "system.xml", fixture / "state.xml", "--steps", 40
    words += ("--plumed", fixture / "plumed.dat") * name.startswith("from")
    words += ("--deterministic",) * name.endswith("journal")
    call("run", *words, *(fixture / "options.txt").read_text().split())
    found, wanted = (
        np.loadtxt(path, delimiter=",", skiprows=1) for path in ("out/energy.csv", "unbroken.csv")
    )
    assert found == pytest.approx(wanted, rel=1e-7)


def test_a_missing_kernel_is_named(tmp_path):
    words = "energy", *mixture().save(tmp_path), *plumed(tmp_path, RESTRAINTS)
    done = call(*words, env={"PLUMED_KERNEL": str(tmp_path / "absent.so")}, ranks=2, status=2)
    assert re.search("absent.so.*PLUMED_KERNEL", error_of(done))


@needs_plumed
@pytest.mark.usefixtures("water")
def test_the_manuals_examples(tmp_path):
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("plumed", "plugins"))
    blocks = re.findall(r"```(\w+)\n(.*?)```", pages, re.S)
    (tmp_path / "plumed.dat").write_text(blocks[0][1])
    call(*blocks[1][1].split()[1:])
    assert np.loadtxt("HILLS")[:, 0] == pytest.approx([0.02, 0.04, 0.06])
    script = "\n".join(text for language, text in blocks if language == "python")
    printed = execute(MPIRUN, 1, sys.executable, "-c", script, env=WITH_PACKAGE).stdout.split()
    assert printed[0] == "PLUMED"
    assert 0.2 < float(printed[2]) < 3
