"""Files as users save them, bad ones, and the limits."""

import gzip
import re

import pytest
from conftest import call, energy, error_of
from gmx import BEADS, write_beads


def test_files_as_users_save_them_give_the_same_result(tmp_path):
    top, gro, mdp = write_beads(tmp_path, define="-DPOSRES -DPOSRES_FC=500")
    gro.write_text(gro.read_text().replace("\n125\n", "\n  125 \n") + "\n\n")
    wanted, forces = energy(tmp_path, top, gro, mdp)

    field, rest = BEADS.split("[ moleculetype ]", 1)
    (tmp_path / "library/my.ff").mkdir(parents=True)
    (tmp_path / "library/my.ff/forcefield.itp").write_text('Our own\n* field\n# include "types.itp')
    (tmp_path / "library/my.ff/types.itp").write_bytes(
        b"; \xc5ngstr\xf6m\r" + field.replace("\n", "\r").encode()
    )
    (tmp_path / "more").mkdir()
    (tmp_path / "more/bond.itp").write_text("2 3 1 \\\n  BOND*1.0 ; goes on in the section\n")
    rest = rest.replace("2 3 1 0.47 1250", "#include <bond.itp>").replace(
        "W 50", "w 20\nUNUSED 0\nW 30"
    )
    rest = rest.replace(
        "[ system ]", "[moleculetype]\nUNUSED 1\n[polarization]\n1 2 1 1\n[ system ]"
    )
    text = (
        '#include "my.ff/forcefield.itp"\n#define K 1250 ; stiff\n#define BOND 0.47 K\n#define W\n'
        "#define NO\n#undef NO\n#ifdef NO\n#ifndef K\n#else\n#error\n#endif\n#else\n"
        f"[MoleculeType]{rest.replace('[ angles ]', '[  ANGLES  ] ;')}#endif"
    )
    saved = [tmp_path / name for name in ("My System.TOP", "conf.GRO.gz", "run.Mdp")]
    saved[0].write_text("\ufeff" + text.replace(" ", "\t"), newline="\r\n", encoding="utf-8")
    saved[1].write_bytes(gzip.compress(gro.read_bytes().replace(b"\n", b"  \r\n")))
    keys = re.sub(
        r"^\w+", lambda key: key[0].upper().replace("_", "-"), mdp.read_text(), flags=re.M
    )
    keys = (
        keys.replace("reaction-field", "Reaction_Field ; = x")
        + f"include=-I{tmp_path}/more\nrvdw =\n"
    )
    saved[2].write_text("\ufeff" + keys, newline="\r\n", encoding="utf-8")
    found, same_forces = energy(
        tmp_path, *reversed(saved), env={"GMXLIB": f"/nowhere:{tmp_path}/library"}
    )
    assert found["potential_energy"] == wanted["potential_energy"]
    assert (same_forces == forces).all()


BAD_TOPOLOGIES = [
    ("1 2 1 0.47 1250", "1 2 8 1 1250", "function 8 of this section is not supported"),
    ("1 2 1 0.47 1250", "1 4 1 0.47 1250", '"4" should be the number of an atom'),
    ("1 2 1 0.47 1250", "1 2 1 0,47 1250", "with a decimal point"),
    ("1 2 1 0.47 1250", "1 2 1 0.47 nan", "should be a number"),
    ("1 2 1 0.47 1250", "1 2 1 0.47 STIFF", "-DSTIFF="),
    ("1 2 1 0.47 1250", "1 2 1 0.47", "takes 2 parameter(s)"),
    ("1 2 1 0.47 1250", "1 2 1", "the force field none of its function for Q Q"),
    ("1 2 1 0.47 1250", '#include "gone.itp"', "set GMXLIB"),
    ("1 2 1 0.47 1250", '#include "topol.top"', "a second"),
    ("1 2 1 0.47 1250", "#if 1", "#if is not known"),
    ("1 2 1 0.47 1250", "#ifdef X", "has no #endif"),
    ("1 2 1 0.47 1250", "[ bond ]", "[ bond ] is not known"),
    (
        "1 2 1 0.47 1250",
        "[ distance_restraints ]\n1 2 1",
        "[ distance_restraints ] is not supported",
    ),
    ("1 2 1 0.47 1250", "[ virtual_sites2 ]\n3 1 2 1", "without parameters"),
    ("3 C 1 LIP C1 3 0.0", "3 C 1 LIP C1 3 0.0 0", "is no virtual site"),
    ("3 C 1 LIP C1 3 0.0", "3 Z 1 LIP C1 3 0.0", "has no type Z"),
    ("1 1 no", "2 1 no", "Buckingham"),
    ("W 50", "SOL 50", "no molecule type SOL"),
    ("W 50", "W 2147483647", "which is the limit"),
    ("LIP 1", "LIP 101", "nrexcl"),
]


