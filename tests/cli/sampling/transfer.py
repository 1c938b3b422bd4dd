"""An ATMForce around the forces of a MixedSystem."""

import copy

import numpy as np
import openmm
from openmm import ATMForce, Vec3

SOFT_CORE = (
    "s=select(step(u-200), 200+200*(z^0.0625-1)/(z^0.0625+1), u);"
    "z=1+2*y+2*y^2; y=16*(u-200)/200; u=way*(u1-u0)"
)
USUAL = f"select(step(way), u0, u1)+share*s+2*log(1+exp(-0.01*max(s,-900))); {SOFT_CORE}"
LINEAR = "(1-share)*u0+share*u1"
# Its weights do not add up to 1, and depend on all of the energy.
GENERAL = f"0.9*v+20*sin(v/500)+share*s; v=select(step(way), u0, u1); {SOFT_CORE}"
ENERGIES = USUAL, USUAL, GENERAL


def wrap(mix, text=USUAL, is_inner=lambda force: True):
    """The ATMForce comes last, as `mix.atm`. It displaces nothing yet."""
    system, atm = mix.system, ATMForce(text)
    atm.addGlobalParameter("share", 0.3)
    atm.addGlobalParameter("way", 1)
    atm.addEnergyParameterDerivative("share")
    inner = [k for k, force in enumerate(system.getForces()) if is_inner(force)]
    for k in inner:
        atm.addForce(copy.copy(system.getForce(k)))
    for k in reversed(inner):
        system.removeForce(k)
    for _ in mix.positions:
        atm.addParticle()
    system.addForce(atm)
    mix.atm = atm
    return mix


def displace(mix, atoms, second, first=(0, 0, 0)):
    for atom in atoms:
        mix.atm.setParticleParameters(atom, Vec3(*second), Vec3(*first))


def offset(mix, atoms, *particles):
    for atom in atoms:
        mix.atm.setParticleTransformation(atom, openmm.ParticleOffsetDisplacement(*particles))


def gap(mix):
    """From one place of the lattice to the middle between eight."""
    return np.diag(mix.box) / 8


def into_gaps(mix):
    """Two molecules go far, and one atom leaves a third. One moves in the first state too."""
    displace(mix, mix.molecules[0], gap(mix) * (3, -5, 11))
    displace(mix, mix.molecules[5], gap(mix) * (1, 3, 1), (0.01, -0.02, 0.01))
    displace(mix, mix.molecules[10][:1], (0.004, 0.003, -0.005))


def swapped(mix):
    """Two molecules change places, and a third moves by the offsets of atoms that stay."""
    a, b, c, d, e = (mix.molecules[k] for k in (0, -3, 6, 1, 2))
    offset(mix, a, b[0], a[0])
    offset(mix, b, a[0], b[0])
    offset(mix, c, d[0], e[0], d[0], d[0])


DISPLACEMENTS = into_gaps, swapped
