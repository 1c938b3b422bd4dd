"""Plug-ins that see each step once, PLUMED among them, in runs that take steps again."""

import os
import shutil

import numpy as np
import openmm
import pytest
from mixed_system import MixedSystem
from world import WORLD, near, once, parts_of, verlet

import tessera

CHOSEN = [40, 3, 17]


class Watcher(tessera.Plugin):
    """Sees every try of a step."""

    def __init__(self):
        self.steps = []

    def apply(self, particles):
        if particles.is_step:
            self.steps.append(particles.step)


class Spring(tessera.Plugin):
    once = True
    fields = "ids", "positions", "velocities", "masses", "forces", "energies"

    def __init__(self):
        self.steps = []

    def choose(self, step):
        return CHOSEN + [0] * (step % 3 == 0)

    def apply(self, particles):
        assert list(particles.ids) == self.choose(particles.step)
        if particles.is_step:
            self.steps.append(particles.step)
            self.last = particles.velocities[:3].copy(), particles.masses[:3].copy()
        particles.forces[:3] -= 200 * particles.positions[:3]
        particles.energies[:3] += 100 * (particles.positions[:3] ** 2).sum(axis=1)

    def save(self):
        return np.array(self.steps, np.int64).tobytes()

    def load(self, state):
        self.steps = list(np.frombuffer(state, np.int64))


def accelerate(mix):
    """The lists are suited to speeds that soon are far too low."""
    field = openmm.CustomExternalForce("-1500*m*x")
    field.addPerParticleParameter("m")
    for k in range(len(mix.positions)):
        field.addParticle(k, [mix.system.getParticleMass(k)._value])
    mix.system.addForce(field)
    return mix


def accelerating():
    return accelerate(MixedSystem("water", "ion", count=32))


def add_springs(mix):
    springs = openmm.CustomExternalForce("100*(x^2+y^2+z^2)")
    for k in CHOSEN:
        springs.addParticle(k)
    mix.system.addForce(springs)


def test_each_step_comes_once_and_gets_its_own_forces(start, folder):
    mix, watcher, spring = accelerating(), Watcher(), Spring()
    parts = parts_of(mix, verlet())
    found = start(*parts, plugins=[watcher, spring])
    found.step(30)
    found.save(folder / "checkpoint")
    velocities = found.velocities()
    assert len(watcher.steps) > 30
    assert spring.steps == (list(range(31)) if WORLD.rank == 0 else [])
    if WORLD.rank == 0:
        assert spring.last[0] == near(velocities[CHOSEN])
        assert list(spring.last[1]) == [mix.system.getParticleMass(k)._value for k in CHOSEN]

    spring = Spring()
    found = start(*parts, plugins=[Watcher(), spring])
    found.restore(folder / "checkpoint")
    found.step(10)
    assert spring.steps == list(range(40 if WORLD.rank == 0 else 31))
    add_springs(mix)
    wanted = start(*parts)
    wanted.step(40)
    assert found.positions() == near(wanted.positions(), 1e-7)
    assert found.measure().force_energies[-1] == near(wanted.measure().force_energies[-1], 1e-7)


def test_a_measurement_elsewhere_is_not_the_saved_steps(start, folder):
    mix = MixedSystem("water", "ion", count=32)
    found = start(*parts_of(mix, verlet()), plugins=[Spring()])
    found.save(folder / "checkpoint")
    moved = WORLD.bcast(found.positions()) + 1e-6
    found.set_state(positions=moved)
    assert found.measure().force_energies[-1] == near(100 * (moved[CHOSEN] ** 2).sum(), 1e-10)


@pytest.mark.parametrize(("ids", "message"), [([1, 1], "1 twice"), ([10**6], "go from 0 to")])
def test_a_bad_choice_is_refused(start, ids, message):
    spring = Spring()
    spring.choose = lambda _step: ids
    with pytest.raises(tessera.Error, match=message):
        start(*parts_of(accelerating(), verlet()), plugins=[spring]).step(1)


@pytest.mark.skipif(
    not (os.environ.get("PLUMED_KERNEL") or shutil.which("plumed")), reason="no PLUMED"
)
def test_plumed_sees_each_step_once(start, folder):
    text = f"""d: DISTANCE ATOMS=4,41
m: METAD ARG=d PACE=2 HEIGHT=2 SIGMA=0.05 FILE={folder}/HILLS
PRINT ARG=d FILE={folder}/COLVAR
"""
    once(lambda: (folder / "plumed.dat").write_text(text))
    parts, watcher = parts_of(accelerating(), verlet()), Watcher()
    found = start(*parts, plugins=[watcher], plumed=folder / "plumed.dat")
    found.step(29)
    assert len(watcher.steps) > 29
    found.save(folder / "checkpoint")
    found.step(6)
    wanted = found.positions()
    found.restore(folder / "checkpoint")
    found.step(6)
    assert found.positions() == near(wanted, 1e-7)
    found.close()
    WORLD.Barrier()
    assert 1000 * np.loadtxt(folder / "COLVAR")[:, 0] == pytest.approx(range(35))
    assert 1000 * np.loadtxt(folder / "HILLS")[:, 0] == pytest.approx(range(2, 35, 2))
