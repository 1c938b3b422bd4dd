"""Seeded Systems that mix all features, against OpenMM's Reference platform.

TESSERA_SEEDS=300 tries more. Each runs on some of the job's ranks, with a run plan of its own.
"""

import json
import os
import random

import custom_forces
import many_body_forces
import numpy as np
import openmm
import pytest
import transfer
from conftest import plain, save
from mixed_system import (
    CUTOFF,
    EVERYTHING,
    POLARISABLE,
    RECTANGULAR,
    TILTED,
    MixedSystem,
    add_nonbonded_force,
)
from mpi4py import MPI
from openmm import NonbondedForce, Vec3
from test_implicit_solvent import add_custom, add_obc
from world import WORLD, context_like, once

import tessera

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


class RandomSystem:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.method = rng.choice(METHODS)
        self.is_periodic = self.method not in METHODS[:2]
        # The Reference platform drops pairs in steeper boxes, so the C tests have those.
        boxes = [RECTANGULAR, LONG] + ([] if self.method == "Ewald" else [TILTED, TILTED])
        kinds = "chain", *rng.sample(EVERYTHING, rng.randint(1, 4))
        self.is_polarisable = seed % 4 == 3
        kinds += POLARISABLE * self.is_polarisable
        self.mix = MixedSystem(
            *kinds, method=getattr(NonbondedForce, self.method), box=rng.choice(boxes), seed=seed
        )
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
        if seed % 5 == 2:
            self.features.append("transfer")
            self.transfer(random.Random(seed))

    def transfer(self, rng):
        """Moves most forces into an ATMForce. Its soft core is all that makes clashes bearable."""
        refused = (
            "Barostat",
            "Remover",
            "ManyParticle",
            "Hbond",
            "Volume",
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

    def com_removal(self):
        self.mix.system.addForce(openmm.CMMotionRemover(self.rng.randint(1, 4)))

    def barostat(self):
        self.mix.system.addForce(self.rng.choice(BAROSTATS[: 3 if self.method == "Ewald" else 4])())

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


def assert_like_openmm(mix, simulation, tolerance):
    energy, forces = mix.reference(context_like(mix, simulation))
    found = simulation.measure()
    assert np.linalg.norm(simulation.forces() - forces) < tolerance * np.linalg.norm(forces)
    assert found.potential_energy == pytest.approx(
        energy, abs=tolerance * np.abs(found.force_energies).sum()
    )


def check(start, case, comm, options, tolerance):
    choices = DRUDE_INTEGRATORS if case.is_polarisable else INTEGRATORS
    mix, integrator = case.mix, case.rng.choice(choices)()
    if case.is_polarisable:
        integrator.setMaxDrudeDistance(0)
    print(*case.features, type(integrator).__name__, options)
    integrator.setConstraintTolerance(1e-11)
    context = mix.context(integrator)
    context.setVelocitiesToTemperature(300, 1)
    state = context.getState(positions=True, velocities=True)
    simulation = start(mix.system, integrator, state, comm=comm, **options)
    assert_like_openmm(mix, simulation, tolerance)
    for name in sorted({"a", "lambda"} & simulation.parameters.keys()):
        simulation.set_parameter(name, 0.2)
        context.setParameter(name, 0.2)
    simulation.step(STEPS)
    assert_like_openmm(mix, simulation, tolerance)
    # Reference looks at every triple of particles, which is too slow for steps.
    if not {"barostat", "many_particles"} & set(case.features):
        integrator.step(STEPS)
        wanted = plain(context.getState(positions=True).getPositions(asNumpy=True))
        assert np.abs(simulation.positions() - wanted).max() < tolerance
    simulation.close()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TESSERA_SEEDS", "12"))))
def test_a_random_system_follows_openmm(start, device, seed):
    case = RandomSystem(seed)
    ranks = WORLD.size - seed % WORLD.size
    comm = WORLD.Split(0 if WORLD.rank < ranks else MPI.UNDEFINED)
    options, is_mixed = case.options(ranks), device == "gpu" and seed % 3 > 0
    if comm:
        check(
            start,
            case,
            comm,
            options | ({"precision": "mixed"} if is_mixed else {}),
            5e-5 if is_mixed else 1e-6,
        )
        comm.Free()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TESSERA_SEEDS", "8"))))
def test_other_states_have_the_energies_of_whole_evaluations(start, device, folder, seed):
    """Parameters repeat from state to state, so that forces are left out."""
    case = RandomSystem(seed)
    if "offsets" not in case.features and "transfer" not in case.features:
        case.offsets()
    system, context = case.mix.system, case.mix.context()
    state = context.getState(positions=True)
    names = sorted(name for name in context.getParameters() if "MonteCarlo" not in name)
    own = [context.getParameter(name) for name in names]
    rows = [[case.rng.choice([x, 0.6 * x, 0.2]) for x in own] for _ in range(6)]
    table = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    once(lambda: (save(folder, system=system, state=state), (folder / "t.csv").write_text(table)))
    options = {"deterministic": seed % 2 == 0, "mesh": "pme"}
    files = folder / "system.xml", folder / "state.xml"
    tessera.command(
        "energy", *files, states=folder / "t.csv", json=folder / "e.json", device=device,
        precision="double", **options,
    )  # fmt: skip
    simulation, wanted = start(system, state, **options), []
    for row in rows:
        for name, value in zip(names, row, strict=True):
            simulation.set_parameter(name, value)
        wanted.append(simulation.measure().potential_energy)
    WORLD.Barrier()
    found = json.loads((folder / "e.json").read_text())["state_energies"]
    assert found == pytest.approx(wanted, rel=1e-9, abs=1e-6), case.features
