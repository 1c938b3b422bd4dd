"""A live simulation."""

from __future__ import annotations

import contextlib
import ctypes as c
import math
import operator
import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tessera import _native as native
from tessera._inputs import file_of, mask_of, option_words, plain, rows_of
from tessera._native import Error
from tessera._outputs import chains_of, listing, state_text, with_units, write_whole
from tessera._programs import state_of_program
from tessera._settings import Settings
from tessera.measurements import Bath, GroupEnergy, Measurement, TransferEnergies
from tessera.plugins import Plugin, bind
from tessera.updates import Update, struct_of

if TYPE_CHECKING:
    from mpi4py import MPI

Array = NDArray[np.float64]
FilePath = str | os.PathLike[str]
Groups = int | Iterable[int]
T = TypeVar("T")

STEPS_PER_CALL = 1000  # Python sees an interrupt only between calls.


def address_of(array: NDArray[Any] | None) -> c.c_void_p:
    return c.c_void_p(None if array is None else array.ctypes.data)


def check(system: Any, integrator: Any = None, **options: Any) -> None:
    """Raises if a Simulation would refuse these, whatever the State. It needs no other rank."""
    files = [file_of(part) for part in (system, integrator) if part is not None]
    listed = (native.tes_file * len(files))(*files)
    native.call("tes_check_system", listed, len(files), native.words(option_words(options)))


