#!/usr/bin/env bash
# One study across several nodes. From the repository's root, with jaxphase installed:
#
#     sbatch studies/sweep.slurm cold_start --out results/cold_start --seeds 3000
#
# A job that is requeued or submitted again resumes from the chunks under --out.
# For GPUs, ask for one task per card: sbatch --ntasks-per-node=4 --gpus-per-node=4 ...
#SBATCH --job-name=jaxphase
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=16G
#SBATCH --time=01:00:00
#SBATCH --requeue
set -euo pipefail

study=$1
shift
# This script runs on the job's first node, which is also where task 0 starts.
coordinator="$SLURMD_NODENAME:$((20000 + SLURM_JOB_ID % 10000))"
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    python -m "studies.$study" --coordinator "$coordinator" "$@"
