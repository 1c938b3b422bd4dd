"""In the manner of CHARMM-GUI's: it knows only OpenMM's platforms, and heats at every step."""

import openmm
from openmm import unit

names = [openmm.Platform.getPlatform(k).getName() for k in range(openmm.Platform.getNumPlatforms())]
name = next(name for name in ("CUDA", "OpenCL") if name in names)
platform = openmm.Platform.getPlatformByName(name)
properties = {"CudaPrecision": "single"} if platform.getName() == "CUDA" else {}

COUNT = 500
system, restraint = openmm.System(), openmm.CustomExternalForce("100*((x-x0)^2+y^2+z^2)")
restraint.addPerParticleParameter("x0")
positions = [openmm.Vec3(0.01 * k, 0, 0) for k in range(COUNT)]
for position in positions:
    restraint.addParticle(system.addParticle(12), [position.x])
system.addForce(restraint)
integrator = openmm.LangevinIntegrator(0, 200, 0.002)
context = openmm.Context(system, integrator, platform, properties)
context.setPositions(positions)
for step in range(1, 201):
    integrator.setTemperature(2 * step * unit.kelvin)
    integrator.step(1)
    if step % 100 == 0:
        kinetic = context.getState(getEnergy=True).getKineticEnergy()
        print(2 * kinetic / (3 * COUNT * unit.MOLAR_GAS_CONSTANT_R) / unit.kelvin)
