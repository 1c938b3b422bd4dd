"""Seeded sequences of calls, on Systems that mix all features. TESSERA_SEEDS=300 tries more.

After each call, the forces are OpenMM's, and steps go as in a simulation that is loaded afresh.
"""

import os
import random

import numpy as np
import openmm
import pytest
from random_system import DRUDE_INTEGRATORS, INTEGRATORS, PROGRAMS, RandomSystem
from world import WORLD, context_like

import tessera

NOUNS = "Particle", "Exception", "Bond", "Angle", "Torsion", "Donor"


def all_forces(system):
    """In the order of an Update's indices."""
    forces = system.getForces()
    for force in system.getForces():
        if isinstance(force, openmm.CustomCVForce):
            forces += map(force.getCollectiveVariable, range(force.getNumCollectiveVariables()))
        elif isinstance(force, openmm.ATMForce):
            forces += map(force.getForce, range(force.getNumForces()))
    return forces


def scaled(value):
    """Particles' numbers and other integers stay."""
    if isinstance(value, tuple):
        return [*map(scaled, value[:1]), *value[1:]]
    return value if isinstance(value, int) else 0.98 * value


def scale_of(forces):
    """A mesh's error stays when the forces fall, as in a minimum."""
    return np.linalg.norm(forces) + 100 * np.sqrt(len(forces))


