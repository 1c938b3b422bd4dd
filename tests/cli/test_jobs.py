"""The cluster scripts, on this host. Slurm's variables and a node's hardware are mocked."""

import json
import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import MPIRUN, PROGRAM, ROOT, call, error_of, execute

JOBS = ROOT / "jobs"


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def submit(folder, script, *words, status=0, device=("--device", "cpu"), more=None):
    slurm = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_JOB_ID": "7"}
    open_mpi = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_ras": "^slurm",
        "OMPI_MCA_plm": "^slurm",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
    }
    env = slurm | open_mpi | {"TESSERA_ROOT": str(ROOT), "TESSERA": str(PROGRAM)}
    env["PATH"] = f"{folder / 'bin'}:{os.environ['PATH']}"
    env |= more or {}
    command = "bash", "-c", 'echo $$ >batch.pid; exec bash "$@"', "-"
    path = JOBS / f"slurm/{script}.sbatch"
    return execute(*command, path, *words, *device, env=env, cwd=folder, status=status)


def test_a_job_requeues_itself_until_it_is_done(water, tmp_path):
    write_script(tmp_path / "bin/scontrol", 'echo "$@" >>asked')
    with ThreadPoolExecutor() as pool:
        job = pool.submit(submit, tmp_path, "requeue", *water, "--report-every", 5)
        while not (tmp_path / "out/energy.csv").exists() and not job.done():
            time.sleep(0.01)
        os.kill(int((tmp_path / "batch.pid").read_text()), signal.SIGUSR1)
        steps = int(re.search(r"stopped after (\d+)", job.result().stderr)[1])
    submit(tmp_path, "requeue", *water, "--steps", steps + 5)
    assert (tmp_path / "out/final.xml").exists()
    submit(tmp_path, "requeue", *water, "--seed", 1, status=2)
    assert (tmp_path / "asked").read_text() == "requeue 7\n"


def test_replicas_share_the_ranks(water, tmp_path):
    submit(tmp_path, "replicas", 3, *water, "--steps", 2)
    assert "3 on 2 rank(s): 1 or 2 on each" in (tmp_path / "out/run.log").read_text()
    assert (tmp_path / "out/replica-2/final.xml").exists()


@pytest.mark.parametrize("script", ["one-node", "many-nodes"])
def test_runs(water, tmp_path, script):
    """With NCCL_DEBUG set, NCCL writes to the standard output."""
    chatty = write_script(tmp_path / "chatty", f'echo NCCL version 2.28.9\nexec {PROGRAM} "$@"')
    submit(tmp_path, script, *water, "--steps", 4, "--out", "a run", more={"TESSERA": str(chatty)})
    log = (tmp_path / "a run/run.log").read_text()
    assert "ranks        2," in log
    assert ("--node-link" in log) == (script == "many-nodes")


@pytest.mark.parametrize("script", sorted(path.stem for path in JOBS.glob("slurm/*.sbatch")))
def test_a_script_never_falls_back_to_cpus(water, tmp_path, script):
    words = {"weak-scaling": ["1x1x1"], "replicas": [3]}.get(script, []) + water
    done = submit(tmp_path, script, *words, status=5, device=(), more={"CUDA_VISIBLE_DEVICES": ""})
    assert "cannot use a GPU" in error_of(done)
    assert "#SBATCH --mem=0\n" in (JOBS / f"slurm/{script}.sbatch").read_text()


def test_other_mpis_start_under_srun(tmp_path):
    write_script(tmp_path / "bin/mpirun", "echo HYDRA build details")
    write_script(tmp_path / "bin/srun", 'echo "$@"')
    slurm = {"SLURM_NTASKS": "8", "SLURM_NTASKS_PER_NODE": "4", "SLURM_CPUS_ON_NODE": "64"}
    shown = submit(tmp_path, "strong-scaling", "a.xml", device=(), more=slurm).stdout
    sizes = re.findall(
        r"ntasks=(\d+) --nodes=(\d+) --ntasks-per-node=(\d+) --cpus-per-task=16", shown
    )
    assert ["".join(size) for size in sizes] == ["111", "212", "414", "824"]


