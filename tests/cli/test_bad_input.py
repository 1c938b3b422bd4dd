"""Bad input gives one clear message and the right status, on every rank."""

import gzip
import re

import openmm
import pytest
from conftest import call, error_of, save

SYSTEM, STATE, INTEGRATOR = range(3)


def replace(pattern, text):
    def edit(path):
        changed, count = re.subn(pattern, text, path.read_text(), count=1)
        assert count == 1
        path.write_text(changed)

    return edit


def cut(path):
    path.write_bytes(path.read_bytes()[:5000])


def cut_gzip(path):
    path.write_bytes(gzip.compress(path.read_bytes())[:-4])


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
        replace('type="HarmonicAngleForce"', 'type="DrudeForce"'),
        r"system.xml:\d+: the force DrudeForce is not supported",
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
    "method": (SYSTEM, replace('method="4"', 'method="5"'), "method LJPME is not supported"),
    "switch": (SYSTEM, replace('Function="0"', 'Function="1"'), "useSwitchingFunction"),
    "periodic bonds": (SYSTEM, replace('usesPeriodic="0"', 'usesPeriodic="1"'), "usesPeriodic"),
    "frozen": (SYSTEM, replace('mass="[^"]*"', 'mass="0"'), "frozen particles are not supported"),
    "huge mesh": (SYSTEM, replace('Tolerance="[^"]*"', 'Tolerance="1e-18"'), "mesh of .* past the"),
    "site": (
        SYSTEM,
        replace("(<Particle mass[^/]*)/>", r"\1><OutOfPlaneSite/></Particle>"),
        r"virtual sites \(OutOfPlaneSite\)",
    ),
    "integrator": (INTEGRATOR, replace("LangevinMiddle", "Brownian"), "BrownianIntegrator is not"),
    "groups": (INTEGRATOR, replace('Groups="-1"', 'Groups="2"'), "integrationForceGroups"),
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
        (["--rank-grid", "2x1x1"], "does not fit the 1 ranks"),
        (["--slabs", "2"], "more than the 1 ranks"),
        (["--slabs", "1", "--mesh-strategy", "replicated"], "does not go with"),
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


def test_missing_and_repeated_objects(water):
    assert "is an OpenMM State" in error_of(call("energy", water[SYSTEM], status=2))
    assert "a second State" in error_of(call("energy", *water, water[STATE], status=2))
    assert "OpenMM Integrator" in error_of(call("run", *water[:2], status=2))


def test_barostat_has_no_energy_but_stops_a_run(water, water_objects, tmp_path):
    system = openmm.XmlSerializer.clone(water_objects["system"])
    system.addForce(openmm.MonteCarloBarostat(1, 300))
    save(tmp_path, system=system)
    assert "MonteCarloBarostat" in call("energy", *water).stdout
    assert "MonteCarloBarostat is not supported" in error_of(call("run", *water, status=2))


def test_constraint_networks_are_refused(water, water_objects, tmp_path):
    system = openmm.XmlSerializer.clone(water_objects["system"])
    x = water_objects["state"].getPositions(asNumpy=True)._value
    system.addConstraint(3, 6, float(((x[3] - x[6]) ** 2).sum() ** 0.5))
    save(tmp_path, system=system)
    assert "AllBonds" in error_of(call("energy", *water, status=2))


def test_nothing_is_overwritten(water, tmp_path):
    run = ["run", *water, "--steps", 1, "--out", tmp_path / "a/b"]
    call(*run)
    before = (tmp_path / "a/b/final.xml").read_bytes(), water[STATE].read_bytes()
    assert "an earlier run" in error_of(call(*run, ranks=2, status=2))
    assert "is an input file" in error_of(call("energy", *water, "--json", water[STATE], status=2))
    assert before == ((tmp_path / "a/b/final.xml").read_bytes(), water[STATE].read_bytes())


def test_failed_writes_give_status_3(water):
    done = call("energy", *water, "--forces", "/dev/full", ranks=3, status=3)
    assert "No space left" in error_of(done)
    assert "cannot write" in error_of(
        call("run", *water, "--out", water[0] / "x", ranks=3, status=3)
    )


def test_instability_gives_status_4(water, tmp_path):
    done = call("run", *water, "--dt", "25fs", "--out", tmp_path / "out", ranks=3, status=4)
    assert "unstable at step" in error_of(done)
    assert "unstable at step" in (tmp_path / "out/run.log").read_text()


def test_gpu_never_falls_back(water):
    done = call(
        "energy", *water, "--device", "gpu", ranks=2, status=5, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert re.search("GPU|driver", error_of(done))
