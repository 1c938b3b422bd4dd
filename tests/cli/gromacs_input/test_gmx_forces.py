"""Energies, forces, pressures and steps against a real GROMACS."""

import os

import numpy as np
import pytest
from conftest import call, energy
from gmx import (
    TOLERANCE,
    frames_of,
    read_gro,
    run_gromacs,
    solvate_peptide,
    wrapped,
    write_gro,
    write_mdp,
)

SINGLE_POINT = {"nsteps": 0, "dt": 1e-7, "continuation": "yes", "nstfout": 1, "nstxout": 1}
FINE_MESH = {"coulombtype": "PME", "fourierspacing": 0.045, "pme_order": 6, "ewald_rtol": 1e-7}


def files_in(folder):
    return [folder / name for name in ("topol.top", "conf.gro", "run.mdp")]


def assert_same(found, forces, potential, frame, device):
    tolerance = 5 * TOLERANCE if device == "cpu" else 2e-4
    scale = sum(abs(term["energy"]) for term in found["forces"])
    assert found["potential_energy"] == pytest.approx(potential, abs=tolerance * scale)
    assert np.linalg.norm(forces - frame.f) < tolerance * np.linalg.norm(frame.f)


FORCE_FIELDS = {
    "amber99sb-ildn": ("tip3p", FINE_MESH | {"DispCorr": "EnerPres", "define": "-DPOSRES"}),
    "charmm27": ("tips3p", FINE_MESH | {"vdw_modifier": "force-switch", "rvdw_switch": 0.7}),
    "oplsaa": ("tip4p", FINE_MESH | {"constraints": "all-bonds", "vdw_modifier": "none"}),
    "gromos54a7": ("spc", {"coulombtype": "reaction-field", "epsilon_rf": 61}),
}


@pytest.mark.parametrize("force_field", FORCE_FIELDS)
def test_a_peptide_from_pdb2gmx(tmp_path, force_field, device):
    water, keys = FORCE_FIELDS[force_field]
    solvate_peptide(tmp_path, force_field, water, "-bt", "octahedron", "-box", 2.4)
    common = SINGLE_POINT | {"rvdw": 0.85, "rcoulomb": 0.85, "constraints": "h-bonds"}
    write_mdp(tmp_path / "run.mdp", **common | keys)
    potential, frames = run_gromacs(tmp_path, "Potential")
    ranks = 2 if force_field == "charmm27" else 1
    found, forces = energy(tmp_path, *files_in(tmp_path), "--device", device, ranks=ranks)
    assert_same(found, forces, potential, frames[0], device)


# Atoms 1 to 8 are a chain, and the others sites. Parameters come from the line or from the types.
EVERY_FUNCTION = """\
[ defaults ]
1 {rule} yes 0.6 0.7
[ atomtypes ]
A       12 0.1 A {lj[0]}
B  A    14 -0.2 A {lj[1]}
C  7    16 0.0 A {lj[2]}
D  C  1 9 0.0 A {lj[3]}
S        0 0.0 V 0 0
[ nonbond_params ]
{override}
[ pairtypes ]
A D 1 {lj[4]}
[ bondtypes ]
A A 1 0.1 100
A A 1 0.25 900
A C 2 0.26 8000
[ angletypes ]
A A C 5 110 40 0.4 300
[ dihedraltypes ]
X A C X 9 10 1.0 1
X A C X 9 20 2.0 2
A A C X 9 30 3.0 3
A A C X 9 40 1.5 1
X C A X 4 180 4.0 2
A A 2 35 20
C C 3 1 2 3 -1 -2 0.5

[ moleculetype ]
CHAIN {nrexcl}
[ atoms ]
1 A 1 R a1 1
2 B 1 R a2 1
3 C 1 R a3 1 0.3
4 D 1 R a4 1 -0.4 11
5 A 2 R a5 1 0.2
6 B 2 R a6 1
7 C 2 R a7 1 0.1
8 A 2 R a8 1 0
{sites}
[ bonds ]
1 2
2 3 2
3 4 3 0.25 30 5
4 5 4 0.25 400 -1.5
5 6 7 0.6 200
6 7 5
7 8 1 0.24 700 0.3 100
1 8 6 0.7 50
2 7 10 0.4 0.5 0.6 80
[ pairs ]
1 4
2 5 1
3 6 1 {lj[5]}
3 6 1
1 7 1
4 8 2 0.5 0.3 -0.2 {lj[5]}
[ exclusions ]
{exclusions}
[ angles ]
1 2 3 5
2 3 4 1 100 50
3 4 5 2 120 60
4 5 6 3 0.2 0.3 40
5 6 7 4 0.2 0.3 0.4 70
6 7 8 6 115 1 2 30 4 5
1 3 5 10 130 20
[ dihedrals ]
1 2 3 4 9
7 3 2 4 9
4 3 2 1 4
1 3 4 5 2
2 3 4 5 3
3 4 5 6 5 1 2 3 4
4 5 6 7 1 25 3 2
5 6 7 8 10 100 0.05
2 4 6 8 11 2 1 -2 3 1 0.5
[ dihedral_restraints ]
1 3 6 8 1 -170 15 30
[ position_restraints ]
1 1 100 0 300
2 2 {geometry} 0.05 200
5 2 {other_geometry} -0.3 150
[ virtual_sites1 ]
9 1 1
[ virtual_sites2 ]
10 1 2 1 0.3
11 2 3 2 0.1
[ virtual_sites3 ]
12 1 2 3 1 0.2 0.3
13 2 3 4 2 0.4 -0.08
14 3 4 5 3 110 0.09
15 4 5 6 4 0.2 0.3 -1.5
[ virtual_sites4 ]
16 5 4 6 7 2 0.9 1.1 0.07
[ virtual_sitesn ]
17 1 1 2 3 4
18 2 5 6 7
19 3 6 1.5 7 0.5 8 2

[ system ]
Chains
[ molecules ]
CHAIN 8
[ intermolecular_interactions ]
[ bonds ]
1 20 6 1.0 20
[ angles ]
1 20 21 1 90 10
[ dihedrals ]
2 1 20 21 2 30 5
"""


