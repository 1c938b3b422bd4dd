"""Seeded Systems that mix all features."""

import copy
import random

import custom_forces
import cv_forces
import many_body_forces
import numpy as np
import openmm
import programs
import transfer
from mixed_system import (
    CUTOFF,
    EVERYTHING,
    POLARISABLE,
    RECTANGULAR,
    TILTED,
    MixedSystem,
    add_nonbonded_force,
)
from openmm import NonbondedForce, Vec3
from test_implicit_solvent import add_custom, add_obc

METHODS = "NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald", "PME", "PME", "LJPME"
LONG = np.diag([4.4, 2.0, 2.6])

# Without noise a thermostat is only friction.
INTEGRATORS = (
    lambda: openmm.VerletIntegrator(0.001),
    lambda: openmm.LangevinMiddleIntegrator(0, 20, 0.001),
    lambda: openmm.BrownianIntegrator(0, 500, 0.001),
    lambda: openmm.NoseHooverIntegrator(100, 50, 0.001),
)
DRUDE_INTEGRATORS = (
    lambda: openmm.DrudeLangevinIntegrator(0, 10, 0, 100, 0.001),
    lambda: openmm.DrudeNoseHooverIntegrator(100, 50, 10, 10, 0.001),
)
BAROSTATS = (
    lambda: openmm.MonteCarloBarostat(500, 300, 2),
    lambda: openmm.MonteCarloAnisotropicBarostat(Vec3(1, -900, 900), 300, True, False, True, 3),
    lambda: openmm.MonteCarloMembraneBarostat(1, 200, 300, 0, 2, 1),
    lambda: openmm.MonteCarloFlexibleBarostat(1, 300, 2),
)


def compound():
    integrator = openmm.CompoundIntegrator()
    integrator.addIntegrator(openmm.LangevinMiddleIntegrator(300, 1, 0.002))
    integrator.addIntegrator(programs.program(programs.VELOCITY_VERLET))
    integrator.setCurrentIntegrator(1)
    return integrator


PROGRAMS = (
    lambda: programs.program(programs.LEAPFROG),
    lambda: programs.program(programs.VELOCITY_VERLET),
    lambda: programs.hybrid_monte_carlo(0.001, 2, 3),
    lambda: openmm.MTSIntegrator(0.001, [(0, 1), (31, 2)]),
    compound,
    lambda: programs.program(
        f"{programs.VELOCITY_VERLET} | push += f^2 | dt = 0.001/(1.5 + 0.3*sin(log(push)))", push=0
    ),
)


