# shellcheck shell=bash
# Sourced by the batch scripts, which set `root` to the Tessera checkout.
: "${root:?}"

# Usage: tessera RANKS COMMAND...
# Fills one node before the next. mpirun learns the hosts from Slurm.
tessera() {
    local ranks=$1
    shift
    mpirun -n "$ranks" --map-by "ppr:$SLURM_NTASKS_PER_NODE:node" --bind-to none \
        "$root/jobs/slurm/bind" "${TESSERA:-$root/build/tessera}" "$@"
}
