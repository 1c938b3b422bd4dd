"""What an .mdp file asks of a run, and whole protocols."""

import os
import re
import shlex
import sys

import MDAnalysis
import mdtraj
import numpy as np
import pytest
from conftest import (
    BOLTZMANN,
    MPIRUN,
    PROGRAM,
    ROOT,
    WITH_ASAN,
    WITH_PACKAGE,
    call,
    energy,
    error_of,
    execute,
    table_of,
)
from gmx import BEADS, frames_of, gmx, read_gro, write_beads, write_gro, write_mdp, write_peptide

SEMIISOTROPIC = {
    "pcoupl": "Parrinello-Rahman",
    "pcoupltype": "semiisotropic",
    "tau_p": 4,
    "ref_p": "1 1",
    "compressibility": "3e-4 3e-4",
}


def run(folder, *words, out="out", ranks=1, **keys):
    return call("run", *write_beads(folder, **keys), *words, "--out", folder / out, ranks=ranks)


def test_the_manuals_example_runs(tmp_path):
    write_peptide(tmp_path / "protein.pdb")
    env = {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    here = f'mpirun() {{ {shlex.quote(str(MPIRUN))} "${{@:2}}"; }}\n'
    page = (ROOT / "docs/gromacs.md").read_text(encoding="utf-8")
    for text in re.findall(r"```sh\n(.*?)```", page, re.S):
        done = execute("bash", "-ec", here + text, env=env, cwd=tmp_path)
        assert "tessera: warning" not in done.stderr
    assert "non-matching atom name" not in done.stderr
    assert float(re.search(r"at most (\S+)", (tmp_path / "em/run.log").read_text())[1]) <= 1000
    assert table_of(tmp_path / "nvt")["temperature"][0] == pytest.approx(300, abs=30)
    before, after = table_of(tmp_path / "nvt")[-1], table_of(tmp_path / "md")
    assert list(after["step"]) == [0, 20, 40]
    assert after["temperature"][0] == pytest.approx(before["temperature"], rel=0.02)
    assert after["volume"][-1] != after["volume"][0]


def test_a_membrane_protocol_runs_in_stages_and_all_tools_read_it(tmp_path):
    top, start, mdp = write_beads(tmp_path)
    index = tmp_path / "index.ndx"
    numbers = [" ".join(map(str, atoms)) for atoms in (range(1, 76), range(76, 126))]
    index.write_text("[ MEMB ]\n{}\n[ SOLV ]\n{}\n".format(*numbers))
    groups = {"tc_grps": "MEMB SOLV", "comm_grps": "MEMB SOLV", "refcoord_scaling": "com"}
    output = {"nstxtcout": 10, "xtc_grps": "MEMB", "nstxout": 20, "nstvout": 10, "nstfout": 40}
    going_on = groups | SEMIISOTROPIC | {"gen_vel": "no", "continuation": "yes", "nsteps": 40}
    stages = [
        {
            "define": "-DPOSRES -DPOSRES_FC=1000.0",
            "integrator": "steep",
            "emtol": 100,
            "nsteps": 500,
        },
        groups | {"define": "-DPOSRES -DPOSRES_FC=4000.0", "tcoupl": "berendsen"},
        going_on | {"define": "-DPOSRES -DPOSRES_FC=0.0"},
        going_on | output | {"tcoupl": "nose-hoover", "tinit": 5, "init_step": 100},
    ]
    gro, logs = start, []
    for number, keys in enumerate(stages):
        write_beads(tmp_path, **keys)
        words = (
            top,
            gro,
            mdp,
            index,
            "--restraint-positions",
            start,
            "--out",
            tmp_path / str(number),
        )
        call("run", *words, ranks=1 + number % 2)
        if number in (0, 2):
            assert "already" in call("run", *words).stdout
        gro = tmp_path / f"{number}/final.gro"
        logs.append((gro.parent / "run.log").read_text())
    assert ["Position Rest." in log for log in logs] == [True, True, False, False]
    assert "berendsen runs as V-rescale" in logs[1]
    assert "Parrinello-Rahman runs as C-rescale" in logs[2]
    assert "comm_grps = MEMB SOLV is taken as System" in logs[3]

    box = np.diag(read_gro(gro)[2])
    assert box[0] == box[1] != box[2] != 2.5
    frames = frames_of(gro.parent / "trajectory.trr")
    assert [frame.step for frame in frames] == [100, 110, 120, 130, 140]
    assert [(frame.hasx, frame.hasf) for frame in frames[1:4]] == [(0, 0), (1, 0), (0, 0)]
    assert frames[-1].time == pytest.approx(5 + 140 * 0.02)
    final = MDAnalysis.Universe(str(gro), convert_units=False).atoms
    assert list(final.resids[[0, 2, 3, 124]]) == [1, 1, 2, 75]
    assert final.positions == pytest.approx(frames[-1].x, abs=6e-4)
    assert final.velocities == pytest.approx(frames[-1].v, abs=6e-5)
    lipids = mdtraj.load(gro).atom_slice(range(75))
    compressed = mdtraj.load(gro.parent / "trajectory.xtc", top=lipids)
    assert compressed.xyz[-1] == pytest.approx(lipids.xyz[0], abs=1.1e-3)
    for name in "trajectory.xtc", "trajectory.trr":
        assert re.search(r"Step +5 +0.2", gmx(gro.parent, "check", "-f", name).stderr)
    gmx(tmp_path, "grompp", "-f", mdp, "-c", gro, "-n", index, "-maxwarn", 5)

    # GROMACS lists all its keys there, with those of the features that are off.
    done = call("run", top, gro, tmp_path / "mdout.mdp", index, "--out", tmp_path / "again")
    assert re.search("only tune GROMACS: .*nstlist.*\n.*features that are off: .*wall", done.stderr)


def test_a_minimisation_does_not_replace_another(tmp_path):
    run(tmp_path, integrator="cg", nsteps=2)
    first = (tmp_path / "out/final.gro").read_text()
    done = call(
        "run",
        *write_beads(tmp_path, integrator="cg", nsteps=3),
        "--out",
        tmp_path / "out",
        status=2,
    )
    assert "of an earlier run" in error_of(done)
    assert (tmp_path / "out/final.gro").read_text() == first


def test_raising_nsteps_extends_a_run_as_if_unbroken(tmp_path):
    keys = SEMIISOTROPIC | {
        "nstenergy": 10,
        "nstxout_compressed": 10,
        "annealing": "single single",
        "annealing_npoints": "2 2",
        "annealing_time": "0 0.6 0 0.6",
        "annealing_temp": "300 400 300 400",
    }
    run(tmp_path, "--deterministic", **keys, nsteps=20)
    run(tmp_path, "--deterministic", **keys, nsteps=40)
    run(tmp_path, "--deterministic", out="whole", **keys, nsteps=40)
    for name in "final.gro", "trajectory.xtc", "energy.csv":
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    files = write_beads(tmp_path, **keys, nsteps=60, ref_t="310 310")
    assert "another .mdp file" in error_of(call("run", *files, "--out", tmp_path / "out", status=2))


def test_each_seed_has_its_own_part(tmp_path):
    def temperatures(name, **seeds):
        run(tmp_path, out=name, gen_temp=100, **seeds)
        return table_of(tmp_path / name)["temperature"]

    first, other_noise = temperatures("a"), temperatures("b", ld_seed=-1)
    assert first[0] == other_noise[0] == pytest.approx(100, rel=0.3)
    assert first[-1] != other_noise[-1]
    assert temperatures("c", gen_seed=-1)[0] != first[0]


def write_gas(folder, atoms, **keys):
    (folder / "topol.top").write_text(
        "[defaults]\n1 1\n[atomtypes]\nA 10 0 A 0 0\n[moleculetype]\nA 1\n[atoms]\n1 A 1 A A 1\n"
        f"[system]\n[molecules]\nA {atoms}\n"
    )
    x = np.random.default_rng(0).uniform(0, 8, (atoms, 3))
    write_gro(folder / "conf.gro", atoms * [("A", "A")], x, 8 * np.eye(3))
    common = {"rvdw": 0.2, "rcoulomb": 0.2, "tc_grps": "System", "ref_t": 300, "ld_seed": 1}
    write_mdp(folder / "run.mdp", **common | keys, gen_vel="yes", gen_seed=1)
    return [folder / name for name in ("topol.top", "conf.gro", "run.mdp")]


@pytest.mark.parametrize(
    ("keys", "after_the_end"),
    [
        ({"tcoupl": "v-rescale", "annealing": "single"}, [200, 200]),
        ({"integrator": "sd", "annealing": "periodic"}, [300, 500]),
    ],
)
def test_annealing_follows_its_points(tmp_path, keys, after_the_end, device):
    points = {
        "annealing_npoints": 3,
        "annealing_time": "0 0.2 0.4",
        "annealing_temp": "100 500 200",
    }
    files = write_gas(
        tmp_path, 1000, **keys | points, dt=0.002, tau_t=0.0005, nsteps=300, nstenergy=50
    )
    call("run", *files, "--out", tmp_path / "out", "--device", device)
    wanted = [300, 500, 350, 200, *after_the_end]
    assert table_of(tmp_path / "out")["temperature"][1:] == pytest.approx(wanted, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "pressure", "softness", "rates"),
    [
        ("isotropic", "1000", "1e-5", [1000, 1000, 1000]),
        ("semiisotropic", "1000 -500", "1e-5 3e-5", [1000, 1000, -1500]),
        ("semiisotropic", "1000 1000", "0 1e-5", [0, 0, 1000]),
        ("semiisotropic", "1000 1000", "1e-5 0", [1000, 1000, 0]),
        ("surface-tension", "16000 1000", "1e-5 1e-5", [-1000, -1000, 1000]),
        ("anisotropic", "1000 500 9 0 0 0", "1e-5 1e-5 0 0 0 0", [1000, 500, 0]),
    ],
)
def test_each_edge_relaxes_at_gromacss_rate(tmp_path, kind, pressure, softness, rates):
    """A thin, cold gas has no pressure to speak of, so an edge shrinks by beta p t / (3 tau)."""
    keys = {"pcoupltype": kind, "ref_p": pressure, "compressibility": softness, "ref_t": 0.01}
    files = write_gas(
        tmp_path,
        2,
        **keys,
        integrator="sd",
        tau_t=1,
        pcoupl="C-rescale",
        tau_p=2,
        dt=0.01,
        nsteps=200,
    )
    call("run", *files, "--out", tmp_path / "out")
    strain = np.log(np.diag(read_gro(tmp_path / "out/final.gro")[2]) / 8)
    assert strain == pytest.approx(-1e-5 * np.array(rates) / 3, abs=3e-5)


