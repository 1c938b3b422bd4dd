"""Small seeded Systems with every kind of term, virtual site and constraint."""

import functools
import itertools

import numpy as np
import openmm
from conftest import plain, reference_context, save
from openmm import NonbondedForce, Vec3

# Reference loses pairs in a tilted box that is under three cutoffs tall.
CUTOFF = 0.62
DRUDE_MASS = 0.4
RECTANGULAR = np.diag([2.1, 2.0, 1.95])
TILTED = np.array([[2.1, 0, 0], [0.6, 2.0, 0], [-0.5, 0.7, 1.95]])

WATER = [(0, 0, 0), (0.06, 0.08, 0), (0.06, -0.08, 0)]
CHAIN = [
    (-0.1, 0.1, 0),
    (-0.08, -0.02, 0),
    (0.03, -0.04, 0.05),
    (0.1, 0.04, 0),
    (0.07, 0.08, -0.11),
]
METHANOL = [
    (0, 0, 0),
    (-0.036, 0.103, 0),
    (-0.036, -0.051, 0.089),
    (-0.036, -0.051, -0.089),
    (0.141, 0, 0),
    (0.172, -0.09, 0.01),
]


class MixedSystem:
    """Molecules of the named kinds on a lattice. The NonbondedForce comes first."""

    def __init__(self, *kinds, method=NonbondedForce.PME, box=TILTED, seed=1, count=64):
        self.random = np.random.default_rng(seed)
        self.box = box.copy()
        self.positions, self.molecules = [], []
        self.system = openmm.System()
        self.system.setDefaultPeriodicBoxVectors(*box)
        self.nonbonded = self.add_nonbonded(method)
        self.bonds, self.angles = openmm.HarmonicBondForce(), openmm.HarmonicAngleForce()
        self.torsions, self.ryckaerts = openmm.PeriodicTorsionForce(), openmm.RBTorsionForce()
        self.maps = openmm.CMAPTorsionForce()
        self.bonded = [self.bonds, self.angles, self.torsions, self.ryckaerts, self.maps]
        for force in self.bonded:
            self.system.addForce(force)
        for size in 3, 8:
            self.maps.addMap(size, self.random.uniform(-3, 3, size * size))
        places = list(itertools.product(range(4), repeat=3))[:count]
        for place, kind in zip(places, itertools.cycle(kinds)):
            self.centre = np.diag(box) * place / 4 + self.random.uniform(-0.02, 0.02, 3)
            self.rotation = np.linalg.qr(self.random.normal(size=(3, 3)))[0]
            first = len(self.positions)
            getattr(self, kind)()
            self.molecules.append(range(first, len(self.positions)))
            for pair in itertools.combinations(self.molecules[-1], 2):
                are_ends = pair == (first, first + 4) and "chain" in kind
                own = (0.03, 0.15, 0.2) if are_ends else (0, 1, 0)
                self.nonbonded.addException(*pair, *own)

    def add_nonbonded(self, method):
        force = NonbondedForce()
        force.setNonbondedMethod(method)
        force.setCutoffDistance(CUTOFF)
        force.setPMEParameters(4.2, 24, 25, 21)
        force.setLJPMEParameters(4, 14, 12, 15)
        self.system.addForce(force)
        return force

    def add(self, at, mass, charge, sigma=1, epsilon=0):
        self.positions.append(self.centre + self.rotation @ at)
        self.nonbonded.addParticle(charge, sigma, epsilon)
        return self.system.addParticle(mass)

    def distance(self, a, b):
        return np.linalg.norm(self.positions[a] - self.positions[b])

    def constrain(self, *pairs):
        for a, b in pairs:
            self.system.addConstraint(a, b, self.distance(a, b))

    def add_site(self, site, charge, *lennard_jones):
        index = self.add((0, 0, 0), 0, charge, *lennard_jones)
        self.system.setVirtualSite(index, site)
        return index

    def ion(self, mass=23):
        return self.add((0, 0, 0), mass, self.random.uniform(-0.6, 0.6), 0.3, 0.4)

    def frozen_pair(self):
        self.constrain((self.ion(mass=0), self.add((0.1, 0, 0), 0, 0.1)))

    def water(self, charge=-0.8, rigid=True):
        o = self.add(WATER[0], 16, charge, 0.3, 0.6)
        a, b = (self.add(at, 1, 0.4, 0.1, 0.02) for at in WATER[1:])
        if rigid:
            self.constrain((o, a), (o, b), (a, b))
        else:
            self.bonds.addBond(o, a, 0.098, 2e5)
            self.bonds.addBond(o, b, 0.098, 2e5)
            self.angles.addAngle(a, o, b, 1.8, 400)
        return o, a, b

    def four_site(self, rigid=True):
        self.add_site(openmm.ThreeParticleAverageSite(*self.water(0, rigid), 0.8, 0.1, 0.1), -0.8)

    def flexible_four_site(self):
        self.four_site(rigid=False)

    def five_site(self):
        atoms = self.water(0)
        for side in -4, 4:
            self.add_site(openmm.OutOfPlaneSite(*atoms, -0.2, -0.25, side), -0.4)

    def nested_sites(self):
        o, a, b = self.water(0, rigid=False)
        middle = self.add_site(openmm.TwoParticleAverageSite(a, b, 0.4, 0.6), -0.3)
        weights = [0.7, 0.1, 0, 0.2], [-1, 0, 0, 1], [0, -1, 1, 0]
        offset = Vec3(0.01, -0.02, 0.03)
        self.add_site(
            openmm.LocalCoordinatesSite([o, a, b, middle], *weights, offset), -0.5, 0.1, 0.1
        )

    def chain(self, rigid=False):
        atoms = [self.add(at, 14, self.random.uniform(-0.3, 0.3), 0.2, 0.3) for at in CHAIN]
        for a, b in itertools.pairwise(atoms):
            self.bonds.addBond(a, b, 0.12, 5e4)
            if rigid:
                self.constrain((a, b))
        for k in range(3):
            self.angles.addAngle(*atoms[k : k + 3], 1.9, 300)
        self.torsions.addTorsion(*atoms[:4], 2, 1, 3)
        self.ryckaerts.addTorsion(*atoms[1:], *self.random.uniform(-3, 3, 6))
        self.maps.addTorsion(int(self.random.integers(2)), *atoms[:4], *atoms[1:])

    def all_bonds_chain(self):
        self.chain(rigid=True)

    def h_angles(self):
        """Methanol as HAngles leaves it. With heavier hydrogens, OpenMM's solver diverges."""
        c = self.add(METHANOL[0], 12, 0.1, 0.3, 0.3)
        hydrogens = [self.add(at, 1, 0.04, 0.15, 0.06) for at in METHANOL[1:4]]
        o, h = self.add(METHANOL[4], 14, -0.6, 0.28, 0.7), self.add(METHANOL[5], 1, 0.38, 0.1, 0.02)
        self.constrain(*itertools.combinations([c, *hydrogens], 2), (c, o), (o, h), (c, h))
        for hydrogen in hydrogens:
            self.angles.addAngle(hydrogen, c, o, 1.9, 400)

    @functools.cached_property
    def drudes(self):
        force = openmm.DrudeForce()
        self.system.addForce(force)
        return force

    def polarise(self, parent, axes=(-1, -1, -1)):
        """Returns the number in the DrudeForce."""
        charge = self.random.uniform(-1, -0.6)
        own, *lennard_jones = self.nonbonded.getParticleParameters(parent)
        self.nonbonded.setParticleParameters(parent, plain(own) - charge, *lennard_jones)
        drude = self.add((0, 0, 0), DRUDE_MASS, charge)
        self.positions[drude] = self.positions[parent] + self.random.uniform(-0.002, 0.002, 3)
        return self.drudes.addParticle(drude, parent, *axes, charge, 5e-4 * charge**2, 0.9, 1.2)

    def polarisable_water(self):
        atoms = self.water(0)
        self.add_site(openmm.ThreeParticleAverageSite(*atoms, 0.8, 0.1, 0.1), -0.8)
        self.polarise(atoms[0])

    def polarisable_chain(self, rigid=False):
        """With each choice of axes, and screened pairs."""
        a = len(self.positions)
        self.chain(rigid)
        axes = (a + 1, a + 2, a + 3), (-1, a + 1, a + 4), (a + 1, -1, -1)
        numbers = [self.polarise(a + k, axes[k]) for k in range(3)]
        for pair in itertools.combinations(numbers, 2):
            self.drudes.addScreenedPair(*pair, self.random.uniform(1, 3))

    def polarisable_all_bonds_chain(self):
        self.polarisable_chain(rigid=True)

    def add_far_sites(self, in_box):
        """A rotated image, a site that depends on it, and one between two molecules far apart.

        With `in_box` and a tilted box, OpenMM's force on the parent is not its energy's gradient.
        """
        rows = Vec3(0, 1, 0), Vec3(-1, 0, 0), Vec3(0, 0, 1)
        shift = Vec3(0.125, 0.125, 0.125) if in_box else Vec3(0.25, 0.25, 0.25)
        image = self.add_site(openmm.SymmetrySite(0, *rows, shift, in_box), 0.2, 0.1, 0.1)
        self.add_site(openmm.OutOfPlaneSite(image, 0, self.molecules[21][0], -1, 0.5, 0.1), -0.1)
        ends = self.molecules[1][0], self.molecules[62][0]
        self.add_site(openmm.TwoParticleAverageSite(*ends, 0.5, 0.5), -0.1)

    def wrap_atoms(self):
        self.positions = [
            x - np.floor(np.linalg.solve(self.box.T, x)) @ self.box for x in self.positions
        ]
        self.nonbonded.setExceptionsUsePeriodicBoundaryConditions(True)
        for force in self.bonded:
            force.setUsesPeriodicBoundaryConditions(True)

    def context(self, integrator=None):
        context = reference_context(self.system, integrator)
        context.setPeriodicBoxVectors(*self.box)
        context.setPositions(self.positions)
        context.computeVirtualSites()
        return context

    def save(self, folder, context=None, **more):
        state = (context or self.context()).getState(
            positions=True, velocities=True, parameters=True
        )
        return save(folder, system=self.system, state=state, **more)

    def reference(self, context=None, groups=-1):
        """The energy and the forces, with none left on a site."""
        state = (context or self.context()).getState(energy=True, forces=True, groups=groups)
        forces = plain(state.getForces(asNumpy=True))
        forces[[self.system.isVirtualSite(k) for k in range(len(forces))]] = 0
        return plain(state.getPotentialEnergy()), forces


