"""Seeded Systems that mix all features, against OpenMM's Reference platform.

TESSERA_SEEDS=300 tries more. Each runs on some of the job's ranks, with a layout of its own.
"""

import os
import random

import customs
import numpy as np
import openmm
import pytest
from conftest import plain
from menagerie import CUTOFF, EVERYTHING, RECTANGULAR, TILTED, Menagerie, add_layer
from mpi4py import MPI
from openmm import NonbondedForce, Vec3
from test_solvent import add_custom, add_obc
from world import WORLD, context_like

METHODS = "NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald", "PME", "PME", "LJPME"
LONG = np.diag([4.4, 2.0, 2.6])
STEPS = 20

# Without noise a thermostat is only friction.
INTEGRATORS = (
    lambda: openmm.VerletIntegrator(0.001),
    lambda: openmm.LangevinMiddleIntegrator(0, 20, 0.001),
    lambda: openmm.BrownianIntegrator(0, 500, 0.001),
    lambda: openmm.NoseHooverIntegrator(100, 50, 0.001),
)
BAROSTATS = (
    lambda: openmm.MonteCarloBarostat(500, 300, 2),
    lambda: openmm.MonteCarloAnisotropicBarostat(Vec3(1, -900, 900), 300, True, False, True, 3),
    lambda: openmm.MonteCarloMembraneBarostat(1, 200, 300, 0, 2, 1),
    lambda: openmm.MonteCarloFlexibleBarostat(1, 300, 2),
)


class Mixture:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.method = dice.choice(METHODS)
        self.is_periodic = self.method not in METHODS[:2]
        # The Reference platform drops pairs in steeper boxes, so the C tests have those.
        boxes = [RECTANGULAR, LONG] + ([] if self.method == "Ewald" else [TILTED, TILTED])
        kinds = "chain", *dice.sample(EVERYTHING, dice.randint(1, 4))
        self.zoo = Menagerie(
            *kinds, method=getattr(NonbondedForce, self.method), box=dice.choice(boxes), seed=seed
        )
        self.features = [self.method, *kinds]
        for feature, chance in (
            (self.far_sites, 0.2),
            (self.switch, 0.4),
            (self.offsets, 0.4),
            (self.layer, 0.25),
            (self.terms, 0.3),
            (self.centroids, 0.3),
            (self.restraints, 0.3),
            (self.pairs, 0.3),
            (self.solvent, 0.25),
            (self.recentring, 0.3),
            (self.barostat, 0.5 * self.is_periodic),
        ):
            if dice.random() < chance:
                self.features.append(feature.__name__)
                feature()

    def far_sites(self):
        self.zoo.add_far_sites(in_box=False)

    def switch(self):
        self.zoo.nonbonded.setUseSwitchingFunction(True)
        self.zoo.nonbonded.setSwitchingDistance(self.dice.uniform(0.3, 0.6))

    def offsets(self):
        force = self.zoo.nonbonded
        force.addGlobalParameter("a", 0.5)
        for particle in self.dice.sample(range(len(self.zoo.positions)), 12):
            force.addParticleParameterOffset("a", particle, self.dice.uniform(-0.2, 0.2), 0, 0)
        force.addParticleParameterOffset("a", 1, 0, 0.02, 0.2)
        force.addExceptionParameterOffset("a", 3, 0.02, 0.01, 0.1)

    def layer(self):
        method = self.dice.choice(("CutoffPeriodic", "PME") if self.is_periodic else METHODS[:2])
        add_layer(self.zoo, getattr(NonbondedForce, method), self.dice.uniform(0.4, CUTOFF))

    def terms(self):
        customs.add_terms(self.zoo, self.is_periodic and self.dice.random() < 0.5)

    def centroids(self):
        if "frozen_pair" not in self.features:  # A group needs some mass.
            customs.add_centroids(self.zoo, self.is_periodic and self.dice.random() < 0.5)

    def restraints(self):
        if self.is_periodic or "frozen_pair" in self.features:
            customs.add_restraints(self.zoo)
        else:
            customs.add_positioned_terms(self.zoo)

    def pairs(self):
        customs.add_pairs(
            self.zoo,
            switched=self.method != "NoCutoff" and self.dice.random() < 0.5,
            cutoff=self.dice.choice([CUTOFF, 0.5]),
        )

    def solvent(self):
        add = self.dice.choice([add_obc, add_custom])
        add(
            self.zoo,
            "CutoffPeriodic" if self.is_periodic else self.dice.choice(METHODS[:2]),
            self.dice.choice([CUTOFF, 0.55]),
        )

    def recentring(self):
        self.zoo.system.addForce(openmm.CMMotionRemover(self.dice.randint(1, 4)))

    def barostat(self):
        self.zoo.system.addForce(
            self.dice.choice(BAROSTATS[: 3 if self.method == "Ewald" else 4])()
        )

    def options(self, ranks):
        dice = self.dice
        grids = [
            (a, b, ranks // a // b)
            for a in range(1, ranks + 1)
            for b in range(1, ranks + 1)
            if ranks % (a * b) == 0
        ]
        return {
            "rank_grid": "x".join(map(str, dice.choice(grids))),
            "mesh_strategy": dice.choice(["auto", "replicated", "slabs"]),
            "loopback": dice.random() < 0.2,
            "deterministic": dice.random() < 0.2,
            "seed": 1,
        }


def assert_like_openmm(zoo, simulation, tolerance):
    energy, forces = zoo.reference(context_like(zoo, simulation))
    found = simulation.measure()
    assert np.linalg.norm(simulation.forces() - forces) < tolerance * np.linalg.norm(forces)
    assert found.potential_energy == pytest.approx(
        energy, abs=tolerance * np.abs(found.force_energies).sum()
    )


def check(start, mixture, comm, options, tolerance):
    zoo, integrator = mixture.zoo, mixture.dice.choice(INTEGRATORS)()
    print(*mixture.features, type(integrator).__name__, options)
    integrator.setConstraintTolerance(1e-11)
    context = zoo.context(integrator)
    context.setVelocitiesToTemperature(300, 1)
    state = context.getState(positions=True, velocities=True)
    simulation = start(zoo.system, integrator, state, comm=comm, **options)
    assert_like_openmm(zoo, simulation, tolerance)
    for name in sorted({"a", "lambda"} & simulation.parameters.keys()):
        simulation.set_parameter(name, 0.2)
        context.setParameter(name, 0.2)
    simulation.step(STEPS)
    assert_like_openmm(zoo, simulation, tolerance)
    if "barostat" not in mixture.features:
        integrator.step(STEPS)
        wanted = plain(context.getState(positions=True).getPositions(asNumpy=True))
        assert np.abs(simulation.positions() - wanted).max() < tolerance
    simulation.close()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TESSERA_SEEDS", "12"))))
def test_a_mixture_follows_openmm(start, device, seed):
    mixture = Mixture(seed)
    ranks = WORLD.size - seed % WORLD.size
    comm = WORLD.Split(0 if WORLD.rank < ranks else MPI.UNDEFINED)
    options, is_mixed = mixture.options(ranks), device == "gpu" and seed % 3 > 0
    if comm:
        check(
            start,
            mixture,
            comm,
            options | ({"precision": "mixed"} if is_mixed else {}),
            5e-5 if is_mixed else 1e-6,
        )
        comm.Free()
