"""A run that blows up says where and why, and loses nothing."""

import re

import numpy as np
import openmm
import pytest
from conftest import (
    BOLTZMANN,
    VILLIN,
    call,
    energy,
    error_of,
    load,
    plain,
    reference_context,
    save,
    table_of,
)
from mixed_system import EVERYTHING, MixedSystem

VERLET = "--integrator", "verlet", "--dt", "1fs"


def blow_up(folder, files, *words, ranks=3):
    done = call("run", *files, *words, "--out", folder / "out", ranks=ranks, status=4)
    assert error_of(done).removeprefix("tessera: error: ") in (folder / "out/run.log").read_text()
    return done.stderr


def test_a_runaway_atom(tmp_path, device):
    mix = MixedSystem("water", "ion")
    context, velocities = mix.context(), np.zeros((len(mix.positions), 3))
    velocities[7, 0] = 1e4
    context.setVelocities(velocities)
    said = blow_up(tmp_path, mix.save(tmp_path, context), *VERLET, "--device", device)
    assert "unstable at step 1: a particle moved 10 nm" in said
    assert "particle 7 starts at 1e+04 nm/ps" in said
    kept = load(tmp_path / "out/last-good.xml")
    assert plain(kept.getVelocities(True)) == pytest.approx(velocities)


def beads(folder, system, mass, spacing, speed=0):
    """Adds 27 beads on a lattice, and saves the files."""
    positions = np.indices([3] * 3).reshape(3, -1).T * spacing
    for _ in positions:
        system.addParticle(mass)
    context = reference_context(system)
    context.setPositions(positions)
    context.setVelocities(np.random.default_rng(1).normal(size=(27, 3)) * speed)
    return save(folder, system=system, state=context.getState(positions=True, velocities=True))


@pytest.mark.parametrize(
    ("integrator", "mass", "spacing", "speed"),
    [
        ("langevin-middle", 1, 0.1, 0),
        ("brownian", 1, 0.1, 0),
        ("verlet", 1e4, 0.1, 3),
        ("verlet", 1e4, 200, 0),
    ],
    ids=["hot", "diffusing", "fast", "far apart"],
)
def test_long_moves_on_a_large_scale_are_no_runaway(
    tmp_path, device, integrator, mass, spacing, speed
):
    system, trap = openmm.System(), openmm.CustomExternalForce(f"{mass}*0.001*(x^2+y^2+z^2)")
    for k in range(27):
        trap.addParticle(k)
    system.addForce(trap)
    words = ["--integrator", integrator, "--dt", "1ps", "--steps", 200, "--report-every", 10]
    if integrator != "verlet":
        words += "--temperature", "300K", "--friction", "0.1/ps"
    files = beads(tmp_path, system, mass, spacing, speed)
    call("run", *files, *words, "--device", device, "--out", tmp_path / "out", ranks=2)
    rows = table_of(tmp_path / "out")
    if integrator == "verlet":
        assert rows["total_energy"] == pytest.approx(rows["total_energy"][0], rel=0.01)
    else:
        wanted = 27 * 1.5 * BOLTZMANN * 300
        assert rows["potential_energy"][10:].mean() == pytest.approx(wanted, rel=0.35)


def test_a_barostats_long_shifts_are_no_runaway(tmp_path, device):
    system, bonds = openmm.System(), openmm.HarmonicBondForce()
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * 600)
    bonds.setUsesPeriodicBoundaryConditions(True)
    for k in range(26):
        bonds.addBond(k, k + 1, 0, 0.5)
    system.addForce(bonds)
    # Nothing would hold the shape of a gas's box with several free edges.
    system.addForce(openmm.MonteCarloAnisotropicBarostat([4e-7] * 3, 300, True, False, False, 1))
    words = "--integrator", "langevin-middle", "--dt", "10fs", "--temperature", "300K"
    files = beads(tmp_path, system, 1, 0.1, 2)
    call(
        *("run", *files, *words, "--steps", 4000, "--report-every", 100, "--seed", 1),
        *("--device", device, "--out", tmp_path / "out"),
    )
    assert np.ptp(table_of(tmp_path / "out")["box_x"]) > 20


def test_water_at_20_fs_leaves_the_checkpoint(water, tmp_path, device):
    words = "--dt", "20fs", "--device", device, "--seed", 1, "--deterministic"
    call("run", *water, *words, "--steps", 0, "--out", tmp_path / "out", ranks=3)
    before = (tmp_path / "out/checkpoint").read_bytes()
    said = blow_up(tmp_path, water, *words)
    assert re.search(
        "warning: the time step of 20 fs is too long for the bond of particles 0", said
    )
    step = int(re.search(r"unstable at step (\d+): .*likely cause: the time step", said)[1])
    assert len(re.findall(r"kJ/mol/nm  force \d \(\w+Force\), particles \d+", said)) == 4
    assert load(tmp_path / "out/last-good.xml").getStepCount() == step - 1
    assert (tmp_path / "out/checkpoint").read_bytes() == before


@pytest.mark.parametrize("kind", ["water", "all_bonds_chain", "ion"])
def test_a_clash_is_named_with_its_force(tmp_path, device, kind):
    """Through a face of the box."""
    mix = MixedSystem("ion", kind)
    other = mix.molecules[5][0]
    mix.positions[0] = mix.positions[other] + mix.box[2] + mix.rotation @ [0, 0, 0.06]
    said = blow_up(tmp_path, mix.save(tmp_path), *VERLET, "--device", device)
    pair = f"particles (0 and {other}|{other} and 0)"
    assert re.search(f"warning: .*{pair} overlap, at 0.06 nm", said)
    assert re.search(f"unstable at step 1: .*likely cause: {pair} overlap", said)
    force = re.search(rf"(\S+) kJ/mol/nm  force 0 \(NonbondedForce\), {pair}", said)[1]
    assert float(force) == pytest.approx(np.linalg.norm(mix.reference()[1][0]), rel=0.01)


