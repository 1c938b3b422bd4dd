"""Trajectories as MDTraj and MDAnalysis read them, selections, and the table's columns."""

import csv
import os
import shutil

import MDAnalysis
import mdtraj
import numpy as np
import openmm
import pytest
from conftest import (
    ROOT,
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
from MDAnalysis.lib.mdamath import triclinic_vectors
from mixed_system import EVERYTHING, MixedSystem

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

PDB = ROOT / "jobs/villin/topology.pdb.gz"
LANGEVIN = "--integrator", "langevin-middle", "--dt", "0.5fs", "--temperature", 300
PRECISION = {"dcd": 1e-5, "trr": 1e-5, "xtc": 5.1e-4}


def read(path, atoms):
    """Positions and boxes in nm, on which both readers agree, and MDAnalysis's frames."""
    topology = mdtraj.Topology()
    residue = topology.add_residue("X", topology.add_chain())
    for _ in range(atoms):
        topology.add_atom("X", mdtraj.element.argon, residue)
    first = mdtraj.load(path, top=topology)
    frames = [frame.copy() for frame in MDAnalysis.Universe(str(path)).trajectory]
    assert np.array([f.positions for f in frames]) / 10 == pytest.approx(first.xyz, rel=1e-6)
    boxes = np.array([triclinic_vectors(f.dimensions) for f in frames]) / 10
    assert boxes == pytest.approx(first.unitcell_vectors, rel=1e-5, abs=1e-5)
    return first.xyz, boxes, frames


def free_particles(folder, positions, step=0, edge=3, time=0, is_periodic=True):
    system = openmm.System()
    bonds = openmm.HarmonicBondForce()
    bonds.setUsesPeriodicBoundaryConditions(is_periodic)
    system.addForce(bonds)
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * edge)
    for _ in positions:
        system.addParticle(40)
    context = openmm.Context(system, openmm.VerletIntegrator(1))
    context.setPositions(positions)
    context.setStepCount(step)
    context.setTime(time)
    return save(folder, system=system, state=context.getState(positions=True))


@pytest.mark.parametrize("kind", ["dcd", "xtc"])
def test_molecules_are_whole_in_a_tilted_changing_box(tmp_path, device, kind):
    """The molecules start in several images, and fly through the faces of the box."""
    mix = MixedSystem(*EVERYTHING)
    mix.system.addForce(openmm.MonteCarloFlexibleBarostat(1, 300, 2))
    for molecule in mix.molecules:
        shift = mix.random.integers(-3, 4, 3) @ mix.box
        for atom in molecule:
            mix.positions[atom] = mix.positions[atom] + shift
    ends = mix.molecules[1][0], mix.molecules[1][1]
    mix.molecules[1] = [*mix.molecules[1], len(mix.positions)]
    mix.add_site(openmm.TwoParticleAverageSite(*ends, -6, 7), 0)
    context = mix.context()
    context.setVelocitiesToTemperature(300, 1)
    words = ["run", *mix.save(tmp_path, context), *LANGEVIN, "--seed", 1, "--device", device]
    words += ["--steps", 60, "--report-every", 10, "--trajectory-every", 10, "--deterministic"]
    words += ["--trajectory-format", kind, "--out"]
    call(*words, tmp_path / "in", ranks=3)
    call(*words, tmp_path / "on", "--unwrapped", ranks=3)

    atoms, tolerance = len(mix.positions), PRECISION[kind]
    wrapped, boxes, _ = read(tmp_path / f"in/trajectory.{kind}", atoms)
    unwrapped, _, _ = read(tmp_path / f"on/trajectory.{kind}", atoms)
    final = load(tmp_path / "in/final.xml")
    assert boxes[-1] == pytest.approx(plain(final.getPeriodicBoxVectors(asNumpy=True)), abs=1e-5)
    assert np.linalg.det(boxes) == pytest.approx(table_of(tmp_path / "in")["volume"], rel=1e-5)
    assert np.ptp(boxes, axis=0)[np.tril_indices(3)].min() > 1e-4
    assert unwrapped[-1] == pytest.approx(plain(final.getPositions(asNumpy=True)), abs=tolerance)
    assert np.abs(np.diff(unwrapped, axis=0)).max() < 0.5

    edges = (wrapped - unwrapped) @ np.linalg.inv(boxes)
    assert edges == pytest.approx(edges.round(), abs=2 * tolerance)
    masses = np.array([plain(mix.system.getParticleMass(k)) for k in range(atoms)])
    for molecule in map(list, mix.molecules):
        assert not np.ptp(edges[:, molecule].round(), axis=1).any()
        weights = masses[molecule] if masses[molecule].any() else None
        centre = np.average(wrapped[:, molecule] @ np.linalg.inv(boxes), 1, weights)
        assert np.abs(centre - 0.5).max() < 0.5 + tolerance


