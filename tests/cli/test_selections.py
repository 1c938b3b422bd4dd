"""Several trajectories in a run, selections by name, and the three kinds of --topology."""

import gzip

import MDAnalysis
import mdtraj
import pytest
from conftest import call, error_of
from openmm import app, unit
from test_trajectories import LANGEVIN, PDB, free_particles, read

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

# The peptide, its two ions and a few waters.
ATOMS = 614


@pytest.fixture(scope="module")
def villin(tmp_path_factory):
    """Free particles, their structure in each format, and the same as MDAnalysis knows it."""
    folder = tmp_path_factory.mktemp("villin")
    with gzip.open(PDB, "rt") as file:
        pdb = app.PDBFile(file)
    model = app.Modeller(pdb.topology, pdb.positions)
    waters = [residue for residue in pdb.topology.residues() if residue.name == "HOH"]
    model.delete(waters[10:])
    atoms = list(model.topology.atoms())
    model.topology.addBond(atoms[0], atoms[-2])
    model.topology.setUnitCellDimensions((5, 5, 5) * unit.nanometer)
    for writer, name in (app.PDBFile, "in.pdb"), (app.PDBxFile, "in.cif"):
        with (folder / name).open("w") as file:
            writer.writeFile(model.topology, model.positions, file)
    universe = MDAnalysis.Universe(folder / "in.pdb")
    universe.atoms.write(folder / "in.gro")
    assert len(atoms) == ATOMS
    return folder, free_particles(folder, universe.atoms.positions / 10, edge=5), universe


def saved_on_windows(path, folder):
    text = path.read_text()
    (folder / "structure").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return folder / "structure"


SELECTIONS = {
    "protein": "protein",
    "not water": "not resname HOH",
    "backbone": "backbone",
    "PROTEIN And Not hydrogen": "protein and not name H*",
    "water,ions": "resname HOH CL",
    "leu PHE": "resname LEU PHE",
    "resname L* and name CA,CB or 600-605 3": "(resname L* and name CA CB) or index 600:605 3",
    "not(nucleic or not resid 2-4 7)and protein": "protein and resid 2:4 7",
    '"my site" or group tail': "index 1 3 4 612 613",
    "all and not 0": "not index 0",
}


@pytest.mark.parametrize("kind", ["pdb", "gro", "cif"])
def test_names_select_what_mdanalysis_does(villin, tmp_path, kind):
    folder, files, universe = villin
    (tmp_path / "index.ndx").write_text("[ My site ]\n2 4 5\n[ tail ]\n613 614\n")
    words = ["--topology", saved_on_windows(folder / f"in.{kind}", tmp_path)]
    words += ["--index", tmp_path / "index.ndx", "--steps", 0, "--out", tmp_path / "out"]
    for k, text in enumerate(SELECTIONS):
        words += ["--trajectory", f"{k}.dcd", "--select", text, "--unwrapped"]
    call("run", *files, *LANGEVIN, *words, ranks=2)

    assert not list((tmp_path / "out").glob("t*"))
    for k, text in enumerate(SELECTIONS.values()):
        wanted = universe.select_atoms(text)
        with mdtraj.formats.DCDTrajectoryFile(str(tmp_path / f"out/{k}.dcd")) as file:
            assert file.read()[0][0] == pytest.approx(wanted.positions, abs=1e-4), text
    cut = mdtraj.load(str(tmp_path / f"out/1.dcd.{kind}"))
    wanted = universe.select_atoms("not resname HOH")
    assert [atom.residue.name for atom in cut.top.atoms] == list(wanted.resnames)
    assert cut.xyz[0] == pytest.approx(wanted.positions / 10, abs=6e-4)
    assert cut.unitcell_lengths[0] == pytest.approx([5, 5, 5])


@pytest.mark.parametrize("kind", ["pdb", "gro", "cif"])
def test_a_topology_follows_the_copies(villin, tmp_path, kind):
    folder, files, _ = villin
    words = "--replicate", "1x2x3", "--topology", folder / f"in.{kind}", "--unwrapped"
    words += "--select", f"(resid 1 or water) and not {ATOMS}-{2 * ATOMS - 1}", "--steps", 0
    call("run", *files, *LANGEVIN, *words, "--out", tmp_path / "out")
    cut = mdtraj.load(str(tmp_path / f"out/topology.{kind}"))
    frames = mdtraj.load(tmp_path / "out/trajectory.dcd", top=cut.top)
    assert cut.xyz == pytest.approx(frames.xyz, abs=6e-4)
    assert cut.unitcell_vectors == pytest.approx(frames.unitcell_vectors, abs=1e-4)
    assert [residue.name for residue in cut.top.residues].count("LEU") == 5
    if kind != "gro":
        each = cut.n_atoms // 5
        bonds = {tuple(sorted(atom.index for atom in bond)) for bond in cut.top.bonds}
        wanted = {(k * each, (k + 1) * each - 1) for k in range(5)}
        assert {bond for bond in bonds if bond[1] - bond[0] > 25} == wanted


