#!/bin/bash
# One run on 64 nodes, ten of them bad in a different way each.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 64

refuses=n1 silent=n2 cut=n3 killed=n4 hangs=n5 floods=n6 garbles=n7 noisy=n8 full=n9 forks=n10

break_nodes() {
    chdef $refuses ip=127.0.0.1 # no sshd here
    kill -STOP "${sshd_of[$silent]}"
    tc qdisc add dev $cut-eth0 root tbf rate 8mbit burst 64k latency 1s
    echo 'echo welcome; echo sorry >&2' >"$(root_of $noisy)/root/.bashrc"
    mkdir -m 700 "$(root_of $full)/var/lib/railyard-node"
    on $full mount -t tmpfs -o size=64k,mode=700 tmpfs /var/lib/railyard-node
    chdef -t site misbehave=yes
}

mend_nodes() {
    chdef $refuses ip=10.99.1.2
    kill -CONT "${sshd_of[$silent]}"
    tc qdisc delete dev $cut-eth0 root
    reconnect $cut
    on $full umount /var/lib/railyard-node
    chdef -t site misbehave=
}

is_mid_transfer() { on $cut test -e /srv/t/small && (($(bytes_sent_to $cut) > 3500000)); }
field_of() { jq -r --arg node "$1" "select(.node == \$node) | $2" json; }

test_every_node_gets_its_result_and_the_next_run_converges() {
    local running order
    define_nodes
    make_site
    echo small >small && head -c 70M /dev/zero >large
    printf '%s\n' "$PWD/small -> /srv/t/" "$PWD/large -> ($cut) /srv/t/" >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef all provmethod=compute
    postscript work <<END
case \$MISBEHAVE:\$NODE in
yes:$killed) echo dying; kill -KILL \$(pgrep -f 'cache/[0-9a-f]* --job') ;;
yes:$hangs) echo stuck; sleep 9999 ;;
yes:$floods) echo first; yes "\$(printf %0999d 0)" | head -c 1G; printf '\nlast\n' ;;
yes:$garbles) printf '\033[2J\0\377@railyard@ ready\nC\0\0\0\2{}' ;;
yes:$forks) sleep 9999 & ;;
*) cat /srv/t/small ;;
esac
END
    break_nodes
    /usr/bin/time -o usage -f %M updatenode all -F -P work -t 40 --json >json 2>log &
    running=$!
    soon is_mid_transfer
    ip link set $cut-eth0 down
    status=0
    wait $running || status=$?
    cat log
    equal "$status" 6
    equal "$(jq -r 'select(.result != "changed") | .node + " " + .result' json | sort -V | paste -sd,)" \
        "$refuses unreachable,$silent unreachable,$cut failed,$killed failed,$hangs failed,$full failed"
    equal "$(wc -l <json)" 64
    equal "$(jq -r 'select(.failure).failure' json | sort | xargs)" \
        'connection-lost connection-refused disk-full handshake-timeout killed time-limit'
    contains "$(field_of $refuses .cause)" 'Connection refused'
    contains "$(field_of $silent .cause)" 'timed out after 10 s while exchanging SSH keys'
    contains "$(field_of $cut .cause)" 'silent for 30 s while running syncfiles'
    contains "$(field_of $killed .cause)" 'killed by signal KILL before the job was done'
    contains "$(field_of $hangs .cause)" 'work: it was killed at its time limit of 40 s'
    contains "$(field_of $full .cause)" 'No space left on device'
    equal "$(field_of $floods '.scripts[1] | .output[:6] + .output[-5:-1], .output_omitted > 1e9' | xargs)" 'first last true'
    field_of $garbles '.scripts[1].output.base64' | base64 -d | cmp - <(printf '\033[2J\0\377@railyard@ ready\nC\0\0\0\2{}')
    equal "$(field_of $noisy '.scripts[1].output')" small
    # The healthy ones did not wait for those that hang.
    order=$(jq -r .node json | tail -3 | sort -V | xargs)
    contains " $order " " $cut "
    contains " $order " " $hangs "
    echo "peak memory: $(tail -1 usage) KiB" >&9
    ldd "$(command -v railyard)" | grep -q asan || (($(tail -1 usage) < 200000))
    [[ ! -e $(root_of $cut)/srv/t/large ]]
    equal "$(on $hangs pgrep -cf "sleep 9999")" 0
    equal "$(railyard diagnose --json | jq '.causes | length')" 6

    mend_nodes
    succeeds updatenode all -F -P work --fold
    contains "$err" '64 changed'
    cmp large "$(root_of $cut)/srv/t/large"
    equal "$(on $cut ls -A /srv/t | xargs)" 'large small'
    succeeds updatenode all -F --check
    contains "$err" '64 unchanged'
}

run_tests 9>&1
