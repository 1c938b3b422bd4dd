"""Free energies by MBAR (Shirts and Chodera, JCP 129, 124105), which pymbar solves."""

import logging
import os
from functools import cached_property
from types import ModuleType

import numpy as np

from tessera.replicas.folder import Floats, Samples, read_samples

BOLTZMANN = 0.00831446261815324  # In kJ/mol/K.
FEWEST_SAMPLES = 5

# In kT. A sample with a higher energy in some state has no weight there, as if that were infinite.
HIGHEST = 1e8


def import_pymbar() -> ModuleType:
    logger = logging.getLogger("pymbar")
    level = logger.level
    logger.setLevel(logging.ERROR)  # It warns on import.
    try:
        import pymbar
    except ImportError as missing:
        raise ImportError("free energies need pymbar: pip install pymbar") from missing
    finally:
        logger.setLevel(level)
    module: ModuleType = pymbar
    return module


def log_sum(exponents: Floats) -> Floats:
    """The logarithm of the sum of exponentials along the first axis."""
    highest = exponents.max(axis=0)
    return np.asarray(highest + np.log(np.exp(exponents - highest).sum(axis=0)))


def first_guess(u_kn: Floats, samples: Samples) -> Floats:
    """From the typical energy gaps between neighbours, since temperatures set states far apart."""
    gaps = []
    for k in range(len(u_kn) - 1):
        gap = u_kn[k + 1] - u_kn[k]
        sides = [gap[samples.state == side] for side in (k, k + 1) if samples.N_k[side]]
        medians = [x for x in map(np.median, sides) if abs(x) < HIGHEST / 2]
        gaps.append(np.mean(medians) if medians else 0)
    return np.concatenate([[0], np.cumsum(gaps)])


class FreeEnergies:
    """The states' free energies, from all samples.

    To first order, an estimate's error is a sum of one term for each sample. The terms of one
    moment are added, since exchanges tie the replicas together, and the autocorrelation of that
    series gives the standard error.
    """

    def __init__(self, samples: Samples) -> None:
        if len(samples.step) < FEWEST_SAMPLES * len(samples.u_kn):
            raise ValueError(
                f"{samples.folder} has under {FEWEST_SAMPLES} samples for each state; "
                "run for longer, or with a smaller --report-every"
            )
        self.samples = samples
        self._pymbar = import_pymbar()
        self._u_kn = self._from_own(samples.u_kn)
        self.mbar = self._pymbar.MBAR(
            self._u_kn,
            samples.N_k,
            initial_f_k=first_guess(self._u_kn, samples),
            solver_protocol="robust",
        )
        self.reduced: Floats = np.asarray(self.mbar.f_k - self.mbar.f_k[0])
        """Each state's free energy over its kT, less that of state 0."""
        sampled = samples.N_k > 0
        offsets = np.log(samples.N_k[sampled]) + self.reduced[sampled]
        self._log_mixture = log_sum(offsets[:, None] - self._u_kn[sampled])
        self._weights = np.exp(self.reduced[:, None] - self._u_kn - self._log_mixture)
        self.overlap: Floats = self._weights @ self._weights.T * samples.N_k
        """The chance that a sample of the row's state would be taken for one of the column's."""

    def _from_own(self, reduced: Floats) -> Floats:
        """Counts from each sample's reduced potential in its own state, which changes no weight."""
        samples = self.samples
        own = samples.u_kn[samples.state, np.arange(len(samples.state))]
        return np.asarray(np.clip(np.nan_to_num(reduced - own, nan=HIGHEST), -HIGHEST, HIGHEST))

    @cached_property
    def _terms(self) -> Floats:
        """By state and then sample: its term in the error of `reduced`."""
        residuals = self._weights.copy()
        for k in np.unique(self.samples.state):
            own = self.samples.state == k
            residuals[:, own] -= residuals[:, own].mean(axis=1, keepdims=True)
        slopes = np.eye(len(residuals)) - self.overlap
        terms = np.zeros_like(residuals)
        terms[1:] = np.linalg.pinv(slopes[:, 1:], rcond=0) @ residuals
        return terms

    def _variance_of_sum(self, series: Floats) -> float:
        if len(series) < 2 or series.std() == 0:
            return 0.0
        inefficiency = self._pymbar.timeseries.statistical_inefficiency(series / series.std())
        return float(len(series) * inefficiency * series.var(ddof=1))

    def _are_joined(self, first: int, last: int) -> bool:
        """Whether a chain of states leads from one to the other, each with the next in reach."""
        shared = (
            self.overlap * self.samples.N_k[:, None]
            + (self.samples.N_k == 0)[:, None] * self.overlap
        )
        in_reach = (shared > 0.1) | (shared.T > 0.1)
        reached = np.arange(len(shared)) == first
        for _ in range(len(shared)):
            reached = reached | in_reach[reached].any(axis=0)
        return bool(reached[last])

    def reduced_error(self, first: int, last: int) -> float:
        """The standard error of `reduced[last] - reduced[first]`: infinite without any overlap."""
        states, samples = range(len(self.reduced)), self.samples
        if not self._are_joined(states[first], states[last]):
            return np.inf
        terms = self._terms[last] - self._terms[first]
        group = 0 * samples.replica if samples.has_exchanges else samples.replica
        variance = 0.0
        for own in (group == number for number in np.unique(group)):
            rows = samples.row[own]
            series = np.bincount(rows - rows.min(), terms[own]).astype(float)
            variance += self._variance_of_sum(series)
        return float(np.sqrt(variance))

    def difference(self, first: int = 0, last: int = -1) -> tuple[float, float]:
        """The free energy of state `last` less that of `first`, and its error, in kJ/mol."""
        temperature = self.samples.temperature
        if temperature[first] != temperature[last]:
            raise ValueError(
                "the two states differ in temperature, so only `reduced` compares them"
            )
        kt = BOLTZMANN * float(temperature[first])
        return kt * float(self.reduced[last] - self.reduced[first]), kt * self.reduced_error(
            first, last
        )

    def weights(self, reduced_potential: Floats) -> Floats:
        """The samples' weights in any state, from their reduced potentials in it."""
        exponents = -self._from_own(reduced_potential) - self._log_mixture
        return np.asarray(np.exp(exponents - log_sum(exponents)))

    def __str__(self) -> str:
        temperature, count = self.samples.temperature, len(self.reduced)
        is_isothermal = bool((temperature == temperature[0]).all())
        scale, unit = (BOLTZMANN * temperature[0], "kJ/mol") if is_isothermal else (1, "F/kT")
        lines = [f"state  samples  {unit:>12}     error  overlap with the next"]
        for k in range(count):
            value, error = scale * self.reduced[k], scale * self.reduced_error(0, k)
            overlap = f"  {self.overlap[k, k + 1]:.3f}" if k + 1 < count else ""
            lines.append(f"{k:5}  {self.samples.N_k[k]:7}  {value:12.3f}  {error:8.3f}{overlap}")
        return "\n".join(lines)


def free_energies(folder: str | os.PathLike[str], skip: float = 0.1) -> FreeEnergies:
    """Estimates them from a run's folder, without the fraction `skip` at its start."""
    return FreeEnergies(read_samples(folder, skip))
