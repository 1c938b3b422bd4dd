"""Systems of 100,000 atoms or more, of which rank 0 holds one molecule of each type."""

import gzip
import os
import re
import threading

import numpy as np
import pytest
from conftest import call, error_of, table_of
from gmx import frames_of, write_mdp

# Each type's positions, and its terms. Between them they have every table that lists atoms by id.
TYPES = {
    "ION": ([[0, 0, 0]], ""),
    "SOL": (
        [[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0.01, 0.01, 0]],
        "[ settles ]\n1 1 0.1 0.1414\n[ virtual_sites3 ]\n4 1 2 3 1 0.1 0.1\n"
        "[ exclusions ]\n1 2 3 4\n2 3 4\n3 4\n",
    ),
    "LIP": (
        [[0, 0, 0], [0.3, 0, 0], [0.3, 0.3, 0]],
        "[ bonds ]\n1 2 1 0.31 900\n2 3 1 0.29 900\n[ angles ]\n1 2 3 2 100 25\n",
    ),
    "NET": (
        [[0, 0, 0], [0.2, 0, 0], [0.2, 0.2, 0], [0.2, 0.2, 0.2]],
        "[ constraints ]\n1 2 1 0.2\n2 3 1 0.2\n3 4 1 0.2\n",
    ),
    "FAR": (
        [[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0.4, 0.4, 0]],
        "[ bonds ]\n1 2 1 0.1 900\n1 3 1 0.1 900\n[ virtual_sites3 ]\n4 1 2 3 1 4 4\n",
    ),
    "ROD": ([[0, 0, 0], [1.3, 0.5, 0.5]], "[ bonds ]\n1 2 1 1.4 90\n"),
    "PIN": (
        [[0, 0, 0], [0.3, 0, 0]],
        "[ bonds ]\n1 2 1 0.3 900\n[ position_restraints ]\n2 1 500 500 500\n",
    ),
}
BLOCKS = [("LIP", 3), ("PIN", 2), *3 * [("SOL", 7000), ("NET", 200), ("FAR", 5), ("LIP", 1500)]]
BLOCKS += [("ROD", 4), ("PIN", 1), ("ION", 800)]
BOX = np.array([[30, 0, 0], [0, 30, 0], [9, -12, 30]])
KEYS = {"coulombtype": "reaction-field", "rcoulomb": 0.9, "rvdw": 0.9, "dt": 0.002, "nsteps": 2}


def topology():
    text = "[ defaults ]\n1 2 no\n[ atomtypes ]\nB 20 0 A 0.3 0.5\nM 0 0 V 0 0\n"
    for name, (positions, terms) in TYPES.items():
        text += f"[ moleculetype ]\n{name} 3\n[ atoms ]\n"
        for k in range(len(positions)):
            kind = "M" if k == 3 and "virtual" in terms else "B"
            text += f"{k + 1} {kind} 1 {name} A{k} 1 {0.2 * (-1) ** k}\n"
        text += terms
    text += "[ system ]\nAll kinds\n[ molecules ]\n" + "".join(f"{n} {c}\n" for n, c in BLOCKS)
    return text + "[ intermolecular_interactions ]\n[ bonds ]\n1 5 6 0.9 50\n"


def structure(shift=0):
    """Molecules on a lattice, with each atom wrapped by itself."""
    names = [name for name, count in BLOCKS for _ in range(count)]
    sites = np.array(list(np.ndindex(30, 30, 30)))[: len(names)] - 0.15 + shift
    x = np.vstack([site + TYPES[name][0] for site, name in zip(sites, names, strict=True)])
    x += np.random.default_rng(1).uniform(-0.001, 0.001, x.shape)
    x -= np.floor(x @ np.linalg.inv(BOX)) @ BOX
    labels = [f"    1{name:5}   A{k}    1" for name in names for k in range(len(TYPES[name][0]))]
    v = np.random.default_rng(2).normal(0, 0.2, x.shape)
    lines = [
        label + "%8.3f%8.3f%8.3f%8.4f%8.4f%8.4f" % tuple(row)  # noqa: UP031
        for label, row in zip(labels, np.hstack([x, v]).tolist(), strict=True)
    ]
    return ["title", str(len(x)), *lines, "30 30 30 0 0 0 0 9 -12", ""]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("large"), structure()
    assert int(lines[1]) > 100000
    (folder / "topol.top").write_text(topology())
    (folder / "conf.gro").write_text("\n".join(lines))
    (folder / "ref.gro").write_text("\n".join(structure(0.05)))
    write_mdp(folder / "run.mdp", **KEYS, nstxout=2, nstfout=2, nstenergy=2)
    words = folder / "topol.top", folder / "run.mdp", "--restraint-positions", folder / "ref.gro"
    return folder, lines, words


