#!/bin/bash
# updatenode on many nodes, some of them broken.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 8 sudo tcsh

before_each() { define_nodes; }

cache_of() { echo "$(root_of "$1")/var/lib/railyard-node/cache"; }
has_address() { [[ $(ip -n "$1" -o address show dev eth1) == *10.50.* ]]; }

# Leaves a node's eth1 without link, so that confignics waits there.
unplug() { ip link set "$1-eth1" down && unplugged+=("$1"); }
unplugged=()
after_each() {
    local node
    for node in "${unplugged[@]}"; do ip link set "$node-eth1" up; done
}

test_all_nodes_change_and_then_none() {
    succeeds updatenode all confignics --dry-run
    contains "$err" '8 would change: n[1-8]'
    equal "$(status_of n1)" ''
    fails has_address n1
    succeeds updatenode all confignics --fanout 3
    contains "$err" '8 changed: n[1-8]'
    on n1 ping -c1 -W5 10.50.0.8
    succeeds updatenode all -P confignics,builtin:configib --json
    equal "$(jq -r .result <<<"$out" | uniq -c | xargs)" '8 unchanged'
    equal "$(status_of n8)" synced
}

test_a_warm_run_is_one_login_and_sends_no_program() {
    local bytes logins
    succeeds updatenode n1 confignics
    equal "$(ls "$(cache_of n1)")" "$(sha256sum <"$(command -v railyard-node)" | cut -c-64)"
    equal "$(stat -c %a "$(cache_of n1)/..")" 700
    bytes=$(bytes_sent_to n1) logins=$(logins_on n1)
    succeeds updatenode n1 confignics
    equal "$(logins_on n1)" $((logins + 1))
    (($(bytes_sent_to n1) - bytes < 20000))
}

