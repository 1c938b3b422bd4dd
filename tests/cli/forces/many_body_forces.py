"""CustomManyParticleForces, CustomHbondForces and CustomVolumeForces, and Systems for them."""

import itertools

import numpy as np
import openmm
from conftest import reference_context
from mixed_system import TILTED, MixedSystem

SIGMA, EPSILON, REACH = 0.23925, 25.895, 1.8 * 0.23925


class Particles:
    """A jumbled lattice without forces, whose particles lie in various periodic images."""

    save, reference = MixedSystem.save, MixedSystem.reference

    def __init__(self, side=4, box=TILTED, seed=1, noise=0.3, images=1, mass=18):
        self.random = np.random.default_rng(seed)
        self.box = np.array(box)
        places = self.random.permutation(list(itertools.product(range(side), repeat=3)))
        fractions = (places + self.random.uniform(-noise, noise, places.shape)) / side
        self.positions = (
            fractions + self.random.integers(-images, images + 1, places.shape)
        ) @ self.box
        self.system = openmm.System()
        self.system.setDefaultPeriodicBoxVectors(*self.box)
        for _ in places:
            self.system.addParticle(mass)

    def context(self, integrator=None):
        context = reference_context(self.system, integrator)
        context.setPositions(self.positions)
        return context


def attach(mix, force, method, cutoff):
    force.setNonbondedMethod(getattr(force, method))
    force.setCutoffDistance(cutoff)
    force.addGlobalParameter("lambda", 0.7)
    force.setForceGroup(mix.system.getNumForces())
    mix.system.addForce(force)
    return force


def lopsided(places):
    """An energy that tells every order of the particles from every other."""
    terms = [f"{k}*q{k}*distance(p{k - 1},p{k})" for k in range(2, places + 1)]
    terms += ["cos(angle(p2,p1,p3))+f(angle(p1,p2,p3))"] * (places > 2)
    terms += ["sin(dihedral(p4,p2,p1,p3))*distance(p2,p4)"] * (places > 3)
    return "lambda*q1*(" + "+".join(["1", *terms]) + ")"


def add_many_particles(mix, places, method, cutoff, is_central, text=None, types=None):
    force = attach(
        mix, openmm.CustomManyParticleForce(places, text or lopsided(places)), method, cutoff
    )
    force.setPermutationMode(int(is_central))
    force.addPerParticleParameter("q")
    force.addTabulatedFunction("f", openmm.Continuous1DFunction([0, 1, -1, 2, 0.5], 0, 3.2))
    for k in range(len(mix.positions)):
        own = mix.random.integers(-1, 3) if types is None else types[k]
        force.addParticle([mix.random.choice([0.5, 1, 2])], int(own))
    return force


def add_among_molecules(mix, method, is_central):
    """Smooth, and among the first atoms of a MixedSystem's molecules."""
    ends = ["12", "13"] + ["23"] * (not is_central)
    fades = "*".join(f"(0.7-distance(p{a},p{b}))^2" for a, b in ends)
    types = np.isin(range(len(mix.positions)), [molecule[0] for molecule in mix.molecules])
    text = f"2000*lambda*q1*q3*{fades}*(cos(angle(p2,p1,p3))+0.3)^2"
    force = add_many_particles(mix, 3, method, 0.7, is_central, text, types)
    for place in range(3):
        force.setTypeFilter(place, [1])
    return force


HBOND = (
    "lambda*depth*f(kind,other)*exp(-3*distance(d1,a1))*cos(angle(d2,d1,a1))^2"
    "*(2+sin(angle(d1,a1,a2))*cos(dihedral(d2,d1,a1,a2)))+distance(d3,a3)*a1/10"
)


def add_groups(mix, donors, acceptors, method, cutoff, text=HBOND):
    """One parameter is named like a particle."""
    force = attach(mix, openmm.CustomHbondForce(text), method, cutoff)
    force.addTabulatedFunction("f", openmm.Discrete2DFunction(2, 3, [1, 2, 3, -1, 0, 0.5]))
    for name in "depth", "kind":
        force.addPerDonorParameter(name)
    for name in "other", "a1", "unused":
        force.addPerAcceptorParameter(name)
    for group in donors:
        force.addDonor(*map(int, group), [mix.random.choice([4, 8]), mix.random.integers(2)])
    for group in acceptors:
        force.addAcceptor(*map(int, group), [mix.random.integers(3), mix.random.uniform(), 0])
    return force


def add_hydrogen_bonds(mix, method):
    """Between a MixedSystem's molecules. Their third atoms are anywhere, and may be sites."""
    pairs = [molecule[:2] for molecule in mix.molecules if len(molecule) > 1]
    atoms = range(len(mix.positions))
    donors, acceptors = (
        [(*pair[::way], mix.random.choice(thirds)) for pair in pairs]
        for way, thirds in ((-1, atoms[::2]), (1, atoms[1::2]))
    )
    force = add_groups(mix, donors, acceptors, method, 0.6, f"(0.6-distance(d1,a1))^2*({HBOND})")
    for k in range(len(pairs)):
        force.addExclusion(k, k)
    return force


def volume_force(text="lambda*v-90/v+20*(ax-by)^2+5*cz*(bx+2*cx-cy)"):
    force = openmm.CustomVolumeForce(text)
    force.addGlobalParameter("lambda", 0.7)
    return force


def monatomic_water(side=5):
    """Molinero and Moore's mW, whose formulae are infinite just past their cutoff."""
    water = Particles(side, np.eye(3) * side * 0.31, noise=0.1, images=0)
    constants = f"sigma={SIGMA}; epsilon={EPSILON}; reach={REACH}"
    pairs = openmm.CustomNonbondedForce(
        f"7.049556277*epsilon*(0.6022245584*(sigma/r)^4-1)*exp(sigma/(r-reach)); {constants}"
    )
    triples = openmm.CustomManyParticleForce(
        3,
        "23.15*epsilon*(cos(angle(p2,p1,p3))+1/3)^2*exp(1.2*sigma/(distance(p1,p2)-reach))"
        f"*exp(1.2*sigma/(distance(p1,p3)-reach)); {constants}",
    )
    triples.setPermutationMode(triples.UniqueCentralParticle)
    for force in pairs, triples:
        for _ in water.positions:
            force.addParticle([])
        attach(water, force, "CutoffPeriodic", REACH)
    return water
