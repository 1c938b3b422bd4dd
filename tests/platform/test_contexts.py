"""What scripts do with a Context. tests/cli/test_platform.py runs these through the launcher."""

import copy
import os
from pathlib import Path

import custom_forces
import numpy as np
import openmm
import pytest
from conftest import BOLTZMANN, plain
from mixed_system import MixedSystem
from openmm import Vec3, app, unit
from pairs import assert_same, context_of, energy_of, pair_of, positions_of, small, tight
from programs import LEAPFROG, program

from tessera.openmm import is_tessera

FIXTURES = Path(__file__).parents[1] / "fixtures"
LANGEVIN = openmm.LangevinMiddleIntegrator


def wells(count=4):
    """Particles in harmonic wells, with the parameter k."""
    mix = MixedSystem(count=0)
    mix.system, force = openmm.System(), openmm.CustomExternalForce("k*(x^2+y^2+z^2)")
    force.addGlobalParameter("k", 50)
    for particle in range(count):
        force.addParticle(mix.system.addParticle(10 + particle))
    mix.system.addForce(force)
    mix.positions = mix.random.uniform(-0.5, 0.5, (count, 3))
    return mix


def test_any_groups_give_openmms_energies_at_the_positions_as_given():
    mix = custom_forces.add_everything(MixedSystem("water", "chain"))
    mix.nonbonded.setReciprocalSpaceForceGroup(1)
    mix.positions += mix.random.uniform(-0.01, 0.01, (len(mix.positions), 3))
    contexts = pair_of(mix, lambda: openmm.VerletIntegrator(0))
    for groups in -1, {0}, {1, 7}, {12}, {30}:
        assert_same(contexts, groups)
    ours, theirs = (
        one.getState(parameterDerivatives=True).getEnergyParameterDerivatives() for one in contexts
    )
    assert ours["lambda"] == pytest.approx(theirs["lambda"])
    with pytest.raises(openmm.OpenMMException, match="step size"):
        contexts[0].getIntegrator().step(1)


def test_programs_and_members_follow_openmm_through_setters_checkpoints_and_reinitialize():
    def compound():
        integrator = openmm.CompoundIntegrator()
        integrator.addIntegrator(openmm.VerletIntegrator(0.002))
        text = f"{LEAPFROG} | w := w + n*x | n = n + energy | k = k + 1 | dt = 1.1*dt"
        integrator.addIntegrator(program(text, n=0))
        return integrator

    def outcome(context):
        integrator = context.getIntegrator()
        member = integrator.getIntegrator(1)
        integrator.step(2)
        integrator.setCurrentIntegrator(1)
        integrator.step(3)
        member.setGlobalVariable(0, 7)
        member.setPerDofVariable(0, [3 * w for w in member.getPerDofVariable(0)])
        saved = context.createCheckpoint()
        integrator.setCurrentIntegrator(0)
        integrator.step(1)
        context.loadCheckpoint(saved)
        integrator.step(1)
        context.reinitialize(preserveState=True)
        integrator.step(2)
        numbers = [
            member.getGlobalVariable(0),
            context.getParameter("k"),
            plain(member.getStepSize()),
        ]
        return [*numbers, *np.ravel(member.getPerDofVariable(0)), *positions_of(context).flat]

    ours, theirs = map(outcome, pair_of(wells(), compound))
    assert ours == pytest.approx(theirs, rel=1e-5)


@pytest.mark.parametrize("how", ["flying", "set"])
def test_particles_may_spread_past_the_range_of_mixed_precision(how):
    mix = wells(3)
    mix.system.removeForce(0)
    charges = openmm.NonbondedForce()
    for _ in range(3):
        charges.addParticle(0.1, 0.1, 0)
    mix.system.addForce(charges)
    mix.positions = np.eye(3)
    contexts = [context_of(mix), context_of(mix, name="Reference")]
    for context in contexts:
        context.setVelocities(10 * np.eye(3))
        context.getIntegrator().step(3000 if how == "flying" else 10)
        if how == "set":
            context.setPositions(40 * np.eye(3))
        context.getIntegrator().step(10)
    assert positions_of(contexts[0]).max() > 30
    assert_same(contexts)