test_a_damaged_program_is_replaced_and_old_ones_go() {
    succeeds updatenode n1,n2 confignics
    truncate -s 0 "$(cache_of n1)"/*
    truncate -s 5000 "$(cache_of n2)"/*
    touch "$(cache_of n1)"/{previous,ancient}
    printf 'previous\nancient\n' >"$(cache_of n1)/../uses/program"
    succeeds updatenode n1,n2 confignics
    [[ -e $(cache_of n1)/previous && ! -e $(cache_of n1)/ancient ]]
}

test_mistakes_touch_no_node() {
    fails updatenode n1,n9 confignics
    contains "$err" n9
    fails updatenode n1 confignic
    contains "$err" 'did you mean confignics?'
    fails updatenode n1 'confignics "open'
    contains "$err" 'is not closed'
    fails updatenode n1 confignics --wait 3
    contains "$err" 'quote the script and the option together'
    fails updatenode n1,-n1 confignics
    fails updatenode n1 -f
    fails chdef n1 nicips.eth1=10.50.0.300 os=other
    contains "$err" "'10.50.0.300' is not an IP address"
    equal "$(lsdef n1 -c -i os,updatestatus | xargs)" 'n1: os= n1: updatestatus='
    untouched n1
}

test_arguments_stay_text() {
    # shellcheck disable=SC2016  # it must arrive as it is
    local text='$(touch /tmp/x);`id` é'
    fails updatenode n1 "confignics '$text',confignics \"\$NODE and\"" --json
    contains "$(jq -r '.scripts[0].cause' <<<"$out")" "unknown argument '$text'"
    contains "$(jq -r '.scripts[1].cause' <<<"$out")" "unknown argument 'n1 and'"
    [[ ! -e $(root_of n1)/tmp/x ]]
}

test_each_unreachable_node_gets_its_cause() {
    chdef n2 ip=10.99.0.1 # no sshd here
    chdef n5 ip= # by name
    mkdef nameless groups=all
    run updatenode all,-n3,-n4 confignics --json
    equal "$status" 2
    equal "$(results)" 'n1 changed,n2 unreachable,n5 changed,n6 changed,n7 changed,n8 changed,nameless unreachable'
    contains "$(cause_of n2)" 'Connection refused'
    contains "$(cause_of nameless)" 'look'
    equal "$(status_of n2) $(status_of n5)" 'failed synced'

    # Apart, since on a busy host a healthy node would miss so short a limit too.
    settings 'connect_timeout = 2;'
    ip neighbour replace 10.99.7.7 lladdr 02:00:00:00:07:07 dev br0
    chdef n3 ip=10.99.7.7 # nothing answers
    kill -STOP "${sshd_of[n4]}"
    run updatenode n3,n4 confignics --json
    kill -CONT "${sshd_of[n4]}"
    equal "$status $(results)" '2 n3 unreachable,n4 unreachable'
    contains "$(cause_of n3)" 'no answer on port 22 in 2 s'
    contains "$(cause_of n4)" 'timed out after 2 s while exchanging SSH keys'
}

test_the_cache_must_be_safe_and_have_room() {
    mkdir -m 777 "$(root_of n1)/var/lib/railyard-node"
    mkdir -m 700 "$(root_of n2)/var/lib/railyard-node"
    on n2 mount -t tmpfs -o size=64k,mode=700 tmpfs /var/lib/railyard-node
    run updatenode n1-n3 confignics --json
    equal "$(ls -A "$(cache_of n2)")" ''
    on n2 umount /var/lib/railyard-node
    equal "$status $(results)" '2 n1 failed,n2 failed,n3 changed'
    contains "$(cause_of n1)" 'others can write to it'
    contains "$(cause_of n2)" 'No space left on device'
}

test_busybox_csh_and_a_noisy_shell_will_do() {
    local tool
    on n5 cp "$(command -v busybox)" /tmp/busybox
    for tool in dash ls mkdir uname head sha256sum chmod mv rm; do
        if [[ $tool == dash ]]; then
            on n5 ln -sf /tmp/busybox /usr/bin/sh
        else
            on n5 mount --bind /tmp/busybox "/usr/bin/$tool"
        fi
    done
    on n6 sed -i '/^root:/s|[^:]*$|/usr/bin/tcsh|' /etc/passwd
    # shellcheck disable=SC2028  # the escape is for the node
    echo 'printf "welcome\0 @railyard"; echo sorry >&2' >"$(root_of n7)/root/.bashrc"
    succeeds updatenode n5-n7 confignics
    lacks "$out" welcome
}

test_another_user_goes_through_sudo() {
    on n8 sh -c 'useradd -m -p "*" admin && cp -r /root/.ssh ~admin && chown -R admin ~admin'
    fails updatenode n8 -l admin confignics
    contains "$err" sudo
    on n8 sh -c 'echo "admin ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers && chmod 440 /etc/sudoers &&
        printf "%s sufficient pam_permit.so\n" auth account session >/etc/pam.d/sudo'
    succeeds updatenode n8 -l admin confignics
    has_address n8
}

test_a_node_that_dies_or_falls_silent_has_failed() {
    local running
    settings 'connect_timeout = 2;'
    unplug n1 && unplug n2 && unplug n3
    updatenode n1-n4 'confignics --wait 60' --json >json &
    running=$!
    soon has_address n1 && soon has_address n2 && soon has_address n3
    soon is_running 'n[1-3]' confignics
    kill -KILL "$(program_on n1 --newest)"
    kill -KILL "$(program_on n2 --oldest)"
    ip link set n3-eth0 down
    status=0
    wait $running || status=$?
    reconnect n3
    out=$(<json)
    equal "$status $(results)" '3 n1 failed,n2 failed,n3 failed,n4 changed'
    contains "$(cause_of n1)" 'killed by signal 9'
    contains "$(cause_of n2)" 'killed by signal KILL before the job was done'
    contains "$(cause_of n3)" 'silent for 6 s while running confignics'
    after_each
    settings ''
    succeeds updatenode n1-n4 confignics
}

test_two_runs_take_turns_and_an_interrupt_is_a_failure() {
    local first
    unplug n1
    updatenode n1,n2 'confignics --wait 60' --fanout 1 --json >json &
    first=$!
    soon has_address n1
    equal "$(status_of n2)" syncing
    fails updatenode n1 confignics -t 2
    contains "$err" 'busy: another run'
    kill -TERM $first
    status=0
    wait $first || status=$?
    out=$(<json)
    equal "$status $(results)" '1 n1 failed,n2 skipped'
    untouched n2
    after_each
    succeeds updatenode n1 confignics
}

test_the_time_limit_ends_a_wait() {
    unplug n1
    fails updatenode n1 'confignics --wait 600' -t 2
    contains "$err" 'no link'
}

test_the_install_nic_is_left_alone() {
    mkdef -t network mgmt net=10.99.0.0 mask=255.255.0.0
    chdef n1 nicips.eth0=10.99.5.5
    succeeds updatenode n1 confignics
    contains "$out" 'eth0: note: left alone'
    lacks "$(ip -n n1 address)" 10.99.5.5
}

test_an_address_of_another_host_is_never_used() {
    : >/root/.ssh/known_hosts
    chdef n2 ip=10.99.1.2
    mkdef -t network wide net=10.0.0.0 mask=255.0.0.0
    chdef n3 nicips.eth1=10.99.0.1 nicnetworks.eth1=wide
    run updatenode n2,n3 confignics --json
    equal "$(results)" 'n2 failed,n3 failed'
    contains "$(cause_of n2)" 'its ip 10.99.1.2 is also ip of n1'
    contains "$(cause_of n3)" "is the management node's address"
    untouched n1
}

test_a_nic_can_have_a_script_of_its_own() {
    mkdir postscripts
    # shellcheck disable=SC2016  # for the node's shell
    echo 'echo "$NODE got $1"; exit $2' >postscripts/mine
    chdef -t site "installdir=$PWD"
    chdef n1 'niccustomscripts.eth1=mine a;b 0'
    chdef n2 'niccustomscripts.eth1=mine x 3'
    chdef n3 niccustomscripts.eth1=absent
    chdef n4 'niccustomscripts.eth1=configeth eth1'
    run updatenode n1-n4 confignetwork --json
    equal "$(results)" 'n1 changed,n2 failed,n3 failed,n4 changed'
    contains "$out" 'eth1: n1 got a;b'
    contains "$(cause_of n2)" 'exited with status 3'
    contains "$(cause_of n3)" 'postscripts/absent does not exist'
    has_address n4
    fails has_address n1
}

test_r_strips_only_what_is_undefined() {
    ip -n n1 address add 10.9.0.1/24 dev eth2
    chdef n1 nictypes.eth2=unused
    succeeds updatenode n1 'confignetwork -r'
    contains "$(ip -n n1 address)" 10.9.0.1
    chdef n1 nictypes.eth2=
    succeeds updatenode n1 'confignetwork -r'
    equal "$(ip -n n1 -o -4 address show scope global | awk '{ print $4 }' | xargs)" '10.99.1.2/16 10.50.0.1/16'
}

test_more_nodes_than_descriptors() {
    # shellcheck disable=SC2016  # Railyard's expression
    mkdef 'absent[1-300]' groups=absent 'ip=|127.1.($1/250).($1%250+1)|'
    run prlimit --nofile=100:100 updatenode absent,n1 confignics --json
    equal "$status" 100
    equal "$(grep -c 'Connection refused' <<<"$out") $(status_of n1)" '300 synced'
}

run_tests
