#!/usr/bin/env bash
# Runs COMMAND..., and cancels the first Slurm job that is seen running meanwhile.
(
  for _ in $(seq 600); do
    job=$(squeue --noheader --states running --format %i | head -n 1)
    [ -n "$job" ] && scancel "$job" && echo "cancelled job $job" && exit
    sleep 0.2
  done
) &
exec "$@"