def test_a_context_goes_on_after_positions_are_refused():
    mix = small()
    contexts = pair_of(mix)
    assert_same(contexts)
    torn = np.array(mix.positions)
    torn[1] += 30
    contexts[0].setPositions(torn)
    with pytest.raises(openmm.OpenMMException, match="molecules must be whole"):
        energy_of(contexts[0])
    contexts[0].setPositions(positions_of(contexts[1]))
    assert_same(contexts)


def test_steps_that_are_put_off_keep_the_settings_that_they_were_asked_under():
    """Seeded random calls, at 0 K so that both platforms follow one trajectory."""
    mix = wells()
    contexts = pair_of(mix, lambda: LANGEVIN(0, 5, 0.002))
    random = np.random.default_rng(1)
    changes = [
        lambda c, x: c.setParameter("k", 100 * x),
        lambda c, x: c.getIntegrator().setStepSize(0.004 * x),
        lambda c, x: c.getIntegrator().setFriction(20 * x),
        lambda c, x: c.getIntegrator().setIntegrationForceGroups({0} if x < 0.8 else {1}),
        lambda c, x: c.setPositions(x * mix.positions),
        lambda c, x: c.setVelocities(x * mix.positions[::-1]),
        lambda c, x: c.setTime(x),
        lambda c, x: c.setStepCount(int(100 * x)),
        lambda c, x: c.loadCheckpoint(c.createCheckpoint()),
        lambda c, x: c.getState(energy=True, groups={3}),
    ]
    for _ in range(15):
        for change in random.choice(changes, 4):
            value, steps = random.uniform(0.1, 1), int(random.integers(9))
            for context in contexts:
                change(context, value)
                context.getIntegrator().step(steps)
        assert_same(contexts)


def test_constraints_sites_and_a_new_box_are_openmms():
    mix = small()
    mix.positions += mix.random.uniform(-0.005, 0.005, (len(mix.positions), 3))
    contexts = pair_of(mix, lambda: tight(openmm.VerletIntegrator(0.001)))
    velocities = mix.random.normal(size=mix.positions.shape)
    for context in contexts:
        context.applyConstraints(1e-10)
        context.setVelocities(velocities)
        context.applyVelocityConstraints(1e-10)
        context.getIntegrator().step(3)
        context.setPeriodicBoxVectors(*1.02 * mix.box)
        context.getIntegrator().step(3)
    assert_same(contexts, tolerance=1e-4)


def test_a_nose_hoover_integrator_may_have_no_thermostat():
    contexts = pair_of(small("water", "chain"), lambda: tight(openmm.NoseHooverIntegrator(0.001)))
    for context in contexts:
        context.getIntegrator().step(5)
        context.setState(context.getState(positions=True, integratorParameters=True))
    assert_same(contexts, tolerance=1e-4)


def test_every_update_gives_openmms_energy():
    mix = small()
    pairs = custom_forces.add_pairs(mix, "lambda*size1*size2*table(r)")
    table = openmm.Continuous1DFunction([3, 2, 1, 0], 0, 1)
    pairs.addTabulatedFunction("table", table)
    contexts = pair_of(mix)
    mix.bonds.setBondParameters(0, *mix.bonds.getBondParameters(0)[:2], 0.2, 100)
    mix.angles.setAngleParameters(1, *mix.angles.getAngleParameters(1)[:3], 1, 20)
    mix.torsions.setTorsionParameters(0, *mix.torsions.getTorsionParameters(0)[:4], 3, 2, 9)
    mix.ryckaerts.setTorsionParameters(0, *mix.ryckaerts.getTorsionParameters(0)[:4], *range(6))
    mix.maps.setMapParameters(0, 3, range(9))
    mix.nonbonded.setParticleParameters(3, 0.9, 0.25, 1)
    pairs.setParticleParameters(2, [4, 1])
    pairs.getTabulatedFunction(0).setFunctionParameters([9, 2, 5, 0], 0, 1)
    assert_same(contexts)  # Nothing counts before its update.
    for force in mix.system.getForces():
        for context in contexts:
            force.updateParametersInContext(context)
        assert_same(contexts)
    mix.bonds.setBondParameters(0, 0, 9, 0.2, 100)
    with pytest.raises(openmm.OpenMMException, match="their particles"):
        mix.bonds.updateParametersInContext(contexts[0])


