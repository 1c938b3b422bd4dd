"""CustomIntegrators, written as lines of text."""

import re

import openmm
from conftest import BOLTZMANN


def program(text, dt=0.001, **variables):
    """Lines are `name = value`, `name := per-DOF value`, `name += summed value`, or a keyword. A
    variable's name says what it is: those that `:=` sets are per DOF, and the others global."""
    integrator = openmm.CustomIntegrator(dt)
    integrator.setConstraintTolerance(1e-11)
    lines = [line.strip() for line in re.split(r"[\n|]", text) if line.strip()]
    for name in sorted({line.split()[0] for line in lines if " := " in line} - {"x", "v"}):
        integrator.addPerDofVariable(name, 0)
    for name, value in variables.items():
        integrator.addGlobalVariable(name, value)
    plain = {
        "update": integrator.addUpdateContextState,
        "constrain x": integrator.addConstrainPositions,
        "constrain v": integrator.addConstrainVelocities,
        "end": integrator.endBlock,
    }
    blocks = {"if": integrator.beginIfBlock, "while": integrator.beginWhileBlock}
    assignments = {
        "=": integrator.addComputeGlobal,
        ":=": integrator.addComputePerDof,
        "+=": integrator.addComputeSum,
    }
    for line in lines:
        first, _, rest = line.partition(" ")
        if line in plain:
            plain[line]()
        elif first in blocks:
            blocks[first](rest)
        else:
            sign, _, value = rest.partition(" ")
            assignments[sign](first, value)
    return integrator


DRIFT = "x := x + dt*v | free := x | constrain x | v := v + (x - free)/dt"
LEAPFROG = f"update | v := v + dt*f/m | {DRIFT}"
VELOCITY_VERLET = f"update | v := v + dt/2*f/m | {DRIFT} | v := v + dt/2*f/m | constrain v"


def langevin_middle(temperature, friction, dt):
    text = """update | v := v + dt*f/m | constrain v | x := x + dt/2*v
        v := a*v + sqrt((1 - a^2)*kT/m)*gaussian; a = exp(-friction*dt)
        x := x + dt/2*v | free := x | constrain x | v := v + (x - free)/dt"""
    return program(text, dt, kT=BOLTZMANN * temperature, friction=friction)


def hybrid_monte_carlo(dt, inner_steps, threshold):
    """Without chance: it refuses a move that changes the total energy by over the threshold."""
    text = f"""start := x | speed := v | kinetic += m*v*v/2 | before = kinetic + energy | k = 0
        while k < {inner_steps} | {VELOCITY_VERLET.removeprefix("update |")} | k = k + 1 | end
        kinetic += m*v*v/2 | change = kinetic + energy - before
        if abs(change) > threshold
            x := start | v := -speed | refused = refused + 1 | threshold = 2*threshold
        end
        threshold = 0.8*threshold"""
    names = dict.fromkeys(("kinetic", "before", "k", "change", "refused"), 0)
    return program(text, dt, threshold=threshold, **names)


def adaptive(dt=0.0005):
    """Sets dt, and the global parameters `a` and `b`, from the atoms."""
    text = f"""{VELOCITY_VERLET} | push += (f/m)^2 | dt = {dt}*(1 + 0.5*sin(log(push)*3))
        work = work - energy | a = a - 0.001 | b = 0.1*dt/{dt} | work = work + energy"""
    return program(text, dt, push=0, work=0)
