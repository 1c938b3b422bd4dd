"""The launcher: runs an OpenMM script, unchanged, on Tessera."""

from __future__ import annotations

import argparse
import atexit
import ctypes
import runpy
import signal
import sys
from pathlib import Path

from mpi4py import MPI

from tessera._native import BAD_INPUT, Error, communicator
from tessera.openmm._loading import FOLDER, platform
from tessera.openmm._redirect import redirect


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tessera.openmm",
        description="Runs an OpenMM script on Tessera. Under mpirun, rank 0 runs the script, and "
        "all ranks share the work of its Contexts.",
        allow_abbrev=False,
    )
    parser.add_argument("--device", choices=("auto", "cpu", "gpu"), default="auto")
    parser.add_argument(
        "--options",
        default="",
        metavar="TEXT",
        help="Tessera's options for every Context, as in --options='--mesh pme'",
    )
    parser.add_argument(
        "--every-rank",
        action="store_true",
        help="each rank runs the script, with Contexts of its own, for scripts that use MPI",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGUMENT ...]")
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("no script is given")
    return arguments


def share_ranks() -> None:
    """Returns on rank 0 alone. The others exit when it does, for whatever reason."""
    communicator(None)
    relay = ctypes.CDLL(str(FOLDER / "libtessera_relay.so"))
    if MPI.COMM_WORLD.rank > 0:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The script may catch it, and go on.
        relay.tes_relay_serve()
        sys.exit()
    relay.tes_relay_serve()
    atexit.register(relay.tes_relay_finish)
    # A framework that finds other ranks would wait for them.
    vars(MPI)["COMM_WORLD"] = MPI.COMM_SELF


def main() -> None:
    arguments = parse()
    script = arguments.command[0]
    try:
        platform().setPropertyDefaultValue("Device", arguments.device)
        platform().setPropertyDefaultValue("Options", arguments.options)
        if MPI.COMM_WORLD.size > 1 and not arguments.every_rank:
            share_ranks()
        if not arguments.is_module and not Path(script).exists():
            raise Error(f"there is no script {script}")
    except Error as error:
        if MPI.COMM_WORLD.rank == 0:
            print(f"tessera: error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    redirect()
    # Only now is OpenMM known to be there.
    from tessera.openmm._dcd import write_frames_with_numpy

    write_frames_with_numpy()
    sys.argv = arguments.command
    if arguments.is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(script).resolve().parent)
        runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()
