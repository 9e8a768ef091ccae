#!/bin/bash
# resources and fit: hardware from nodes over SSH, and use from a real slurmctld.
# shellcheck source=slurm_cluster_lib.sh
. "$(dirname "$0")/slurm_cluster_lib.sh"
enter_cluster 4 slurmd slurmctld slurm-client
# shellcheck source=hardware.sh
. "$TESTS_DIR/scheduler/hardware.sh"

h100=10de:2330:0302
cpus=$(getconf _NPROCESSORS_ONLN)
memory=$(($(awk '$1 == "MemTotal:" { print $2 }' /proc/meminfo) * 1024))

# n3 has lost a GPU and a link, n4 has a slow link, and nothing answers at n5's address.
before_each() {
    local node
    define_nodes
    chdef n1-n4 groups=all,gpu
    chdef n1,n2 os=alma9
    mkdef n5 groups=all,gpu ip=10.99.0.1
    for node in n1 n2 n4; do pci_devices $node $h100 $h100 1a03:2000:0300; done
    pci_devices n3 $h100
    rails n1 200 200
    rails n2 200 200
    rails n3 200 down
    rails n4 200 100
}

after_each() { stop_slurm; }

field() { jq -c --arg node "$1" "select(.node == \$node) | $2" <<<"$out"; }
nodes() { jq -r '.node // empty' <<<"$out" | paste -sd,; }
line_of() { grep "^$1" <<<"$out" | head -1 | tr -s ' ' | sed 's/ [0-9]*s$//; s/ $//'; }
exits() { run "${@:2}" && equal "$status" "$1"; }

test_hardware_is_read_and_what_differs_stands_out() {
    exits 2 railyard resources --json
    equal "$(field n1 '[.state, .cpus.capacity, .cpus.used, .memory.capacity, .gpus.capacity, .rails, .differs]')" \
        "[\"ready\",$cpus,null,$memory,2,{\"ports\":2,\"active\":2},[]]"
    equal "$(field n5 '[.state, .gpus.capacity, .age]')" '["unreachable",null,null]'
    equal "$(jq -c '.total // empty | [.nodes, .gpus.capacity, .rails.active]' <<<"$out")" '[5,7,7]'
    succeeds railyard resources n1-n4 --cached --wide
    contains "$(line_of n3)" 'n3* ready'
    contains "$(line_of n3)" 'mlx5_0:1 200 Gb/s, mlx5_1:1 no cable'
    contains "$out" '
* n3: 1 x NVIDIA 10de:2330, where most of gpu have 2 x NVIDIA 10de:2330
* n3: 1 active rail, where most of gpu have 2 active rails
* n4: a rail of 100 Gb/s, where most of gpu have a rail of 200 Gb/s'
    succeeds railyard resources --cached --json -w 'gpus>=2' -w 'rate > 100'
    equal "$(nodes)" n1,n2
    succeeds railyard resources --json -w os==alma9 -w state==ready -w 'memory>1M'
    equal "$(nodes)" n1,n2

    exits 3 railyard fit all --nodes 4 --gpus 2 --rails 2
    equal "$(head -5 <<<"$out")" '4 nodes, each with 2 GPUs, 2 rails: only with nodes that are unreachable
needed 4, fitting 3, short 1
fits         n[1-2,4]
not now      n3: needs 2 rails, has 1 active
'"$(grep '^unreachable  n5: ' <<<"$out")"
    contains "$out" 'never        n3: needs 2 GPUs, has 1'
    exits 2 railyard fit n1-n4 --cached --nodes 3 --rails 2 --rate 200
    exits 4 railyard fit n1-n4 --cached --gpus 3
    exits 0 railyard fit n1-n4 --cached --nodes 4 --cpus "$cpus" --memory 1M
}

test_hardware_is_kept_with_its_age() {
    local logins
    succeeds railyard resources n1,n2
    sqlite3 state/railyard.db "UPDATE railyard_hardware
        SET value = json_set(value, '$.read_at', value ->> '$.read_at' - 10800) WHERE name = 'n1'"
    logins=$(logins_on n2)
    chdef n1 ip=10.99.0.2
    ip address add 10.99.0.2/16 dev br0
    exits 2 railyard resources n1,n2 --max-age 600
    ip address delete 10.99.0.2/16 dev br0
    equal "$(logins_on n2)" "$logins"
    contains "$(line_of n1)" ' 2 2/2 200 3h'
    contains "$(line_of n1)" "n1 unreachable $cpus "
    exits 4 railyard fit n1 --cached --gpus 4
    contains "$err" 'read 3h ago'
}

test_mistakes_and_missing_commands_are_named() {
    local railyard
    railyard=$(command -v railyard)
    exits 1 env PATH=/nowhere "$railyard" resources --scheduler slurm
    contains "$err" 'scontrol is not on PATH'
    exits 1 env PATH=/nowhere "$railyard" fit all --scheduler kubernetes
    contains "$err" 'kubectl is not on PATH'
    exits 1 railyard fit all --memory 64
    contains "$err" "--memory: '64' is not a size with its unit"
    exits 1 railyard fit all --nodes 0
    exits 1 railyard resources --scheduler pbs
    exits 1 railyard resources -w 'free_gpus>1'
    contains "$err" 'needs --scheduler'
    exits 1 railyard resources -w state==draned
    exits 1 railyard resources -w colour==red
    untouched n1
}

