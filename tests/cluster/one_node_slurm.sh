#!/usr/bin/env bash
# Usage, as root: one_node_slurm.sh STATE_DIRECTORY COMMAND...
# Starts a private Slurm, runs COMMAND against it and stops it. It listens only inside a private network namespace.
set -euo pipefail
if [ -z "${SLURM_NAMESPACE:-}" ]; then
  SLURM_NAMESPACE=1 exec unshare --net bash "$0" "$@"
fi
state=$1
shift
node=$(hostname -s)
mkdir -p "$state/bin" "$state/controller" "$state/spool"

ip link set lo up
# Slurm resolves no address while 127.0.0.1 is the only one.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmUser=root
SlurmctldHost=$node(127.0.0.1)
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobCompType=jobcomp/filetxt
JobCompLoc=$state/finished.log
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES State=UP
EOF

# Snakemake clears the SLURM_ variables before it calls srun.
printf '#!/bin/sh\nSLURM_CONF="%s" exec "%s" "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/bin/srun"
# Snakemake waits 10 s longer after each query that finds no finished job. This makes its query wait for the jobs.
cat >"$state/bin/squeue" <<EOF
#!/bin/sh
case "\$*" in *--name*)
  while [ -n "\$($(command -v squeue) --noheader)" ]; do sleep 0.3; done ;;
esac
exec $(command -v squeue) "\$@"
EOF
chmod +x "$state/bin/srun" "$state/bin/squeue"
export PATH=$state/bin:$PATH

wait_until() {
  for _ in $(seq 150); do
    "$@" && return
    sleep 0.2
  done
  echo "Slurm did not start: see the logs in $state" >&2
  return 1
}
is_node_idle() { [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; }
stop_slurm() {
  scancel --user root 2>/dev/null || true
  jobs -p | xargs kill
  wait
}
trap stop_slurm EXIT

mungekey --create --force --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2>"$state/munge.log" &
wait_until test -S "$state/munge.socket"
slurmctld -D -c >"$state/controller.log" 2>&1 &
slurmd -D -c >"$state/node.log" 2>&1 &
wait_until is_node_idle
"$@"
