"""Schedules in a context, against a parameter that is set before each step."""

import numpy as np
import openmm
import pytest
from mixed_system import add_nonbonded_force, with_mild_offsets
from test_once import Watcher, accelerate
from world import near, parts_of, verlet

import tessera

LINE = np.interp(range(41), [0, 25, 35], [1, 0.1, 0.5])


def test_work_counts_steps_that_are_taken_again_once(start, folder):
    """The second NonbondedForce has offsets too, and an exception between far atoms."""
    mix = accelerate(with_mild_offsets())
    second = add_nonbonded_force(mix, openmm.NonbondedForce.PME, 0.6)
    second.setForceGroup(1)
    second.addGlobalParameter("a", 1)
    second.addParticleParameterOffset("a", 1, 0.3, 0, 0)
    second.addExceptionParameterOffset("a", second.addException(1, 100, 0, 0.1, 0), 0.2, 0, 0)
    parts, watcher = parts_of(mix, verlet()), Watcher()
    found = start(*parts, plugins=[watcher], schedule="a=1,0.1,25fs,0.5,10fs")
    wanted, work = start(*parts), [0]
    for value in LINE[1:]:
        wanted.step(1)
        before = wanted.energy().potential_energy
        wanted.set_parameter("a", value)
        work.append(work[-1] + wanted.energy().potential_energy - before)

    found.step(22)
    assert len(watcher.steps) > 22
    assert found.measure().work == pytest.approx(work[22], abs=1e-5)
    found.save(folder / "checkpoint")
    for _ in range(2):
        found.step(7)
        found.step(11)
        assert found.measure().work == pytest.approx(work[40], abs=1e-5)
        assert found.positions() == near(wanted.positions(), 1e-7)
        assert found.energy([1]).potential_energy == near(wanted.energy([1]).potential_energy, 1e-6)
        found.restore(folder / "checkpoint")
    assert np.isnan(wanted.measure().work)


def test_a_programs_energy_and_parameters_go_with_the_schedule(start):
    """The program moves nothing, and sums the energies at a value of "b" that it sets itself."""
    mix, program = with_mild_offsets(), openmm.CustomIntegrator(0.001)
    program.addGlobalVariable("total", 0)
    program.addComputeGlobal("total", "total+energy")
    program.addComputeGlobal("b", "b+0.1")
    program.addComputeGlobal("total", "total+energy")
    found = start(*parts_of(mix, program), schedule="a=1,0.1,25fs")
    found.step(4)
    wanted, total = start(*parts_of(mix, verlet())), 0
    for step in range(4):
        wanted.set_parameter("a", LINE[step])
        for b in step, step + 1:
            wanted.set_parameter("b", 0.1 * b)
            total += wanted.energy().potential_energy
    assert found.variable("total") == pytest.approx(total, abs=1e-2)


def test_what_follows_a_schedule_cannot_be_set(start):
    mix = with_mild_offsets()
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300))
    parts = parts_of(mix, openmm.LangevinMiddleIntegrator(300, 1, 0.001))
    found = start(*parts, schedule=["temperature=300,200,10fs", "pressure=1,101,10fs"])
    found.step(5)
    assert found.parameters["MonteCarloPressure"] == 51
    assert found.parameters["MonteCarloTemperature"] == 250
    for name in "MonteCarloPressure", "MonteCarloTemperature":
        with pytest.raises(tessera.Error, match="follows a --schedule"):
            found.set_parameter(name, 200)
    with pytest.raises(tessera.Error, match="cannot be set"):
        found.set_settings(temperature=100)
