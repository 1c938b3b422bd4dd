"""OpenMM scripts through the launcher. tests/platform has the scripts, and the tests of Contexts,
which run inside MPI."""

import io
import shutil
import sys

import mdtraj
import numpy as np
import openmm
import parmed
import pytest
from conftest import (
    MPIRUN,
    PROGRAM,
    ROOT,
    WITH_PACKAGE,
    error_of,
    execute,
    load,
    plain,
    reference_context,
)
from openmm import app

SCRIPTS = ROOT / "tests/platform/scripts"

STEPPING = """
import os, signal, sys, openmm
system = openmm.System()
system.addParticle(1)
integrator = openmm.VerletIntegrator(0.001)
context = openmm.Context(system, integrator)
context.setPositions([(0, 0, 0)])
integrator.step(5)
context.getState(positions=True)
"""


def launch(*words, ranks=1, device="cpu", env=WITH_PACKAGE, **keywords):
    launcher = sys.executable, "-m", "tessera.openmm", "--device", device
    return execute(MPIRUN, ranks, *launcher, *words, env=env, **keywords)


@pytest.fixture(scope="module")
def water_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("water")
    force_field, modeller = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
    modeller.addSolvent(force_field, boxSize=openmm.Vec3(1.4, 1.4, 1.4))
    app.PDBFile.writeFile(modeller.topology, modeller.positions, str(folder / "input.pdb"))
    system = force_field.createSystem(
        modeller.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.6, rigidWater=False
    )
    structure = parmed.openmm.load_topology(modeller.topology, system, modeller.positions)
    for kind in "prmtop", "psf":
        structure.save(str(folder / f"input.{kind}"))
    parameters = parmed.charmm.CharmmParameterSet.from_structure(structure)
    parameters.write(top=str(folder / "input.rtf"), par=str(folder / "input.prm"))
    return folder


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_contexts_of_the_platform(device, ranks):
    some = ["-k", "python_force or minimiser or every_update or put_off"] if ranks > 1 else []
    tests = "-m", "pytest", "-q", "-x", "tests/platform", *some
    done = launch(*tests, ranks=ranks, device=device, cwd=ROOT, status=None)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("kind", "ranks"), [("pdb", 3), ("amber", 1), ("charmm", 1)])
def test_a_script_with_reporters_and_a_restart(water_files, tmp_path, device, kind, ranks):
    shutil.copytree(water_files, tmp_path, dirs_exist_ok=True)
    done = launch(SCRIPTS / "reporters.py", kind, ranks=ranks, device=device, cwd=tmp_path)
    assert done.stdout == "ran on Tessera\n"
    first, restarted = (
        np.loadtxt(tmp_path / f"{name}.csv", delimiter=",") for name in ("first", "restarted")
    )
    assert list(first[:, 0]) == [10, 20, 30]
    assert restarted == pytest.approx(first[-1], rel=1e-3)
    assert len(mdtraj.load(tmp_path / "first.dcd", top=tmp_path / "input.pdb")) == 3
    reference = reference_context(load(tmp_path / "system.xml"))
    reference.setState(load(tmp_path / "state.xml"))
    wanted = plain(reference.getState(energy=True).getPotentialEnergy())
    assert first[-1, 1] == pytest.approx(wanted, rel=2e-3)


def test_a_script_that_knows_only_cuda_anneals(device):
    done = launch(SCRIPTS / "annealing.py", device=device)
    # 1500 degrees of freedom give a deviation of 3.7%.
    assert np.loadtxt(io.StringIO(done.stdout)) == pytest.approx([200, 400], rel=0.2)
    assert "note" not in done.stderr


def test_an_alchemical_script_gives_openmms_reduced_potentials(water_files, device):
    script = SCRIPTS / "alchemy.py"
    ours = launch(script, device=device, cwd=water_files)
    theirs = execute(
        sys.executable, script, cwd=water_files, env={"OPENMM_DEFAULT_PLATFORM": "Reference"}
    )
    assert "note" not in ours.stderr
    ours, theirs = (np.loadtxt(io.StringIO(done.stdout)) for done in (ours, theirs))
    assert ours - ours[0] == pytest.approx(theirs - theirs[0], abs=0.01)
    assert ours == pytest.approx(theirs, abs=0.2)


@pytest.mark.parametrize(
    ("ending", "status", "text"),
    [
        ("raise ValueError(sys.argv[1])", 1, "ValueError: --device"),
        ("os.kill(os.getpid(), signal.SIGINT); signal.pause()", 130, "KeyboardInterrupt"),
    ],
)
def test_the_end_of_the_script_ends_every_rank(tmp_path, ending, status, text):
    (tmp_path / "script.py").write_text(STEPPING + ending)
    done = launch(tmp_path / "script.py", "--device", ranks=2, status=status, timeout=60)
    assert done.stderr.count(f"\n{text}") == 1


def test_every_rank_can_run_the_script(tmp_path):
    ending = "from mpi4py import MPI\nprint(MPI.COMM_WORLD.allreduce(context.getStepCount()))"
    (tmp_path / "script.py").write_text(STEPPING + ending)
    done = launch("--every-rank", tmp_path / "script.py", ranks=2)
    assert "".join(done.stdout.split()) == "1010"


def test_a_script_that_does_not_ask_for_tessera_never_gets_it():
    script = f"import tessera.openmm\n{STEPPING}assert not tessera.openmm.is_tessera(context)\n"
    script += "assert 'Tessera' not in open('/proc/self/maps').read()\n"
    script += f"tessera.openmm.platform(){STEPPING}assert not tessera.openmm.is_tessera(context)"
    execute(MPIRUN, 1, sys.executable, "-c", script, env=WITH_PACKAGE)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("built 8.4", f"built for OpenMM 8.4, but this is {openmm.__version__}"),
        ("absent the build found no C++ compiler", "since the build found no C++ compiler"),
    ],
)
def test_a_build_for_another_openmm_or_none_gives_a_message(tmp_path, record, message):
    package = tmp_path / "tessera"
    shutil.copytree(PROGRAM.parent / "python/tessera", package, ignore=lambda *_: ["lib"])
    (package / "lib/openmm").mkdir(parents=True)
    (package / "lib/openmm/platform.txt").write_text(record)
    done = launch("script.py", env={"PYTHONPATH": str(tmp_path)}, status=2)
    assert message in error_of(done)