def write_chains(folder, rng, seed):
    rule = 1 + seed % 3
    sigma, epsilon = rng.uniform(0.15, 0.22, 7), rng.uniform(0.2, 1, 7)
    numbers = (4 * epsilon * sigma**6, 4 * epsilon * sigma**12) if rule == 1 else (sigma, epsilon)
    lj = [f"{v:.6g} {w:.6g}" for v, w in zip(*numbers, strict=True)]
    # GROMACS 2022 spreads the force on a site of [ virtual_sites1 ] wrongly, so that one has none.
    charges = {k: rng.uniform(-0.2, 0.2) * (k != 9) for k in range(9, 20)}
    text = EVERY_FUNCTION.format(
        rule=rule,
        lj=lj,
        override=f"B D 1 {lj[6]}" if seed % 4 != 1 else "",
        nrexcl=rng.integers(1, 4),
        sites="\n".join(f"{k} S 3 R s{k} 1 {charge:.3f}" for k, charge in charges.items()),
        exclusions="\n".join(" ".join(map(str, range(k, 0, -1))) for k in range(9, 20)),
        geometry=1 + seed % 8,
        other_geometry=1 + (seed + 4) % 8,
    )
    (folder / "topol.top").write_text(text)
    turn = 1.7 * np.arange(19) % (1.7 * 8)
    helix = np.column_stack([0.14 * np.cos(turn), 0.14 * np.sin(turn), 0.06 * turn])
    box = np.array([[3, 0, 0], [0.4, 3.2, 0], [-0.9, 1.1, 3.4]])
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * 0.38 @ box + rng.uniform(-0.1, 0.1, (8, 3))
    x = np.concatenate([helix + corner + rng.normal(0, 0.015, (19, 3)) for corner in corners])
    names = 8 * [("R", f"a{k}" if k < 9 else f"s{k}") for k in range(1, 20)]
    write_gro(folder / "conf.gro", names, wrapped(x, box), box)
    # GROMACS's releases differ on what "com" does with another box.
    scaling = ("no", "all", "com")[seed % 3]
    write_gro(
        folder / "ref.gro",
        names,
        x + rng.normal(0, 0.1, x.shape),
        box * (1 + (scaling == "all") / 50),
    )
    return scaling


