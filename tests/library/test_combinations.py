"""Seeded Systems that mix all features, against OpenMM's Reference platform.

TESSERA_SEEDS=300 tries more. Each runs on some of the job's ranks, with a run plan of its own.
"""

import json
import os

import numpy as np
import pytest
from conftest import plain, save
from mpi4py import MPI
from random_system import DRUDE_INTEGRATORS, INTEGRATORS, RandomSystem
from world import WORLD, context_like, once

import tessera

STEPS = 20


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