EVERYTHING = (
    "water", "chain", "four_site", "ion", "five_site", "h_angles", "nested_sites", "frozen_pair",
    "all_bonds_chain", "flexible_four_site",
)  # fmt: skip
POLARISABLE = "polarisable_water", "polarisable_chain", "polarisable_all_bonds_chain"


def with_offsets(method=NonbondedForce.PME):
    mix = MixedSystem("water", "chain", "ion", method=method)
    force = mix.nonbonded
    for name, default in ("a", 1), ("b", 0):
        force.addGlobalParameter(name, default)
    force.addParticleParameterOffset("a", 0, 9, 0, 0)
    for particle in range(8):
        force.addParticleParameterOffset("a", particle, 0.1, 0.01, 0.2)
        force.addParticleParameterOffset("b", particle + 4, -0.3, 0, 0.1)
    force.addExceptionParameterOffset("a", 0, 0.1, -0.9, 0.3)
    force.addExceptionParameterOffset("b", 6, -0.2, 0, 0)
    return mix


def with_mild_offsets(method=NonbondedForce.PME):
    """Steps are stable at any value of "a" from 0 to 1."""
    mix = with_offsets(method)
    mix.nonbonded.setExceptionParameterOffset(0, "a", 0, 0.1, 0, 0)
    return mix


def add_nonbonded_force(mix, method, cutoff):
    """Another NonbondedForce, with other charges, sizes and exclusions."""
    force = mix.add_nonbonded(method)
    force.setCutoffDistance(cutoff)
    force.setPMEParameters(3.5, 15, 16, 18)
    for _ in mix.positions:
        force.addParticle(*mix.random.uniform((-0.1, 0.01, 0), (0.1, 0.03, 0.1)))
    for molecule in mix.molecules:
        for pair in itertools.combinations(molecule, 2):
            if plain(mix.system.getParticleMass(pair[1])) == DRUDE_MASS:
                force.addException(*pair, 0, 1, 0)
            elif mix.random.uniform() < 0.5 or any(map(mix.system.isVirtualSite, pair)):
                force.addException(*pair, 0.01, 0.01, 0.1)
    return force