@pytest.mark.parametrize("far", [False, True])
def test_a_strained_term_is_named_alone(tmp_path, far):
    mix = MixedSystem("chain")
    ends = 0, 210 if far else 5
    mix.bonds.addBond(*ends, 0.1, 1e9)
    said = blow_up(tmp_path, mix.save(tmp_path), *VERLET, ranks=1)
    assert f"particles 0 and {ends[1]} strain their term of the HarmonicBondForce" in said
    force = re.search(r"(\S+) kJ/mol/nm  force 1", said)[1]
    assert float(force) == pytest.approx(1e9 * (mix.distance(*ends) - 0.1), rel=0.01)


def test_a_nan_names_its_atoms(tmp_path, device):
    mix = MixedSystem("ion")
    mix.positions[9] = mix.positions[40]
    done = call("energy", *mix.save(tmp_path), "--device", device, ranks=2, status=4)
    assert re.search("not finite at step 0.*particles (9 and 40|40 and 9) overlap", error_of(done))


def test_sound_input_gets_no_warning(water, tmp_path):
    def warnings(*words):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        done = call("run", *words, "--steps", 0, "--device", "cpu", "--out", out)
        return "".join(re.findall("warning: .*", done.stderr))

    assert warnings(*VILLIN) == warnings(*water) == ""
    assert "take at most 1.8 fs" in warnings(*water, "--dt", "2fs")
    rigid = MixedSystem("water")
    rigid.bonds.addBond(0, 1, 0.1, 5e5)
    context = rigid.context(openmm.VerletIntegrator(1))
    assert warnings(*rigid.save(tmp_path, context), *VERLET, "--dt", "4fs") == ""
    assert "long for particles of 1 amu" in warnings(*water[:2], *VERLET, "--dt", "8fs")


@pytest.mark.parametrize("periodic", [False, True])
def test_a_custom_bond_limits_the_time_step(tmp_path, periodic):
    """A Morse bond at rest has the stiffness 2 D a^2."""
    mix = MixedSystem("chain")
    ends, depth, steepness = (0, 2), 4e4, 20
    morse = openmm.CustomBondForce("D*(1-exp(a*(r0-r)))^2")
    morse.addGlobalParameter("D", 1)
    for name in "a", "r0":
        morse.addPerBondParameter(name)
    morse.addBond(*ends, [steepness, mix.distance(*ends)])
    morse.setUsesPeriodicBoundaryConditions(periodic)
    mix.system.addForce(morse)
    words = "run", *mix.save(tmp_path), *VERLET, "--steps", 0, "--device", "cpu", "--out"
    assert "time step" not in call(*words, tmp_path / "soft").stderr
    said = call(*words, tmp_path / "stiff", "--set", f"D={depth}").stderr
    found = re.search(r"too long for the bond of particles 0 and 2; take at most (\S+) fs", said)
    inverse_mass = sum(1 / plain(mix.system.getParticleMass(k)) for k in ends)
    period = 2000 * np.pi / np.sqrt(2 * depth * steepness**2 * inverse_mass)
    assert found[1] == f"{period / 5:.2g}"


@pytest.mark.parametrize("strength", [1e-4, 1, 1e8])
def test_exact_sums_keep_the_forces_at_any_scale(tmp_path, device, strength):
    mix = MixedSystem(*EVERYTHING)
    for k in range(mix.nonbonded.getNumParticles()):
        charge, sigma, epsilon = mix.nonbonded.getParticleParameters(k)
        mix.nonbonded.setParticleParameters(k, charge * strength**0.5, sigma, epsilon * strength)
    for k in range(mix.nonbonded.getNumExceptions()):
        mix.nonbonded.setExceptionParameters(
            k, *mix.nonbonded.getExceptionParameters(k)[:2], 0, 1, 0
        )
    mix.nonbonded.setForceGroup(1)
    words = *mix.save(tmp_path), "--deterministic", "--groups", 1, "--device", device
    (first, forces), (second, again) = (energy(tmp_path, *words, ranks=2) for _ in range(2))
    assert first == second
    assert (forces == again).all()
    wanted_energy, wanted = mix.reference(groups={1})
    tolerance = 1e-8 if device == "cpu" else 1e-4
    assert first["potential_energy"] == pytest.approx(wanted_energy, rel=tolerance)
    assert np.linalg.norm(forces - wanted) < tolerance * np.linalg.norm(wanted)


def test_a_sum_that_cannot_be_exact_is_refused(tmp_path, device):
    """The sum is that of a chain's centre of mass, for the pressure."""
    mix = MixedSystem("all_bonds_chain")
    for atom in range(mix.system.getNumParticles()):
        mix.system.setParticleMass(atom, 1e6)
    mix.positions = [x + 5000 * mix.box[0] for x in mix.positions]
    words = "run", *mix.save(tmp_path), *VERLET, "--steps", 2, "--device", device, "--out"
    call(*words, tmp_path / "plain")
    done = call(*words, tmp_path / "exact", "--deterministic", ranks=2, status=4)
    assert "range that --deterministic keeps exact" in error_of(done)