@pytest.mark.parametrize(("kind", "words", "growth"), [("strong", [], 1), ("weak", ["1x2x1"], 2)])
def test_scaling_becomes_a_table_and_a_plot(water, tmp_path, kind, words, growth):
    submit(tmp_path, f"{kind}-scaling", *words, *water, "--steps", 4)
    files = [tmp_path / f"{kind}-7/{ranks}.json" for ranks in (1, 2)]
    one, two = (json.loads(path.read_text()) for path in files)
    assert two["atoms"] == growth * one["atoms"]
    call("plan", *water, "--ranks", 4, "--json", tmp_path / "plan.json")

    plot = tmp_path / "plot.png"
    table = execute(JOBS / "scaling", tmp_path / "plan.json", *files[::-1], "--plot", plot).stdout
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    assert [row[:2] for row in rows] == [["measured", "1"], ["measured", "2"], ["projected", "4"]]
    assert rows[1][-1] == f"{growth / 2 * one['ms_per_step'] / two['ms_per_step']:.0%}"
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_validate_fails_a_run_that_is_too_short_and_plots_it(tmp_path):
    """The water has no time to leave its lattice."""
    words = "--only", "argon", "thermostats", "--length", 0.002, "--plot", tmp_path / "plot.png"
    done = execute(JOBS / "validate", *words, "--device", "cpu", "--tessera", PROGRAM, status=1)
    rows = done.stdout.splitlines()[2:]
    assert len(rows) == 20
    assert f"{sum(row.endswith('| NO |') for row in rows)} of 20 checks failed" in done.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_validation_finds_a_known_slope_and_its_error(monkeypatch):
    monkeypatch.syspath_prepend(JOBS)
    from validation.estimates import jackknife, log_ratio_slope

    first, second = np.random.default_rng(1).normal([[20], [19.7]], 0.5, (2, 10000))
    slope, error = jackknife(log_ratio_slope, first, second)
    assert slope == pytest.approx(-0.3 / 0.5**2, abs=3 * error)
    assert jackknife(np.mean, first)[1] == pytest.approx(0.005, rel=0.4)


