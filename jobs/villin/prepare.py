"""Makes the examples' input: the villin headpiece in water and in implicit solvent, as
OpenMM XML files.

Usage: python prepare.py [FOLDER]

The structure is the 35-residue villin headpiece (PDB entry 1YRF; Chiu et al., PNAS 102, 7517)
as it comes with OpenMM. The force field is Amber ff14SB with TIP3P water, or ff99SB-ILDN
with OBC.
"""

import gzip
import random
import sys
from pathlib import Path

import openmm
from openmm import app, unit

SEED = 1
TEMPERATURE = 300 * unit.kelvin


def dry_villin() -> app.Modeller:
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    modeller = app.Modeller(pdb.topology, pdb.positions)
    modeller.delete(r for r in pdb.topology.residues() if r.name in ("HOH", "Cl"))
    return modeller


def solvated_villin(force_field: app.ForceField) -> app.Modeller:
    modeller = dry_villin()
    random.seed(SEED)  # OpenMM places ions with it.
    modeller.addSolvent(force_field, padding=1.2 * unit.nanometer, boxShape="dodecahedron")
    return modeller


def new_integrator() -> openmm.LangevinMiddleIntegrator:
    return openmm.LangevinMiddleIntegrator(TEMPERATURE, 1 / unit.picosecond, 2 * unit.femtosecond)


def equilibrated(system: openmm.System, modeller: app.Modeller) -> openmm.State:
    """Minimises, and lets the density settle for 20 ps at 1 bar."""
    with_barostat = openmm.XmlSerializer.clone(system)
    with_barostat.addForce(openmm.MonteCarloBarostat(1 * unit.bar, TEMPERATURE, 10))
    simulation = app.Simulation(modeller.topology, with_barostat, new_integrator())
    simulation.context.setPositions(modeller.positions)
    simulation.minimizeEnergy(maxIterations=300)
    simulation.context.setVelocitiesToTemperature(TEMPERATURE, SEED)
    simulation.step(10_000)
    simulation.context.setTime(0)
    simulation.context.setStepCount(0)
    return simulation.context.getState(getPositions=True, enforcePeriodicBox=True)


def save(path: Path, text: str) -> None:
    path.write_bytes(
        gzip.compress(text.encode(), mtime=0) if path.suffix == ".gz" else text.encode()
    )


def save_implicit(folder: Path) -> None:
    modeller = dry_villin()
    force_field = app.ForceField("amber99sbildn.xml", "amber99_obc.xml")
    system = force_field.createSystem(modeller.topology, constraints=app.HBonds)
    simulation = app.Simulation(modeller.topology, system, new_integrator())
    simulation.context.setPositions(modeller.positions)
    simulation.minimizeEnergy(maxIterations=300)
    state = simulation.context.getState(getPositions=True)
    save(folder / "implicit-system.xml.gz", openmm.XmlSerializer.serialize(system))
    save(folder / "implicit-state.xml.gz", openmm.XmlSerializer.serialize(state))


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    force_field = app.ForceField("amber14-all.xml", "amber14/tip3p.xml")
    modeller = solvated_villin(force_field)
    system = force_field.createSystem(
        modeller.topology,
        nonbondedMethod=app.PME,
        nonbondedCutoff=0.9 * unit.nanometer,
        constraints=app.HBonds,
    )
    state = equilibrated(system, modeller)
    system.setDefaultPeriodicBoxVectors(*state.getPeriodicBoxVectors())
    modeller.topology.setPeriodicBoxVectors(state.getPeriodicBoxVectors())

    folder.mkdir(parents=True, exist_ok=True)
    save(folder / "system.xml.gz", openmm.XmlSerializer.serialize(system))
    save(folder / "state.xml.gz", openmm.XmlSerializer.serialize(state))
    save(folder / "integrator.xml", openmm.XmlSerializer.serialize(new_integrator()))
    with gzip.open(folder / "topology.pdb.gz", "wt") as pdb:
        app.PDBFile.writeFile(modeller.topology, state.getPositions(), pdb)
    save_implicit(folder)


if __name__ == "__main__":
    main()