def test_updates_of_a_few_particles_mix_with_those_of_a_whole_force():
    mix = small()
    contexts, force = pair_of(mix), mix.nonbonded
    for turn in range(12):
        particle = int(mix.random.integers(3))
        _, sigma, epsilon = force.getParticleParameters(particle)
        force.setParticleParameters(particle, mix.random.choice([0.3, -0.3]), sigma, epsilon)
        if turn == 8:
            for k in range(force.getNumExceptions()):
                *rest, epsilon = force.getExceptionParameters(k)
                force.setExceptionParameters(k, *rest, 2 * epsilon)
        for context in contexts:
            force.updateParametersInContext(context)
        if turn % 3 != 1:
            assert_same(contexts)


@pytest.mark.parametrize("make", [LANGEVIN, openmm.NoseHooverIntegrator])
def test_a_checkpoint_goes_on_with_the_same_noise_moves_and_chain(make):
    mix = small()
    mix.system.addForce(openmm.MonteCarloBarostat(1, 300, 3))
    first, second = (context_of(mix, make(300, 20, 0.001), Precision="double") for _ in range(2))
    first.setVelocitiesToTemperature(300)
    first.getIntegrator().step(10)
    checkpoint = first.createCheckpoint()
    with pytest.raises(openmm.OpenMMException, match="cut short"):
        second.loadCheckpoint(checkpoint[:-9])
    second.loadCheckpoint(checkpoint)
    for context in first, second:
        context.getIntegrator().step(10)
    assert_same([first, second])


def test_a_stored_checkpoint_opens():
    context = context_of(wells(), openmm.NoseHooverIntegrator(300, 20, 0.001))
    reference = context_of(wells(), openmm.NoseHooverIntegrator(300, 20, 0.001), "Reference")
    context.loadCheckpoint((FIXTURES / "platform-1.chk").read_bytes())
    reference.getIntegrator().step(20)
    context.getIntegrator().step(10)
    assert_same([context, reference])
    ours, theirs = (one.getIntegrator().computeHeatBathEnergy() for one in (context, reference))
    assert plain(ours) == pytest.approx(plain(theirs))


def test_a_step_count_that_is_set_back_draws_new_noise():
    mix = wells()
    context, ends = context_of(mix, LANGEVIN(300, 20, 0.002)), []
    start = context.getState(positions=True, velocities=True)
    for _ in range(2):
        context.setState(start)
        context.getIntegrator().step(5)
        ends.append(positions_of(context))
    assert abs(ends[0] - ends[1]).max() > 1e-4


def test_reinitialize_takes_the_state_to_a_changed_system():
    mix = wells()
    contexts = pair_of(mix)
    for context in contexts:
        context.setParameter("k", 80)
        context.getIntegrator().step(7)
    bond = openmm.HarmonicBondForce()
    bond.addBond(0, 1, 0.1, 500)
    mix.system.addForce(bond)
    assert_same(contexts)
    for context in contexts:
        context.reinitialize(preserveState=True)
        context.getIntegrator().step(7)
    assert_same(contexts)


def test_a_barostat_follows_its_frequency_and_tells_openmms_pressure():
    mix = small()
    barostat = openmm.MonteCarloBarostat(1000, 300, 0)
    mix.system.addForce(barostat)
    contexts = pair_of(mix)
    for context in contexts:
        context.setVelocitiesToTemperature(300, 1)
    ours, theirs = (barostat.computeCurrentPressure(one)._value for one in contexts)
    assert ours == pytest.approx(theirs, rel=1e-4)
    volumes = [np.linalg.det(mix.box)]
    for frequency in 0, 1, 0:
        barostat.setFrequency(frequency)
        contexts[0].getIntegrator().step(15)
        volumes.append(plain(contexts[0].getState().getPeriodicBoxVolume()))
    assert list(np.sign(np.diff(volumes).round(9))) == [0, -1, 0]


