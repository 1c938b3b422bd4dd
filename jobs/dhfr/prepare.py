"""Makes the benchmark's input: dihydrofolate reductase in water, for Tessera and its peers.

The structure is 5dfr_solv-cube_equil.pdb, from examples/benchmarks in OpenMM's distribution. The
force field is Amber ff99SB with TIP3P water. Needs OpenMM, and ParmEd for GROMACS's files.
"""

import argparse
import gzip
from pathlib import Path

import openmm
import parmed
from openmm import app, unit

SEED = 1
TEMPERATURE = 300 * unit.kelvin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdb")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=5000, help="to equilibrate (default: 5000)")
    options = parser.parse_args()

    pdb = app.PDBFile(options.pdb)
    force_field = app.ForceField("amber99sb.xml", "tip3p.xml")
    pme = {"nonbondedMethod": app.PME, "nonbondedCutoff": 0.9 * unit.nanometer}
    system = force_field.createSystem(pdb.topology, constraints=app.HBonds, **pme)
    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE, 1, 2 * unit.femtosecond)
    context = openmm.Context(system, integrator)
    context.setPositions(pdb.positions)
    context.applyConstraints(1e-8)
    context.setVelocitiesToTemperature(TEMPERATURE, SEED)
    integrator.step(options.steps)
    state = context.getState(getPositions=True, getVelocities=True)

    folder = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in ("system", system), ("state", state):
        with gzip.open(folder / f"{name}.xml.gz", "wt") as file:
            file.write(openmm.XmlSerializer.serialize(value))
    (folder / "integrator.xml").write_text(openmm.XmlSerializer.serialize(integrator))

    # ParmEd reads the lengths of constrained bonds from their springs.
    flexible = force_field.createSystem(pdb.topology, rigidWater=False, **pme)
    structure = parmed.openmm.load_topology(pdb.topology, flexible, state.getPositions())
    for name in "topol.top", "conf.gro":
        structure.save(str(folder / name), overwrite=True)


if __name__ == "__main__":
    main()
