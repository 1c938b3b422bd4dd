"""Bad input gives one clear message and the right status, on every rank."""

import gzip
import re

import openmm
import pytest
from conftest import ASAN, MPIRUN, PROGRAM, call, error_of, execute, save
from mixed_system import MixedSystem

SYSTEM, STATE, INTEGRATOR = range(3)


def replace(pattern, text):
    def edit(path):
        changed, count = re.subn(pattern, text, path.read_text(), count=1)
        assert count == 1
        path.write_text(changed)

    return edit


def offset(target, name="a"):
    parameters = f'<GlobalParameters><Parameter name="{name}" default="1"/></GlobalParameters>'
    offsets = f'<ParticleOffsets><Offset {target} q="1" sig="0" eps="0"/></ParticleOffsets>'
    return replace("<GlobalParameters/>", parameters + offsets)


def torsion_map(energies, number=0):
    atoms = " ".join(f'{side}{k + 1}="{k}"' for side in "ab" for k in range(4))
    values = '<Energy e="1"/>' * energies
    return replace(
        "<Forces>",
        f'<Forces><Force type="CMAPTorsionForce" version="2"><Maps><Map size="2">{values}</Map>'
        f'</Maps><Torsions><Torsion {atoms} map="{number}"/></Torsions></Force>',
    )


def site(mass, parents):
    element = f'<TwoParticleAverageSite {parents} w1=".5" w2=".5"/>'
    return replace("<Particle mass[^/]*/>", f'<Particle mass="{mass}">{element}</Particle>')


BAROSTAT = (
    '<Force type="MonteCarloBarostat" version="1" pressure="1" temperature="9" frequency="9"/>'
)
NONBONDED = '<Force type="NonbondedForce" version="4" method="2" cutoff=".5" ewaldTolerance=".1"/>'


def cut(path):
    path.write_bytes(path.read_bytes()[:5000])


def cut_gzip(path):
    path.write_bytes(gzip.compress(path.read_bytes())[:-4])


def in_latin_1(path):
    path.write_text(path.read_text().replace('name="', 'name="Å'), encoding="latin-1")


def write(content):
    return lambda path: path.write_bytes(content)


def make_folder(path):
    path.unlink()
    path.mkdir()


FOR_EVERY_RANK_COUNT = {
    "missing": (STATE, lambda path: path.unlink(), r"state.xml: cannot open it: No such file"),
    "cut": (SYSTEM, cut, r"system.xml:\d+: the file is cut short"),
    "malformed": (STATE, replace("<Position ", "<Position < "), r"state.xml:9: malformed XML"),
    "unknown force": (
        SYSTEM,
        replace('type="HarmonicAngleForce"', 'type="AmoebaVdwForce"'),
        r"system.xml:\d+: the force AmoebaVdwForce is not supported",
    ),
    "atom count": (STATE, replace("<Position .*", ""), r"state.xml:8: the State has \d+ positions"),
    "long cutoff": (
        SYSTEM,
        replace('cutoff=".7"', 'cutoff=".76"'),
        r"xml:\d+: .* over half the box",
    ),
}

