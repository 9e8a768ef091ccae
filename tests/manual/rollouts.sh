#!/bin/bash
# The guide to rollouts, on a cluster with a real slurmctld and running jobs.
# shellcheck source=../scheduler/slurm_cluster_lib.sh
. "$(dirname "$0")/../scheduler/slurm_cluster_lib.sh"
enter_cluster 4 slurmd slurmctld slurm-client
# shellcheck source=../manual/examples_lib.sh
. "$TESTS_DIR/manual/examples_lib.sh"

after_each() { stop_slurm; }

# The job on n1 ends once the rollout has waited for it. That on n3 must outlast the guide.
test_the_guide() {
    local node
    define_nodes
    make_site
    mkdef -t osimage compute imagetype=linux
    chdef all -p groups=compute && chdef all provmethod=compute
    start_slurm SchedulerParameters=batch_sched_delay=0 'NodeName=n[1-4] CPUs=2 RealMemory=100'
    install -D -m 644 "$(root_of n1)/etc/slurm/slurm.conf" /etc/slurm/slurm.conf
    cp /etc/slurm/slurm.conf before
    for node in n1 n3 n4; do on $node ln -s /bin/true /usr/sbin/nhc; done
    start_job n1 && start_job n3
    (soon diagnosis_has 'waiting for jobs to end' && end_job n1) &
    SUDO_USER=operator play "$(guide_blocks "$TOP/docs/rollouts.md")"
    ((played == 17))
    contains "$out" '  operator  chdef n1,n2 rack=r1'
    contains "$(railyard runs --node n2)" '  operator  updatenode compute --batch-by rack --gate ... --drain -F  (failed: '
    for node in n1 n2 n3 n4; do cmp before "$(root_of $node)/etc/slurm/slurm.conf"; done
    soon states_are 'idle idle mixed idle'
    equal "$(railyard runs --owed)" ''
}

run_tests
