"""Installs Tessera, and runs the example with each of its parts. pip builds the last commit afresh,
which takes minutes, so those ways need TESSERA_PIP=1."""

import os
import shutil
import sys

import openmm
import pytest
from conftest import MPIRUN, PROGRAM, ROOT, VILLIN, execute, table_of

SCRIPT = """
import sys, tessera
with tessera.Simulation(*sys.argv[1:], seed=1, device="cpu") as simulation:
    simulation.step(10)
    energy = simulation.measure().potential_energy
    open("energy", "w").write(str(energy))
"""


def install_with_pip(way, folder):
    source, venv = folder / "source", folder / "venv"
    execute("git", "clone", ROOT, source)
    execute(sys.executable, "-m", "venv", venv)
    execute(venv / "bin/pip", "install", f"openmm=={openmm.__version__}")
    wanted = f"git+file://{source}"
    if way == "package":
        execute(sys.executable, "-m", "build", "--sdist", "--outdir", folder, source)
        (wanted,) = folder.glob("*.tar.gz")
    execute(venv / "bin/pip", "install", wanted, timeout=1800)
    shutil.rmtree(source)
    prefix = execute(venv / "bin/python", "-c", "import tessera; print(tessera.PREFIX)").stdout
    return venv / "bin", prefix.strip()


def install(way, folder):
    """Returns the folder of the program, and the prefix."""
    if way != "cmake":
        return install_with_pip(way, folder)
    execute("cmake", "--install", PROGRAM.parent, "--prefix", folder / "first")
    moved = (folder / "first").rename(folder / "moved")
    return moved / "bin", moved


def build_with_cmake(project, prefix, folder):
    shutil.copytree(ROOT / "jobs" / project, folder / project)
    execute(
        "cmake", "-S", folder / project, "-B", folder / project, f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    execute("cmake", "--build", folder / project)
    return folder / project


def build_with_pkg_config(source, prefix, product):
    where = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = execute("pkg-config", "--cflags", "--libs", "tessera", env=where).stdout.split()
    execute("cc", shutil.copy(source, product.with_suffix(".c")), "-o", product, *flags)
    return product


@pytest.mark.parametrize("way", ["cmake", "package", "git"])
def test_an_installation_runs_the_example(way, tmp_path):
    if way != "cmake" and not os.environ.get("TESSERA_PIP"):
        pytest.skip("TESSERA_PIP is not set")
    programs, prefix = install(way, tmp_path)
    clients = [
        build_with_cmake("client", prefix, tmp_path) / "client",
        build_with_pkg_config(ROOT / "jobs/client/client.c", prefix, tmp_path / "plain"),
    ]
    linked = build_with_pkg_config(ROOT / "src/main.c", prefix, tmp_path / "linked")
    field = (
        "--plugin",
        build_with_cmake("plugins", prefix, tmp_path) / "libfield.so",
        "--plugin-arguments",
        "0,0,0",
    )
    options = "--seed", 1, "--device", "cpu"
    for ranks in 1, 2:
        found = []
        for program, more in (programs / "tessera", ()), (linked, field):
            out = tmp_path / f"{program.name}-{ranks}"
            execute(
                MPIRUN, ranks, program, "run", *VILLIN, *options, *more, "--steps", 10, "--out", out
            )
            found += [table_of(out)["potential_energy"][-1]]
        for client in clients:
            found += [
                float(execute(MPIRUN, ranks, client, *VILLIN, 10, *options).stdout.split()[-4])
            ]
        if way != "cmake":
            execute(MPIRUN, ranks, programs / "python", "-c", SCRIPT, *VILLIN, cwd=tmp_path)
            found += [float((tmp_path / "energy").read_text())]
        assert found == pytest.approx([found[0]] * len(found), rel=1e-7)
    if way != "cmake":
        script = ROOT / "tests/platform/scripts/annealing.py"
        done = execute(MPIRUN, 2, programs / "python", "-m", "tessera.openmm", script, cwd=tmp_path)
        assert float(done.stdout.split()[-1]) == pytest.approx(400, rel=0.2)
    for binary in programs / "tessera", linked:
        assert str(ROOT / "build") not in execute("ldd", binary).stdout
