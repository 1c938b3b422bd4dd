# shellcheck shell=bash
# Sourced by the batch scripts, which set `root` to the Tessera checkout. It reads their arguments.
: "${root:?}"

# The scripts ask for GPUs, so every command insists on them, unless the arguments name a device.
device=gpu
previous=
for word; do
    if [[ ${previous,,} == --device ]]; then device=$word; fi
    if [[ ${word,,} == --device=* ]]; then device=${word#*=}; fi
    previous=$word
done

# Usage: launch_command RANKS COMMAND
# Sets the array `launch`, which fills one node before the next. Open MPI's mpirun learns the hosts
# from Slurm. Other MPIs lack its options, and start under srun.
launch_command() {
    local per_node=$SLURM_NTASKS_PER_NODE
    if [[ $(mpirun --version 2>&1) == *"Open MPI"* ]]; then
        launch=(mpirun -n "$1" --map-by "ppr:$per_node:node" --bind-to none)
    else
        launch=(srun --ntasks="$1" --nodes=$((($1 + per_node - 1) / per_node))
            --ntasks-per-node=$(($1 < per_node ? $1 : per_node))
            --cpus-per-task=$((SLURM_CPUS_ON_NODE / per_node)) --cpu-bind=none)
    fi
    launch+=("$root/jobs/slurm/bind" "${TESSERA:-$root/build/tessera}" "$2" --device "$device")
}

# Usage: tessera RANKS COMMAND ARGUMENT...
tessera() {
    launch_command "$1" "$2"
    "${launch[@]}" "${@:3}"
}

# Usage: run_and_requeue ARGUMENT...
# Runs on all ranks until SIGUSR1, and then queues the job again unless the run is finished.
run_and_requeue() {
    launch_command "$SLURM_NTASKS" run
    "${launch[@]}" "$@" &
    job=$!
    trap 'kill -USR1 "$job"' USR1 # The launcher hands it on.

    # A signal ends a wait early.
    while kill -0 "$job" 2>/dev/null; do wait "$job" || true; done
    local status=0
    wait "$job" || status=$?
    if ((status != 75)); then return "$status"; fi
    scontrol requeue "$SLURM_JOB_ID"
}
