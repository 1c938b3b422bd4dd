"""Builds the production benchmarks, from structures and force fields that come with OpenMM.
The Martini bilayer comes from a checkout of github.com/maccallumlab/martini_openmm."""

import importlib
import random
import sys
from pathlib import Path
from typing import Any, NamedTuple

import openmm
from openmm import app, unit
from villin.prepare import SEED, TEMPERATURE, dry_villin, new_integrator

AMBER = "amber14-all.xml", "amber14/tip3p.xml"
CHARMM = "charmm36.xml", "charmm36/water.xml"

# Lennard-Jones, with CHARMM's switch of the force from 1 to 1.2 nm.
FORCE_SWITCH = (
    "select(step(r-on), outer, inner);"
    "inner=c12*(1/r^12-1/(on*off)^6)-c6*(1/r^6-1/(on*off)^3);"
    "outer=c12*off^6/(off^6-on^6)*(1/r^6-1/off^6)^2-c6*off^3/(off^3-on^3)*(1/r^3-1/off^3)^2;"
    "on=1;off=1.2;c12=acoef(type1,type2);c6=bcoef(type1,type2)"
)


class Built(NamedTuple):
    system: Any
    positions: Any
    integrator: Any

    def save(self, folder: Path) -> None:
        """Writes system.xml, integrator.xml and start.xml, a State that is yet to be minimised."""
        platform = openmm.Platform.getPlatformByName("Reference")
        context = openmm.Context(self.system, openmm.VerletIntegrator(0), platform)
        context.setPositions(self.positions)
        start = context.getState(getPositions=True)
        folder.mkdir(parents=True, exist_ok=True)
        for name, value in (
            ("system", self.system),
            ("integrator", self.integrator),
            ("start", start),
        ):
            (folder / f"{name}.xml").write_text(openmm.XmlSerializer.serialize(value))


def solvated_peptide(force_field: Any, residues: int, edge: float, **salt: Any) -> Any:
    """The last residues of the villin headpiece, in a cube of water."""
    modeller = dry_villin()
    modeller.delete(list(modeller.topology.residues())[:-residues])
    random.seed(SEED)  # OpenMM places hydrogens and ions with it.
    modeller.addHydrogens()
    modeller.addSolvent(force_field, boxSize=openmm.Vec3(edge, edge, edge), **salt)
    return modeller


def with_amber(residues: int, edge: float, **settings: Any) -> Built:
    force_field = app.ForceField(*AMBER)
    modeller = solvated_peptide(force_field, residues, edge)
    system = force_field.createSystem(
        modeller.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9, **settings
    )
    return Built(system, modeller.positions, new_integrator())


def with_force_switch(force_field: Any, structure: Any) -> Built:
    system = force_field.createSystem(
        structure.topology, nonbondedMethod=app.PME, nonbondedCutoff=1.2, constraints=app.HBonds
    )
    for force in system.getForces():
        if isinstance(force, openmm.NonbondedForce):
            force.setUseDispersionCorrection(False)
        if isinstance(force, openmm.CustomNonbondedForce):
            force.setEnergyFunction(FORCE_SWITCH)
            force.setUseLongRangeCorrection(False)
    return Built(system, structure.positions, new_integrator())


def peptide() -> Built:
    return with_amber(3, 2.9, constraints=app.HBonds)


def all_bonds() -> Built:
    return with_amber(14, 3.2, constraints=app.AllBonds, hydrogenMass=3 * unit.amu)


def charmm_peptide() -> Built:
    force_field = app.ForceField(*CHARMM)
    salt = {"positiveIon": "K+", "ionicStrength": 0.15 * unit.molar}
    return with_force_switch(force_field, solvated_peptide(force_field, 3, 3.1, **salt))


def charmm_bilayer() -> Built:
    patch = app.PDBFile(str(Path(app.__file__).parent / "data" / "POPC.pdb"))
    built = with_force_switch(app.ForceField(*CHARMM), patch)
    barostat = openmm.MonteCarloMembraneBarostat
    built.system.addForce(barostat(1, 0, TEMPERATURE, barostat.XYIsotropic, barostat.ZFree))
    return built


def martini(checkout: Path) -> Built:
    sys.path.insert(0, str(checkout))
    folder = checkout / "tests/complex_lipid/openmm"
    coordinates = app.GromacsGroFile(str(folder / "minimized.gro"))
    topology = importlib.import_module("martini_openmm").MartiniTopFile(
        str(folder / "system.top"), periodicBoxVectors=coordinates.getPeriodicBoxVectors()
    )
    system = topology.create_system(nonbonded_cutoff=1.1 * unit.nanometer)
    return Built(system, coordinates.positions, openmm.LangevinIntegrator(310, 10, 0.02))