def piped(lines, folder):
    """Rank 0 holds every atom that comes through a pipe."""
    pipe = folder / "pipe.gro"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=["\n".join(lines)], daemon=True).start()
    return pipe


def test_it_runs_as_if_rank_0_held_every_atom(large, tmp_path, device):
    """The barostat makes the pressure count the molecules."""
    folder, lines, words = large
    words += "--pressure", "1bar", "--temperature", 300, "--device", device, "--out"
    logs = [
        call("run", gro, *words, tmp_path / name, ranks=3).stdout
        for gro, name in ((piped(lines, tmp_path), "whole"), (folder / "conf.gro", "pieces"))
    ]
    counts = [
        re.findall(r"^(?:system|without mass|pairs  +cutoff|coupled  +\d+ con).*", log, re.M)
        for log in logs
    ]
    assert counts[0] == counts[1]
    logs = [(tmp_path / name / "run.log").read_text() for name in ("whole", "pieces")]
    assert len({tuple(re.findall(r"fingerprint \w+", log)) for log in logs}) == 1
    close = 1e-9 if device == "cpu" else 1e-4
    wanted, found = (table_of(tmp_path / name) for name in ("whole", "pieces"))
    for name in "potential_energy", "temperature", "pressure", "density":
        assert found[name] == pytest.approx(wanted[name], rel=close), name
    wanted, found = (frames_of(tmp_path / name / "trajectory.trr") for name in ("whole", "pieces"))
    for one, other in zip(wanted, found, strict=True):
        assert np.abs(one.x - other.x).max() < 1e-5
        assert np.abs(one.f - other.f).max() < 1e3 * close + 1e-4


def test_the_same_file_saved_otherwise_resumes_and_a_checkpoint_goes_on(large, tmp_path):
    """Only lines of one length can be found without reading the others."""
    folder, lines, words = large
    (tmp_path / "crlf.gro").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    uneven = "\n".join(line + k % 3 * " " for k, line in enumerate(lines)).encode()
    (tmp_path / "uneven.gro.gz").write_bytes(gzip.compress(uneven, 1))
    run = "run", *words, "--select", "LIP or ION", "--final-format", "checkpoint", "--out"
    done = call(*run, tmp_path / "a", folder / "conf.gro", "--steps", 0, ranks=2)
    assert f"trajectory.dcd, of {3 * 4503 + 800} particles" in done.stdout
    assert "resumed" in call(*run, tmp_path / "a", tmp_path / "crlf.gro", ranks=3).stdout
    assert "has all 2" in call(*run, tmp_path / "a", tmp_path / "uneven.gro.gz", ranks=2).stdout

    call(*run, tmp_path / "b", tmp_path / "a/final.checkpoint", "--steps", 0, ranks=2)
    before, after = table_of(tmp_path / "a")[-1], table_of(tmp_path / "b")
    for name in "potential_energy", "kinetic_energy":
        assert after[name] == pytest.approx(before[name], rel=1e-5)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda line: line[:22] + "x" + line[23:], r"error: .*:90001: .* should be atom 89999 of"),
        (lambda line: line[:20] + "  14.000" + line[28:], "error: .* are constrained to 0.1 nm"),
        (lambda line: line[:13] + "B" + line[14:], r"warning: .*:90001: this atom is named B"),
    ],
)
def test_a_fault_far_into_the_file_is_found(large, tmp_path, edit, message):
    _, lines, words = large
    path = tmp_path / "bad.gro"
    path.write_text("\n".join([*lines[:90000], edit(lines[90000]), *lines[90001:]]))
    done = call("energy", path, *words, "--device", "cpu", ranks=2, status=None)
    assert re.search(message, done.stderr if "warning" in message else error_of(done))


def test_a_plan_sees_all_atoms(large, tmp_path):
    folder, lines, words = large
    words += "--ranks", 12, "--device", "cpu"
    rows = [
        re.findall(r"^(?:atoms|ghosts) .*", call("plan", gro, *words).stdout, re.M)
        for gro in (folder / "conf.gro", piped(lines, tmp_path))
    ]
    assert len(rows[0]) == 2
    assert rows[0] == rows[1]
