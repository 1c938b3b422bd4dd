#!/bin/bash
#SBATCH --job-name=tessera
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Usage: sbatch replicas.sbatch N|TABLE FILE... [options of tessera run]
# Runs replicas with one rank for each GPU, and with all of the node's cores for their threads. Like
# requeue.sbatch, it queues itself again until the run is finished or fails.
set -euo pipefail
root=${TESSERA_ROOT:-$SLURM_SUBMIT_DIR}
# shellcheck source=jobs/slurm/launch.sh
source "$root/jobs/slurm/launch.sh"

run_and_requeue --replicas "${1:?give a count of replicas or their table, and then the files}" "${@:2}"
