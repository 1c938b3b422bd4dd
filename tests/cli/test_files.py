"""Files as users save them, and what the commands write."""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import openmm
import pytest
from conftest import MPIRUN, PROGRAM, WITH_PACKAGE, call, error_of, execute, save


def energy(files, tmp_path, **keywords):
    call("energy", *files, "--device", "cpu", "--json", tmp_path / "e.json", **keywords)
    return json.loads((tmp_path / "e.json").read_text(encoding="utf-8"))


def as_oldest_version(text):
    newer = (
        "openmmVersion|stepCount|forceGroup|name|usesPeriodic|alpha|n[xyz]|lj\\w+|recipForceGroup|"
        "useSwitchingFunction|switchingDistance|exceptionsUsePeriodic|includeDirectSpace|"
        "integrationForceGroups"
    )
    text = re.sub(f' ({newer})="[^"]*"|<(GlobalParameters|\\w+Offsets)/>', "", text)
    return re.sub(r' version="\d"', ' version="1"', text).encode()


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "bom and a blank line": lambda text: f"\n{text}".encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "lxml's ASCII": lambda text: text.replace("?>", "encoding='ASCII'?>").encode(),
    "ElementTree's utf8": lambda text: text.replace("?>", "encoding='utf8'?>").encode(),
    "gzip under any name": lambda text: gzip.compress(text.encode()),
    "gzip in parts, padded": lambda text: (
        b"\0\0\n".join(gzip.compress(part.encode()) for part in (text[:1], "", text[1:], ""))
        + bytes(512)
    ),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "one line, no prologue": lambda text: "".join(text.splitlines()[1:]).encode(),
    "another root name": lambda text: re.sub(r"(</?)State\b", r"\1stateCheckpoint", text).encode(),
    "oldest version": as_oldest_version,
    "comments": lambda text: text.replace(">\n", "><!-- <Particle mass='1'/> -->\n").encode(),
    "reordered attributes": lambda text: re.sub(
        r'(<\w+)( \w+="[^"]*")(.*")', r"\1\3\2", text
    ).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_result(water, tmp_path, spelling):
    clean = energy(water, tmp_path)
    for path in water:
        path.write_bytes(SPELLINGS[spelling](path.read_text()))
    assert energy(reversed(water), tmp_path) == clean


@pytest.mark.parametrize("is_piped", [False, True])
def test_text_after_gzip_data_is_refused(water, is_piped):
    water[1].write_bytes(gzip.compress(water[1].read_bytes()) + b"\n<Position/>")
    script = 'cat "$2" | "$0" energy "$1" /dev/stdin' if is_piped else '"$0" energy "$1" "$2"'
    done = execute(MPIRUN, 1, "bash", "-c", script, PROGRAM, *water[:2], status=2)
    assert "something else follows the gzip data" in error_of(done)


def test_a_comma_locale_changes_nothing(water, tmp_path):
    command = ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("no locale definitions")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert energy(water, tmp_path, env=german) == energy(water, tmp_path)
    words = "run", *water, "--seed", 1, "--deterministic", "--dt", "0.5fs", "--out"
    for steps in 2, 4:
        call(*words, tmp_path / "de", "--steps", steps, env=german)
    call(*words, tmp_path / "c", "--steps", 4)
    for name in "energy.csv", "final.xml":
        assert (tmp_path / "de" / name).read_text() == (tmp_path / "c" / name).read_text()


def test_force_names_stay_text(water, water_objects, tmp_path):
    name = 'a "b", \\ <c> %s\tÅ'
    system = openmm.XmlSerializer.clone(water_objects["system"])
    system.getForce(0).setName(name)
    save(tmp_path, system=system)
    assert energy(water, tmp_path)["forces"][0]["name"] == name


def test_options_stand_in_for_an_integrator(water, tmp_path):
    common = ["--steps", "1e1", "--seed", 5, "--device", "CPU", "--out"]
    call("run", *water, *common, tmp_path / "file")
    options = ["--integrator", "Langevin-Middle", "--dt", "0.001PS", "--temperature=300k"]
    call("run", *options, *common, tmp_path / "options", *water[:2])
    assert (tmp_path / "file/final.xml").read_text() == (tmp_path / "options/final.xml").read_text()