def test_scaling_names_a_foreign_file(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    assert (
        "other.json is not" in execute(JOBS / "scaling", tmp_path / "other.json", status=1).stderr
    )


def test_benchmark_makes_and_keeps_its_production_inputs(tmp_path):
    text = (
        f'[[ $1 == bench ]] && zgrep -o \' cutoff="[^"]*"\' "$2" >>{tmp_path}/cutoffs\n'
        f'[[ $1 == bench ]] && set -- "${{@/2x2x2/1x1x1}}"\nexec {PROGRAM} "$@"'
    )
    words = sys.executable, JOBS / "benchmark", JOBS / "villin", "--production", tmp_path / "made"
    words += "--tessera", write_script(tmp_path / "untiled", text), "--device", "cpu", "--steps", 1
    done = execute(*words, "--only", "dhfr", "peptide", "martini", "--equilibration-steps", 100)
    assert len(done.stdout.splitlines()) == 2 + 4
    assert "needs --martini" in done.stderr
    cutoffs = re.findall(r'"(.*)"', (tmp_path / "cutoffs").read_text())
    assert list(map(float, cutoffs)) == [1.0, 1.2, 0.9, 0.9]

    state = (tmp_path / "made/peptide/state.xml").read_text()
    assert "tripeptide" in execute(*words, "--only", "peptide").stdout
    assert (tmp_path / "made/peptide/state.xml").read_text() == state


def selfcheck(folder, files, device, program, status):
    options = "--launcher", f"{MPIRUN} {{ranks}}", "--device", device, "--tessera", program
    options += "--steps", 2
    return execute(JOBS / "selfcheck", 2, *files, *options, cwd=folder, status=status).stdout


def test_selfcheck_passes_and_measures(water, tmp_path, device):
    shown = selfcheck(tmp_path, water, device, PROGRAM, 0)
    assert shown.count("ok  ") == 18
    assert shown.count("ms a step") == 7
    assert "multilevel, direct: " in shown
    assert "auto takes" in shown
    assert "--node-link" in shown


def test_selfcheck_sees_ranks_that_differ(water, tmp_path):
    text = (
        f'[[ $OMPI_COMM_WORLD_SIZE$1$* == 2energy*slabs* ]] && set -- "$@" --mesh pme\n'
        f'[[ $* == *replicated*direct* ]] && set -- "$@" --ranks-per-node 1\n'
        f'[[ $* == *multilevel* ]] && set -- "$@" --mesh pme\nexec {PROGRAM} "$@"'
    )
    shown = selfcheck(tmp_path, water, "cpu", write_script(tmp_path / "faulty", text), 1)
    assert "FAILED slabs, mpi, RMS force" in shown
    assert "replicated, direct is left out" in shown
    assert "multilevel is left out" in shown


@pytest.mark.parametrize(
    ("node_rank", "visible", "gpu", "port"),
    [
        ({"SLURM_LOCALID": "0"}, "", 0, "mlx5_1:1"),
        ({"SLURM_LOCALID": "1"}, "", 1, "mlx5_0:1"),
        ({"SLURM_LOCALID": "0"}, "1", 1, "mlx5_0:1"),
        ({"SLURM_LOCALID": "0", "MPI_LOCALRANKID": "1"}, "", 1, "mlx5_0:1"),
        ({"SLURM_LOCALID": "0"}, "2", 2, "mlx5_0:1"),
        ({"SLURM_LOCALID": "0"}, "3", 2, ""),
    ],
)
def test_bind_takes_the_nearest_cores_and_port(tmp_path, node_rank, visible, gpu, port):
    """The cores of GPU 2 are not the job's, and GPU 3 is not in the PCI tree."""
    own = os.sched_getaffinity(0)
    cores = {min(own)}, {max(own)}, own

    def attach(link, switch, place):
        device = tmp_path / f"devices/pci0000:{switch}0/switch" / place
        device.mkdir(parents=True)
        (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / link).symlink_to(device)
        return device

    for k, near in enumerate([f"{min(own)},9000-9003", max(own), "9004-9007"]):
        device = attach(f"bus/pci/devices/0000:{k}b:00.0", min(k, 1), f"gpu{k}")
        (device / "local_cpulist").write_text(f"{near}\n")
    ports = [
        (1, "4: ACTIVE", "InfiniBand"),
        (0, "4: ACTIVE", "InfiniBand"),
        (1, "1: DOWN", "InfiniBand"),
        (1, "4: ACTIVE", "Ethernet"),
    ]
    for k, (switch, state, layer) in enumerate(ports):
        first = attach(f"class/infiniband/mlx5_{k}", switch, f"nic{k}") / "ports/1"
        first.mkdir(parents=True)
        (first / "state").write_text(state + "\n")
        (first / "link_layer").write_text(layer + "\n")
    write_script(
        tmp_path / "bin/nvidia-smi", '[[ $1 == -i ]] && echo "00000000:$2B:00.0" || seq 0 1'
    )

    env = node_rank | {
        "SYSFS": str(tmp_path),
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "CUDA_VISIBLE_DEVICES": visible,
        "UCX_NET_DEVICES": "",
    }
    report = "import os; print(os.environ['UCX_NET_DEVICES'], sorted(os.sched_getaffinity(0)))"
    shown = execute(JOBS / "slurm/bind", sys.executable, "-Sc", report, env=env).stdout
    assert shown == f"{port} {sorted(cores[gpu])}\n"
