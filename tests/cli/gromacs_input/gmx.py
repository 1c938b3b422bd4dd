"""Runs a real GROMACS, and makes small systems for it and for Tessera."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import TRRFile
from openmm import app

GMX = shutil.which("gmx_d") or "gmx"

# What GROMACS's precision allows, relative to the size of energies and forces.
TOLERANCE = 1e-6 if GMX.endswith("_d") else 1e-4


def gmx(folder, *words, answers=""):
    done = subprocess.run(
        [GMX, "-quiet", "-nobackup", *map(str, words)],
        cwd=folder,
        input=answers,
        # Its domain decomposition does not place the virtual sites anew at the start.
        env=os.environ | {"GMX_DD_SINGLE_RANK": "0"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done


def write_mdp(path, **keys):
    path.write_text("".join(f"{key} = {value}\n" for key, value in keys.items()))
    return path


def write_gro(path, names, positions, box, velocities=None):
    """`names` has each atom's residue and its own name. `box` has a row for each edge."""
    lines = [f"made by a test\n{len(names)}\n"]
    for k, (residue, name) in enumerate(names):
        numbers = "".join(f"{x:8.3f}" for x in positions[k])
        numbers += "" if velocities is None else "".join(f"{v:8.4f}" for v in velocities[k])
        lines.append(f"{1:5}{residue:5}{name:>5}{k + 1:5}{numbers}\n")
    lines += [" ".join(f"{x:.5f}" for x in np.ravel(box)[[0, 4, 8, 1, 2, 3, 5, 6, 7]]), "\n"]
    path.write_text("".join(lines))
    return path


def read_gro(path):
    """What write_gro() takes."""
    *lines, last = path.read_text().splitlines()[2:]
    numbers = np.array(
        [[line[k : k + 8] for k in range(20, len(line), 8)] for line in lines], float
    )
    box = np.zeros(9)
    box[[0, 4, 8, 1, 2, 3, 5, 6, 7][: len(last.split())]] = last.split()
    names = [(line[5:10].strip(), line[10:15].strip()) for line in lines]
    return names, numbers[:, :3], box.reshape(3, 3), numbers[:, 3:] if len(lines[0]) > 44 else None


def wrapped(positions, box):
    """Each atom by itself, which breaks the molecules."""
    return positions - np.floor(positions @ np.linalg.inv(box)) @ box


def frames_of(path):
    with TRRFile(str(path)) as frames:
        return list(frames)


def run_gromacs(folder, *terms, reference="conf.gro"):
    """Runs run.mdp, and gives the first value of each term, and the frames."""
    files = "-f", "run.mdp", "-c", "conf.gro", "-p", "topol.top", "-r", reference
    gmx(folder, "grompp", *files, "-o", "gmx.tpr", "-maxwarn", 20)
    gmx(folder, "mdrun", "-deffnm", "gmx", "-nt", 1, "-notunepme")
    gmx(folder, "energy", "-f", "gmx.edr", "-dp", answers="\n".join(terms) + "\n\n")
    values = np.loadtxt(folder / "energy.xvg", comments=("#", "@"), ndmin=2)[0, 1:]
    return *values, frames_of(folder / "gmx.trr")


def write_peptide(path):
    """The heavy atoms of villin's last three residues."""
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data/test.pdb"))
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete(
        atom
        for atom in pdb.topology.atoms()
        if atom.residue.index not in (32, 33, 34) or atom.element == app.element.hydrogen
    )
    app.PDBFile.writeFile(model.topology, model.positions, str(path))


def solvate_peptide(folder, force_field, water, *shape):
    """Makes topol.top and conf.gro, whose molecules are broken."""
    write_peptide(folder / "in.pdb")
    gmx(folder, "pdb2gmx", "-f", "in.pdb", "-ff", force_field, "-water", water, "-ignh")
    gmx(folder, "editconf", "-f", "conf.gro", "-o", "boxed.gro", *shape)
    solvent = water if water in ("tip4p", "tip5p") else "spc216"
    gmx(folder, "solvate", "-cp", "boxed.gro", "-cs", solvent, "-p", "topol.top", "-o", "conf.gro")
    names, positions, box, _ = read_gro(folder / "conf.gro")
    write_gro(folder / "conf.gro", names, wrapped(positions + box.sum(axis=0) / 2, box), box)


BEADS = """\
[ defaults ]
1 1 no

[ atomtypes ]
W 72.0 0.0 A 0.2 0.002
Q 72.0 0.0 A 0.2 0.002
C 72.0 0.0 A 0.15 0.0016

[ nonbond_params ]
W C 1 0.09 0.001

[ moleculetype ]
LIP 1
[ atoms ]
1 Q 1 LIP NC3 1 1.0
2 Q 1 LIP PO4 2 -1.0
3 C 1 LIP C1 3 0.0
[ bonds ]
1 2 1 0.47 1250
2 3 1 0.47 1250
[ angles ]
1 2 3 2 180 25
#ifdef POSRES
[ position_restraints ]
2 1 0 0 POSRES_FC
#endif

[ moleculetype ]
W 1
[ atoms ]
1 W 1 W W 1 0.0

[ system ]
Beads
[ molecules ]
LIP 25
W 50
"""

# As in Martini's files.
BEAD_KEYS = {
    "dt": 0.02,
    "coulombtype": "reaction-field",
    "rcoulomb": 1.1,
    "rvdw": 1.1,
    "epsilon_r": 15,
    "tcoupl": "v-rescale",
    "tc_grps": "LIP W",
    "tau_t": "1 1",
    "ref_t": "300 300",
    "gen_vel": "yes",
    "gen_seed": 1,
    "ld_seed": 2,
    "nsteps": 20,
}


def write_beads(folder, **keys):
    """A layer of three-bead lipids in water, on a lattice. Gives the three files."""
    (folder / "topol.top").write_text(BEADS)
    names = 25 * [("LIP", "NC3"), ("LIP", "PO4"), ("LIP", "C1")] + 50 * [("W", "W")]
    columns = [(x, y) for x in range(5) for y in range(5)]
    places = [(*at, z) for layers in ((0, 1, 2), (3, 4)) for at in columns for z in layers]
    jitter = np.random.default_rng(0).uniform(-0.02, 0.02, (125, 3))
    write_gro(folder / "conf.gro", names, 0.5 * np.array(places) + 0.25 + jitter, 2.5 * np.eye(3))
    write_mdp(folder / "run.mdp", **BEAD_KEYS | keys)
    return [folder / name for name in ("topol.top", "conf.gro", "run.mdp")]
