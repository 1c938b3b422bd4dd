"""The kernels that are compiled at run time, and their cache. NVRTC needs no GPU."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import openmm
import pytest
from conftest import MPIRUN, PROGRAM, ROOT, call, error_of, execute, reference_context, save
from custom_forces import add_everything, add_positioned_terms
from expressions import SHAPES, bonds_with
from many_body_forces import add_groups, add_many_particles, volume_force
from mixed_system import MixedSystem
from test_implicit_solvent import add_custom

COMPILER = PROGRAM.parent / "tests/compile_kernels"

pytestmark = pytest.mark.skipif(not COMPILER.exists(), reason="built without CUDA")


def compile_kernels(files, cache, capability=90):
    return execute(MPIRUN, 1, COMPILER, capability, *files, env={"TESSERA_CACHE": str(cache)})


def files_of(folder, system, positions):
    context = reference_context(system)
    context.setPositions(positions)
    return save(folder, system=system, state=context.getState(positions=True))


def test_every_kernel_compiles(tmp_path):
    mix = add_everything(MixedSystem("water", "chain"), periodic=True)
    add_positioned_terms(mix)
    source = compile_kernels(mix.save(tmp_path), tmp_path / "cache").stdout
    assert len(re.findall(r"// \d+ bytes", source)) == len(list(tmp_path.glob("cache/*"))) == 10


def test_the_many_body_forces_compile(tmp_path):
    mix = MixedSystem("chain", count=2)
    add_many_particles(mix, 3, "CutoffPeriodic", 0.7, False, "q1*q3").setTypeFilter(0, [0, 1])
    add_groups(mix, [(0, 1, 2)], [(5, 6, 7)], "NoCutoff", 1, "depth*a1*distance(d2,a1)")
    mix.system.addForce(volume_force())
    source = compile_kernels(mix.save(tmp_path), tmp_path / "cache").stdout
    assert (source.count("many_body.cuh"), source.count("volume_term")) == (4, 2)


def test_a_custom_gb_force_compiles(tmp_path):
    mix = MixedSystem("chain")
    add_custom(mix, "CutoffPeriodic")
    source = compile_kernels(mix.save(tmp_path), tmp_path / "cache").stdout
    assert len(re.findall(r"// \d+ bytes", source)) == source.count("custom_gb.cuh") == 2


@pytest.mark.parametrize("capability", [75, 990])
def test_every_operation_compiles_for_the_oldest_gpu_and_for_an_unknown_one(tmp_path, capability):
    letters = str.maketrans({"A": "r", "B": "p", "C": "g", "[": "(", "]": ")"})
    system, positions = bonds_with(["+".join(SHAPES).translate(letters)])
    force = openmm.CustomCompoundBondForce(2, "f(x1,y1)*h(distance(p1,p2))")
    force.addTabulatedFunction("f", openmm.Continuous2DFunction(2, 2, range(4), 0, 1, 0, 1))
    force.addTabulatedFunction("h", openmm.Discrete1DFunction([1, 2]))
    force.addBond([0, 1])
    system.addForce(force)
    source = compile_kernels(files_of(tmp_path, system, positions), tmp_path, capability).stdout
    operations = (ROOT / "src/formula/operations.h").read_text()
    assert set(re.findall(r"tes_(?:do|call)_([A-Z2]+)", source)) == set(
        re.findall(r"X\(([A-Z2]+),", operations)
    )


@pytest.fixture
def spring(tmp_path):
    return files_of(tmp_path, *bonds_with(["g*(r-p)^2"]))


def test_neither_names_nor_values_reach_the_code(tmp_path, spring):
    wanted = compile_kernels(spring, tmp_path / "cache").stdout
    name = '#define"\\{}'
    system, positions = bonds_with([f"g*(r-{name})^2"])
    force = system.getForce(0)
    force.setName("*/ #error")
    force.setPerBondParameterName(0, name)
    force.setGlobalParameterDefaultValue(0, 7)
    force.setBondParameters(0, 0, 1, [0.125])
    assert (
        compile_kernels(files_of(tmp_path, system, positions), tmp_path / "cache").stdout == wanted
    )


def test_like_forces_share_their_code(tmp_path):
    files = files_of(tmp_path, *bonds_with(["g*(r-p)^2", "r"] * 150))
    source = compile_kernels(files, tmp_path / "cache").stdout
    assert set(re.findall(r"tes_formula_(\d+)", source)) == {"0", "1"}


def test_bulky_code_is_called_and_too_much_is_refused(tmp_path):
    files = files_of(tmp_path, *bonds_with([f"sin({k}+r)^g" for k in range(20)]))
    assert "tes_call_SIN" in compile_kernels(files, tmp_path / "cache").stdout
    files = files_of(tmp_path, *bonds_with([f"sin({k}+r)^g" for k in range(500)]))
    assert "limit on a GPU" in error_of(call("plan", *files, "--ranks", 1, status=2))


def entries_of(cache):
    return {path.name: gzip.decompress(path.read_bytes()) for path in cache.iterdir()}


def test_jobs_share_the_cache_and_a_later_one_only_reads_it(tmp_path, spring):
    cache = tmp_path / "a/b"
    with ThreadPoolExecutor() as pool:
        shown = set(pool.map(lambda _: compile_kernels(spring, cache).stdout, range(4)))
    assert len(entries_of(cache)) == 2
    assert cache.stat().st_mode & 0o777 == 0o700
    before = {path.stat().st_ino for path in cache.iterdir()}
    assert {compile_kernels(spring, cache).stdout} == shown
    assert {path.stat().st_ino for path in cache.iterdir()} == before


@pytest.mark.parametrize(
    "spoil",
    [
        lambda own, _: own[:-3],
        lambda own, _: own[:-999] + bytes([own[-999] ^ 1]) + own[-998:],
        lambda own, _: gzip.decompress(own)[:-100],
        lambda _, other: other,
    ],
    ids=["cut", "flipped", "unpacked", "swapped"],
)
def test_a_spoilt_entry_is_compiled_anew(tmp_path, spring, spoil):
    cache = tmp_path / "cache"
    compile_kernels(spring, cache)
    wanted, (own, other) = entries_of(cache), cache.iterdir()
    own.write_bytes(spoil(own.read_bytes(), other.read_bytes()))
    compile_kernels(spring, cache)
    assert entries_of(cache) == wanted


def test_a_cache_that_cannot_be_written_gets_a_note(spring):
    assert "set TESSERA_CACHE" in compile_kernels(spring, spring[0]).stderr