OTHERS = {
    "empty": (SYSTEM, write(b""), "not an OpenMM XML file"),
    "pdb": (STATE, write(b"ATOM      1  N   LEU\n"), "state.xml:1: this is not an OpenMM XML file"),
    "force field": (SYSTEM, write(b"<ForceField/>"), "<ForceField> is not an OpenMM System"),
    "folder": (STATE, make_folder, "Is a directory"),
    "cut gzip": (STATE, cut_gzip, "gzip data are cut short"),
    "doctype": (STATE, replace("<State", '<!DOCTYPE a [<!ENTITY b "c">]><State'), "DOCTYPE"),
    "deep": (STATE, replace("<Positions>", "<Forces>" + "<a>" * 99), "nest over 32 deep"),
    "huge tag": (STATE, replace('time="0"', f'time="{"0" * 2**25}"'), "no element starts for over"),
    "malformed long tag": (
        STATE,
        replace("</State>", f"<Forces{' ' * 5 * 2**20}<></State>"),
        "malformed XML",
    ),
    "latin-1": (SYSTEM, in_latin_1, r"system.xml:\d+: .* save the file in UTF-8"),
    "comma": (SYSTEM, replace('cutoff=".7"', 'cutoff="0,7"'), "with a point, not a comma"),
    "nan": (STATE, replace('<Position x="[^"]*"', '<Position x="nan"'), "xml:9: .*not a finite"),
    "far": (STATE, replace('<Position x="[^"]*"', '<Position x="1e300"'), "box lengths from"),
    "typo": (SYSTEM, replace("dispersionCorrection", "dispersion"), "unknown attribute dispersion"),
    "case": (SYSTEM, replace("<Particle mass", "<particle mass"), "<particle> does not belong"),
    "text": (SYSTEM, replace("<Forces>", "<Forces>7"), "stray text"),
    "newer": (SYSTEM, replace('version="4"', 'version="5"'), "version 5 of NonbondedForce"),
    "no box": (STATE, replace("<C .*", ""), "PeriodicBoxVectors> with A, B and C is missing"),
    "turned box": (STATE, replace('(<A x="[^"]*") y="0"', r'\1 y="1"'), "must lie along x"),
    "index": (SYSTEM, replace('(<Bond .*)p1="\\d+"', r'\1p1="99999"'), "no particle 99999"),
    "negative": (SYSTEM, replace('mass="', 'mass="-'), "must not be negative"),
    "exception twice": (SYSTEM, replace("<Exception .*", r"\g<0>\g<0>"), "a second exception"),
    "constraint twice": (SYSTEM, replace("<Constraint .*", r"\g<0>\g<0>"), "is given twice"),
    "broken water": (SYSTEM, replace('<Constraint d="[^"]*"', '<Constraint d=".02"'), "be whole"),
    "method": (SYSTEM, replace('method="4"', 'method="6"'), "from 0 to 5"),
    "switch": (SYSTEM, replace('Function="0"', 'Function="1"'), "switchingDistance is -1"),
    "frozen": (
        SYSTEM,
        replace(r'(mass="[^"]*"/>\s*<Particle mass=")[^"]*("/>\s*</Part)', r"\g<1>0\2"),
        "one with mass to one without",
    ),
    "offset": (
        SYSTEM,
        offset('parameter="b" particle="0"'),
        '"b" is not among the <GlobalParameters>',
    ),
    "offset's particle": (
        SYSTEM,
        offset('parameter="a" particle="99999"'),
        "no particle 99999 for",
    ),
    "parameter's name": (SYSTEM, offset("", name="a=&quot;1&quot; b"), "cannot store a parameter"),
    "short map": (SYSTEM, torsion_map(3), "lacks 1 of its energies"),
    "long map": (SYSTEM, torsion_map(5), "has only 4 energies"),
    "no map": (SYSTEM, torsion_map(4, number=1), "there is no map 1"),
    "two barostats": (SYSTEM, replace("<Forces>", f"<Forces>{2 * BAROSTAT}"), "a second barostat"),
    "nonbonded forces": (
        SYSTEM,
        replace("<Forces>", f"<Forces>{8 * NONBONDED}"),
        "at most 8 NonbondedForces",
    ),
    "attributes": (
        STATE,
        replace("<Positions", "<Positions" + "".join(f' a{k}="0"' for k in range(1025))),
        "over 1024 attributes",
    ),
    "huge mesh": (SYSTEM, replace('Tolerance="[^"]*"', 'Tolerance="1e-18"'), "mesh of .* past the"),
    "site of itself": (SYSTEM, site(0, 'p1="0" p2="1"'), "site 0 depends on itself"),
    "site with mass": (SYSTEM, site(1, 'p1="2" p2="1"'), "site 0 has a mass"),
    "site's parent": (SYSTEM, site(0, 'p1="99999" p2="1"'), "no particle 99999"),
    "integrator": (INTEGRATOR, replace("LangevinMiddle", "DPD"), "DPDIntegrator is not"),
}


def assert_refused(files, problem, ranks):
    which, edit, message = problem
    edit(files[which])
    out = files[0].parent / "out"
    done = call("run", *files, "--steps", 1, "--out", out, "--device", "cpu", ranks=ranks, status=2)
    assert re.search(message, error_of(done))
    assert not out.exists()


@pytest.mark.parametrize("name", FOR_EVERY_RANK_COUNT)
def test_on_three_ranks(water, name):
    assert_refused(water, FOR_EVERY_RANK_COUNT[name], 3)