def test_a_gas_finds_its_volume_within_some_hundred_moves():
    mix, count = wells(0), 100
    mix.positions = mix.random.uniform(0, 20, (count, 3))
    for _ in range(count):
        mix.system.addParticle(40)
    mix.system.setDefaultPeriodicBoxVectors(*20 * np.eye(3))
    periodic = openmm.HarmonicBondForce()
    periodic.setUsesPeriodicBoundaryConditions(True)
    mix.system.addForce(periodic)
    barostat = openmm.MonteCarloAnisotropicBarostat(Vec3(2, 2, 2), 300, True, True, True, 1)
    barostat.setRandomNumberSeed(1)
    mix.system.addForce(barostat)
    context = context_of(mix)
    context.getIntegrator().step(800)
    wanted = count * BOLTZMANN * 300 / (2 * 0.0602214)  # Its deviation is 10%.
    assert plain(context.getState().getPeriodicBoxVolume()) == pytest.approx(wanted, rel=0.35)


@pytest.mark.skipif(not hasattr(openmm, "PythonForce"), reason="this OpenMM has no PythonForce")
def test_a_python_force_sees_each_step_and_its_exception_comes_out():
    outside = {"scale": 1.0}

    def compute(state):
        x = plain(state.getPositions(asNumpy=True))
        k = state.getParameters()["pull"] * outside["scale"] * (1 + 99 * plain(state.getTime()))
        return k * (x**2).sum(), -2 * k * x

    mix = wells()
    force = openmm.PythonForce(compute, {"pull": 30})
    force.setForceGroup(2)
    mix.system.addForce(force)
    contexts = pair_of(mix)
    for scale in 1, 3:
        outside["scale"] = scale
        assert_same(contexts, {2})
        outside["scale"] = 2 * scale
        for context in contexts:
            context.getIntegrator().step(3)
            context.setParameter("pull", 20 * scale)
            context.getIntegrator().step(3)
        assert_same(contexts)
    del outside["scale"]
    with pytest.raises(openmm.OpenMMException, match="scale"):
        contexts[0].getIntegrator().step(2)
    outside["scale"] = 1
    assert_same(contexts)


def test_a_custom_volume_force_sees_a_barostats_trial_box():
    """This one walls the volume in."""
    mix = small()
    volume = np.linalg.det(mix.box)
    mix.system.addForce(openmm.CustomVolumeForce(f"1e7*step({volume}-1e-6-v)+v"))
    mix.system.addForce(openmm.MonteCarloBarostat(1000, 300, 1))
    contexts = pair_of(mix)
    assert_same(contexts)
    contexts[0].getIntegrator().step(20)
    assert plain(contexts[0].getState().getPeriodicBoxVolume()) > volume - 1e-5


def test_the_minimiser_keeps_the_constraints_and_obeys_its_reporter():
    class Stopper(openmm.MinimizationReporter):
        def report(self, iteration, x, gradient, values):
            energies.append(values["system energy"])
            return len(energies) >= 4

    mix, energies = small(), []
    context = context_of(mix)
    start = energy_of(context)
    openmm.LocalEnergyMinimizer.minimize(context, 1, 0, Stopper())
    assert len(energies) == 4 or openmm.__version__ == "8.4"  # Whose own minimiser starts again.
    openmm.LocalEnergyMinimizer.minimize(context, 1, 20)
    assert energy_of(context) < energies[-1] < start
    a, b, length = mix.system.getConstraintParameters(0)
    x = positions_of(context)
    assert np.linalg.norm(x[a] - x[b]) == pytest.approx(plain(length), rel=1e-4)


def test_the_grid_is_known_before_there_are_positions():
    mix = small()
    context = openmm.Context(mix.system, openmm.VerletIntegrator(0.001))
    assert list(mix.nonbonded.getPMEParametersInContext(context)) == [4.2, 24, 25, 21]


def test_a_small_system_has_openmms_ewald_sum_unless_the_options_say_otherwise():
    mix = small()
    mix.nonbonded.setPMEParameters(0, 0, 0, 0)
    contexts = pair_of(mix)
    mix.nonbonded.setPMEParameters(*mix.nonbonded.getPMEParametersInContext(contexts[0]))
    contexts[1].reinitialize(preserveState=True)
    assert_same(contexts)
    other = energy_of(context_of(mix, Options="--mesh esp"))
    assert 1e-4 < abs(other - energy_of(contexts[1])) < 0.5


