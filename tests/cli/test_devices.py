"""A job or a build that was meant for GPUs never settles for CPUs. The signs of one are mocked."""

import os
import socket
from pathlib import Path

import pytest
from conftest import MPIRUN, PROGRAM, ROOT, call, error_of, execute

HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}
NO_SUCH_GPU = "GPU-00000000-0000-0000-0000-000000000000"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SLURM_JOB_GPUS", "0"),
        ("SLURM_GPUS_PER_NODE", "a100:4"),
        ("CUDA_VISIBLE_DEVICES", NO_SUCH_GPU),
    ],
)
def test_a_job_that_was_given_a_device_does_not_fall_back(water, tmp_path, name, value):
    words = "run", *water, "--steps", 1, "--out", tmp_path / "out"
    message = error_of(call(*words, ranks=2, status=5, env=HIDDEN | {name: value}))
    assert f"rank 0 ({socket.gethostname().split('.')[0]}" in message
    assert f"{name} is {value}: " in message
    assert not (tmp_path / "out/energy.csv").exists()


def test_the_rank_that_lacks_its_device_is_named(water):
    command = PROGRAM, "energy", *water
    words = 1, *command, ":", "-n", 1, "env", "SLURM_GPUS_ON_NODE=8", *command
    assert "rank 1 (" in error_of(execute(MPIRUN, *words, status=5, env=HIDDEN))


def test_cpus_run_when_asked_for_or_when_nothing_else_was_given(water):
    call("energy", *water, "--device", "cpu", env={"SLURM_JOB_GPUS": "0,1"})
    nothing = {
        "CUDA_VISIBLE_DEVICES": "NoDevFiles",
        "SLURM_GPUS_ON_NODE": "0",
        "NVIDIA_VISIBLE_DEVICES": "all",
    }
    assert "running on the CPU, because" in call("energy", *water, env=nothing).stderr


def test_the_gpu_of_one_rank_shows_that_all_were_to_have_one(water, has_gpu):
    if not has_gpu:
        pytest.skip("no GPU")
    command = PROGRAM, "energy", *water
    words = 1, *command, ":", "-n", 1, "env", "CUDA_VISIBLE_DEVICES=", *command
    assert "other ranks have one" in error_of(execute(MPIRUN, *words, status=5))


@pytest.mark.parametrize(
    ("choice", "lists", "cuda", "missing"),
    [
        ("AUTO", False, None, None),
        ("OFF", True, None, None),
        ("ON", False, None, "CUDA Toolkit"),
        ("AUTO", True, None, "CUDA Toolkit"),
        ("AUTO", False, "12.4", "12.8 or later"),
        ("AUTO", False, "13.0", "NCCL"),
    ],
)
def test_cmake_stops_if_a_wanted_back_end_cannot_be_built(tmp_path, choice, lists, cuda, missing):
    if not missing and choice == "AUTO" and any(Path("/dev").glob("nvidia[0-9]*")):
        pytest.skip("this host has a GPU")
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nexit {int(not lists)}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    toolkit = f"""
        set(CUDAToolkit_FOUND ON)
        set(CUDAToolkit_NVCC_EXECUTABLE nvcc)
        set(CUDAToolkit_VERSION {cuda})
        add_library(CUDA::cufft INTERFACE IMPORTED)
        add_library(CUDA::nvrtc INTERFACE IMPORTED)"""
    (tmp_path / "FindCUDAToolkit.cmake").write_text(toolkit if cuda else "")
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.25)
        project(Mock NONE)
        set(CMAKE_MODULE_PATH "{tmp_path}")
        set(NCCL_INCLUDE_DIR "")
        include("{ROOT}/cmake/Gpu.cmake")"""
    )
    env = dict.fromkeys(("CUDAToolkit_ROOT", "CUDACXX", "NCCL_ROOT"), "")
    env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    words = "cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DTESSERA_GPU={choice}"
    done = execute(*words, env=env, status=int(bool(missing)))
    assert not missing or missing in " ".join(done.stderr.split())


def test_tasks_that_mpi_has_not_joined_are_told(water, tmp_path):
    run = "run", *water, "--steps", 0, "--device", "cpu", "--out"
    lone = "env", "-u", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS=8", PROGRAM
    assert "--mpi=pmix" in execute(MPIRUN, 1, *lone, *run, tmp_path / "lone").stderr
    assert "--mpi=pmix" in (tmp_path / "lone/run.log").read_text()
    joined = "env", "SLURM_STEP_NUM_TASKS=8", PROGRAM
    assert "srun" not in execute(MPIRUN, 1, *joined, *run, tmp_path / "joined").stderr


def test_mpi_can_be_asked_for_fewer_threads(water):
    words = "bench", *water, "--steps", 2, "--device", "cpu"
    done = call(*words, ranks=2, env={"TESSERA_MPI_THREADS": "funneled"})
    assert "MPI_THREAD_MULTIPLE" in done.stderr
    done = call(*words, ranks=2, status=2, env={"TESSERA_MPI_THREADS": "many"})
    assert "TESSERA_MPI_THREADS" in error_of(done)
