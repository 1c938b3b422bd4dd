"""LAMMPS input as users type it, and what is refused."""

import gzip
import re

import pytest
from conftest import PROGRAM, VILLIN, call, energy, error_of, execute, table_of

SCRIPT = """units lj
atom_style ellipsoid
boundary p p p
read_data small.data
pair_style gayberne 1 1 2 4
pair_coeff 1 1 1 1 1 1 0.2 1 1 0.2
pair_coeff 2 2 1 1 1 1 1 1 1 1
group rods type 1
fix 1 rods nve/asphere
run 10
"""
DATA = """Two rods and a point

3 atoms
2 atom types
2 ellipsoids
0 10 xlo xhi
0 10 ylo yhi
0 10 zlo zhi

Atoms

7 1 1 1.0 1 1 1
2 2 0 1.0 4 1 1
5 1 1 1.0 2 2 1 0 0 1

Ellipsoids

5 1 1 3 1 0 0 0
7 1 1 3 2 0 0 0
"""


def save(folder, script=SCRIPT, data=DATA):
    (folder / "small.data").write_text(data)
    (folder / "in.small").write_text(script)
    return folder / "in.small"


def before_run(commands):
    return "run 10", f"{commands}\nrun 10"


# Each is the text to replace, its replacement, and the error.
ON_SEVERAL_RANKS = {
    "command": (*before_run("set type 1 mass 2"), "in.small:10: the command set is not supported"),
    "bonds": ("2 ellipsoids", "2 ellipsoids\n1 bonds", "small.data:6: bonds are not supported"),
    "no data": ("small.data", "none.data", "in.small:4: .*none.data: cannot open it"),
}
OTHERS = {
    "units": ("units lj", "units si", r":1: units si is not supported; use lj\|real"),
    "late units": (*before_run("units real"), ":10: units must come before read_data"),
    "hybrid": ("style ellipsoid", "style hybrid ellipsoid bond", ":2: atom_style hybrid is not"),
    "plane": ("boundary p p p", "dimension 2", ":3: dimension 2 is not supported"),
    "slab": ("p p p", "p p f", ":3: .* periodic along only some axes"),
    "bond style": (*before_run("bond_style fene"), ":10: bond_style is not supported"),
    "mass": (*before_run("mass * 1"), ":10: .* from the densities"),
    "append": ("small.data", "small.data add append", ':4: "add" is not expected'),
    "pair style": ("gayberne", "lj/cut", ":5: pair_style lj/cut is not supported"),
    "comma": ("1 1 2 4", "1 1 2 4,5", ':5: the cutoff must be a number .* not "4,5"'),
    "type": ("coeff 2 2", "coeff 2 2*3", r':7: "2\*3" is not an atom type from 1 to 2'),
    "no pair": ("coeff 2 2", "coeff 1 2", ":5: pair_coeff 2 2 is missing"),
    "no mixing": ("gayberne 1 1 2", "resquared", ":5: pair_coeff 1 2 is missing"),
    "uneven point": ("1 1 1 1 1 1 1 1", "1 1 1 1 2 0 0 0", ":7: the atoms of type 2 are points"),
    "tail": (*before_run("pair_modify tail yes"), ":10: pair_modify tail yes is not"),
    "exclude": (*before_run("neigh_modify every 1 exclude type 1 2"), ":10: neigh_modify exclude"),
    "exclude by a variable": (
        *before_run('variable x index "exclude type 1 2"\nneigh_modify $x'),
        ":11: neigh_modify exclude",
    ),
    "group": ("1 rods", "1 rod", ":9: there is no group rod"),
    "groups": (
        "group rods",
        "".join(f"group g{k} empty\n" for k in range(32)),
        ":39: .* 32 groups",
    ),
    "nvt": ("nve/asphere", "nvt/asphere temp 1 1 1", ":9: fix nvt/asphere is not supported"),
    "turning point": ("1 rods", "1 all", ":9: atom 2 is a point"),
    "moved twice": (*before_run("fix 2 all nve"), ":10: atom 5 is moved by another fix"),
    "no fix": ("fix 1", "# fix 1", ":10: no fix moves any atom"),
    "gjf": (*before_run("fix 2 all langevin 1 1 1 1 gjf vhalf"), ":10: the keyword gjf"),
    "no run": ("run 10", "", "has no run command"),
    "two stages": ("run 10", "run 10\ntimestep 0.001\nrun 10", ":11: a change between two runs"),
    "at rest": (*before_run("velocity all scale 1"), ":10: .* it is at rest"),
    "formula": (*before_run("variable t equal 1/500\ntimestep $t"), ":11: the variable t is not a"),
    "quote": (*before_run('print "a'), ":10: a quote is not closed"),
    "endless": (*before_run("velocity all zero linear\n" * 700000), "which is the limit"),
    "long cutoff": ("1 1 2 4", "1 1 2 5.5", ":5: the cutoff of 5.5 is over half .* 10 across"),
    "huge box": ("0 10 xlo", "0 1e9 xlo", "small.data:6: .* from 0.2 to 200000 along"),
    "types": ("2 atom types", "1001 atom types", "small.data:4: .* from 1 to 1000"),
    "few rows": ("3 atoms", "2000000000 atoms", "small.data:16: Atoms ends after 3 of the"),
    "columns": ("2 2 0 1.0", "2 2 1.0", "small.data:13: .* this row has 6 columns"),
    "same id": ("2 2 0", "7 2 0", "small.data:13: atom 7 is on line 12 already"),
    "unknown id": ("5 1 1 3", "6 1 1 3", "small.data:18: there is no atom 6"),
    "no shape": ("2 2 0", "2 2 1", "small.data:13: atom 2 has the ellipsoid flag 1, but no row"),
    "two shapes": ("7 1 1 3", "7 1 1 2", "small.data:19: atoms 5 and 7 differ in shape"),
    "quaternion": ("3 2 0 0 0", "3 0 0 0 0", "small.data:19: the quaternion is zero"),
    "section": ("Atoms", "Masses", "small.data:10: the section Masses is not supported"),
}


