"""The library and its plug-ins from outside. tests/library has the tests that run inside MPI."""

import ctypes
import re
import sys

import numpy as np
import openmm
import parmed
import pytest
from conftest import (
    MPIRUN,
    PROGRAM,
    ROOT,
    WITH_PACKAGE,
    call,
    energy,
    error_of,
    execute,
    load,
    plain,
    reference_context,
    table_of,
)
from openmm import app

BUILD = PROGRAM.parent
FIELD, OBSERVER = (BUILD / f"jobs/plugins/lib{name}.so" for name in ("field", "observer"))


@pytest.fixture
def tessera(monkeypatch):
    """For what needs no MPI, which would spoil this process for mpirun."""
    monkeypatch.syspath_prepend(BUILD / "python")
    monkeypatch.setenv("MPLBACKEND", "agg")
    return __import__("tessera")


def compile_c(source, product, *flags):
    execute("mpicc", f"-I{ROOT}/include", "-x", "c", source, "-x", "none", "-o", product, *flags)
    return product


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_python_package(device, ranks):
    """On a shared GPU, every simulation takes NCCL long to start."""
    some = (
        ["-k", "field_is or callback or side_by_side or fresh_simulation"]
        if device == "gpu" and ranks > 1
        else []
    )
    pytest_words = "-m", "pytest", "-q", "-p", "world", "tests/library", "--device", device, *some
    done = execute(
        MPIRUN, ranks, sys.executable, *pytest_words, env=WITH_PACKAGE, cwd=ROOT, status=None
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_library_exports_its_header_and_nothing_else():
    listing = execute("nm", "-D", "--defined-only", BUILD / "lib/libtessera.so").stdout
    declared = re.findall(
        r"^(?!typedef)\w[\w *]*[ *](tes_\w+)\(", (ROOT / "include/tessera.h").read_text(), re.M
    )
    assert {line.split()[-1] for line in listing.splitlines()} == set(declared)


def test_pythons_structs_are_the_headers(tessera, tmp_path):
    native, checks = tessera._native, ["#include <tessera.h>"]
    structs = {name: kind for name, kind in vars(native).items() if name.startswith("tes_")}
    for name, kind in structs.items():
        checks += [f'_Static_assert(sizeof({name}) == {ctypes.sizeof(kind)}, "");']
        for member, _ in kind._fields_:
            checks += [
                f'_Static_assert(offsetof({name}, {member}) == {getattr(kind, member).offset}, "");'
            ]
    for field, (bit, _) in native.FIELDS.items():
        checks += [f'_Static_assert(TES_FIELD_{field.upper()} == {bit}, "");']
    assert len(structs) == 14
    (tmp_path / "checks.c").write_text("\n".join(checks))
    compile_c(tmp_path / "checks.c", tmp_path / "checks.o", "-c")


def test_the_version_names_the_libraries():
    assert re.fullmatch(r"tessera [\d.]+, .*MPI.*CUDA.*NCCL.*\n", call("--version", ranks=2).stdout)


def test_a_run_with_plugins_resumes_exactly(water, tmp_path, device):
    def run(out, steps, field="0,0,90", status=0):
        plugins = (
            "--plugin",
            FIELD,
            "--plugin-arguments",
            field,
            "--plugin",
            OBSERVER,
            f"--plugin-arguments=7 ids,positions {tmp_path / out}.txt",
        )
        words = (
            "--seed",
            1,
            "--deterministic",
            "--report-by-force",
            "--report-every",
            10,
            "--device",
            device,
        )
        return call(
            "run",
            *water,
            *plugins,
            *words,
            "--steps",
            steps,
            "--out",
            tmp_path / out,
            ranks=2,
            status=status,
        )

    run("cut", 25)
    run("cut", 50)
    run("whole", 50)
    for name in "{}.txt", "{}/final.xml":
        assert (tmp_path / name.format("cut")).read_text() == (
            tmp_path / name.format("whole")
        ).read_text()
    assert set(np.loadtxt(tmp_path / "cut.txt")[:, 0]) == set(range(0, 50, 7))
    assert "ElectricField" in table_of(tmp_path / "cut").dtype.names[-1]
    assert "--plugin-arguments 0,0,90" in error_of(run("cut", 60, "0,0,91", status=2))
    (tmp_path / "cut.txt").write_text("")
    assert "Observer" in error_of(run("cut", 60, status=2))


def test_the_minimiser_feels_a_plugin(water, tmp_path, device):
    field, found = ["--plugin", FIELD, "--plugin-arguments", "0,0,500", "--device", device], []
    for words in field, []:
        call("minimize", *water, *words, "--steps", 60, "--out", tmp_path / "low.xml")
        found += [energy(tmp_path, water[0], tmp_path / "low.xml", *field)[0]["forces"][-1]]
    assert (found[0]["type"], found[0]["name"]) == ("PluginForce", "ElectricField")
    assert found[0]["energy"] < found[1]["energy"] - 500


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--plugin", "missing.so"], 2, "missing.so: cannot open"),
        (["--plugin", BUILD / "lib/libtessera.so"], 2, "lacks tes_plugin_open"),
        (["--plugin", FIELD], 2, "give the field as"),
        (["--plugin-arguments", "1"], 2, "must follow a --plugin"),
        (["--plugin", OBSERVER, "--plugin-arguments", "1 spins out"], 2, "write them as"),
        (["--plugin", OBSERVER, "--plugin-arguments", "1 ids /no/such"], 3, "Observer: /no/such"),
    ],
)
def test_a_bad_plugin_gives_one_error(water, words, status, message):
    assert message in error_of(
        call("bench", *water, *words, "--device", "cpu", ranks=3, status=status)
    )