@pytest.mark.parametrize("seed", range(int(os.environ.get("TESSERA_SEEDS", 4))))
def test_every_function_with_random_parameters(tmp_path, seed, device):
    rng = np.random.default_rng(seed)
    coulomb = [
        {"coulombtype": "reaction-field", "epsilon_r": 2, "epsilon_rf": 30},
        {"coulombtype": "cut-off", "epsilon_r": 3},
        FINE_MESH | {"epsilon_r": 2.5, "fourierspacing": 0.07},
    ]
    write_mdp(
        tmp_path / "run.mdp",
        **SINGLE_POINT | coulomb[seed // 2 % 3],
        rvdw=1.2,
        rcoulomb=1.2,
        rvdw_switch=0.6,
        vdw_modifier=("force-switch", "potential-shift", "none", "potential-switch")[seed % 4],
        DispCorr=("AllEnerPres", "EnerPres", "EnerPres", "Ener", "AllEner", "no")[seed % 6],
        refcoord_scaling=write_chains(tmp_path, rng, seed),
        comm_mode="none",
    )
    potential, frames = run_gromacs(tmp_path, "Potential", reference="ref.gro")
    words = "--restraint-positions", tmp_path / "ref.gro", "--device", device
    found, forces = energy(tmp_path, *files_in(tmp_path), *words, ranks=1 + 2 * (seed == 2))
    assert_same(found, forces, potential, frames[0], device)


def write_molecule(folder, size, **sections):
    """A topology of one molecule of like atoms. Each section is a list of lines."""
    atoms = [f"{k} A 1 M A 1 {(-1) ** k / 5}" for k in range(1, size + 1)]
    parts = {"defaults": ["1 2 no"], "atomtypes": ["A 20 0 A 0.33 0.9"], "moleculetype": ["M 1"]}
    parts |= {"atoms": atoms, **sections, "system": ["One"], "molecules": ["M 1"]}
    lines = [line for name, own in parts.items() for line in (f"[ {name} ]", *own)]
    (folder / "topol.top").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("modifier", "correction", "scaling"),
    [
        ("none", "no", "no"),
        ("none", "EnerPres", "all"),
        ("potential-shift", "Ener", "com"),
        ("force-switch", "AllEnerPres", "com"),
    ],
)
def test_the_pressure_is_gromacss(tmp_path, modifier, correction, scaling):
    # GROMACS's releases agree on the restraints' centre only for one wholly restrained molecule.
    bonds = [f"{k} {k + 1} 1 0.35 500" for k in range(1, 216, 2)]
    restraints = [f"{k} 1 50 0 {80 * (k % 2)}" for k in range(1, 217)]
    write_molecule(tmp_path, 216, bonds=bonds, position_restraints=restraints)
    rng = np.random.default_rng(1)
    x, box = 0.38 * np.indices((6, 6, 6)).reshape(3, -1).T + 0.2, 2.28 * np.eye(3)
    for name in "conf.gro", "ref.gro":
        write_gro(tmp_path / name, 216 * [("M", "A")], x + rng.normal(0.02, 0.02, x.shape), box)
    keys = {"vdw_modifier": modifier, "DispCorr": correction, "refcoord_scaling": scaling}
    write_mdp(
        tmp_path / "run.mdp", **SINGLE_POINT | keys, rvdw_switch=0.8, coulombtype="reaction-field"
    )
    *diagonal, _ = run_gromacs(tmp_path, "Pres-XX", "Pres-YY", "Pres-ZZ", reference="ref.gro")
    found, _ = energy(tmp_path, *files_in(tmp_path), "--restraint-positions", tmp_path / "ref.gro")
    assert found["pressure_impulse"] == 0
    assert np.diag(found["pressure_virial_tensor"]) == pytest.approx(diagonal, rel=10 * TOLERANCE)


def test_bonds_may_close_a_ring_around_the_box(tmp_path):
    bonds = [f"{k} {k % 8 + 1} 1 0.3 500" for k in range(1, 9)]
    angles = [f"{k} {k % 8 + 1} {(k + 1) % 8 + 1} 2 140 30" for k in range(1, 9)]
    write_molecule(tmp_path, 8, bonds=bonds, angles=angles)
    x = np.outer(np.arange(8), [0.32, 0, 0]) + np.random.default_rng(2).normal(0.5, 0.04, (8, 3))
    write_gro(tmp_path / "conf.gro", 8 * [("M", "A")], x, 2.56 * np.eye(3))
    write_mdp(
        tmp_path / "run.mdp", **SINGLE_POINT, periodic_molecules="yes", coulombtype="reaction-field"
    )
    potential, frames = run_gromacs(tmp_path, "Potential")
    assert_same(
        *energy(tmp_path, *files_in(tmp_path), "--device", "cpu"), potential, frames[0], "cpu"
    )


def test_steps_follow_gromacss(tmp_path):
    solvate_peptide(tmp_path, "oplsaa", "tip4p", "-box", 2.0)
    keys = {"rvdw": 0.8, "rcoulomb": 0.8, "coulombtype": "reaction-field", "constraints": "h-bonds"}
    write_mdp(tmp_path / "run.mdp", **keys, integrator="steep", nsteps=30)
    call("minimize", *files_in(tmp_path), "--out", tmp_path / "relaxed.gro")
    names, x, box, _ = read_gro(tmp_path / "relaxed.gro")
    write_gro(tmp_path / "conf.gro", names, x, box, np.zeros_like(x))
    exact = {"lincs_order": 12, "lincs_iter": 4, "verlet_buffer_tolerance": -1, "rlist": 0.95}
    write_mdp(
        tmp_path / "run.mdp",
        **keys | exact,
        dt=0.002,
        nsteps=20,
        nstxout=20,
        nstvout=20,
        comm_mode="none",
    )
    _, frames = run_gromacs(tmp_path, "Potential")
    call("run", *files_in(tmp_path), "--out", tmp_path / "out", "--mesh", "pme", "--device", "cpu")
    first, last = frames_of(tmp_path / "out/trajectory.trr")
    apart = wrapped(last.x - frames[-1].x + 1, box) - 1
    assert np.abs(wrapped(last.x - first.x + 1, box) - 1).max() > 0.01
    assert np.abs(apart).max() < 2e-5