class RandomSystem:
    def __init__(self, seed, is_for_runs=False):
        """One for runs may have collective variables, and has PME for a slow, plain Ewald sum."""
        self.rng = rng = random.Random(seed)
        self.method = rng.choice(METHODS)
        if is_for_runs and self.method == "Ewald":
            self.method = "PME"
        self.is_periodic = self.method not in METHODS[:2]
        # The Reference platform drops pairs in steeper boxes, so the C tests have those.
        boxes = [RECTANGULAR, LONG] + ([] if self.method == "Ewald" else [TILTED, TILTED])
        kinds = "chain", *rng.sample(EVERYTHING, rng.randint(1, 4))
        self.is_polarisable = seed % 4 == 3
        kinds += POLARISABLE * self.is_polarisable
        self.mix = MixedSystem(
            *kinds, method=getattr(NonbondedForce, self.method), box=rng.choice(boxes), seed=seed
        )
        if self.mix.box[0, 0] == LONG[0, 0]:
            self.mix.nonbonded.setPMEParameters(4.2, 48, 25, 28)
        self.features = [self.method, *kinds]
        for feature, chance in (
            (self.far_sites, 0.2),
            (self.switch, 0.4),
            (self.offsets, 0.4),
            (self.second_nonbonded, 0.25),
            (self.terms, 0.3),
            (self.centroids, 0.3),
            (self.restraints, 0.3),
            (self.pairs, 0.3),
            (self.implicit_solvent, 0.25),
            (self.com_removal, 0.3),
            (self.barostat, 0.5 * self.is_periodic),
            (self.many_particles, 0.25),
            (self.hydrogen_bonds, 0.3),
            (self.volume, 0.3),
        ):
            if rng.random() < chance:
                self.features.append(feature.__name__)
                feature()
        if is_for_runs and rng.random() < 0.35:
            self.features.append("variables")
            self.variables()
        if seed % 5 == 2:
            self.features.append("transfer")
            self.transfer(random.Random(seed))

    @property
    def has_accurate_pme(self):
        """A second force's cutoff may be too short for its alpha, so that ESP differs from it."""
        return "second_nonbonded" not in self.features

    def transfer(self, rng):
        """Moves most forces into an ATMForce. Its soft core is all that makes clashes bearable."""
        refused = (
            "Barostat",
            "Remover",
            "ManyParticle",
            "Hbond",
            "Volume",
            "CustomCV",
            *["GB"] * self.is_periodic,
        )

        def is_inner(force):
            return not any(word in type(force).__name__ for word in refused) and rng.random() < 0.8

        transfer.wrap(self.mix, rng.choice(transfer.ENERGIES), is_inner)
        rng.choice(transfer.DISPLACEMENTS)(self.mix)

    def far_sites(self):
        self.mix.add_far_sites(in_box=False)

    def switch(self):
        self.mix.nonbonded.setUseSwitchingFunction(True)
        self.mix.nonbonded.setSwitchingDistance(self.rng.uniform(0.3, 0.6))

    def offsets(self):
        force = self.mix.nonbonded
        force.addGlobalParameter("a", 0.5)
        for particle in self.rng.sample(range(len(self.mix.positions)), 12):
            force.addParticleParameterOffset("a", particle, self.rng.uniform(-0.2, 0.2), 0, 0)
        force.addParticleParameterOffset("a", 1, 0, 0.02, 0.2)
        force.addExceptionParameterOffset("a", 3, 0.02, 0.01, 0.1)

    def second_nonbonded(self):
        method = self.rng.choice(("CutoffPeriodic", "PME") if self.is_periodic else METHODS[:2])
        add_nonbonded_force(
            self.mix, getattr(NonbondedForce, method), self.rng.uniform(0.4, CUTOFF)
        )

    def terms(self):
        custom_forces.add_terms(self.mix, self.is_periodic and self.rng.random() < 0.5)

    def centroids(self):
        if "frozen_pair" not in self.features:  # A group needs some mass.
            custom_forces.add_centroids(self.mix, self.is_periodic and self.rng.random() < 0.5)

    def restraints(self):
        if self.is_periodic or "frozen_pair" in self.features:
            custom_forces.add_restraints(self.mix)
        else:
            custom_forces.add_positioned_terms(self.mix)

    def pairs(self):
        custom_forces.add_pairs(
            self.mix,
            switched=self.method != "NoCutoff" and self.rng.random() < 0.5,
            cutoff=self.rng.choice([CUTOFF, 0.5]),
        )

    def implicit_solvent(self):
        add = self.rng.choice([add_obc, add_custom])
        if self.is_polarisable:  # The custom one has a pole where particles meet.
            add = add_obc
        add(
            self.mix,
            "CutoffPeriodic" if self.is_periodic else self.rng.choice(METHODS[:2]),
            self.rng.choice([CUTOFF, 0.55]),
        )

    def any_method(self):
        return self.rng.choice(METHODS[1:3] if self.is_periodic else METHODS[:2])

    def many_particles(self):
        method = self.rng.choice(METHODS[1:3]) if self.is_periodic else METHODS[1]
        many_body_forces.add_among_molecules(self.mix, method, is_central=self.rng.random() < 0.5)

    def hydrogen_bonds(self):
        many_body_forces.add_hydrogen_bonds(self.mix, self.any_method())

    def volume(self):
        self.mix.system.addForce(many_body_forces.volume_force())

    def variables(self):
        """Collective variables: a table of torsions, and a function of terms, shapes and pairs."""
        mix, rng = self.mix, self.rng
        inner = [copy.copy(rng.choice(mix.bonded))]
        if "frozen_pair" not in self.features:
            inner += rng.sample(cv_forces.shapes(mix), 2)
        if rng.random() < 0.4:
            inner += cv_forces.made_by(mix, custom_forces.add_pairs)
        variables = {f"v{k}": force for k, force in enumerate(inner)}
        text = f"bias*s+10*sin(s/10); s={'+'.join(variables)}"
        mix.system.addForce(cv_forces.cv_force(text, {"bias": 0.5}, **variables))
        if rng.random() < 0.5:
            mix.system.addForce(cv_forces.torsion_bias(mix))

    def com_removal(self):
        self.mix.system.addForce(openmm.CMMotionRemover(self.rng.randint(1, 4)))

    def barostat(self):
        self.mix.system.addForce(self.rng.choice(BAROSTATS[: 3 if self.method == "Ewald" else 4])())

    def subsystem_integrator(self):
        """Two thermostats, of which one has pairs, and molecules without any."""
        system, molecules = self.mix.system, self.mix.molecules
        held = {
            atom
            for k in range(system.getNumConstraints())
            for atom in system.getConstraintParameters(k)[:2]
        }
        chains = custom_forces.chains_of(self.mix)
        pairs = [tuple(chain[:2]) for chain in chains if not held & set(chain)][::2]
        others = [
            atom for molecule in molecules[1::3] if molecule not in chains for atom in molecule
        ]
        lone = [atom for atom in others if system.getParticleMass(atom)._value > 0]
        integrator = openmm.NoseHooverIntegrator(0.001)
        integrator.addSubsystemThermostat([own[1] + 1 for own in pairs], pairs, 400, 30, 50, 80)
        if lone:
            integrator.addSubsystemThermostat(lone, [], 200, 50, 1, 1)
        return integrator

    def options(self, ranks):
        rng = self.rng
        grids = [
            (a, b, ranks // a // b)
            for a in range(1, ranks + 1)
            for b in range(1, ranks + 1)
            if ranks % (a * b) == 0
        ]
        return {
            "rank_grid": "x".join(map(str, rng.choice(grids))),
            "mesh_strategy": rng.choice(["auto", "replicated", "slabs"]),
            "loopback": rng.random() < 0.2,
            "deterministic": rng.random() < 0.2,
            "seed": 1,
        }
