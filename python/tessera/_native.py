"""libtessera through ctypes. The structs follow include/tessera.h, member by member."""

from __future__ import annotations

import ctypes as c
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mpi4py import MPI

PREFIX = Path(__file__).parent
"""Holds lib/ and, once installed, include/, for CMAKE_PREFIX_PATH."""

BAD_INPUT = 2
PLUGIN_VERSION = 2
ON_DEFAULT_STREAM, ONCE = 1, 4
AS_GIVEN_STATE, QUIET = 1, 2
PARTICLE_OFFSETS, FORCE_CONSTANT, ACCEPTORS, FIRST_TABLE = 0x100, 0x102, 0x103, 0x200
ALL_GROUPS = 2**32 - 1

# In the order of tes_setting_id.
SETTINGS = (
    "step_size",
    "temperature",
    "friction",
    "constraint_tolerance",
    "barostat_frequency",
    "groups",
)

# Each field's bit, and its values per particle.
FIELDS = {
    "positions": (1 << 0, 3),
    "velocities": (1 << 1, 3),
    "charges": (1 << 2, 1),
    "masses": (1 << 3, 1),
    "ids": (1 << 4, 1),
    "orientations": (1 << 5, 4),
    "forces": (1 << 16, 3),
    "torques": (1 << 17, 3),
    "energies": (1 << 18, 1),
    "virials": (1 << 19, 6),
}


class Error(Exception):
    """A failure, on every rank. `status` is what the program would exit with."""

    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def members(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


Doubles = c.POINTER(c.c_double)
Names = c.POINTER(c.c_char_p)
Matrix = c.c_double * 3 * 3


class tes_error(c.Structure):
    _fields_ = members(status=c.c_int, message=c.c_char * 2048)


class tes_file(c.Structure):
    _fields_ = members(name=c.c_char_p, text=c.c_char_p, bytes=c.c_size_t)


class tes_instant(c.Structure):
    _fields_ = members(step=c.c_int64, time=c.c_double, box=Matrix)


class tes_integrator_variable(c.Structure):
    _fields_ = members(
        name=c.c_char_p, integrator=c.c_int32, is_per_dof=c.c_int32, value=c.c_double
    )


class tes_summary(c.Structure):
    _fields_ = members(
        particles=c.c_int64,
        now=tes_instant,
        gpu=c.c_int32,
        forces=c.c_int32,
        parameters=c.c_int32,
        force_names=Names,
        parameter_names=Names,
        parameter_values=Doubles,
        parameters_carried=c.POINTER(c.c_int32),
        cvs=c.c_int32,
        first_cv_force=c.c_int32,
        cv_names=Names,
        step_size=c.c_double,
        integrators=c.c_int32,
        integrator=c.c_int32,
        integrator_types=Names,
        variables=c.c_int32,
        variable=c.POINTER(tes_integrator_variable),
    )


class tes_measurement(c.Structure):
    _fields_ = members(
        potential_energy=c.c_double,
        kinetic_energy=c.c_double,
        temperature=c.c_double,
        pressure=c.c_double,
        pressure_tensor=Matrix,
        group_energies=c.c_double * 32,
        force_energies=Doubles,
        parameter_derivatives=Doubles,
        work=c.c_double,
        relative_temperature=c.c_double,
    )


class tes_start(c.Structure):
    _fields_ = members(
        flags=c.c_uint32, positions=c.c_void_p, velocities=c.c_void_p, box=c.c_void_p
    )


class tes_group_energy(c.Structure):
    _fields_ = members(potential_energy=c.c_double, parameter_derivatives=Doubles)


class tes_integrator_state(c.Structure):
    _fields_ = members(
        step=c.c_int64,
        seed=c.c_uint64,
        barostat_seed=c.c_uint64,
        collision_seed=c.c_uint64,
        barostat_modes=c.c_int32,
        beads=c.c_int32,
        move_size=c.c_double * 6,
        moves=c.c_int32 * 6,
        moves_accepted=c.c_int32 * 6,
        chain_position=c.c_double * 16,
        chain_velocity=c.c_double * 16,
    )


class tes_bath(c.Structure):
    _fields_ = members(
        temperature=c.c_double,
        friction=c.c_double,
        freedom=c.c_int64,
        beads=c.c_int32,
        chain_position=c.c_double * 16,
        chain_velocity=c.c_double * 16,
    )


class tes_baths(c.Structure):
    _fields_ = members(count=c.c_int32, wall=c.c_double, bath=tes_bath * 32)


MinimizerReport = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_int64, c.c_double, Doubles, Doubles)


class tes_update(c.Structure):
    _fields_ = members(
        force=c.c_int32,
        exceptions=c.c_int32,
        count=c.c_int64,
        indices=c.c_void_p,
        width=c.c_int32,
        values=c.c_void_p,
    )


class tes_particles(c.Structure):
    _fields_ = members(
        count=c.c_int32,
        is_step=c.c_int32,
        stream=c.c_void_p,
        now=tes_instant,
        instant=c.c_void_p,
        ids=c.c_void_p,
        positions=c.c_void_p,
        velocities=c.c_void_p,
        charges=c.c_void_p,
        masses=c.c_void_p,
        orientations=c.c_void_p,
        forces=c.c_void_p,
        torques=c.c_void_p,
        energies=c.c_void_p,
        virials=c.c_void_p,
    )


def hook(*arguments: Any) -> Any:
    return c.CFUNCTYPE(c.c_int, c.c_void_p, *arguments, c.POINTER(tes_error))


class tes_plugin(c.Structure):
    _fields_ = members(
        version=c.c_int32,
        group=c.c_int32,
        name=c.c_char_p,
        data=c.c_void_p,
        fields=c.c_uint32,
        energy_fields=c.c_uint32,
        calling=c.c_int32,
        start=c.c_void_p,
        apply=hook(c.POINTER(tes_particles)),
        review=hook(c.c_int64),
        save=hook(c.POINTER(c.c_char_p), c.POINTER(c.c_size_t)),
        load=hook(c.c_void_p, c.c_size_t),
        close=c.c_void_p,
        choose=hook(c.c_int64, c.POINTER(c.c_void_p), c.POINTER(c.c_int64)),
    )


@functools.cache
def library() -> c.CDLL:
    """Loads late, so that a PyTorch imported meanwhile keeps its own CUDA libraries."""
    loaded = c.CDLL(str(PREFIX / "lib/libtessera.so"))
    loaded.tes_context_summary.restype = c.POINTER(tes_summary)
    loaded.tes_context_destroy.restype = None
    return loaded


def call(name: str, *arguments: Any) -> None:
    error = tes_error()
    if status := getattr(library(), name)(*arguments, c.byref(error)):
        raise Error(error.message.decode(errors="replace"), status)


def communicator(comm: MPI.Intracomm | None) -> tuple[MPI.Intracomm, Any]:
    """`comm` or the world, and its handle. MPI starts late, since export() and plot() need none."""
    from mpi4py import MPI

    comm = MPI.COMM_WORLD if comm is None else comm
    has_started = c.c_int()
    library().MPI_Initialized(c.byref(has_started))
    if MPI.Is_initialized() and not has_started:
        raise Error("mpi4py uses another MPI library than Tessera; build both with the same one")
    return comm, c.c_void_p(comm.handle)


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} has a NUL character")
    return encoded


def words(texts: Sequence[str | os.PathLike[str]]) -> Any:
    """The strings as a C argv."""
    return (c.c_char_p * (len(texts) + 1))(*map(encode, texts))