def test_seed_zero_picks_one_and_logs_it(water, tmp_path):
    def run(name, *words):
        call("run", *water, "--steps", 2, "--device", "cpu", "--out", tmp_path / name, *words)
        return (tmp_path / name / "final.xml").read_text()

    first = run("a")
    seed = re.search(r"seed +(\d+)", (tmp_path / "a/run.log").read_text())[1]
    assert run("b") != first
    assert run("c", "--seed", seed) == first


SAVE = """
import sys, tessera
with tessera.Simulation(*sys.argv[2:], device="cpu") as simulation:
    simulation.save(sys.argv[1])
    simulation.restore(sys.argv[1])
"""


def test_a_context_is_saved_under_a_long_path(water, tmp_path):
    path = tmp_path / ("a" * 200) / ("b" * 200)
    path.parent.mkdir()
    files = water[0], water[2], water[1]
    execute(MPIRUN, 1, sys.executable, "-c", SAVE, path, *files, env=WITH_PACKAGE)
    assert list(path.parent.iterdir()) == [path]


def test_no_child_process_inherits_the_lock(water, tmp_path):
    lock = tmp_path / "out/lock"
    words = MPIRUN, "1", PROGRAM, "run", *water, "--device", "cpu", "--out", lock.parent
    with subprocess.Popen(
        [*words, "--report-every", "1", "--max-time", "1min"], stdin=subprocess.DEVNULL
    ) as job:
        while job.poll() is None and not (lock.exists() and lock.read_text()):
            time.sleep(0.02)
        process = lock.read_text().split()[1]
        number = execute(
            "find", f"/proc/{process}/fd", "-lname", lock, "-printf", "%f", status=None
        )
        about = Path(f"/proc/{process}/fdinfo/{number.stdout}").read_text()
        os.kill(int(process), signal.SIGUSR1)
    assert int(re.search(r"flags:\s*(\d+)", about)[1], 8) & os.O_CLOEXEC


def test_bench_reports_its_keys(water, tmp_path, device):
    call("bench", *water, "--steps", 8, "--device", device, "--json", tmp_path / "b.json", ranks=2)
    found = json.loads((tmp_path / "b.json").read_text())
    assert (found["ranks"], found["device"]) == (2, device)
    assert found["ns_per_day"] == pytest.approx(86.4 / found["ms_per_step"], rel=1e-4)
    assert {"pairs", "spread", "update"} <= found["phases"].keys()
    assert found["host_bytes"] > 0
    assert (found["device_bytes"] > 0) == (device == "gpu")


def test_bench_times_a_step_of_all_replicas(water, tmp_path, device):
    words = "--steps", 4, "--replicas", 3, "--device", device, "--json", tmp_path / "b.json"
    call("bench", *water, *words, ranks=2)
    found = json.loads((tmp_path / "b.json").read_text())
    assert (found["ranks"], found["replicas"]) == (2, 3)
    assert found["ns_per_day"] == pytest.approx(86.4 / found["ms_per_step"], rel=1e-4)
    assert found["total_ns_per_day"] == pytest.approx(3 * found["ns_per_day"], rel=1e-4)


@pytest.mark.parametrize("command", [[], ["energy"], ["run"], ["bench"], ["plan"], ["links"]])
def test_help_is_printed_once_with_examples(command):
    assert call(*command, "--help", ranks=2).stdout.count("Examples:") == 1


def test_help_takes_a_command():
    assert call("help", "run").stdout == call("run", "--help").stdout


def test_a_thermostat_that_starts_at_rest_gets_a_note(water, tmp_path):
    words = "run", *water, "--steps", 1, "--out"
    assert "all zero" not in call(*words, tmp_path / "warm").stderr
    zero = '<Velocity x="0" y="0" z="0"/>'
    water[1].write_text(re.sub(r"<Velocity [^>]*>", zero, water[1].read_text()))
    assert "velocities are all zero" in call(*words, tmp_path / "cold").stderr