@pytest.mark.parametrize("name", FOR_EVERY_RANK_COUNT | OTHERS)
def test_alone(water, name):
    assert_refused(water, (FOR_EVERY_RANK_COUNT | OTHERS)[name], 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--step", "5"], "--step is not known"),
        (["--json", "x"], "--json is not an option of run"),
        (["--steps"], "--steps needs a value"),
        (["--steps", "10.000"], 'cannot read "10.000" for --steps'),
        (["--dt", "2"], "write it as --dt 2fs"),
        (["--time", "1,5ns"], "cannot read"),
        (["--steps", "5", "--time", "1ps"], "not both"),
        (["--replicate", "2x2"], "AxBxC"),
        (["--replicate", "9999x9999x9999"], "which is the limit"),
        (["--set", "lambda"], "write it as --set name=value"),
        (["--groups", "0,32"], "write it as --groups 0,2"),
        (["--pressure", "1Pa"], "write it as --pressure 1bar"),
        (["--barostat", "rescale"], "needs --pressure"),
        (["--pressure", "1", "--barostat", "off"], "does not go with"),
        (["--pressure", "1", "--barostat-time", "1ps"], "needs --barostat rescale"),
        (
            ["--pressure", "1", "--barostat", "rescale", "--barostat-time", "9fs"],
            "at least 0.125 ps",
        ),
        (["--pressure", "1", "--temperature", "0"], "a temperature above 0"),
        (["--integrator", "brownian", "--friction", "0/ps"], "a friction above 0"),
        (["--rank-grid", "2x1x1"], "does not fit the 1 ranks"),
        (["--slabs", "2"], "more than the 1 ranks"),
        (["--slabs", "1", "--mesh-strategy", "replicated"], "does not go with"),
        (["--slabs", "1", "--mesh-strategy", "multilevel"], "does not go with"),
        (["--mesh", "pme", "--mesh-strategy", "multilevel"], "does not give OpenMM's own sum"),
        (["--mesh-every", "2", "--dt", "2fs"], "resonate with the bond of particles 0 and 1"),
        (["--mesh-every", "9", "--dt", "0.1fs"], "at most 8 steps"),
        (["--mesh-every", "2", "--integrator", "brownian"], "does not go with Brownian"),
        (["--mesh-levels", "3"], "needs --mesh-strategy multilevel"),
        (["--mesh-levels", "4", "--mesh-strategy", "multilevel"], "--mesh-levels"),
        (["--balance", "yes"], "write it as --balance on|off"),
        (["--timeout", "30"], "write it as --timeout 2min"),
        (["--node-link", "10us,300GB/s"], "write it as --node-link 10us,0.5us,300GB/s"),
        (["--network-link", "10us,1us,0GB/s"], "cannot read"),
    ],
)
def test_options_alone(water, words, message):
    assert message in error_of(call("run", *water, *words, status=2))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--ranks", "0"], "cannot read"),
        (["--ranks", "16385", "--replicate", "9x9x9"], "cannot read"),
        (["--ranks", "5000"], "atoms"),
        (["--ranks", "12", "--ranks-per-node", "8"], "does not divide the 12 ranks"),
        (["--ranks", "12", "--rank-grid", "2x2x2"], "does not fit the 12 ranks"),
    ],
)
def test_plans_alone(water, words, message):
    assert message in error_of(call("plan", *water, *words, status=2))


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#NAME?"])
def test_a_spreadsheets_error_is_no_comment(water, tmp_path, cell):
    offset('parameter="a" particle="0"')(water[SYSTEM])
    (tmp_path / "states").write_text(f"a\n1\n{cell}\n0\n")
    done = call("energy", *water, "--states", tmp_path / "states", status=2)
    assert f'states:3: "{cell}" looks like' in error_of(done)


def test_missing_and_repeated_objects(water):
    assert "is an OpenMM State" in error_of(call("energy", water[SYSTEM], status=2))
    assert "a second State" in error_of(call("energy", *water, water[STATE], status=2))
    assert "OpenMM Integrator" in error_of(call("run", *water[:2], status=2))


@pytest.mark.parametrize(
    ("method", "edit", "words", "message"),
    [
        ("Ewald", None, [], "Ewald needs a box that is and stays rectangular"),
        ("NoCutoff", None, ["--replicate", "2x1x1"], "cannot tile a nonbonded force"),
        ("NoCutoff", None, ["--pressure", "1"], "a barostat needs a periodic box"),
        ("PME", lambda mix: mix.nonbonded.setIncludeDirectSpace(False), ["--mesh", "esp"], "both"),
        ("PME", MixedSystem.wrap_atoms, ["--replicate", "2x1x1"], "cannot tile this periodic term"),
        ("PME", lambda mix: mix.add_far_sites(True), ["--replicate", "2x1x1"], "a SymmetrySite"),
        ("PME", lambda mix: mix.system.addConstraint(0, 2, 0.3), [], "coupled constraints"),
    ],
)
def test_what_cannot_go_together(tmp_path, method, edit, words, message):
    mix = MixedSystem("chain" if edit is MixedSystem.wrap_atoms else "all_bonds_chain")
    if edit:
        edit(mix)
    state = mix.context().getState(positions=True)
    mix.nonbonded.setNonbondedMethod(getattr(openmm.NonbondedForce, method))
    files = save(tmp_path, system=mix.system, state=state)
    words = [*words, "--integrator", "verlet", "--dt", "1fs", "--temperature", 300]
    assert message in error_of(call("bench", *files, *words, ranks=2, status=2))


