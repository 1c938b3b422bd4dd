"""In the manner of openmmtools: each state's reduced potential, from the groups that it changes."""

import openmm
from openmm import app, unit

pdb = app.PDBFile("input.pdb")
system = app.ForceField("tip3p.xml").createSystem(
    pdb.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.6, ewaldErrorTolerance=1e-5
)
(nonbonded,) = (one for one in system.getForces() if isinstance(one, openmm.NonbondedForce))
soft = openmm.CustomNonbondedForce(
    "lambda_sterics*4*sqrt(e1*e2)*x*(x-1); x=1/(0.5*(1-lambda_sterics)+(r/0.315)^6)"
)
soft.addGlobalParameter("lambda_sterics", 1)
soft.addPerParticleParameter("e")
soft.setNonbondedMethod(soft.CutoffPeriodic)
soft.setCutoffDistance(0.6)
soft.addInteractionGroup(range(3), range(3, system.getNumParticles()))
soft.setForceGroup(1)
nonbonded.addGlobalParameter("lambda_electrostatics", 1)
for k in range(system.getNumParticles()):
    charge, sigma, epsilon = nonbonded.getParticleParameters(k)
    soft.addParticle([epsilon])
    if k < 3:
        nonbonded.setParticleParameters(k, 0, sigma, 0)
        nonbonded.addParticleParameterOffset("lambda_electrostatics", k, charge, 0, 0)
for k in range(nonbonded.getNumExceptions()):
    soft.addExclusion(*nonbonded.getExceptionParameters(k)[:2])
system.addForce(soft)

context = openmm.Context(system, openmm.VerletIntegrator(0.001))
context.setPositions(pdb.positions)
thermal_energy = unit.MOLAR_GAS_CONSTANT_R * 300 * unit.kelvin
for electrostatics, sterics in (1, 1), (0.5, 1), (0, 1), (0, 0.5), (0, 0):
    context.setParameter("lambda_electrostatics", electrostatics)
    context.setParameter("lambda_sterics", sterics)
    states = (context.getState(getEnergy=True, groups={group}) for group in range(2))
    print(*(state.getPotentialEnergy() / thermal_energy for state in states))
