#!/usr/bin/env bash
# Runs a study through a one-node Slurm that enforces memory, and checks that its scores are a local run's,
# and that a job that runs out of memory gets more.
# For a disposable Debian machine, as root: it installs slurm-wlm and munge.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)

if [ "${1:-}" != --inside ]; then
    if ! command -v slurmctld >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq slurm-wlm munge iproute2 >/dev/null
    fi
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    chmod 755 "$work"
    # An environment of its own, because the plugin slows the start of every Snakemake call.
    if ! python3 -c 'import ensembench, snakemake_executor_plugin_slurm' 2>/dev/null; then
        python3 -m venv "$work/env"
        "$work/env/bin/pip" install --quiet --constraint "$repository/requirements.lock" "${repository}[slurm]"
    fi
    # The daemons listen on every address, so they get a network that holds only loopback.
    unshare --net --pid --fork --mount-proc "$0" --inside "$work"
    exit
fi

work=$2
ip link set lo up
# Slurm resolves no address, not even 127.0.0.1, on a host that has only that one.
ip address add 127.0.0.2/8 dev lo
export PATH="$work/env/bin:$PATH"
mkdir -p "$work"/{etc,state,spool,local,cluster}
# The executor clears SLURM_CONF, so the settings take the usual place, in this mount namespace only.
mount --bind "$work/etc" /etc/slurm
cat >/etc/slurm/slurm.conf <<EOF
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
JobCompType=jobcomp/filetxt
JobCompLoc=$work/jobs.txt
MpiDefault=none
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
EOF
mungekey --create --keyfile "$work/munge.key"
munged --force --socket "$work/munge.socket" --key-file "$work/munge.key" --pid-file "$work/munge.pid" \
    --log-file "$work/munge.log" --seed-file "$work/munge.seed"
slurmctld
slurmd
timeout 60 bash -c 'until sinfo --noheader --states idle | grep -q idle; do sleep 1; done'

for folder in local cluster; do
    ensembench init "$work/$folder" >/dev/null
    cat >"$work/$folder/config/config.yaml" <<EOF
name: check
datasets:
  wine: {source: wine, models: [tree, linear], split: {folds: 3, repeats: 1}}
  large:
    source: friedman
    params: {n_samples: 40000}
    split: {test: 0.1, validation: out_of_fold, inner_folds: 2}
models:
  tree: {kind: tree, params: {max_depth: 4}}
  linear: {kind: linear}
  # It is estimated to be slow, so each of its inner folds is a job.
  slow: {kind: sklearn.tree.ExtraTreeRegressor}
ensembles: {greedy: {kind: greedy}}
EOF
done
(cd "$work/local" && snakemake --cores 2 >/dev/null)
on_cluster() {
    # With no accounting database, the executor must be told to ask squeue.
    (cd "$work/cluster" && snakemake --profile profiles/slurm --cores 2 --slurm-no-account \
        --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2)
}
on_cluster

cmp "$work"/{local,cluster}/reports/check/scores.csv
ls "$work"/cluster/logs/check/inner_fit/*/*.log >/dev/null
if grep -v JobState=COMPLETED "$work/jobs.txt"; then
    echo "Slurm ended these jobs, and they had to be tried again." >&2
    exit 1
fi
fits=$(find "$work/cluster/results/check/fit" -name '*.npz' | wc -l)
echo "Slurm gave the local run's scores: $fits fits in $(wc -l <"$work/jobs.txt") cluster jobs."

cat >"$work/cluster/hungry.py" <<EOF
import time

import numpy as np
from sklearn.dummy import DummyClassifier


class Hungry(DummyClassifier):
    def fit(self, X, y):
        held = np.ones(700_000_000, np.uint8)
        time.sleep(4)
        del held
        return super().fit(X, y)
EOF
sed -i 's/^models:/&\n  hungry: {kind: hungry.Hungry}/; s/models: .tree,/& hungry,/; s/^  large:/&\n    models: [tree, linear, slow]/' \
    "$work/cluster/config/config.yaml"
on_cluster
grep -qv JobState=COMPLETED "$work/jobs.txt"
grep -q '^wine,hungry,.*,ok' "$work/cluster/reports/check/leaderboard.csv"
echo "A model that Slurm ended for its memory finished when it was tried again with more."
