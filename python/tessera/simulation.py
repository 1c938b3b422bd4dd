"""A live simulation."""

from __future__ import annotations

import ctypes as c
import math
import operator
import os
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tessera import _native as native
from tessera._inputs import file_of, option_words, plain, rows_of
from tessera._native import Error
from tessera._outputs import state_of, with_units
from tessera._settings import Settings
from tessera.plugins import Plugin, bind

if TYPE_CHECKING:
    from mpi4py import MPI

Array = NDArray[np.float64]
FilePath = str | os.PathLike[str]
T = TypeVar("T")

STEPS_PER_CALL = 1000  # Python sees an interrupt only between calls.


@dataclass(frozen=True)
class Measurement:
    """In kJ/mol, K and bar. The pressure is NaN without a periodic box."""

    potential_energy: float
    kinetic_energy: float
    temperature: float
    pressure: float
    pressure_tensor: Array
    force_energies: Array
    group_energies: Array
    parameter_derivatives: dict[str, float]


@dataclass(frozen=True)
class Update:
    """A row of `values` for each index, in the order of OpenMM's setters. `force` is an index in
    the System, and may be left out for the only NonbondedForce."""

    indices: Any
    values: Any
    force: int = -1
    exceptions: bool = False


def address_of(array: NDArray[Any] | None) -> c.c_void_p:
    return c.c_void_p(None if array is None else array.ctypes.data)


def arrays_of(update: Update) -> tuple[NDArray[np.int64], Array]:
    indices = np.asarray(update.indices)
    values = np.ascontiguousarray(plain(update.values), dtype=float)
    if indices.dtype.kind not in "iu" or values.ndim != 2 or indices.shape != values.shape[:1]:
        raise Error("an Update needs a list of whole indices, and a row of values for each")
    return np.ascontiguousarray(indices, dtype=np.int64), values


