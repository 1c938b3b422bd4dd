"""The benchmarks that have what production runs have: longer cutoffs, barostats, CHARMM's force
switch, coarse grains and coupled constraints."""

from typing import NamedTuple


class Row(NamedTuple):
    title: str
    source: str  # "dhfr", or a function of systems.py.
    copies: str
    options: tuple[str, ...] = ()
    cutoff: float | None = None  # In place of the System's.


AT_ONE_BAR = "--pressure", "1bar"

ROWS = [
    Row("DHFR with a 1.0 nm cutoff", "dhfr", "2x2x2", cutoff=1.0),
    Row("DHFR with a 1.2 nm cutoff", "dhfr", "2x2x2", cutoff=1.2),
    Row("DHFR at 1 bar", "dhfr", "1x1x1", AT_ONE_BAR),
    Row("A tripeptide in water", "peptide", "1x1x1"),
    Row("A tripeptide in KCl, with CHARMM's force switch", "charmm_peptide", "4x4x4"),
    Row("A CHARMM36 bilayer, with its barostat", "charmm_bilayer", "2x2x1"),
    Row("A Martini bilayer", "martini", "3x3x3"),
    Row("A peptide with all bonds constrained", "all_bonds", "4x4x4"),
    Row("The same with --loopback", "all_bonds", "4x4x4", ("--loopback",)),
]

SOURCES = list(dict.fromkeys(row.source for row in ROWS))

# The boxes that are filled with water here have yet to find their density.
EQUILIBRATION = dict.fromkeys(("peptide", "charmm_peptide", "all_bonds"), AT_ONE_BAR)
