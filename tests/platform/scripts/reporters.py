"""Usage: reporters.py pdb|amber|charmm. A plain OpenMM script, with reporters and a restart."""

import sys

import openmm
from openmm import app, unit

settings = {"nonbondedMethod": app.PME, "nonbondedCutoff": 0.6, "constraints": app.HBonds}
pdb = app.PDBFile("input.pdb")
if sys.argv[1] == "pdb":
    system = app.ForceField("tip3p.xml").createSystem(pdb.topology, **settings)
elif sys.argv[1] == "amber":
    system = app.AmberPrmtopFile("input.prmtop").createSystem(**settings)
else:
    psf = app.CharmmPsfFile("input.psf", periodicBoxVectors=pdb.topology.getPeriodicBoxVectors())
    system = psf.createSystem(app.CharmmParameterSet("input.rtf", "input.prm"), **settings)
system.addForce(openmm.MonteCarloBarostat(1 * unit.bar, 300 * unit.kelvin, 5))


def make():
    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 0.002)
    return app.Simulation(pdb.topology, system, integrator)


def report(simulation, name):
    columns = {"step": True, "potentialEnergy": True, "temperature": True, "volume": True}
    simulation.reporters.append(app.StateDataReporter(f"{name}.csv", 10, **columns))


simulation = make()
simulation.context.setPositions(pdb.positions)
simulation.minimizeEnergy(maxIterations=10)
simulation.context.setVelocitiesToTemperature(300 * unit.kelvin)
report(simulation, "first")
simulation.reporters.append(app.DCDReporter("first.dcd", 10))
simulation.reporters.append(app.CheckpointReporter("first.chk", 20))
simulation.step(30)
simulation.saveState("state.xml")

restarted = make()
restarted.loadCheckpoint("first.chk")
report(restarted, "restarted")
restarted.step(10)

with open("system.xml", "w") as file:  # noqa: PTH123
    file.write(openmm.XmlSerializer.serialize(system))
print("ran on", simulation.context.getPlatform().getName())
