# shellcheck shell=bash
# A real slurmctld on the management host of a cluster of namespaces, and a slurmd on each node.
# shellcheck source=../cluster/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cluster/lib.sh"

# start_slurm LINE...: these lines of slurm.conf define the nodes. A gres.conf here is used too.
start_slurm() {
    local libraries node slurm=$MINICLUSTER_LAYER
    libraries=$(echo "$slurm"/usr/lib/*-linux-gnu)
    export SLURM_CONF=$PWD/slurm.conf PATH=$PATH:$slurm/usr/bin LD_LIBRARY_PATH=$libraries:$libraries/slurm-wlm
    printf '%s\n' ClusterName=test SlurmctldHost=mgmt AuthType=auth/none CredType=cred/none SlurmUser=root \
        "StateSaveLocation=$PWD" SlurmdSpoolDir=/tmp/spool SlurmdParameters=config_overrides \
        ProctrackType=proctrack/linuxproc SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory \
        "$@" 'PartitionName=all Nodes=ALL Default=YES' >slurm.conf
    touch gres.conf
    echo CgroupPlugin=cgroup/v1 >cgroup.conf
    for node in "${!sshd_of[@]}"; do
        install -D -m 644 -t "$(root_of "$node")/etc/slurm" slurm.conf gres.conf cgroup.conf
        on "$node" ln -sf slurmd-wlm /usr/sbin/slurmd
        on "$node" ln -sf slurmstepd-wlm /usr/sbin/slurmstepd
    done
    printf '%s\n' "PluginDir=$libraries/slurm-wlm" DebugFlags=NO_CONF_HASH >>slurm.conf
    ln -s "$slurm/usr/sbin/slurmctld-wlm" slurmctld # under any other name the daemons ignore Gres
    start_slurmctld
    for node in "${!sshd_of[@]}"; do start_slurmd "$node"; done
    soon sh -c "sinfo -h -o '%D %T' | grep -qx '${#sshd_of[@]} idle'"
}

start_slurmctld() {
    ./slurmctld -D &>>slurmctld.log &
    controller=$!
    disown
    soon scontrol show nodes
}

start_slurmd() { on "$1" env -i /usr/sbin/slurmd; }

# stop_slurmd NODE: ends the daemons and jobs that this test has started there.
stop_slurmd() {
    local pids
    pids=$(pgrep --ns "${sshd_of[$1]}" --nslist pid '^slurm') || return 0
    # shellcheck disable=SC2086  # a list of numbers
    kill -KILL $pids 2>/dev/null || true
    soon eval "! pgrep --ns ${sshd_of[$1]} --nslist pid -r R,S,D '^slurm'"
}

stop_slurm() {
    local node
    [[ ${controller:-} ]] || return 0
    kill -KILL "$controller" && tail slurmctld.log
    for node in "${!sshd_of[@]}"; do
        touch "$(root_of "$node")/tmp/job.end"
        stop_slurmd "$node"
        rm -rf "$(root_of "$node")"/tmp/{spool,job.began}
    done
}

# start_job NODE: it runs until end_job NODE.
start_job() {
    rm -f "$(root_of "$1")"/tmp/job.*
    sbatch -Q -w "$1" -J "$1" -D /tmp -o /dev/null --export=NONE \
        --wrap 'touch /tmp/job.began; until [ -e /tmp/job.end ]; do sleep 0.2; done; rm /tmp/job.began'
    soon test -e "$(root_of "$1")/tmp/job.began"
}
end_job() { touch "$(root_of "$1")/tmp/job.end"; }

states() { sinfo -h -N -o '%T' | tr -d '*' | xargs; }
states_are() { [[ $(states) == "$1" ]]; }
reason_of() { sinfo -h -n "$1" -o %E; }
