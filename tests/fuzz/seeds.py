"""Writes each fuzzer's first inputs, which are small but have every kind of content."""

import gzip
import sys
from pathlib import Path

import openmm
from conftest import ROOT, reference_context
from menagerie import EVERYTHING, Menagerie

INTEGRATORS = [
    openmm.LangevinMiddleIntegrator(300, 1, 0.002),
    openmm.NoseHooverIntegrator(300, 1, 0.002),
    openmm.BrownianIntegrator(300, 1, 0.002),
    openmm.VerletIntegrator(0.002),
]
CONTROLS = [
    openmm.MonteCarloBarostat(1, 300),
    openmm.MonteCarloAnisotropicBarostat((1, 1, 1), 300),
    openmm.MonteCarloMembraneBarostat(1, 0, 300, 0, 0),
    openmm.AndersenThermostat(300, 1),
    openmm.MonteCarloFlexibleBarostat(1, 300),
    openmm.CMMotionRemover(),
]


def xml_seeds():
    for k, kind in enumerate(EVERYTHING):
        zoo = Menagerie(kind, "ion", method=(4, 5, 2, 0, 4, 1)[k % 6], count=2)
        zoo.nonbonded.addGlobalParameter("a", 1)
        zoo.nonbonded.addParticleParameterOffset("a", 0, 0.1, 0, 0)
        zoo.system.addForce(openmm.XmlSerializer.clone(CONTROLS[k % 6]))
        integrator = openmm.XmlSerializer.clone(INTEGRATORS[k % 4])
        context = reference_context(zoo.system, integrator)
        context.setPositions(zoo.positions)
        wanted = "positions", "velocities", "parameters", "integratorParameters"
        state = context.getState(**dict.fromkeys(wanted, True))
        parts = zoo.system, state, integrator
        *files, last = (openmm.XmlSerializer.serialize(part).encode() for part in parts)
        yield b"\0".join([*files, last if k else gzip.compress(last)])


def pdb_seeds():
    with gzip.open(ROOT / "jobs/villin/topology.pdb.gz") as file:
        lines = file.readlines()
    atoms = [line for line in lines if line.startswith(b"ATOM")][:6]
    yield b"".join([*lines[:2], *atoms, b"ANISOU\nTER\r\nENDMDL\nCONECT    1    2    3\nEND"])


SEEDS = {
    "xml": xml_seeds(),
    "checkpoint": [path.read_bytes() for path in ROOT.glob("tests/fixtures/*/out/checkpoint")],
    "selection": [b"0-99, 250 7", b"\xef\xbb\xbf[ System ]\r\n1 2 3\n[ Protein ] ; a\n 2 3\n"],
    "pdb": pdb_seeds(),
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
