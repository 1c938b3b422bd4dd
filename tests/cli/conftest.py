"""Runs the program as users do. TESSERA names it; the default is build/tessera."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmm import app, unit

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("TESSERA", ROOT / "build/tessera")).resolve()
MPIRUN = ROOT / "jobs/mpirun-here"
BOLTZMANN = 0.00831446261815324
VILLIN = [
    ROOT / "jobs/villin" / name for name in ("system.xml.gz", "state.xml.gz", "integrator.xml")
]

# The environment in which a script finds the package that was built beside the program.
WITH_PACKAGE = {
    "PYTHONPATH": os.pathsep.join([str(PROGRAM.parent / "python"), *sys.path]),
    "MPLBACKEND": "agg",
}

# Open MPI otherwise waits a second or two after a rank fails.
QUICK_MPI = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}

# A program that loads a sanitized library has to start with the sanitizer's own.
LINKED = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True).stdout
ASAN = re.findall(r"/\S*libasan\S*", LINKED)
WITH_ASAN = ("env", f"LD_PRELOAD={ASAN[0]} libstdc++.so.6") if ASAN else ()


def pytest_configure(config):
    """Each worker keeps to its own cores, or waiting ranks would spin on those of another."""
    if worker := getattr(config, "workerinput", None):
        cores = sorted(os.sched_getaffinity(0))
        own = cores[int(worker["workerid"].removeprefix("gw")) :: worker["workercount"]]
        os.sched_setaffinity(0, own or cores)


def execute(*command, status=0, env=None, cwd=None, timeout=300):
    if command[0] == MPIRUN:
        command = *command[:2], *WITH_ASAN, *command[2:]
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=timeout,
        env=os.environ | QUICK_MPI | (env or {}),
    )
    assert status is None or done.returncode == status, done.stderr
    return done


def call(*words, ranks=1, status=0, env=None):
    return execute(MPIRUN, ranks if ranks > 1 else "alone", PROGRAM, *words, status=status, env=env)


def error_of(done):
    """The one error message."""
    errors = [line for line in done.stderr.splitlines() if line.startswith("tessera: error")]
    assert len(errors) == 1, done.stderr
    return errors[0]


def save(folder, **objects):
    for name, value in objects.items():
        (folder / f"{name}.xml").write_text(openmm.XmlSerializer.serialize(value))
    return [folder / f"{name}.xml" for name in objects]


def load(path):
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return openmm.XmlSerializer.deserialize(file.read())


def plain(quantity):
    return quantity.value_in_unit_system(unit.md_unit_system)


def energy(folder, *words, **keywords):
    """The JSON and the forces."""
    call("energy", *words, "--json", folder / "e.json", "--forces", folder / "f", **keywords)
    return json.loads((folder / "e.json").read_text()), np.loadtxt(folder / "f", ndmin=2)


def table_of(folder):
    return np.genfromtxt(folder / "energy.csv", delimiter=",", names=True)


def reference_context(system, integrator=None):
    platform = openmm.Platform.getPlatformByName("Reference")
    return openmm.Context(system, integrator or openmm.VerletIntegrator(0.001), platform)


@pytest.fixture(scope="session")
def has_gpu():
    return call("energy", *VILLIN, "--device", "gpu", status=None).returncode == 0


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu" and not request.getfixturevalue("has_gpu"):
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def water_objects():
    """A small box of water with one flexible molecule, so that it has bonds and angles."""
    force_field = app.ForceField("tip3p.xml")
    modeller = app.Modeller(app.Topology(), [])
    modeller.addSolvent(force_field, boxSize=openmm.Vec3(1.5, 1.5, 1.5))
    system = force_field.createSystem(
        modeller.topology,
        nonbondedMethod=app.PME,
        nonbondedCutoff=0.7 * unit.nanometer,
        flexibleConstraints=True,
    )
    for index in reversed(range(system.getNumConstraints())):
        if system.getConstraintParameters(index)[0] < 3:
            system.removeConstraint(index)
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
    context = reference_context(system)
    context.setPositions(modeller.positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=20)
    context.setVelocitiesToTemperature(300, 1)
    state = context.getState(getPositions=True, getVelocities=True)
    return {"system": system, "state": state, "integrator": integrator}


@pytest.fixture
def water(water_objects, tmp_path):
    """The water box's System, State and Integrator files."""
    return save(tmp_path, **water_objects)