@pytest.mark.parametrize("name", ON_SEVERAL_RANKS | OTHERS)
def test_bad_input(tmp_path, name):
    old, new, message = (ON_SEVERAL_RANKS | OTHERS)[name]
    assert (SCRIPT + DATA).count(old) == 1
    script = save(tmp_path, SCRIPT.replace(old, new), DATA.replace(old, new))
    ranks = 3 if name in ON_SEVERAL_RANKS else 1
    done = call("run", script, "--out", tmp_path / "out", ranks=ranks, status=2)
    assert re.search(message, error_of(done))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--dt", "2fs"], "--dt does not go with the LAMMPS script"),
        (["run", "--time", "1ps"], "--time does not go with the reduced units"),
        (["run", "--trajectory-format", "xtc"], "xtc does not go with"),
        (["minimize"], "minimize does not go with"),
        (["energy", VILLIN[0]], "must be the only file"),
        (["energy", "--forces", "small.data"], "small.data is an input file"),
    ],
)
def test_bad_options(tmp_path, words, message):
    done = execute(PROGRAM, *words, save(tmp_path), status=2, cwd=tmp_path)
    assert message in error_of(done)


@pytest.mark.parametrize("name", ["in.small", "small.data"])
def test_a_cut_gzip_file_is_refused(tmp_path, name):
    script = save(tmp_path)
    (tmp_path / name).write_bytes(gzip.compress((tmp_path / name).read_bytes())[:-10])
    assert f"{name}: the gzip data are cut short" in error_of(call("energy", script, status=2))


def test_a_data_file_is_not_a_script(tmp_path):
    save(tmp_path)
    assert "give only the script" in error_of(call("energy", tmp_path / "small.data", status=2))


TYPED = '''\ufeff# Two rods, and a point

variable name index "small file"
variable c equal 4.0
\tatom_style\tellipsoid   # the units are the default
read_data "data/${name}.gz"
pair_style gayberne/gpu 1.0 1 &
    +2 ${c}#no blank before this
print """a "long"
# text"""
pair_coeff * * 1 1e0 1 1 1 1 1 1
pair_coeff *1 1 1 1 1 1 .2 0 0 0 $c
neighbor 0.8 bin
neigh_modify delay 0
group 'rods' id 5:7:2
compute rot rods temp/asphere
thermo_style custom step c_rot
thermo 4
fix 1 rods nve/asphere
fix mean all ave/time 1 1 1 c_rot
run 0
run 4
unfix mean
run 10 upto
unfix 1
write_data end.data'''


def test_files_as_users_type_them(tmp_path):
    plain = energy(tmp_path, save(tmp_path), "--device", "cpu")[0]["potential_energy"]
    (tmp_path / "data").mkdir()
    data = DATA.replace("Atoms", "0 bonds\n\n\n Atoms # ellipsoid").replace("\n", " # a\r\n")
    (tmp_path / "data/small file.gz").write_bytes(gzip.compress(data.encode()))
    script, out = tmp_path / "typed", tmp_path / "out"
    script.write_bytes(gzip.compress(TYPED.replace("\n", "\r\n").encode()))
    done = call("run", script, "--out", out, "--device", "cpu", ranks=2)
    table = table_of(out)
    assert plain < 0 and table["potential_energy"][0] == pytest.approx(plain)
    assert list(table["step"]) == [0, 4, 8, 10] and table["time"][-1] == 0.05
    noted = re.findall(r"note: \S*typed:(\d+): ", done.stderr)
    assert list(map(int, noted)) == [7, 9, 13, 14, 16, 17, 20, 25, 26, 24]
    assert "no fix moves 1 of the atoms" in done.stderr


def test_an_equal_variable_is_filled_in_by_its_value(tmp_path):
    variables = "variable n equal 1e1\nvariable t equal 2.0\nvariable file string data.$t\n"
    script = variables + SCRIPT.replace("small.data", "${file}").replace("run 10", "run $n")
    path, out = save(tmp_path, script.replace("1 1 2 4", "1 1 $t 4")), tmp_path / "out"
    (tmp_path / "small.data").rename(tmp_path / "data.2")
    call("run", path, "--out", out, "--device", "cpu")
    assert table_of(out)["step"][-1] == 10
    path.write_text(script.replace("1 1 2 4", "1 1 2.0 4"))  # The fingerprint is of what was typed.
    call("run", path, "--out", out, "--device", "cpu", "--steps", 11)
