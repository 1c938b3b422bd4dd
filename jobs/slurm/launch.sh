# shellcheck shell=bash
# Sourced by the batch scripts, which set `root` to the Tessera checkout.
: "${root:?}"

# Usage: launch_command RANKS
# Sets the array `launch`. It fills one node before the next; mpirun learns the hosts from Slurm.
launch_command() {
    launch=(mpirun -n "$1" --map-by "ppr:$SLURM_NTASKS_PER_NODE:node" --bind-to none
        "$root/jobs/slurm/bind" "${TESSERA:-$root/build/tessera}")
}

# Usage: tessera RANKS COMMAND...
tessera() {
    launch_command "$1"
    "${launch[@]}" "${@:2}"
}