class Simulation:
    """Runs an OpenMM System, given as objects or as files, or a LAMMPS script. Or it takes
    GROMACS's .top, .mdp and .gro files, with any `index` file.

    All ranks of `comm` must make the same calls, and `close` is one of them. Only rank 0's files
    and arrays are read, so other ranks may pass None. Keywords are the program's options. A plug-in
    is a Plugin, a library's path, or such a path and its arguments.
    """

    def __init__(
        self,
        system: Any,
        integrator: Any = None,
        state: Any = None,
        *,
        index: FilePath | None = None,
        comm: MPI.Intracomm | None = None,
        plugins: Sequence[Plugin | FilePath | tuple[FilePath, str]] = (),
        **options: Any,
    ) -> None:
        self._comm, handle = native.communicator(comm)
        self._is_alone = not self._comm or self._comm.size == 1
        self._context = c.c_void_p()
        self._raised: list[BaseException] = []
        self._is_busy = False
        words: list[FilePath] = []
        for plugin in plugins:
            if isinstance(plugin, tuple):
                words += ["--plugin", plugin[0], "--plugin-arguments", plugin[1]]
            elif not isinstance(plugin, Plugin):
                words += ["--plugin", plugin]
        self._plugins = [bind(one, self._raised) for one in plugins if isinstance(one, Plugin)]
        parts = [part for part in (system, integrator, state, index) if part is not None]
        files = self._on_root(lambda: [file_of(part) for part in parts]) or []
        self._call(
            "tes_context_create",
            handle,
            (native.tes_file * len(files))(*files),
            len(files),
            native.words([*words, *option_words(options)]),
            (c.c_void_p * (len(self._plugins) + 1))(*map(c.addressof, self._plugins)),
            c.byref(self._context),
        )
        self._is_lammps = len(files) == 1  # OpenMM's input needs a System and a State.
        if self._is_alone:  # Several ranks would collect their garbage at different times.
            destroy = native.library().tes_context_destroy
            weakref.finalize(self, destroy, self._context).atexit = False
        else:
            self._comm = self._comm.Dup()
            self._is_lammps = self._comm.bcast(self._is_lammps)
        self._settings = Settings(parts if files else [])

    def close(self) -> None:
        """Releases its memory on the host and the device."""
        if self._is_busy:
            raise Error("a simulation cannot be closed while it works")
        if not self._context:
            return
        native.library().tes_context_destroy(self._context)
        self._context.value = None
        if not self._is_alone:
            self._comm.Free()

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _on_root(self, work: Callable[[], T]) -> T | None:
        """A failure there is raised on all ranks, so that none is left waiting."""
        if self._is_alone:
            return work()
        if self._comm.rank != 0:
            if message := self._comm.bcast(None):
                raise Error(message)
            return None
        try:
            result = work()
        except Exception as exception:
            self._comm.bcast(str(exception) if isinstance(exception, Error) else repr(exception))
            raise
        self._comm.bcast(None)
        return result

    def _call(self, name: str, *arguments: Any) -> None:
        was_busy, self._is_busy = self._is_busy, True
        try:
            native.call(name, *arguments)
        except Error:
            if self._raised:
                raise self._raised.pop() from None
            raise
        finally:
            self._is_busy = was_busy

    @property
    def _open(self) -> c.c_void_p:
        if not self._context:
            raise Error("the simulation is closed")
        return self._context

    @property
    def _summary(self) -> Any:
        return native.library().tes_context_summary(self._open).contents

    # Members that need no other rank.

    @property
    def particles(self) -> int:
        return int(self._summary.particles)

    @property
    def current_step(self) -> int:
        return int(self._summary.now.step)

    @property
    def time(self) -> float:
        return float(self._summary.now.time)

    @property
    def box(self) -> Array:
        """The box vectors, as rows. All zero without a periodic box."""
        return np.array(self._summary.now.box)

    @property
    def gpu(self) -> int | None:
        """This rank's CUDA device."""
        return None if self._summary.gpu < 0 else int(self._summary.gpu)

    @property
    def force_names(self) -> list[str]:
        return [
            name.decode(errors="replace")
            for name in self._summary.force_names[: self._summary.forces]
        ]

    @property
    def parameters(self) -> dict[str, float]:
        summary = self._summary
        return {
            summary.parameter_names[k].decode(): summary.parameter_values[k]
            for k in range(summary.parameters)
        }

    # Collective members.

    def step(self, steps: int) -> None:
        """If a step fails, the simulation stays at the last good one. Raises if the integrator, a
        barostat or a thermostat that was given as an object has been changed since."""
        left, parameters = operator.index(steps), self.parameters
        if not self._is_busy:  # A plug-in's call is refused below, and need not come on all ranks.
            self._on_root(lambda: self._settings.check(parameters))
        while left > STEPS_PER_CALL:
            self._call("tes_context_step", self._open, c.c_int64(STEPS_PER_CALL))
            left -= STEPS_PER_CALL
        self._call("tes_context_step", self._open, c.c_int64(left))

    def measure(self) -> Measurement:
        pointer = c.POINTER(native.tes_measurement)()
        self._call("tes_context_measure", self._open, c.byref(pointer))
        found = pointer.contents
        derivatives = zip(self.parameters, found.parameter_derivatives, strict=False)
        return Measurement(
            found.potential_energy,
            found.kinetic_energy,
            found.temperature,
            found.pressure,
            np.array(found.pressure_tensor),
            np.array(found.force_energies[: self._summary.forces]),
            np.array(found.group_energies),
            {name: value for name, value in derivatives if not math.isnan(value)},
        )

    def _require_openmm(self) -> None:
        if self._is_lammps:
            raise Error("a LAMMPS script has units of its own, so it gives only plain arrays")

    def _get(self, field: str) -> Array:
        bit, width = native.FIELDS[field]
        values = np.empty((self.particles, width))
        self._call("tes_context_get", self._open, bit, address_of(values))
        return values

    def _get_quantity(self, field: str) -> Any:
        self._require_openmm()
        return with_units(self._get(field), field)

    def positions(self, *, units: bool = False) -> Array | Any:
        """With `units`, an OpenMM Quantity. PDBFile takes a plain array for angstroms."""
        return self._get_quantity("positions") if units else self._get("positions")

    def velocities(self, *, units: bool = False) -> Array | Any:
        return self._get_quantity("velocities") if units else self._get("velocities")

    def forces(self, *, units: bool = False) -> Array | Any:
        return self._get_quantity("forces") if units else self._get("forces")

    def state(self) -> Any:
        """An OpenMM State with the positions, velocities, box, step and time. Like a run's
        final.xml, it leaves out the global parameters that have the System's default."""
        self._require_openmm()
        fields = self._get("positions"), self._get("velocities")
        flagged = zip(self.parameters.items(), self._summary.parameters_carried, strict=False)
        carried = dict(item for item, is_carried in flagged if is_carried)
        return state_of(self.current_step, self.time, self.box, carried, *fields)

    def torques(self) -> Array:
        return self._get("torques")

    def orientations(self) -> Array:
        return self._get("orientations")

    def charge_derivatives(self, force: int = -1) -> Array:
        values = np.empty(self.particles)
        self._call("tes_context_get_charge_derivatives", self._open, force, address_of(values))
        return values

    def set_state(self, positions: Any = None, velocities: Any = None, box: Any = None) -> None:
        """What is None stays as it is."""
        count = self.particles
        given = (positions, "positions", count), (velocities, "velocities", count), (box, "box", 3)
        arrays = self._on_root(lambda: [rows_of(*one) for one in given]) or [None, None, None]
        self._call("tes_context_set_state", self._open, *map(address_of, arrays))

    def set_parameter(self, name: str, value: Any) -> None:
        self._call(
            "tes_context_set_parameter", self._open, native.encode(name), c.c_double(plain(value))
        )

    def update(self, *updates: Update) -> None:
        """Takes about as long as loading, so give all updates at once."""
        context = self._open
        arrays = self._on_root(lambda: [arrays_of(update) for update in updates]) or []
        structs = [
            native.tes_update(
                update.force,
                update.exceptions,
                len(indices),
                address_of(indices),
                values.shape[1],
                address_of(values),
            )
            for update, (indices, values) in zip(updates, arrays, strict=False)
        ]
        self._call(
            "tes_context_update",
            context,
            (native.tes_update * len(structs))(*structs),
            len(structs),
        )

    def save(self, path: FilePath) -> None:
        self._call("tes_context_save", self._open, native.encode(path))

    def restore(self, path: FilePath) -> None:
        self._call("tes_context_restore", self._open, native.encode(path))
