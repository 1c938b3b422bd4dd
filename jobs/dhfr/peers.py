"""Times OpenMM and GROMACS on the GPU, in milliseconds per step, on what prepare.py writes."""

import gzip
import itertools
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

WARM_UP_STEPS = 1000

# GROMACS's fastest path: everything on the GPU, replayed as graphs, which rules out Langevin
# dynamics. Its grid is OpenMM's, and gives about the same force error.
GROMACS_DT = 0.002
GROMACS_GRID = 56
GROMACS_SETTINGS = f"""
dt = {GROMACS_DT}
constraints = h-bonds
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
DispCorr = EnerPres
tcoupl = v-rescale
tc-grps = System
ref-t = 300
tau-t = 2
gen-vel = yes
gen-temp = 300
nsttcouple = 100
nstcalcenergy = 1000
nstcomm = 1000
nstenergy = 0
nstlog = 0
"""
GROMACS_FLAGS = "-nb gpu -pme gpu -bonded gpu -update gpu -nstlist 200 -notunepme -pin on -ntmpi 1"


def steps_for(copies: list[int]) -> int:
    return 2000 * max(1, 12 // math.prod(copies))


def tile_system(one: Any, count: int) -> Any:
    import openmm

    def repeat(source: Any, target: Any, item: str, atoms: int) -> None:
        """Copies a list of items whose first `atoms` values are particle indices."""
        get, add = getattr(source, f"get{item}Parameters"), getattr(target, f"add{item}")
        rows = [
            [plain(value) for value in get(k)] for k in range(getattr(source, f"getNum{item}s")())
        ]
        for copy, row in itertools.product(range(count), rows):
            add(*(atom + copy * one.getNumParticles() for atom in row[:atoms]), *row[atoms:])

    def plain(value: Any) -> Any:
        """Without its unit, which OpenMM would take far longer to check."""
        if openmm.unit.is_quantity(value):
            return value.value_in_unit_system(openmm.unit.md_unit_system)
        return value

    lists = {
        "HarmonicBondForce": {"Bond": 2},
        "HarmonicAngleForce": {"Angle": 3},
        "PeriodicTorsionForce": {"Torsion": 4},
        "NonbondedForce": {"Particle": 0, "Exception": 2},
        "CMMotionRemover": {},
    }
    many = openmm.System()
    for mass in [plain(one.getParticleMass(k)) for k in range(one.getNumParticles())] * count:
        many.addParticle(mass)
    repeat(one, many, "Constraint", 2)
    for force in one.getForces():
        tiled = type(force)()
        for item, atoms in lists[type(force).__name__].items():
            repeat(force, tiled, item, atoms)
        if isinstance(force, openmm.NonbondedForce):
            tiled.setNonbondedMethod(force.getNonbondedMethod())
            tiled.setCutoffDistance(force.getCutoffDistance())
            tiled.setEwaldErrorTolerance(force.getEwaldErrorTolerance())
        many.addForce(tiled)
    return many


def time_openmm(folder: Path, copies: list[int]) -> float:
    import numpy as np
    import openmm

    system, state = (
        openmm.XmlSerializer.deserialize(gzip.decompress(path.read_bytes()).decode())
        for path in (folder / "system.xml.gz", folder / "state.xml.gz")
    )
    integrator = openmm.XmlSerializer.deserialize((folder / "integrator.xml").read_text())
    box, positions, velocities = (
        np.asarray(get(asNumpy=True).value_in_unit_system(openmm.unit.md_unit_system))
        for get in (state.getPeriodicBoxVectors, state.getPositions, state.getVelocities)
    )
    system = tile_system(system, math.prod(copies))
    system.setDefaultPeriodicBoxVectors(*np.diag(copies) @ box)
    platform = openmm.Platform.getPlatformByName("CUDA")
    context = openmm.Context(system, integrator, platform, {"Precision": "mixed"})
    context.setPositions(np.vstack([positions + cell @ box for cell in np.ndindex(*copies)]))
    context.setVelocities(np.tile(velocities, (math.prod(copies), 1)))

    clock = []
    for steps in WARM_UP_STEPS, steps_for(copies):
        integrator.step(steps)
        context.getState(energy=True)  # Waits for the GPU.
        clock.append(time.perf_counter())
    return 1000 * (clock[1] - clock[0]) / steps_for(copies)


def time_gromacs(folder: Path, copies: list[int]) -> float:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def gmx(*words: object) -> None:
            command = ["gmx", "-quiet", *map(str, words)]
            graphs = os.environ | {"GMX_CUDA_GRAPH": "1"}
            done = subprocess.run(command, cwd=scratch, env=graphs, capture_output=True, text=True)
            if done.returncode:
                raise ChildProcessError(f"gmx {words[0]} failed:\n{done.stderr}")

        types, molecules = (folder / "topol.top").read_text().split("[ molecules ]")
        (scratch / "topol.top").write_text(f"{types}[ molecules ]{molecules * math.prod(copies)}")
        grid = [f"fourier-n{axis} = {GROMACS_GRID * copies[k]}\n" for k, axis in enumerate("xyz")]
        (scratch / "grompp.mdp").write_text(GROMACS_SETTINGS + "".join(grid))
        gmx("genconf", "-f", folder / "conf.gro", "-o", "conf.gro", "-nbox", *copies)
        gmx("grompp", "-maxwarn", 1)  # The protein has a net charge.
        length = "-resetstep", WARM_UP_STEPS, "-nsteps", WARM_UP_STEPS + steps_for(copies)
        gmx("mdrun", *GROMACS_FLAGS.split(), "-ntomp", os.cpu_count(), *length, "-noconfout")
        ns_per_day = float((scratch / "md.log").read_text().split("Performance:")[1].split()[0])
    return 86_400 * GROMACS_DT / ns_per_day


TIMERS: dict[str, Callable[[Path, list[int]], float]] = {
    "gromacs": time_gromacs,
    "openmm": time_openmm,
}