def test_each_trajectory_has_its_interval_and_resumes(villin, tmp_path):
    """There are more files than a checkpoint's head has room for."""
    folder, files, universe = villin
    words = ["run", *files, *LANGEVIN, "--deterministic", "--seed", 1, "--trajectory-every", 12]
    words += ["--topology", folder / "in.pdb", "--trajectory", "a.xtc", "--select", "protein"]
    words += ["--trajectory-every", 4, "--trajectory", "b.TRR", "--write-velocities"]
    words += ["--trajectory", "c.dcd", "--trajectory-every", 6, "--select", "water", "--out"]
    call(*words, tmp_path / "whole", "--steps", 24)
    call(*words, tmp_path / "out", "--steps", 13)
    with (tmp_path / "out/c.dcd").open("ab") as file:
        file.write(b"part of a frame")
    call(*words, tmp_path / "out", "--steps", 24)
    for name in "trajectory.dcd", "a.xtc", "b.TRR", "c.dcd":
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()

    everything = read(tmp_path / "out/trajectory.dcd", ATOMS)[0]
    for name, text, stride in ("a.xtc", "protein", 3), ("c.dcd", "resname HOH", 2):
        chosen = universe.select_atoms(text).indices
        found = read(tmp_path / "out" / name, len(chosen))[0]
        assert len(found) == 2 * stride + 1
        assert found[::stride] == pytest.approx(everything[:, chosen], abs=5.1e-4)
    frames = MDAnalysis.Universe(tmp_path / "out/b.TRR.pdb", tmp_path / "out/b.TRR").trajectory
    assert [frame.has_velocities for frame in frames] == [True] * 3

    other = ["ions" if word == "water" else word for word in words]
    assert "holds a run with" in error_of(call(*other, tmp_path / "out", status=2))
    (tmp_path / "out/c.dcd").write_bytes(b"short")
    assert "c.dcd has been cut" in error_of(call(*words, tmp_path / "out", "--steps", 30, status=2))


CIF = "data_x\nloop_\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\n"


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        ("--select|not watr", None, '"watr" is neither a residue\'s name nor one of protein'),
        ("--select|resname LEU LUE", None, 'no residue has the name "LUE"'),
        ("--select|nucleic or water", None, 'those of "nucleic"'),
        ("--select|protein backbone", None, '"backbone" stands where "and" or "or" should'),
        ("--select|(protein or", None, "it ends where a name or a number should follow"),
        ("--select|protein and water", None, "no particle is selected"),
        ("--select|" + 200 * "(", None, "nests over 100 deep"),
        ("--trajectory|../a.xtc", None, "a file in the run's folder"),
        ("--trajectory|a.xtc|--write-forces", None, "name a .trr file"),
        ("--trajectory|a.xtc|--trajectory|A.xtc", None, "two trajectories have the name"),
        ("--trajectory|in.dcd", None, "holds the in.dcd of an earlier run"),
        ("--steps|0", CIF + "1 2 3\n1 2\n", ":8: the last row of the table"),
        ("--steps|0", CIF + "1 2 'a\n", ":6: a quote is not closed"),
        (
            "--steps|0",
            "title\n2\n    1SOL     OW    1   0.126   1.624   1.679\n1 1 1\n",
            ":4: this is not",
        ),
    ],
)
def test_bad_names_and_files_alone(villin, tmp_path, words, text, message):
    folder, files, _ = villin
    (tmp_path / "in.dcd").write_text(text or "")
    topology = tmp_path / "in.dcd" if text else folder / "in.pdb"
    words = *LANGEVIN, "--topology", topology, *words.split("|"), "--out", tmp_path
    assert message in error_of(call("run", *files, *words, status=2))
    assert [path.name for path in tmp_path.iterdir()] == ["in.dcd"]
