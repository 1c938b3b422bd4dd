"""Seeded jobs on Systems that mix all features. TESSERA_SEEDS=300 tries more.

A job is cut into legs, each with ranks and a run plan of its own. It must give what an unbroken
run on one rank does, and what OpenMM's Reference platform does.
"""

import copy
import os
import random

import numpy as np
import openmm
import programs
import pytest
from conftest import BOLTZMANN, PROGRAM, call, load, plain, reference_context, save, table_of
from random_system import DRUDE_INTEGRATORS, INTEGRATORS, PROGRAMS, RandomSystem

SEEDS = int(os.environ.get("TESSERA_SEEDS", "1"))
STEPS, DT = 48, 0.001
BAR = 0.0602214076  # kJ/mol/nm^3
FIELD = PROGRAM.parent / "jobs/plugins/libfield.so"
CHANGEABLE = "a", "lambda", "bias", "share", "fill", "polar"
NOISY = (
    lambda: openmm.LangevinMiddleIntegrator(300, 20, DT),
    lambda: openmm.LangevinMiddleIntegrator(300, 20, DT),
    lambda: openmm.BrownianIntegrator(300, 2000, DT),
    lambda: programs.langevin_middle(300, 20, DT),
)


class RandomJob:
    """`physics` has the options that all its legs share."""

    def __init__(self, seed, folder, device, has_replicas=False):
        self.case = case = RandomSystem(seed, is_for_runs=True)
        self.rng = rng = random.Random(f"job {seed} {has_replicas}")
        self.folder, self.system = folder, case.mix.system
        self.has_barostat = "barostat" in case.features
        self.groups = -1
        self.choose_integrator(has_replicas)
        self.is_program = isinstance(
            self.integrator, openmm.CustomIntegrator | openmm.CompoundIntegrator
        )
        self.physics = {"seed": 1, "device": device, "precision": "double", "mesh": "pme"}
        self.physics["pair-lists"] = rng.choice(["estimated", "estimated", "exact"])
        self.physics |= {"report-every": rng.choice([0, 7, 12]), "trajectory-every": 0}
        if case.method in ("PME", "LJPME"):
            self.choose_mesh()
        if case.is_periodic:
            self.choose_barostat()
        if self.is_noisy and not case.is_polarisable and rng.random() < 0.2:
            self.system.addForce(openmm.AndersenThermostat(300, 30))
        state = self.first_state()
        self.names = [name for name in CHANGEABLE if name in dict(state.getParameters())]
        self.files = save(folder, system=self.system, integrator=self.integrator, state=state)
        self.schedules, self.words = {}, ["--report-by-force"] * (rng.random() < 0.5)
        print(*case.features, type(self.integrator).__name__)

    def choose_integrator(self, is_noisy):
        rng = self.rng
        self.is_noisy = is_noisy or rng.random() < 0.35
        if self.case.is_polarisable:
            noisy = (lambda: openmm.DrudeLangevinIntegrator(300, 10, 5, 100, DT),)
            self.integrator = rng.choice(noisy if self.is_noisy else DRUDE_INTEGRATORS)()
            self.integrator.setMaxDrudeDistance(0.02 * self.is_noisy)
        else:
            quiet = *INTEGRATORS, *PROGRAMS, self.case.subsystem_integrator
            self.integrator = rng.choice(NOISY if self.is_noisy else quiet)()
        self.integrator.setConstraintTolerance(1e-11)
        if isinstance(self.integrator, openmm.MTSIntegrator):
            for force in self.system.getForces():
                force.setForceGroup(31 if "Harmonic" in force.getName() else 0)
        elif rng.random() < 0.2 and not isinstance(self.integrator, openmm.CompoundIntegrator):
            self.groups = 0x7FFFFFFF & rng.getrandbits(31) | 1
            self.integrator.setIntegrationForceGroups(self.groups)

    def choose_mesh(self):
        rng, physics = self.rng, self.physics
        if rng.random() < 0.5 and self.case.has_accurate_pme:
            physics["mesh"] = "esp"
            if rng.random() < 0.5:
                physics |= {"mesh-strategy": "multilevel", "mesh-levels": rng.choice([2, 3])}
            if rng.random() < 0.4 and "implicit_solvent" not in self.case.features:
                physics["coulomb-cutoff"] = "0.5nm"
        is_brownian = isinstance(self.integrator, openmm.BrownianIntegrator)
        if not (self.is_program or is_brownian or self.case.is_polarisable) and rng.random() < 0.4:
            physics["mesh-every"] = 2

    def choose_barostat(self):
        if not self.has_barostat and self.is_noisy and self.rng.random() < 0.5:
            self.has_barostat = True
            self.physics |= {"pressure": "300bar", "temperature": 300}
        is_flexible = any("Flexible" in force.getName() for force in self.system.getForces())
        if self.has_barostat and not is_flexible and self.rng.random() < 0.35:
            self.physics |= {"barostat": "rescale", "barostat-time": "2ps"}

    def choose_extras(self):
        """OpenMM has neither, so a job with one is compared only with itself."""
        rng, features = self.rng, set(self.case.features)
        if rng.random() < 0.15:
            self.words += ["--plugin", FIELD, "--plugin-arguments", "0,50,90"]
        is_plain = not {"transfer", "variables", "far_sites", "volume", "restraints"} & features
        if self.case.is_periodic and is_plain and rng.random() < 0.4:
            self.words += ["--replicate", rng.choice(["2x1x1", "1x1x2"])]

    @property
    def has_extras(self):
        return "--plugin" in self.words or "--replicate" in self.words

    def choose_outputs(self):
        """They evaluate the forces between steps, which must leave those as they are."""
        rng = self.rng
        names = [name for name in self.names if name not in self.schedules]
        if names and rng.random() < 0.5:
            rows = [names, *([rng.choice([0.1, 0.9]) for _ in names] for _ in range(2))]
            self.physics["states"] = write_table(self.folder / "others.csv", rows)
        if rng.random() < 0.5:
            self.physics["trajectory-every"] = rng.choice([3, 16])
            self.words += ["--write-forces"]

    def choose_schedules(self):
        """Each is its values, and the steps at which it has them."""
        rng = self.rng
        if "push" in openmm.XmlSerializer.serialize(self.integrator):  # It sets dt.
            return
        ends = [0, rng.randint(5, 25), rng.randint(26, 60)]
        for name in self.names:
            is_refused = "transfer" in self.case.features and name == "a"  # In some ATMForces.
            if rng.random() < 0.5 and not is_refused:
                self.schedules[name] = ends, [rng.choice([0.2, 0.5, 0.7]) for _ in ends]
        if self.is_noisy and not self.is_program and rng.random() < 0.4:
            self.physics.pop("temperature", None)
            self.schedules["temperature"] = ends, [300, 500, 200]
        if self.has_barostat and rng.random() < 0.4:
            self.physics.pop("pressure", None)
            self.schedules["pressure"] = ends, [1, 900, -100]

    def first_state(self):
        """A common velocity takes the atoms from rank to rank."""
        context = self.case.mix.context()
        context.setVelocitiesToTemperature(300, 1)
        velocities = plain(context.getState(velocities=True).getVelocities(asNumpy=True))
        has_mass = velocities.any(axis=1, keepdims=True)
        is_held = {"frozen_pair", "restraints", "far_sites"} & set(self.case.features)
        if not is_held and "NoseHoover" not in type(self.integrator).__name__:
            velocities += has_mass * self.rng.choice([0, 4, 12]) * np.array([1, 0.8, -0.6])
        context.setVelocities(velocities)
        context.setStepCount(self.rng.choice([0, 0, 7]))
        return context.getState(positions=True, velocities=True, parameters=True)

    def plan(self, ranks, has_grid=True):
        """Options that must not change the result."""
        rng, options = self.rng, self.case.options(ranks)
        words = ["--mesh-strategy", options["mesh_strategy"]]
        if self.physics["mesh"] == "esp" and options["mesh_strategy"] == "auto":
            words[1] = "replicated"
        words += ["--rank-grid", options["rank_grid"]] * has_grid
        words += ["--loopback"] * options["loopback"]
        words += ["--deterministic"] * options["deterministic"]
        words += ["--transport", "direct"] * (rng.random() < 0.4)
        return words

    def run(self, out, steps, *words, ranks=1, state=None):
        options = [f"--{name}={value}" for name, value in self.physics.items()]
        for name, (ends, values) in self.schedules.items():
            legs = (f"{x},{span}fs" for x, span in zip(values[1:], np.diff(ends), strict=True))
            options.append(f"--schedule={name}={values[0]},{','.join(legs)}")
        words = "run", *self.files[:2], state or self.files[2], *words, *self.words, *options
        words += "--steps", steps, "--out", self.folder / out
        print(f"{ranks} ranks:", *words)
        done = call(*words, ranks=ranks, status=None)
        if done.returncode == 4 and out == "whole":
            pytest.skip(f"the System is unstable: {done.stderr}")
        if "--replicate cannot tile" in done.stderr:
            pytest.skip(done.stderr)
        assert done.returncode == 0, done.stderr
        return self.folder / out

    @property
    def mesh_error(self):
        return 2e-3 if self.physics["mesh"] == "esp" else 1e-6

    @property
    def path_error(self):
        """In nm. Estimated lists miss a few pairs at the cutoff."""
        return 1e-6 if self.physics["pair-lists"] == "exact" else 1e-4

    def context_at(self, state):
        context = reference_context(self.system)
        context.setPeriodicBoxVectors(*state.getPeriodicBoxVectors())
        context.setPositions(state.getPositions())
        for name, value in dict(state.getParameters()).items():
            context.setParameter(name, value)
        return context

    def assert_energy_is_openmms(self, out):
        if self.has_extras:
            return
        context = self.context_at(load(out / "final.xml"))
        wanted, forces = self.case.mix.reference(context, self.groups)
        found = table_of(out)["potential_energy"][-1]
        assert found == pytest.approx(wanted, rel=self.mesh_error, abs=1000 * self.mesh_error)
        if "--write-forces" in self.words and np.ptp(table_of(out)["step"]) == STEPS:
            frames = (out / "trajectory.trr").read_bytes()
            last = np.frombuffer(frames[-4 * forces.size :], ">f4").reshape(forces.shape)
            error = np.linalg.norm(last - forces) / np.linalg.norm(forces)
            assert error < 2 * self.mesh_error

    def assert_sample_is_openmms(self, out, table):
        state = load(out / "final.xml")
        context, volume = self.context_at(state), plain(state.getPeriodicBoxVolume())
        found = np.loadtxt(out / "samples.csv", delimiter=",", skiprows=1)[-1, 3:]
        box = plain(state.getPeriodicBoxVectors(asNumpy=True))
        tension = dict(context.getParameters()).get("MembraneMonteCarloSurfaceTension", 0)
        energies, wanted = [], []
        for k in range(len(found)):
            row = {"temperature": 300, "pressure": 0} | {name: table[name][k] for name in table}
            for name in self.names:
                context.setParameter(name, row[name])
            energy = plain(context.getState(energy=True, groups=self.groups).getPotentialEnergy())
            wanted.append(
                energy + BAR * (row["pressure"] * volume - tension * box[0, 0] * box[1, 1])
            )
            energies.append(found[k] * BOLTZMANN * row["temperature"])
        assert energies == pytest.approx(wanted, rel=self.mesh_error, abs=1000 * self.mesh_error)
        assert np.diff(energies) == pytest.approx(np.diff(wanted), abs=1e-3 + 10 * self.mesh_error)

    def assert_path_is_openmms(self, out):
        integrator = copy.copy(self.integrator)
        context = reference_context(self.system, integrator)
        context.setState(load(self.files[2]))
        for step in range(STEPS):
            for name, schedule in self.schedules.items():
                context.setParameter(name, np.interp(step, *schedule))
            integrator.step(1)
        wanted = positions_of(context.getState(positions=True))
        error = np.abs(positions_of(load(out / "final.xml")) - wanted).max()
        assert error < max(self.path_error, self.mesh_error)

    def has_openmms_path(self):
        """Reference is too slow for triples, and places no sites within a program's step."""
        has_sites = any(map(self.system.isVirtualSite, range(self.system.getNumParticles())))
        return not (
            self.is_noisy
            or self.has_barostat
            or self.has_extras
            or "many_particles" in self.case.features
            or "mesh-every" in self.physics
            or (self.is_program and has_sites)
        )

    def assert_same_end(self, out, whole):
        found, wanted = load(out / "final.xml"), load(whole / "final.xml")
        assert found.getStepCount() == wanted.getStepCount()
        assert dict(found.getParameters()) == pytest.approx(dict(wanted.getParameters()))
        assert np.abs(positions_of(found) - positions_of(wanted)).max() < self.path_error

    def assert_same_table(self, out, whole):
        found, wanted = table_of(out), table_of(whole)
        found = found[np.isin(found["step"], wanted["step"])]
        for name in wanted.dtype.names:
            scale = np.abs(wanted[name]).max() + (1000 if "pressure" in name else 1)
            near = pytest.approx(wanted[name], abs=100 * self.path_error * scale)
            assert found[name] == near, name