def test_light_atoms_take_mass_from_their_partners(tmp_path):
    files = write_beads(tmp_path, mass_repartition_factor=3)
    files[0].write_text(BEADS.replace("C1 3 0.0", "C1 3 0.0 4"))
    names, x, box, _ = read_gro(files[1])
    speeds = np.array(25 * [0, 1, 2] + 50 * [0])
    write_gro(files[1], names, x, box, np.outer(speeds, [1, 0, 0]))
    found, _ = energy(tmp_path, *files)
    assert found["kinetic_energy"] == pytest.approx(25 * (64 * 1 + 12 * 4) / 2)


def test_tiling_multiplies_the_energy(tmp_path):
    files = write_beads(tmp_path, DispCorr="no")
    one, four = (energy(tmp_path, *files, "--replicate", tiles)[0] for tiles in ("1x1x1", "2x1x2"))
    assert four["potential_energy"] == pytest.approx(4 * one["potential_energy"], rel=1e-10)


def test_the_other_commands_and_the_library_take_the_files(tmp_path):
    files = write_beads(tmp_path, **SEMIISOTROPIC)
    assert "membrane, 1 bar, 300 K" in call("bench", *files, "--steps", 5).stdout
    assert "125 atoms" in call("plan", *files, "--ranks", 2).stdout
    execute(PROGRAM, "minimize", *files, "--steps", 5, cwd=tmp_path)
    start, _ = energy(tmp_path, *files)
    relaxed, _ = energy(tmp_path, files[0], tmp_path / "minimized.gro", files[2])
    assert relaxed["potential_energy"] < start["potential_energy"] - 125 * BOLTZMANN
    (tmp_path / "groups.ndx").write_text("[ All ]\n" + " ".join(map(str, range(1, 126))))
    write_beads(tmp_path, tc_grps="All", tau_t=1, ref_t=300)
    script = (
        "import tessera\n"
        "files = 'topol.top', 'run.mdp', 'conf.gro'\n"
        "simulation = tessera.Simulation(*files, index='groups.ndx', device='cpu')\n"
        "print(simulation.measure().potential_energy)\n"
        "simulation.step(3)\n"
    )
    done = execute(*WITH_ASAN, sys.executable, "-c", script, env=WITH_PACKAGE, cwd=tmp_path)
    assert float(done.stdout) == pytest.approx(start["potential_energy"], rel=1e-4)
