# shellcheck shell=bash
# Debian's slurmd in the emulated guest.
# shellcheck source=../guest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../guest/lib.sh"

export slurm_packages='openssh-server slurmd slurmctld slurm-client'

# With only lo, slurmd cannot look up its own address.
prepare_slurm() {
    plugins=$(echo /usr/lib/*/slurm-wlm)
    ip -batch - <<<$'link add d0 up type dummy\naddress add 10.1.0.4/24 dev d0\nlink set lo up'
    mkdir -p /etc/slurm /var/spool/slurm{d,ctld}
    ln -s slurmd-wlm /usr/sbin/slurmd # as installing the packages would
    ln -s slurmctld-wlm /usr/sbin/slurmctld
    ln -s slurmstepd-wlm /usr/sbin/slurmstepd
    rm -f "$plugins"/mpi_pmix* # slow to load here
    mv "$plugins/cgroup_v2.so" /run
}

before_each() {
    cp /run/cgroup_v2.so "$plugins"
    cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=$HOSTNAME(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
NodeName=$HOSTNAME NodeAddr=127.0.0.1 RealMemory=400
PartitionName=all Nodes=ALL Default=YES
END
    printf '%s\n' "# The site's limits" ConstrainCores=yes ConstrainRAMSpace=yes >/etc/slurm/cgroup.conf
}

# slurmd leaves a slurmstepd behind, to keep its scope alive.
after_each() {
    local pid
    for pid in $(jobs -p) $(cat /sys/fs/cgroup/system.slice/*slurmstepd.scope/*/cgroup.procs 2>/dev/null); do
        kill -KILL "$pid" 2>/dev/null || true
    done
    wait
}

slurmd_has_decided() { grep -q 'slurmd started on' slurmd.log || ! kill -0 "$slurmd"; }

# Under systemd it needs the controllers delegated, as its unit has them.
try_slurmd() {
    local unit=()
    [[ ! -d /run/systemd/system ]] || unit=(systemd-run --quiet --scope -p Delegate=yes)
    : >slurmd.log
    "${unit[@]}" slurmd -D -v &>slurmd.log &
    slurmd=$!
    soon slurmd_has_decided
    cat slurmd.log
}

slurmd_dies_with() {
    try_slurmd
    contains "$(<slurmd.log)" "$1"
    lacks "$(<slurmd.log)" 'slurmd started on'
}

slurmd_starts() {
    try_slurmd
    contains "$(<slurmd.log)" 'slurmd started on'
    lacks "$(grep error: slurmd.log || true)" 'ontroller '
}

# job_limit_is FILE: a job that asks for 64 MiB finds that in this file of its cgroup.
job_limit_is() {
    [[ ${TEST_FULL:-} ]] || return 0
    slurmctld -D -c &>slurmctld.log &
    soon sh -c 'sinfo -h -o %T | grep -qx idle'
    succeeds timeout 120 srun --mem=64M sh -c "cat \$(find /sys/fs/cgroup -path \"*/job_\$SLURM_JOB_ID/$1\")"
    equal "$out" $((64 << 20))
}

configcgroup() { railyard-node configcgroup "$@"; }

changes_nothing() {
    succeeds configcgroup --json "$@"
    contains "$out" '"result":"unchanged"'
    lacks "$out" '"result":"changed"'
}