def custom_bonds(is_periodic):
    force = openmm.CustomBondForce("0")
    force.setUsesPeriodicBoundaryConditions(is_periodic)
    force.addBond(0, 1)
    return force


def field(expression):
    force = openmm.CustomExternalForce(expression)
    force.addParticle(0)
    return force


@pytest.mark.parametrize(
    ("kind", "force"),
    [
        ("dcd", lambda: custom_bonds(False)),
        ("xtc", lambda: field("x")),
        ("dcd", lambda: custom_bonds(True)),
        ("xtc", lambda: field("periodicdistance(x, y, z, 0, 0, 0)")),
    ],
)
def test_only_a_periodic_system_is_wrapped(tmp_path, kind, force):
    positions = np.array([[7, 7, 7], [7.2, 7, 7], [-4, 1, 1]])
    files = free_particles(tmp_path, positions, is_periodic=False)
    system = load(files[0])
    system.addForce(force())
    save(tmp_path, system=system)
    words = "--steps", 0, "--trajectory-format", kind, "--write-velocities"
    call("run", *files, *LANGEVIN, *words, "--out", tmp_path / "out")
    is_periodic = system.usesPeriodicBoundaryConditions()
    for name in f"trajectory.{kind}", "trajectory.trr":
        frame = MDAnalysis.Universe(str(tmp_path / "out" / name)).trajectory[0]
        wanted = positions % 3 if is_periodic else positions
        assert frame.positions / 10 == pytest.approx(wanted, abs=1e-3)
        assert (frame.dimensions is not None) == is_periodic


def test_boxes_stay_reduced_at_the_limit_of_their_tilt(tmp_path, device):
    box = [[3, 0, 0], [1.4999, 3, 0], [-1.4999, 1.4999, 3]]
    system, state = free_particles(tmp_path, np.random.default_rng(1).random((300, 3)) @ box)
    gas = load(system)
    gas.addForce(openmm.MonteCarloFlexibleBarostat(450, 300, 1))
    context = reference_context(gas)
    context.setState(load(state))
    context.setPeriodicBoxVectors(*box)
    files = save(tmp_path, system=gas, state=context.getState(positions=True))
    words = "--steps", 60, "--trajectory-every", 2, "--seed", 1, "--device", device
    call("run", *files, *LANGEVIN, *words, "--out", tmp_path / "out", ranks=2)
    positions, boxes, _ = read(tmp_path / "out/trajectory.dcd", 300)
    tilts = boxes[:, [1, 2, 2], [0, 0, 1]] / boxes[:, [0, 0, 1], [0, 0, 1]]
    assert np.abs(tilts).max() < 0.5 + 1e-5
    assert np.ptp(tilts, axis=0).max() > 0.9
    assert np.abs(positions @ np.linalg.inv(boxes) - 0.5).max() < 0.5 + 1e-5