def test_export_writes_a_simulation_as_it_is_now(tessera, tmp_path):
    system, force = openmm.System(), openmm.CustomExternalForce("k*x^2")
    system.addParticle(1)
    system.addForce(force)
    force.addGlobalParameter("k", 1)
    force.addParticle(0)
    context = reference_context(system, openmm.NoseHooverIntegrator(300, 10, 0.002))
    context.setPositions([(1, 0, 0)])
    context.setParameter("k", 40)
    context.getIntegrator().step(9)
    files = tessera.export(context, tmp_path / "new/folder")
    wanted = plain(context.getState(energy=True).getPotentialEnergy())
    assert energy(tmp_path, *files)[0]["potential_energy"] == pytest.approx(wanted)
    assert load(files[1]).getStepCount() == 9


def test_plot_draws_the_table_of_a_run_in_progress(tessera, tmp_path):
    text = '\ufeffstep,time,potential_energy,"a, $b"\r\n0,0,-1,5\r\n\r\n10,0.02,-2,6\r\n20,0.0'
    (tmp_path / "energy.csv").write_text(text, encoding="utf-8")
    (axis,) = tessera.plot(tmp_path).axes
    assert axis.lines[0].get_xydata().tolist() == [[0, -1], [0.02, -2]]
    tessera.plot(tmp_path / "energy.csv", ["a, $b"]).savefig(tmp_path / "plot.png")
    with pytest.raises(tessera.Error, match="no column pressure"):
        tessera.plot(tmp_path, ["pressure"])