class Simulation:
    """Runs an OpenMM System, given as objects or as files, or a LAMMPS script. Or it takes
    GROMACS's .top, .mdp and .gro files, with any `index` file.

    All ranks of `comm` must make the same calls, and `close` is one of them. Only rank 0's files
    and arrays are read, so other ranks may pass None. Keywords are the program's options. A plug-in
    is a Plugin, a library's path, or such a path and its arguments. With `as_given`, positions are
    brought to their constraints only by the next step, and missing velocities are zero. With
    `quiet` there are no notes.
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
        as_given: bool = False,
        quiet: bool = False,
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
        flags = native.AS_GIVEN_STATE * bool(as_given) | native.QUIET * bool(quiet)
        self._call(
            "tes_context_create_from",
            handle,
            (native.tes_file * len(files))(*files),
            len(files),
            c.byref(native.tes_start(flags)),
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
    def cv_forces(self) -> dict[str, int]:
        """Each collective variable's name, and the index by which an Update knows its force."""
        summary = self._summary
        return {
            summary.cv_names[k].decode(errors="replace"): summary.first_cv_force + k
            for k in range(summary.cvs)
        }

    @property
    def parameters(self) -> dict[str, float]:
        summary = self._summary
        return {
            summary.parameter_names[k].decode(): summary.parameter_values[k]
            for k in range(summary.parameters)
        }

    @property
    def step_size(self) -> float:
        return float(self._summary.step_size)

    @property
    def current_integrator(self) -> int:
        """Of a CompoundIntegrator, and else 0."""
        return int(self._summary.integrator)

    def _variables_of(self, integrator: int | None) -> dict[str, int]:
        summary = self._summary
        wanted = summary.integrator if integrator is None else integrator
        listed = enumerate(summary.variable[: summary.variables])
        return {one.name.decode(): k for k, one in listed if one.integrator == wanted}

    def variable_names(self, integrator: int | None = None) -> list[str]:
        """A CustomIntegrator's. Here and below, the current integrator is the default."""
        return list(self._variables_of(integrator))

    def grid(self, force: int = -1, *, dispersion: bool = False) -> tuple[float, int, int, int]:
        """A NonbondedForce's Ewald parameter and PME grid, for its charges or for Lennard-Jones."""
        alpha, size = c.c_double(), (c.c_int32 * 3)()
        native.call("tes_context_get_grid", self._open, force, dispersion, c.byref(alpha), size)
        return alpha.value, size[0], size[1], size[2]

    # Collective members.

    def _follow_objects(self) -> None:
        if self._is_busy:  # A plug-in's call is refused later, and need not come on all ranks.
            return
        changes = self._on_root(lambda: self._settings.changes(lambda: self.parameters))
        changes = changes if self._is_alone else self._comm.bcast(changes)
        assert changes is not None
        current = self.current_integrator
        for member, settings in changes.member_settings.items():
            self.select_integrator(member)
            self.set_settings(**settings)
        if changes.member_settings or changes.current_member is not None:
            chosen = changes.current_member
            self.select_integrator(current if chosen is None else chosen)
        for member, variables in changes.variables.items():
            for name, value in variables.items():
                self.set_variable(name, value, integrator=member)
        self.set_settings(**changes.settings)
        for bath, settings in changes.baths.items():
            self.set_bath(bath, **settings)
        if changes.wall is not None and self.baths:
            self.set_wall(changes.wall)
        self._settings.mark_followed()

    def _follow_before_saving(self) -> None:
        """A change that cannot be followed must not prevent saving. The next step raises it."""
        with contextlib.suppress(Error):
            self._follow_objects()

    def step(self, steps: int) -> None:
        """If a step fails, the simulation stays at the last good one. First follows the setters of
        an integrator or a barostat that was given as an object, and raises if it cannot."""
        left = operator.index(steps)
        self._follow_objects()
        while left > STEPS_PER_CALL:
            self._call("tes_context_step", self._open, c.c_int64(STEPS_PER_CALL))
            left -= STEPS_PER_CALL
        self._call("tes_context_step", self._open, c.c_int64(left))

    def measure(self) -> Measurement:
        pointer = c.POINTER(native.tes_measurement)()
        self._call("tes_context_measure", self._open, c.byref(pointer))
        found = pointer.contents
        return Measurement(
            found.potential_energy,
            found.kinetic_energy,
            found.temperature,
            found.pressure,
            np.array(found.pressure_tensor),
            np.array(found.force_energies[: self._summary.forces]),
            np.array(found.group_energies),
            self._derivatives_of(found),
            found.work,
            found.relative_temperature,
        )

    def _derivatives_of(self, found: Any) -> dict[str, float]:
        derivatives = zip(self.parameters, found.parameter_derivatives, strict=False)
        return {name: value for name, value in derivatives if not math.isnan(value)}

    def _evaluate(self, groups: Groups, forces: Array | None) -> GroupEnergy:
        pointer = c.POINTER(native.tes_group_energy)()
        wanted = c.c_uint32(mask_of(groups)), forces is not None, address_of(forces)
        self._call("tes_context_evaluate", self._open, *wanted, c.byref(pointer))
        return GroupEnergy(
            pointer.contents.potential_energy, self._derivatives_of(pointer.contents)
        )

    def energy(self, groups: Groups = -1) -> GroupEnergy:
        """Of any force groups, whether or not the integrator uses them."""
        return self._evaluate(groups, None)

    def collective_variables(self) -> dict[str, float]:
        """Those of all CustomCVForces, whether or not the integrator uses their force groups."""
        values = np.empty(self._summary.cvs)
        self._call("tes_context_get_cvs", self._open, address_of(values))
        return dict(zip(self.cv_forces, values.tolist(), strict=True))

    def transfer_energies(self) -> TransferEnergies:
        """Those of the ATMForce, whether or not the integrator uses its force group."""
        values = np.empty(4)
        self._call("tes_context_get_transfer_energies", self._open, address_of(values))
        return TransferEnergies(*values.tolist())

    def kinetic_energy(self) -> float:
        energy = c.c_double()
        self._call("tes_context_get_kinetic_energy", self._open, c.byref(energy))
        return energy.value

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

    def forces(self, groups: Groups | None = None, *, units: bool = False) -> Array | Any:
        """Of any force groups, and by default of the integrator's."""
        if units:
            self._require_openmm()
        if groups is None:
            forces = self._get("forces")
        else:
            forces = np.empty((self.particles, 3))
            self._evaluate(groups, forces)
        return with_units(forces, "forces") if units else forces

    def _member_text(self, member: int) -> str:
        kind = self._summary.integrator_types[member]
        if kind == b"nose-hoover":
            return chains_of([self._integrator_state()])
        if kind != b"custom":
            held = self._baths()
            return chains_of(held.bath[: held.count])
        names = self.variable_names(member)
        return state_of_program({name: self.variable(name, integrator=member) for name in names})

    def _integrator_text(self) -> str:
        members = range(self._summary.integrators)
        if not members:
            return self._member_text(0)
        inner = "".join(self._member_text(k) or "<IntegratorParameters/>" for k in members)
        opening = f'IntegratorParameters currentIntegrator="{self.current_integrator}" version="1"'
        return f"<{opening}>{inner}</IntegratorParameters>"

    def _state_text(self, energy: bool, forces: bool, groups: Groups) -> str:
        self._require_openmm()
        self._follow_before_saving()
        mask = mask_of(groups)
        rest = listing("Position", self._get("positions"))
        rest += listing("Velocity", self._get("velocities"), "Velocities")
        if forces:
            rest += listing("Force", self.forces(mask))
        if energy:
            potential, kinetic = self.energy(mask).potential_energy, self.kinetic_energy()
            rest += f'<Energies KineticEnergy="{kinetic!r}" PotentialEnergy="{potential!r}"/>'
        rest += self._integrator_text()
        flagged = zip(self.parameters.items(), self._summary.parameters_carried, strict=False)
        carried = dict(item for item, is_carried in flagged if is_carried)
        return state_text(self.current_step, self.time, self.box, carried, rest)

    def state(self, *, energy: bool = False, forces: bool = False, groups: Groups = -1) -> Any:
        """An OpenMM State with the positions, velocities, box, step, time and any Nose-Hoover
        chain or variables, and on request the energies and forces of some groups. Like a run's
        final.xml, it leaves out the global parameters that have the System's default."""
        from openmm import XmlSerializer

        return XmlSerializer.deserialize(self._state_text(energy, forces, groups))

    def save_state(self, path: FilePath) -> None:
        """Has rank 0 write state() as XML, which needs no OpenMM."""
        text = self._state_text(False, False, -1)
        self._on_root(lambda: write_whole(path, text))

    def _integrator_state(self) -> native.tes_integrator_state:
        state = native.tes_integrator_state()
        self._call("tes_context_get_integrator_state", self._open, c.byref(state))
        return state

    def integrator_state(self) -> bytes:
        """The step, the seeds, a barostat's move sizes and Nose-Hoover chains, for any System."""
        held = self._baths()
        return bytes(self._integrator_state()) + (bytes(held) if held.count else b"")

    def set_integrator_state(self, saved: bytes) -> None:
        """All ranks pass the same bytes."""
        size = c.sizeof(native.tes_integrator_state)
        if len(saved) not in (size, size + c.sizeof(native.tes_baths)):
            raise Error("these bytes are not those of integrator_state()")
        state = native.tes_integrator_state.from_buffer_copy(saved)
        self._call("tes_context_set_integrator_state", self._open, c.byref(state))
        held = self._baths()
        if len(saved) == size or not held.count:
            return
        given = native.tes_baths.from_buffer_copy(saved, size)
        for own, other in zip(held.bath, given.bath, strict=True):
            if own.beads == other.beads:
                own.chain_position, own.chain_velocity = other.chain_position, other.chain_velocity
        self._call("tes_context_set_baths", self._open, c.byref(held))

    def _baths(self) -> native.tes_baths:
        held = native.tes_baths()
        self._call("tes_context_get_baths", self._open, c.byref(held))
        return held

    @property
    def baths(self) -> list[Bath]:
        """Empty unless the integrator has thermostats for subsystems."""
        held = self._baths()
        return [Bath(one.temperature, one.friction, one.freedom) for one in held.bath[: held.count]]

    @property
    def wall(self) -> float:
        """The longest that a thermostat's pair may be, in nm, or 0 for any length."""
        return float(self._baths().wall)

    def set_bath(self, index: int, *, temperature: Any = None, friction: Any = None) -> None:
        held = self._baths()
        if not 0 <= operator.index(index) < held.count:
            raise Error(f"there is no bath {index}: the integrator has {held.count}")
        for name, value in ("temperature", temperature), ("friction", friction):
            if value is not None:
                setattr(held.bath[index], name, plain(value))
        self._call("tes_context_set_baths", self._open, c.byref(held))

    def set_wall(self, length: Any) -> None:
        held = self._baths()
        held.wall = plain(length)
        self._call("tes_context_set_baths", self._open, c.byref(held))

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

    def _index_of(self, name: str, integrator: int | None) -> int:
        if name not in (known := self._variables_of(integrator)):
            raise Error(f"the integrator has no variable {name}")
        return known[name]

    def variable(self, name: str, *, integrator: int | None = None) -> float | Array:
        """A global variable's value, or a per-DOF variable's rows."""
        index = self._index_of(name, integrator)
        if not self._summary.variable[index].is_per_dof:
            return float(self._summary.variable[index].value)
        values = np.empty((self.particles, 3))
        self._call("tes_context_get_per_dof_variable", self._open, index, address_of(values))
        return values

    def set_variable(self, name: str, value: Any, *, integrator: int | None = None) -> None:
        """A per-DOF variable takes a row for each particle, or one row or number for all."""
        index, count = self._index_of(name, integrator), self.particles
        if not self._summary.variable[index].is_per_dof:
            number = c.c_double(plain(value))
            self._call("tes_context_set_global_variable", self._open, index, number)
            return

        def all_rows() -> Array | None:
            given = np.asarray(plain(value), dtype=float)
            return rows_of(
                np.resize(given, (count, 3)) if given.size in (1, 3) else given, name, count
            )

        rows = self._on_root(all_rows)
        self._call("tes_context_set_per_dof_variable", self._open, index, address_of(rows))

    def select_integrator(self, index: int) -> None:
        """Has another integrator of a CompoundIntegrator take the steps."""
        self._call("tes_context_select_integrator", self._open, operator.index(index))

    def set_settings(self, **settings: Any) -> None:
        """Takes `step_size`, `temperature`, `friction`, `constraint_tolerance`,
        `barostat_frequency` and the integrator's `groups`, and sets one after another."""
        if unknown := settings.keys() - set(native.SETTINGS):
            raise Error(f"{min(unknown)} is none of the settings {', '.join(native.SETTINGS)}")
        for name, value in settings.items():
            number = c.c_double(mask_of(value) if name == "groups" else plain(value))
            self._call("tes_context_set_setting", self._open, native.SETTINGS.index(name), number)

    def constrain_positions(self) -> None:
        """Also places the virtual sites."""
        self._call("tes_context_constrain", self._open, native.FIELDS["positions"][0])

    def constrain_velocities(self) -> None:
        self._call("tes_context_constrain", self._open, native.FIELDS["velocities"][0])

    def place_sites(self) -> None:
        self._call("tes_context_place_sites", self._open)

    def minimize(
        self,
        tolerance: Any = 10,
        max_iterations: int = 0,
        report: Callable[[int, float, Array, Array], bool | None] | None = None,
    ) -> None:
        """Until the RMS force is within `tolerance`, in kJ/mol/nm. On rank 0, `report` gets each
        iteration's number, energy, positions and gradient, and stops it by returning True."""
        shape, raised = (self.particles, 3), []

        def tell(_data: Any, iteration: int, energy: float, *pointers: Any) -> bool:
            try:
                positions, gradient = (np.ctypeslib.as_array(at, shape).copy() for at in pointers)
                return bool(report and report(iteration, energy, positions, gradient))
            except BaseException as exception:
                raised.append(exception)
                return True

        def raise_again() -> None:
            if raised:
                raise raised[0]

        self._follow_objects()
        limits = c.c_double(plain(tolerance)), c.c_int64(max_iterations)
        callback = native.MinimizerReport(tell) if report else None
        self._call("tes_context_minimize", self._open, *limits, callback, None)
        self._on_root(raise_again)

    def update(self, *updates: Update) -> None:
        """May take as long as loading, so give all updates at once."""
        context = self._open
        held = self._on_root(lambda: [struct_of(update) for update in updates]) or []
        structs = [struct for struct, _arrays in held]
        self._call(
            "tes_context_update",
            context,
            (native.tes_update * len(structs))(*structs),
            len(structs),
        )

    def save(self, path: FilePath) -> None:
        self._follow_before_saving()
        self._call("tes_context_save", self._open, native.encode(path))

    def restore(self, path: FilePath) -> None:
        self._call("tes_context_restore", self._open, native.encode(path))