class Session:
    def __init__(self, seed, start, folder):
        self.case = case = RandomSystem(seed, is_for_runs=True)
        self.rng = rng = random.Random(f"calls {seed}")
        self.mix, self.start, self.saved = case.mix, start, folder / "checkpoint"
        choices = DRUDE_INTEGRATORS if case.is_polarisable else INTEGRATORS + PROGRAMS[:2]
        choices += (case.subsystem_integrator,) * (not case.is_polarisable)
        self.integrator = rng.choice(choices)()
        self.integrator.setConstraintTolerance(1e-11)
        self.options = case.options(WORLD.size)
        self.options["pair_lists"] = rng.choice(["exact", "estimated"])
        is_mesh_free = not isinstance(
            self.integrator, openmm.CustomIntegrator | openmm.BrownianIntegrator
        )
        if "PME" in case.method and is_mesh_free and not case.is_polarisable:
            self.options["mesh_every"] = rng.choice([1, 2])
        if "PME" in case.method and rng.random() < 0.4 and case.has_accurate_pme:
            self.options |= {"mesh": "esp", "mesh_strategy": rng.choice(["multilevel", "slabs"])}
            if "implicit_solvent" not in case.features:
                self.options["coulomb_cutoff"] = rng.choice(["0.5nm", "0.62nm"])
        if "transfer" not in case.features and rng.random() < 0.3:
            self.mix.nonbonded.setReciprocalSpaceForceGroup(31)
        self.tolerance = 2e-3 if "mesh" in self.options else 1e-6
        self.groups = -1
        context = self.mix.context()
        self.is_scheduled = "lambda" in context.getParameters() and rng.random() < 0.3
        if self.is_scheduled:
            self.options["schedule"] = "lambda=0.7,0.2,12fs"
        context.setVelocitiesToTemperature(300, 1)
        state = context.getState(positions=True, velocities=True)
        self.input = openmm.XmlSerializer.clone(self.mix.system), self.integrator, state
        self.simulation = start(*self.input, **self.options)
        print(*case.features, type(self.integrator).__name__, self.options)

    def step(self):
        self.simulation.step(self.rng.choice([1, 2, 7]))

    def set_parameter(self):
        for name, value in self.simulation.parameters.items():
            if name not in ("way", "lambda" * self.is_scheduled) and self.rng.random() < 0.5:
                self.simulation.set_parameter(name, 0.8 * value)

    def update(self):
        for index, force in enumerate(all_forces(self.mix.system)):
            nouns = [noun for noun in NOUNS if hasattr(force, f"set{noun}Parameters")]
            if not nouns or self.rng.random() < 0.6:
                continue
            noun = self.rng.choice(nouns)
            print(index, type(force).__name__, noun)
            for k in range(getattr(force, f"getNum{noun}s")())[:: self.rng.choice([1, 5, 500])]:
                if not isinstance(force, openmm.ATMForce):
                    item = getattr(force, f"get{noun}Parameters")(k)
                    item = [item] if isinstance(item, tuple) else item
                    getattr(force, f"set{noun}Parameters")(k, *map(scaled, item))
                elif k < 4:
                    force.setParticleParameters(k, openmm.Vec3(0.002, 0, -0.003), (0, 0, 0))
            self.simulation.update(*tessera.updates_of(force, index))

    def move(self):
        shift = np.array([self.rng.uniform(-1, 1) for _ in range(3)]) * self.rng.choice([0.01, 0.2])
        self.simulation.set_state(self.simulation.positions() + shift)

    def stretch(self):
        if self.simulation.box.any():
            self.simulation.set_state(box=self.simulation.box * self.rng.choice([0.995, 1.04]))

    def minimize(self):
        self.simulation.minimize(max_iterations=2)

    def set_step_size(self):
        if not self.is_scheduled:
            self.integrator.setStepSize(self.rng.choice([0.0005, 0.0008]))

    def set_groups(self):
        if isinstance(self.integrator, openmm.DrudeLangevinIntegrator):  # It has none.
            return
        self.groups = self.rng.getrandbits(31) | 1 - 2**31
        self.integrator.setIntegrationForceGroups(self.groups)
        self.simulation.step(1)

    def set_barostat_frequency(self):
        for system in self.mix.system, self.input[0]:
            for force in system.getForces():
                if "Barostat" in force.getName():
                    force.setFrequency((force.getFrequency() + 1) % 4)

    def evaluate_groups(self):
        groups = self.rng.getrandbits(32) - 2**31
        energy, forces = self.mix.reference(context_like(self.mix, self.simulation), groups)
        found, tolerance = self.simulation.energy(groups).potential_energy, self.tolerance
        assert found == pytest.approx(energy, rel=tolerance, abs=1000 * tolerance)
        error = np.linalg.norm(self.simulation.forces(groups) - forces)
        assert error < tolerance * scale_of(forces)

    def restore(self):
        """Steps from a checkpoint, in this simulation, are those that followed it."""
        self.simulation.save(self.saved)
        self.simulation.step(4)
        wanted = self.simulation.positions()
        self.set_parameter()
        self.simulation.restore(self.saved)
        self.simulation.step(4)
        assert np.abs(self.simulation.positions() - wanted).max() < 1e-6

    def assert_forces_are_openmms(self):
        energy, forces = self.mix.reference(context_like(self.mix, self.simulation), self.groups)
        found = self.simulation.measure()
        error = np.linalg.norm(self.simulation.forces() - forces)
        assert error < self.tolerance * scale_of(forces)
        assert found.potential_energy == pytest.approx(
            energy, abs=self.tolerance * (1000 + np.abs(found.force_energies).sum())
        )

    def assert_steps_are_a_new_simulations(self):
        """That one has the changed System, and so shares no history with this one."""
        old = self.simulation
        new = self.start(self.mix.system, self.integrator, old.state(), **self.options)
        for name, value in old.parameters.items():
            new.set_parameter(name, value)
        new.set_integrator_state(old.integrator_state())
        found = new.measure(), old.measure()
        assert found[0].pressure == pytest.approx(found[1].pressure, abs=0.1, nan_ok=True)
        for simulation in old, new:
            simulation.step(6)
        assert np.abs(new.positions() - old.positions()).max() < 1e-6
        new.close()


CALLS = (
    Session.step, Session.step, Session.set_parameter, Session.update, Session.update, Session.move,
    Session.stretch, Session.minimize, Session.set_step_size, Session.evaluate_groups,
    Session.restore, Session.set_groups, Session.set_barostat_frequency,
)  # fmt: skip


@pytest.mark.parametrize("seed", range(int(os.environ.get("TESSERA_SEEDS", "2"))))
def test_random_calls(start, folder, seed):
    session = Session(seed, start, folder)
    for _ in range(3):
        for call in session.rng.sample(CALLS, 3):
            print(call.__name__)
            call(session)
        session.assert_forces_are_openmms()
    if not session.is_scheduled and "mesh" not in session.options:  # Both start with the State.
        session.assert_steps_are_a_new_simulations()