def example(page, language, folder):
    """All such blocks of a page, as one file."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    assert blocks
    (folder / "example").write_text("\n".join(blocks))
    return folder / "example"


def write_foreign_files(folder):
    """Water, as Amber, CHARMM and GROMACS keep it."""
    force_field = app.ForceField("tip3p.xml")
    for name, edge in ("solvated.pdb", 2.1), ("input.pdb", 2.5):
        modeller = app.Modeller(app.Topology(), [])
        modeller.addSolvent(force_field, boxSize=openmm.Vec3(edge, edge, edge))
        app.PDBFile.writeFile(modeller.topology, modeller.positions, str(folder / name))
    system = force_field.createSystem(modeller.topology, nonbondedMethod=app.PME, rigidWater=False)
    structure = parmed.openmm.load_topology(modeller.topology, system, modeller.positions)
    for kind in "prmtop", "inpcrd", "top", "gro", "psf":
        structure.save(str(folder / f"input.{kind}"))
    restraint = "#ifdef POSRES\n[ position_restraints ]\n1 1 1000 1000 1000\n#endif\n[ system ]"
    top = folder / "input.top"
    top.write_text(top.read_text().replace("[ system ]", restraint))
    parameters = parmed.charmm.CharmmParameterSet.from_structure(structure)
    parameters.write(top=str(folder / "input.rtf"), par=str(folder / "input.prm"))


def test_the_examples_of_coming_from_openmm(tmp_path):
    write_foreign_files(tmp_path)
    done = execute(
        MPIRUN,
        1,
        sys.executable,
        example("openmm.md", "python", tmp_path),
        env=WITH_PACKAGE,
        cwd=tmp_path,
    )
    assert list(table_of(tmp_path / "trial")["step"]) == list(range(0, 101, 20))
    assert (tmp_path / "trial.png").stat().st_size > 0
    stepped = plain(app.PDBFile(str(tmp_path / "stepped.pdb")).getPositions(asNumpy=True))
    assert np.ptp(stepped) == pytest.approx(2.3, abs=0.5)
    tutorial = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    folders = [path.name for path in tmp_path.iterdir() if path.is_dir()]
    assert not [name for name in folders if re.search(rf"\b{name}/|--out {name}\b", tutorial)]
    assert "PositionRestraints" in (tmp_path / "gromacs/system.xml").read_text()
    found = re.findall(r"^potential energy +(\S+)", done.stdout, re.M)
    grids = re.findall(r"PME, .* (\d+) x (\d+) x (\d+) points", done.stdout)[-3:]
    for name, text, grid in zip(("amber", "charmm", "gromacs"), found, grids, strict=True):
        system = load(tmp_path / name / "system.xml")
        # The Reference platform does not round its grid up.
        (force,) = (one for one in system.getForces() if isinstance(one, openmm.NonbondedForce))
        if name == "charmm":
            assert force.getUseSwitchingFunction()
            assert plain(force.getSwitchingDistance()) == 1.0
            assert plain(force.getCutoffDistance()) == 1.2
        alpha = force.getPMEParametersInContext(reference_context(system))[0]
        force.setPMEParameters(alpha, *map(int, grid))
        context = reference_context(system)
        context.setState(load(tmp_path / name / "state.xml"))
        assert float(text) == pytest.approx(
            plain(context.getState(energy=True).getPotentialEnergy()), rel=1e-5
        )


def test_the_examples_of_the_python_package(water, tmp_path):
    words = sys.executable, "-m", "mpi4py", example("python.md", "python", tmp_path)
    execute(MPIRUN, 3, *words, env=WITH_PACKAGE, cwd=tmp_path)
    assert (tmp_path / "checkpoint").read_bytes().startswith(b"Tessera checkpoint 3")


def test_the_examples_in_c(water, water_objects, tmp_path):
    library = BUILD / "lib/libtessera.so", f"-Wl,-rpath,{BUILD}/lib"
    client = compile_c(example("library.md", "c", tmp_path), tmp_path / "client", *library)
    call("run", *water, "--seed", 1, "--steps", 50, "--out", tmp_path / "out")
    printed = execute(MPIRUN, 1, client, cwd=tmp_path).stdout.split()[0]
    assert float(printed) == pytest.approx(table_of(tmp_path / "out")["temperature"][-1], abs=0.1)

    plugin = compile_c(
        example("plugins.md", "c", tmp_path), tmp_path / "libgravity.so", "-shared", "-fPIC"
    )
    found = energy(tmp_path, *water, "--plugin", plugin, "--device", "cpu", ranks=2)[0]["forces"][
        -1
    ]
    heights = plain(water_objects["state"].getPositions(asNumpy=True))[:, 2]
    masses = [plain(water_objects["system"].getParticleMass(k)) for k in range(len(heights))]
    assert found["energy"] == pytest.approx(heights @ masses)
