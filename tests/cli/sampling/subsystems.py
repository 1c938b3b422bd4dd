"""A System under Nose-Hoover thermostats for its parts."""

import openmm
from mixed_system import MixedSystem


def parts(count=24):
    mix = MixedSystem("four_site", "chain", "all_bonds_chain", "ion", count=count)
    mix.system.addForce(openmm.CMMotionRemover(2))
    return mix


def subsystem_integrator(mix, wall=0):
    """Water has one thermostat, chains and their pairs another, and ions none."""
    water = [atom for molecule in mix.molecules[::4] for atom in molecule[:3]]
    rigid = [atom for molecule in mix.molecules[2::4] for atom in molecule]
    lone = [molecule[2] for molecule in mix.molecules[1::4]]
    pairs = [(own[k], own[k + 1]) for own in mix.molecules[1::4] for k in (0, 3)]
    integrator = openmm.NoseHooverIntegrator(0.001)
    integrator.addSubsystemThermostat(water, [], 200, 50, 1, 1, 2, 2, 3)
    integrator.addSubsystemThermostat(rigid + lone, pairs, 400, 30, 50, 80, 4, 1, 5)
    integrator.setMaximumPairDistance(wall)
    integrator.setConstraintTolerance(1e-11)
    return integrator
