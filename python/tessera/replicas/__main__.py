"""Prints the free energies of a run with --replicas."""

import argparse
import sys
from pathlib import Path

from tessera.replicas import free_energies, plot


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tessera.replicas", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--skip", type=float, default=0.1, help="the fraction to drop at the start (default: 0.1)"
    )
    parser.add_argument("--plot", type=Path, help="also draw the overlap and the mixing here")
    options = parser.parse_args()
    try:
        result = free_energies(options.folder, skip=options.skip)
        print(result)
        if options.plot:
            plot(result, options.plot)
    except (OSError, ImportError, ValueError) as problem:
        sys.exit(f"tessera.replicas: {problem}")


main()