# Each slurmd claims the size that slurm.conf gives it, and has two devices stand in for its GPUs.
start_gpu_cluster() {
    printf '%s\n' 'NodeName=n[1-2] Name=gpu Type=h100 File=/dev/zero,/dev/full' \
        'NodeName=n3 Name=gpu Type=h100 File=/dev/zero' 'NodeName=n3 Name=gpu Type=a100 File=/dev/full' \
        'NodeName=n3 Name=shard Count=8' >gres.conf
    start_slurm GresTypes=gpu,shard \
        'NodeName=n[1-2] Sockets=2 CoresPerSocket=32 RealMemory=262144 Gres=gpu:h100:2' \
        'NodeName=n3 Sockets=2 CoresPerSocket=32 RealMemory=262144 MemSpecLimit=4096 Gres=gpu:h100:1,gpu:a100:1,shard:8' \
        'NodeName=n4 CPUs=16 RealMemory=65536'
}

is_allocated() { [[ $(squeue -h -t running -o %N | sort | paste -sd,) == "$1" ]]; }

test_use_and_states_come_from_slurmctld() {
    start_gpu_cluster
    sbatch -w n1 -c 48 --mem 200G --gres gpu:1 -o /dev/null -D / --export NONE --wrap 'sleep 3600'
    soon is_allocated n1
    scontrol update nodename=n2 state=drain reason='fan [2] broken, State=IDLE CPUAlloc=9'
    scontrol -d -o show nodes

    exits 2 railyard resources --scheduler slurm
    equal "$(line_of n1)" 'n1* ready 64 48 16 256Gi 200Gi 56Gi 2 1 1 2/2 200'
    equal "$(line_of n2)" 'n2* drained 64 0 64 256Gi 0 256Gi 2 0 2 2/2 200'
    equal "$(line_of n3)" 'n3* ready 64 0 64 252Gi 0 252Gi 2 0 2 1/2 200'
    equal "$(line_of TOTAL)" 'TOTAL 5 nodes 208 48 160 828Gi 200Gi 628Gi 6 1 5 7/8'
    equal "$(line_of READY)" 'READY 3 nodes 144 48 96 572Gi 200Gi 372Gi 4 1 3 5/6'
    contains "$out" '* n3: 1 GPU, where the scheduler counts 2'
    contains "$out" 'n2: drained: fan [2] broken, State=IDLE CPUAlloc=9'$'\n'
    contains "$out" 'n5: Slurm has no such node'
    succeeds railyard resources --scheduler slurm --cached --json -w 'free_memory>=100G' -w state!=drained
    equal "$(nodes)" n3

    exits 2 railyard fit n1-n4 --scheduler slurm --cached --nodes 2 --cpus 32 --memory 64G --gpus 2
    equal "$out" '2 nodes, each with 32 CPUs, 64Gi of memory, 2 GPUs: not now
needed 2, fitting 1, short 1
fits         n3
not now      n1: needs 2 GPUs, and too much is in use
not now      n1: needs 32 CPUs, and too much is in use
not now      n1: needs 64Gi of memory, and too much is in use
not now      n2: drained: fan [2] broken, State=IDLE CPUAlloc=9
never        n4: needs 2 GPUs, has 0
never        n4: needs 32 CPUs, has 16'
    contains "$err" 'warning: n3: the scheduler offers 2 GPUs, but the hardware has less'

    # Slurm itself agrees on what can never run.
    exits 4 railyard fit n1-n4 --scheduler slurm --cached --nodes 4 --cpus 32 --json
    equal "$(jq -c '[.verdict, .short, .nodes.never]' <<<"$out")" '["never",3,"n4"]'
    fails sbatch --test-only -N 3 -x n2 -c 32 --mem 1G --wrap true
    exits 0 railyard fit n1-n4 --scheduler slurm --cached --nodes 3 --cpus 16 --memory 56G
    succeeds sbatch --test-only -N 3 -c 16 --mem 56G --wrap true

    # One shard keeps a whole GPU from other jobs.
    sbatch -w n3 --mem 1G --gres shard:1 -o /dev/null -D / --export NONE --wrap 'sleep 3600'
    soon is_allocated n1,n3
    scontrol -d -o show node n3
    exits 2 railyard fit n3 --scheduler slurm --cached --gpus 2
    exits 0 railyard fit n3 --scheduler slurm --cached --gpus 1
    scontrol update partitionname=all state=down
    exits 2 railyard fit n4 --scheduler slurm --cached
    contains "$out" 'n4: none of its partitions is up: all'

    : >slurm.conf
    exits 1 railyard resources --scheduler slurm
    contains "$err" 'scontrol failed: '
}

run_tests