def write_table(path, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


def positions_of(state):
    return plain(state.getPositions(asNumpy=True))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_job_in_legs(tmp_path, device, seed):
    job = RandomJob(seed, tmp_path, device)
    job.choose_schedules()
    job.choose_outputs()
    job.choose_extras()
    whole = job.run("whole", STEPS, "--mesh-strategy", "replicated")
    job.assert_energy_is_openmms(whole)
    if job.has_openmms_path():
        job.assert_path_is_openmms(whole)
    for steps in *sorted(job.rng.sample(range(1, STEPS), 2)), STEPS:
        ranks = job.rng.choice([1, 2, 2, 3, 4, 6])
        out = job.run("legs", steps, *job.plan(ranks), ranks=ranks)
        job.assert_energy_is_openmms(out)
    job.assert_same_table(out, whole)
    job.assert_same_end(out, whole)


@pytest.mark.parametrize("seed", range(3 * SEEDS, 4 * SEEDS))
def test_a_random_job_keeps_its_bits(tmp_path, device, seed):
    """However it is cut, and whichever way its messages travel."""
    job = RandomJob(seed, tmp_path, device)
    job.choose_schedules()
    job.choose_outputs()
    job.choose_extras()
    ranks = job.rng.choice([1, 1, 2, 3])
    words = *job.plan(ranks), "--deterministic"
    whole = job.run("whole", STEPS, *words, ranks=ranks)
    for steps in job.rng.randint(1, STEPS - 1), STEPS:
        transport = job.rng.choice(["direct", "nccl"])
        out = job.run("legs", steps, *words, "--transport", transport, ranks=ranks)
    for path in whole / "final.xml", whole / "energy.csv", *whole.glob("trajectory.*"):
        assert (out / path.name).read_bytes() == path.read_bytes(), path.name
    job.assert_energy_is_openmms(out)


@pytest.mark.parametrize("seed", range(SEEDS, 2 * SEEDS))
def test_a_random_job_in_stages(tmp_path, device, seed):
    """The second stage has other parameters. It starts from text or from a checkpoint alike."""
    job, ends = RandomJob(seed, tmp_path, device), []
    job.choose_schedules()
    steps = job.rng.randint(1, 30)
    first = job.run("whole", steps, "--mesh-strategy", "replicated") / "final.xml"
    ranks = job.rng.choice([2, 3])
    words = "--final-format", "checkpoint", *job.plan(ranks)
    other = job.run("first", steps, *words, ranks=ranks) / "final.checkpoint"
    job.schedules.clear()
    job.choose_schedules()
    for name, state, ranks in ("a", first, 1), ("b", other, job.rng.choice([1, 2, 4])):
        ends.append(job.run(name, 24, *job.plan(ranks), ranks=ranks, state=state))
    job.assert_energy_is_openmms(ends[1])
    # A checkpoint hands on no variables of a program, and starts the noise anew.
    if not (job.is_noisy or job.has_barostat or job.is_program):
        job.assert_same_table(*ends)
        job.assert_same_end(*ends)


@pytest.mark.parametrize("seed", range(2 * SEEDS, 3 * SEEDS))
def test_random_replicas_exchange(tmp_path, device, seed):
    job = RandomJob(seed, tmp_path, device, has_replicas=True)
    rng, count = job.rng, job.rng.choice([2, 3])
    table = {name: [0.5 + 0.002 * rng.randint(0, 2) for _ in range(count)] for name in job.names}
    if job.is_program:
        job.physics["temperature"] = 300
    elif not job.case.is_polarisable:
        job.physics.pop("temperature", None)
        table["temperature"] = [300 + rng.randint(0, 3) for _ in range(count)]
    if job.has_barostat:
        job.physics.pop("pressure", None)
        table["pressure"] = [rng.uniform(1, 200) for _ in range(count)]
    table["seed"] = range(1, count + 1)
    rows = [list(table), *zip(*table.values(), strict=True)]
    job.physics["replicas"] = write_table(tmp_path / "states.csv", rows)
    del job.physics["seed"]
    job.physics["exchange-every"] = rng.choice([4, 5, 12])
    job.physics["exchange"] = rng.choice(["neighbours", "all"])

    whole = job.run("whole", 24, "--mesh-strategy", "replicated")
    for steps in rng.randint(1, 23), 24:
        ranks = rng.choice([1, 2, 4, 2 * count])
        out = job.run("legs", steps, *job.plan(ranks, has_grid=False), ranks=ranks)
    assert (out / "exchanges.csv").read_text() == (whole / "exchanges.csv").read_text()
    for k in range(count):
        job.assert_same_table(out / f"replica-{k}", whole / f"replica-{k}")
        job.assert_same_end(out / f"replica-{k}", whole / f"replica-{k}")
    job.assert_energy_is_openmms(out / "replica-0")
    job.assert_sample_is_openmms(out / "replica-0", table)