@pytest.mark.parametrize(
    ("atoms", "spread"), [(1, 1), (9, 1), (10, 1), (300, 0.02), (300, 1), (40, 1e4), (70000, 0.1)]
)
def test_xtc_holds_any_arrangement(tmp_path, atoms, spread):
    """A walk with steps of all sizes has runs of every length. The widest needs 25 bits an axis."""
    random = np.random.default_rng(atoms)
    walk = np.cumsum(spread * random.normal(size=(atoms, 3)) * random.random((atoms, 1)) ** 3, 0)
    words = *LANGEVIN, "--steps", 0, "--unwrapped", "--trajectory-format", "xtc"
    call("run", *free_particles(tmp_path, walk), *words, "--out", tmp_path / "out")
    found, _, _ = read(tmp_path / "out/trajectory.xtc", atoms)
    assert np.allclose(found[0], walk, rtol=2e-7, atol=PRECISION["xtc"])


def test_xtc_refuses_what_it_cannot_hold(tmp_path):
    files = free_particles(tmp_path, np.arange(30).reshape(10, 3) * 1e5, edge=100)
    words = *LANGEVIN, "--unwrapped", "--trajectory-format", "xtc", "--out", tmp_path / "out"
    assert "XTC cannot hold" in error_of(call("run", *files, *words, ranks=2, status=3))
    assert (tmp_path / "out/trajectory.xtc").stat().st_size == 0


@pytest.mark.parametrize(("kind", "atoms"), [("dcd", 10), ("xtc", 9), ("xtc", 10)])
def test_frames_past_the_checkpoint_are_replaced(tmp_path, kind, atoms):
    """Across the step at which 32 bits end."""
    start = 2**31 - 50
    files = free_particles(tmp_path, np.random.default_rng(1).random((atoms, 3)), start)
    words = ["run", *files, *LANGEVIN, "--seed", 1, "--trajectory-every", 10, "--write-velocities"]
    words += ["--report-every", 10, "--deterministic", "--trajectory-format", kind, "--out"]
    call(*words, tmp_path / "whole", "--steps", 100)
    for steps in 25, 80:
        call(*words, tmp_path / "out", "--steps", steps)
    shutil.copy(tmp_path / "out/checkpoint.previous", tmp_path / "out/checkpoint")
    (tmp_path / "out/final.xml").unlink()
    call(*words, tmp_path / "out", "--steps", 100)

    for name in "energy.csv", "final.xml", f"trajectory.{kind}", "trajectory.trr":
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert list(table_of(tmp_path / "out")["step"]) == list(range(start, start + 101, 10))
    _, _, frames = read(tmp_path / f"out/trajectory.{kind}", atoms)
    assert (len(frames), frames[1].dt) == (11, pytest.approx(0.005))


@pytest.mark.parametrize(
    ("step", "time"), [(200, 0.2), (7, 0.00135), (0, -0.0123456), (3, 5e6 + 0.0015), (4000, 2)]
)
def test_a_dcd_has_the_times_of_the_table(tmp_path, step, time):
    """As after stages with other time steps. Only the last has kept its own."""
    out, files = tmp_path / "out", free_particles(tmp_path, np.eye(3), step, time=time)
    words = "run", *files, *LANGEVIN, "--trajectory-every", 10, "--report-every", 10, "--out", out
    for steps in 20, 25:
        call(*words, "--steps", steps)
    _, _, frames = read(out / "trajectory.dcd", 3)
    assert [f.time for f in frames] == pytest.approx(table_of(out)["time"][:3], rel=2e-7, abs=1e-6)
    if time == 2:
        assert list(np.fromfile(out / "trajectory.dcd", "<i4", 6)[3:]) == [4000, 10, 4020]