def test_after_a_blow_up_the_clock_counts_only_good_steps():
    mix = wells()
    context = context_of(mix)
    context.setParameter("k", -1e9)
    with pytest.raises(openmm.OpenMMException, match="Tessera"):
        context.getIntegrator().step(500)
        positions_of(context)
    assert context.getStepCount() < 100
    assert plain(context.getTime()) == pytest.approx(0.001 * context.getStepCount(), abs=1e-12)
    context.setParameter("k", 1)
    context.setPositions(mix.positions)
    context.setVelocities(0 * mix.positions)
    context.getIntegrator().step(2)
    np.testing.assert_allclose(positions_of(context), mix.positions, atol=1e-5)


@pytest.mark.parametrize(
    "refused",
    [
        openmm.LCPOForce(),
        openmm.AmoebaVdwForce(),
        openmm.VariableVerletIntegrator(0.001),
        openmm.DrudeSCFIntegrator(0.001),
        openmm.RPMDIntegrator(2, 300, 1, 0.001),
    ],
    ids=lambda refused: type(refused).__name__,
)
def test_a_class_that_tessera_does_not_run_is_refused_by_name(refused):
    mix, is_force = wells(), isinstance(refused, openmm.Force)
    if is_force:
        mix.system.addForce(copy.copy(refused))
    with pytest.raises(openmm.OpenMMException, match=f"Tessera cannot.*{type(refused).__name__}"):
        context_of(mix, None if is_force else refused)


def test_cuda_and_no_choice_give_tessera_unless_it_refuses(capsys):
    platforms = [openmm.Platform.getPlatform(k) for k in range(openmm.Platform.getNumPlatforms())]
    fastest = max(platforms, key=lambda one: one.getSpeed())
    assert fastest.getName() == "CUDA"
    assert "Tessera" not in [one.getName() for one in platforms]

    def make(*chosen, integrator=None):
        return openmm.Context(wells().system, integrator or openmm.VerletIntegrator(1), *chosen)

    cuda = make(fastest, {"CudaPrecision": "single", "DeviceIndex": "0,0"})
    assert cuda.getPlatform().getName() == "CUDA"
    assert cuda.getPlatform().getPropertyValue(cuda, "Precision") == "single"
    assert is_tessera(cuda)
    assert is_tessera(make())
    assert not is_tessera(make(openmm.Platform.getPlatformByName("Reference")))
    with pytest.raises(openmm.OpenMMException, match="Precision"):
        make(fastest, {"Precision": "half"})
    for chosen in (), (fastest, {"Precision": "mixed"}):
        assert not is_tessera(make(*chosen, integrator=openmm.VariableVerletIntegrator(1)))
    assert "VariableVerletIntegrator" in capsys.readouterr().err


@pytest.mark.parametrize("box", [None, (2, 3, 4)])
def test_dcd_files_have_openmms_bytes(tmp_path, box):
    topology = app.Topology()
    residue = topology.addResidue("X", topology.addChain())
    for _ in range(7):
        topology.addAtom("X", None, residue)
    topology.setUnitCellDimensions(box)
    frames = np.random.default_rng(1).normal(size=(3, 7, 3))
    ours, theirs = app.DCDFile.writeModel, app.DCDFile.writeModel.__wrapped__
    for name, write in ("ours", ours), ("theirs", theirs):
        for mode, frame in zip(("wb", "r+b", "r+b"), frames, strict=True):
            with (tmp_path / name).open(mode) as file:
                dcd = app.DCDFile(file, topology, 0.002, append=mode != "wb")
                write(dcd, frame * unit.angstrom, unitCellDimensions=(3, 4, 5))
                write(dcd, frame)
                with pytest.raises(ValueError, match="NaN"):
                    write(dcd, frame * np.nan)
    written = [(tmp_path / name).read_bytes() for name in ("ours", "theirs")]
    title = slice(100, 260)  # It has the time of day.
    assert written[0][: title.start] == written[1][: title.start]
    assert written[0][title.stop :] == written[1][title.stop :]


def test_the_default_platform_of_the_environment_counts(monkeypatch):
    monkeypatch.setitem(os.environ, "OPENMM_DEFAULT_PLATFORM", "Reference")
    context = openmm.Context(wells().system, openmm.VerletIntegrator(1))
    assert context.getPlatform().getName() == "Reference"
