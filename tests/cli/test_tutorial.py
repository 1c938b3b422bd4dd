"""The tutorial's scripts and commands, as they stand."""

import os
import re
import shlex
import sys

import pytest
from conftest import MPIRUN, PROGRAM, ROOT, WITH_PACKAGE, execute, load, table_of
from gmx import write_peptide


def test_the_tutorial_runs_from_a_pdb_file_to_its_analysis(tmp_path):
    write_peptide(tmp_path / "protein.pdb")
    env = WITH_PACKAGE | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    here = f'mpirun() {{ {shlex.quote(str(MPIRUN))} "${{@:2}}"; }}\n'
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        words = {"python": (sys.executable, "-c", text), "sh": ("bash", "-ec", here + text)}
        done = execute(*words[language], env=env, cwd=tmp_path)
        assert "warning" not in done.stderr

    assert table_of(tmp_path / "held")["temperature"][0] == pytest.approx(300, abs=75)
    assert list(table_of(tmp_path / "released")["parameter_k"]) == [500, 0]
    assert dict(load(tmp_path / "md/final.xml").getParameters()) == {"k": 0}
    assert list(table_of(tmp_path / "md")["step"]) == list(range(100, 151, 10))
    rmsd, kelvin, density = map(float, done.stdout.split()[::2])
    assert 0.02 < rmsd < 2
    assert kelvin == pytest.approx(300, abs=75)
    assert density == pytest.approx(900, abs=100)