def test_a_dcd_goes_on_past_two_gigabytes(tmp_path):
    """The frames between are a hole in the file, which the checkpoint is told of."""
    from test_resuming import resealed

    out, frame = tmp_path / "out", 56 + 3 * (8 + 4 * 10)
    words = ["run", *free_particles(tmp_path, np.eye(10, 3)), *LANGEVIN, "--trajectory-every", 1]
    call(*words, "--unwrapped", "--out", out, "--steps", 1)
    data, frames = (out / "trajectory.dcd").read_bytes(), 2**31 // frame + 2
    header, size = len(data) - 2 * frame, len(data) + (frames - 2) * frame
    with (out / "trajectory.dcd").open("r+b") as file:
        file.seek(size - frame)
        file.write(data[header : header + frame])
    saved = (out / "checkpoint").read_bytes()
    saved = saved.replace(f" {header + frame} 0\n".encode(), f" {size} 0\n".encode())
    (out / "checkpoint").write_bytes(resealed(saved))

    call(*words, "--unwrapped", "--out", out, "--steps", 2)
    with (out / "trajectory.dcd").open("rb") as file:
        assert np.fromfile(file, "<i4", 3)[2] == frames + 2
        file.seek(-frame + 56, os.SEEK_END)
        last = np.fromfile(file, "<f4").reshape(3, 12)[:, 1:-1].T
        assert file.tell() == size + 2 * frame
    assert last / 10 == pytest.approx(plain(load(out / "final.xml").getPositions(True)), abs=1e-6)


def test_a_selection_with_its_topology_velocities_and_forces(tmp_path, device):
    out, chosen = tmp_path / "out", [*range(100), *range(150, 582), *range(5537, 5540)]
    words = ["--select", "5537-5539, 0-99,150-400 300-581", "--topology", PDB, "--mesh", "pme"]
    words += ["--write-velocities", "--write-forces", "--unwrapped", "--device", device]
    call("run", *VILLIN, *words, "--steps", 2, "--trajectory-every", 2, "--out", out, ranks=2)

    wanted, cut = mdtraj.load(PDB).atom_slice(chosen), mdtraj.load(out / "topology.pdb")
    assert [str(atom) for atom in cut.top.atoms] == [str(atom) for atom in wanted.top.atoms]
    assert (cut.xyz == wanted.xyz).all()
    assert MDAnalysis.Universe(out / "topology.pdb", out / "trajectory.dcd").atoms.n_atoms == 535

    final = load(out / "final.xml")
    _, forces = energy(tmp_path, VILLIN[0], out / "final.xml", "--device", "cpu")
    for kind in "dcd", "trr":
        positions, _, frames = read(out / f"trajectory.{kind}", len(chosen))
        assert positions[1] == pytest.approx(plain(final.getPositions(True))[chosen], abs=1e-5)
    assert frames[1].time == pytest.approx(plain(final.getTime()))
    velocities = plain(final.getVelocities(True))[chosen]
    assert frames[1].velocities / 10 == pytest.approx(velocities, abs=1e-5)
    assert frames[1].forces * 10 == pytest.approx(forces[chosen], abs=0.1)


def pdb_atom(serial, name):
    return f"HETATM{serial:5d} {name:4} LIG A   1    {serial:8.3f}{0:8.3f}{0:8.3f}  1.00  0.00"


MMCIF_ATOM = "ATOM      1  C   C1   . LIG A ?     1 .     0.0000     0.0000     0.0000  0.0\n"

INDEX_FILES = {
    "plain": ("#NVT/NPT\n1, 3-4; 2 is left out\n\n4\n", []),
    "gromacs": ("[ System ]\n1 2 3 4 5 6\n[ My ligand ] \n 2 4\n 5\n", ["my LIGAND"]),
    "one group": ("[only]\n2 4 5", []),
}