def test_a_bad_topology_is_refused_at_its_line(tmp_path):
    files = write_beads(tmp_path)
    for good, bad, message in BAD_TOPOLOGIES:
        text = BEADS.replace(good, bad)
        files[0].write_text(text)
        line = BEADS[: BEADS.index(good)].count("\n") + 1 + bad.count("\n")
        if "topol.top" in bad:
            line, message = 1, "must come before the first [ moleculetype ]"
        error = error_of(call("energy", *files, status=2))
        assert f"topol.top:{line}: " in error
        assert message in error


@pytest.mark.parametrize(
    "text",
    [
        '#include "topol.top"\n',
        "#define A B\n#define B A\nA\n",
        "#define A0 x\n"
        + "".join(f"#define A{k + 1} {20 * f'A{k} '}\n" for k in range(12))
        + "A12\n",
    ],
    ids=["include", "circle", "growth"],
)
def test_a_topology_without_end_is_refused(tmp_path, text):
    files = write_beads(tmp_path)
    files[0].write_text(text)
    assert "which is the limit" in error_of(call("energy", *files, status=2))


BAD_KEYS = [
    ("free-energy", "yes", "is not supported"),
    ("freezegrps", "LIP", "is not supported"),
    ("electric-field-z", "0.1 0 0 0", "is not supported"),
    ("vdwtype", "PME", "the choices are Cut-off"),
    ("constraints", "h-angles", "is not supported"),
    ("nstepz", "10", "not known"),
    ("dt", "0,02", "should be one number"),
    ("define", "POSRES", "start with -D"),
    ("rcoulomb", "1.0", "must equal rvdw"),
    ("ref_t", "300 310", "one temperature"),
    ("tau_t", "1", "needs 2 number(s)"),
    ("tc_grps", "LIP LIP", "50 atoms without a thermostat"),
    ("tc_grps", "MEMB SOLV", "needs an index file"),
    ("annealing", "single no", "the same for all groups"),
    ("comm-mode", "angular", "is not supported"),
]


def test_a_bad_setting_is_refused_by_name_at_its_line(tmp_path):
    for key, value, message in BAD_KEYS:
        files = write_beads(tmp_path, **{key: value})
        line = files[2].read_text().splitlines().index(f"{key} = {value}") + 1
        error = error_of(call("run", *files, "--out", tmp_path / "out", status=2))
        assert f"run.mdp:{line}: {key} = {value} " in error
        assert message in error
    assert not (tmp_path / "out").exists()


def test_a_single_point_needs_none_of_the_couplings(tmp_path):
    wanted, _ = energy(tmp_path, *write_beads(tmp_path))
    found, _ = energy(tmp_path, *write_beads(tmp_path, tc_grps="MEMB SOLV", ref_t="300 310"))
    assert found["potential_energy"] == wanted["potential_energy"]


def test_bad_coordinates_and_groups_end_every_rank(tmp_path):
    top, gro, mdp = write_beads(tmp_path)
    lines = gro.read_text().splitlines(keepends=True)
    for kept, message in [
        (lines[1:], "conf.gro:2: "),
        ([lines[0], "124\n", *lines[3:]], "this file has 124 atoms, but"),
        (lines[:50], "conf.gro:51: the file ends before"),
        ([*lines[:9], "     " + lines[9], *lines[10:]], "conf.gro:10: "),
        ([*lines[:-1], "2.5 2.5\n"], "conf.gro:128: "),
        ([*lines[:-1], "0 0 0\n"], "conf.gro:128: a box must measure"),
    ]:
        gro.write_text("".join(kept))
        assert message in error_of(call("energy", top, gro, mdp, status=2))
    gro.write_text("".join([*lines[:2], *lines[77:-1], *lines[2:77], lines[-1]]))
    (tmp_path / "a.ndx").write_text("[ A ]\n1 2\n126\n")
    done = call("run", top, gro, mdp, tmp_path / "a.ndx", status=2, ranks=2)
    assert "a.ndx:3: " in error_of(done)
    assert "check the order of [ molecules ]" in done.stderr


def test_other_programs_files_get_advice(tmp_path):
    top, gro, mdp = write_beads(tmp_path)
    for files, advice in [
        (["md.tpr"], "that grompp made it from"),
        (["a.prmtop", "a.rst7"], "ParmEd"),
        (["a.pdb", "a.psf"], "CharmmPsfFile"),
        ([top, "a.pdb", mdp], "gmx editconf"),
        ([top, gro], "no file of settings (.mdp)"),
        ([top, gro, gro, mdp], "use --restraint-positions"),
    ]:
        assert advice in error_of(call("energy", *files, status=2))