def test_a_collinear_triangle(tmp_path):
    mix = MixedSystem("ion")
    files = mix.save(tmp_path)
    for a, b, length in (0, 1, 0.5), (1, 2, 0.5), (0, 2, 1):
        mix.system.addConstraint(a, b, length)
    save(tmp_path, system=mix.system)
    assert "enclose no area" in error_of(call("energy", *files[:2], status=2))


def test_no_input_is_overwritten(water):
    before = water[STATE].read_bytes()
    assert "is an input file" in error_of(call("energy", *water, "--json", water[STATE], status=2))
    assert "is an input" in error_of(call("minimize", *water, "--out", water[STATE], status=2))
    assert water[STATE].read_bytes() == before


def test_no_result_is_written_unless_all_can_be(water, tmp_path):
    offset('parameter="a" particle="0"')(water[SYSTEM])
    states, old, new, link = (tmp_path / name for name in ("states", "old", "new", "link"))
    states.write_text("a\n1\n")
    old.write_text("kept")
    link.symlink_to(tmp_path / "target")
    for words, message in (
        (["--states", states, "--forces", states], "states is an input file"),
        (["--forces", new, "--per-particle", new], "two options name the same file"),
    ):
        assert message in error_of(call("energy", *water, "--json", old, *words, status=2))
    assert (states.read_text(), old.read_text(), new.exists()) == ("a\n1\n", "kept", False)
    call("energy", *water, "--json", link)
    assert link.is_symlink() and "potential_energy" in link.read_text()


def test_failed_writes_give_status_3(water):
    done = call("energy", *water, "--forces", "/dev/full", ranks=3, status=3)
    assert "No space left" in error_of(done)
    full = "bash", "-c", 'exec "$0" "$@" > /dev/full', PROGRAM
    assert "standard output" in error_of(execute(MPIRUN, 2, *full, "energy", *water, status=3))


def bomb(opening, unit):
    """4 GiB of text."""
    block = gzip.compress(unit * (2**24 // len(unit)))
    return lambda path: path.write_bytes(gzip.compress(opening) + 256 * block)


def sparse(path):
    with path.open("r+b") as file:
        file.truncate(2**41 + 1)


ROOT_TAG = b'<System type="System" version="1">'
ENTITIES = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(12))
PAST_A_LIMIT = {
    "times its size": bomb(ROOT_TAG + b"<Particles>", b'<Particle mass="1"/>'),
    "no element starts": bomb(b"", b" "),
    "no element starts for": bomb(ROOT_TAG + b"<!--", b"a"),
    "nest over 32": bomb(b'<State type="State" version="1" time="0"><Forces>', b"<a>"),
    "DOCTYPE": lambda path: path.write_text(
        f'<!DOCTYPE a [<!ENTITY e0 "a">{ENTITIES}]><a b="&e12;"/>'
    ),
    "2 TiB": sparse,
}


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_input_past_a_limit_needs_under_a_gigabyte(water, message):
    PAST_A_LIMIT[message](water[SYSTEM])
    # The sanitizer reserves terabytes, so it takes a limit of its own.
    cap = "ASAN_OPTIONS+=:hard_rss_limit_mb=1000" if ASAN else "ulimit -d 1000000"
    capped = "bash", "-c", f'{cap}; exec "$0" "$@"', PROGRAM
    assert message in error_of(execute(MPIRUN, 1, *capped, "energy", *water, status=2))


def test_a_gzipped_pipe_has_a_limit_of_its_own(water):
    piped = "bash", "-c", 'cat "$1" | "$0" energy /dev/stdin "$2"', PROGRAM, *water[:2]
    water[SYSTEM].write_bytes(gzip.compress(water[SYSTEM].read_bytes()))
    execute(MPIRUN, 1, *piped)
    bomb(ROOT_TAG, b"<Forces/>".ljust(2**20))(water[SYSTEM])
    assert "the limit for a pipe" in error_of(execute(MPIRUN, 1, *piped, status=2))


def test_gpu_never_falls_back(water):
    done = call(
        "energy", *water, "--device", "gpu", ranks=2, status=5, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert re.search("GPU|driver", error_of(done))