@pytest.mark.parametrize("name", INDEX_FILES)
def test_index_and_pdb_files_as_users_save_them_alone(tmp_path, name):
    text, group = INDEX_FILES[name]
    atoms = [pdb_atom(k + 1, f"C{k}") for k in range(6)]
    bonds = ["CONECT    1    2", "CONECT    2    1    4    3", "CONECT    5    6"]
    lines = ["MODEL        1", *atoms, "TER", "ENDMDL", "MODEL        2", *atoms, "ENDMDL", *bonds]
    for path, content in ("index", text), ("in.pdb", "\n".join(lines)):
        (tmp_path / path).write_text(content, encoding="utf-8-sig", newline="\r\n")
    words = ["--index", tmp_path / "index", *(["--index-group", *group] if group else [])]
    words += ["--topology", tmp_path / "in.pdb", "--steps", 0, "--out", tmp_path / "out"]
    positions = np.arange(18).reshape(6, 3) / 10
    call("run", *free_particles(tmp_path, positions), *LANGEVIN, *words)
    assert read(tmp_path / "out/trajectory.dcd", 3)[0][0] == pytest.approx(positions[[1, 3, 4]])
    kept = [atoms[1], atoms[3], atoms[4], "TER", "CONECT    2    4", "END"]
    assert (tmp_path / "out/topology.pdb").read_text().splitlines() == kept


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        (["--select", "0-6"], "", '"0-6" is not among the particles, which are 0-5'),
        (["--select", "protein"], "", '"protein" is neither'),
        (["--select", "3-1"], "", "is neither"),
        (["--select", ","], "", "no particle is selected"),
        (["--select", "1", "--index", "FILE"], "1", "not both"),
        (["--unwrapped", "--trajectory-every", "0"], "", "do not go with"),
        (["--index", "FILE"], "[a]\n\n0", 'FILE:3: "0" is not among the particles, which are 1-6'),
        (["--index", "FILE"], "[a]\n1\n[b]\n2", "with --index-group: a, b"),
        (["--index", "FILE"], "1\n[a]\n1", "FILE:2: this first heading follows numbers"),
        (["--index", "FILE"], "1;2;3", "FILE:1: a semicolon starts a comment"),
        (["--index", "FILE"], "1\n#REF!\n3", 'FILE:2: "#REF!" looks like a spreadsheet'),
        (
            ["--topology", "FILE"],
            "loop_\n_atom_site.id\n" + 6 * MMCIF_ATOM,
            "FILE:3: this atom has no",
        ),
        (["--index", "FILE"], "1\0", "FILE:1: this is not text"),
        (["--index", "FILE", "--index-group", "c"], "[a]\n1", 'no group "c"; it has a'),
        (["--topology", "FILE"], pdb_atom(1, "C"), "has 1 atoms, but the run has 6"),
        (["--topology", "FILE"], "\nATOM      1", "FILE:2: this atom's line ends"),
    ],
)
def test_bad_selections_alone(tmp_path, words, text, message):
    (tmp_path / "FILE").write_text(text)
    words = [tmp_path / word if word == "FILE" else word for word in words]
    files = free_particles(tmp_path, np.eye(6, 3))
    done = call("run", *files, *LANGEVIN, *words, "--out", tmp_path / "out", status=2)
    assert message in error_of(done)
    assert not (tmp_path / "out").exists()


def test_each_force_has_a_column(tmp_path):
    mix = MixedSystem("water", "chain")
    mix.bonds.setName('=A1,"b"\nÅ')
    for group, force in enumerate(mix.system.getForces()):
        force.setForceGroup(group)
    words = *LANGEVIN, "--steps", 0, "--report-by-force", "--device", "cpu"
    call("run", *mix.save(tmp_path), *words, "--out", tmp_path / "out")
    with (tmp_path / "out/energy.csv").open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    names = [name for name in row if name.startswith("force_")]
    assert names[:2] == ["force_0_NonbondedForce", "force_1_=A1__b__Å"]
    wanted = [mix.reference(groups={group})[0] for group in range(mix.system.getNumForces())]
    assert [float(row[name]) for name in names] == pytest.approx(wanted, rel=1e-6)
