#!/bin/bash
# railyard serve and railyard-node boot, on nodes with real sshd.
# shellcheck disable=SC2016  # the nodes' variables
# shellcheck source=cluster.sh
. "$(dirname "$0")/cluster.sh"
enter_cluster 3
prepare_nodes
caller=$STAGE/../boot/notifier

test_a_first_boot_runs_both_lists_once() {
    boot_script a 'echo "$UPDATENODE $NODE"'
    boot_script b
    chdef n1 postscripts=confignetwork,a postbootscripts=b
    set_up n1
    start_server
    succeeds boot n1
    equal "$(boot_status n1) $(ran n1) $(mark n1 ready) $(mark n1 configured)" 'booted a b yes yes'
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    equal "$(record_of n1 | jq -j '.scripts[] | select(.name == "a").output')" '0 n1'
    succeeds boot n1
    stop_all
    start_server
    rm "$(root_of n1)/run/railyard-node/heard"
    succeeds boot n1
    equal "$(ran n1) $(grep -c ': run ' server.log)" 'a b 1'
    equal "$(boot_status n2,n3)" ''
    untouched n2
}

test_a_boot_ends_the_drift_that_it_fixes() {
    chdef n1 postscripts=confignetwork
    set_up n1
    fails updatenode n1 --check
    equal "$(railyard status n1 --json | jq .drifted)" true
    start_server
    succeeds boot n1
    soon eval '[[ $(railyard status n1 --json | jq .drifted) == false ]]'
}

test_a_script_reports_a_status_during_the_boot() {
    boot_script a 'updateflag.awk $MASTER 3002 "installstatus halfway"; updateflag.awk $MASTER 3002 "hpcbootstatus ip=$IPADDR"'
    boot_script b 'until [ -e /tmp/go ]; do sleep 0.1; done; rm /tmp/go'
    chdef n1 postscripts=a,b
    set_up n1
    chdef n1 ip=
    start_server
    boot n1 &
    soon eval '[[ $(boot_status n1) == halfway ]]'
    on n1 touch /tmp/go
    wait $!
    equal "$(boot_status n1) $(lsdef n1 -c -i appstatus)" 'booted n1: appstatus=ip=10.99.1.2'
}

# In the end it calls from another of its addresses, as from a bond.
test_later_boots_follow_runbootscripts() {
    boot_script a
    boot_script b
    chdef n1 postscripts=confignetwork,a postbootscripts=b
    set_up n1
    start_server
    boot n1
    power_cycle n1
    succeeds boot n1
    equal "$(boot_status n1) $(ran n1)" 'booted a b'
    contains "$(record_of n1)" 'postbootscripts are skipped: site.runbootscripts is not yes'
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    chdef -t site runbootscripts=yse
    power_cycle n1
    boot n1
    contains "$(record_of n1)" 'site.runbootscripts is neither yes nor no'
    chdef -t site runbootscripts=yes
    chdef n1 nicips.eth2=10.99.9.9 nictypes.eth2=unused
    ip -n n1 -batch - <<<$'address add 10.99.9.9/16 dev eth0\nroute add 10.99.0.1 dev eth0 src 10.99.9.9'
    for _ in 1 2; do
        power_cycle n1
        boot n1
    done
    ip -n n1 address delete 10.99.9.9/16 dev eth0
    equal "$(ran n1)" 'a b b b'
}

test_a_failure_is_kept_and_can_be_read() {
    boot_script bad 'echo no licence server; test -e /go'
    boot_script good
    chdef n1 postscripts=bad postbootscripts=good
    chdef n2 postscripts=absent
    set_up n1,n2
    start_server
    boot n2 &>/dev/null &
    fails boot n1
    equal "$(boot_status n1) $(ran n1) $(mark n1 configured)" 'failed bad good failed:'
    equal "$(record_of n1 | jq -c '.scripts[1] | [.output, .code, .seconds > 0]')" '["no licence server\n",1,true]'
    power_cycle n1
    fails boot n1
    equal "$(boot_status n1)" failed
    touch "$(root_of n1)/go"
    updatenode n1 -P
    equal "$(mark n1 configured)" yes
    soon has_status n2 failed
    contains "$(record_of n2)" absent
}

test_the_list_goes_on_after_a_script_has_rebooted() {
    boot_script a
    boot_script bad 'exit 3'
    boot_script firmware 'sleep 600 || reboot'
    boot_script b
    chdef n1 postscripts=a,firmware postbootscripts=b
    chdef n2 postscripts=bad,firmware postbootscripts=b
    set_up n1,n2
    start_server
    boot_until n1 firmware
    soon has_status n1 booting
    succeeds boot n1
    equal "$(boot_status n1) $(ran n1)" 'booted a firmware b'
    boot_until n2 firmware
    fails boot n2
    equal "$(boot_status n2) $(ran n2)" 'failed bad firmware b'
    contains "$(record_of n2)" 'bad: exit code 3'
}

test_a_script_that_lost_power_runs_again() {
    boot_script a
    boot_script mount '# no reboot here' 'sleep 600'
    boot_script b
    chdef n1 postscripts=a,mount,b
    set_up n1
    start_server
    boot_until n1 mount
    boot_until n1 mount
    succeeds boot n1
    equal "$(ran n1)" 'a mount a mount b' # twice in one place is taken for its doing
}

test_an_updatenode_goes_on_after_its_reboot() {
    boot_script bad 'exit 3'
    boot_script fwreboot 'sleep 600'
    boot_script b
    set_up n1
    start_server
    updatenode n1 bad,fwreboot,b &
    soon has_run n1 fwreboot
    power_cycle n1
    wait $! && fail 'updatenode succeeded'
    fails boot n1
    equal "$(boot_status n1) $(ran n1)" 'failed bad fwreboot b'
    contains "$(record_of n1)" 'the run that the reboot cut short: bad: exit code 3'
    power_cycle n1
    succeeds boot n1
    equal "$(ran n1)" 'bad fwreboot b'
}

test_with_the_server_down_the_boot_job_runs() {
    boot_script a
    boot_script b 'echo "as kept, $UPDATENODE"'
    chdef -t site runbootscripts=yes
    chdef n1 postscripts=confignetwork,setuppostbootscripts,a postbootscripts=b
    updatenode n1 -P
    for round in 1 2 3; do # one-off runs neither replace the job nor push its files out of the cache
        boot_script b "echo version $round"
        updatenode n1 a >/dev/null
    done
    chdef n1 nicips.eth1=10.50.0.99
    power_cycle n1
    succeeds boot n1 --patience 0
    contains "$out" 'as kept, 0'
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    equal "$(ran n1) $(mark n1 ready) $(mark n1 configured)" 'a b a a a b yes yes'
    start_server
    succeeds boot n1 --until-heard
    equal "$(boot_status n1) $(ran n1)" 'booted a b a a a b'
    contains "$(record_of n1)" 'as kept, 0'
}

test_the_network_of_the_last_runs_comes_back() {
    mkdef -t route far net=10.60.0.0 mask=255.255.0.0 gateway=10.50.0.254
    mkdef -t network spare net=10.51.0.0 mask=255.255.0.0
    chdef n1 routenames=far
    updatenode n1 'setuppostbootscripts,confignetwork -r,setroute'
    chdef n1 nicips.eth1=10.50.0.7 nicips.eth2=10.51.0.7 nictypes.eth2=ethernet nicextraparams.eth2=ONBOOT=no
    updatenode n1 configeth
    chdef n1 nicips.eth1=10.50.0.8
    updatenode n1 configeth --dry-run
    power_cycle n1
    ip -n n1 -batch - <<<$'address flush dev eth2\nlink set eth2 down'
    succeeds boot n1 network
    lacks "$out" 10.50.0.1/
    equal "$(ip -n n1 -4 -br address | grep -o '10\.5.*/16')" 10.50.0.7/16
    contains "$(ip -n n1 route)" '10.60.0.0/16 via 10.50.0.254'
    succeeds boot n1 await ready
}

test_rails_that_a_script_brings_up_are_not_ready_before_it() {
    boot_script rails 'cat /run/railyard-node/ready >>/ran 2>/dev/null || true'
    chdef -t site runbootscripts=yes
    chdef n1 nictypes.ib0=infiniband postbootscripts=configeth,rails
    set_up n1
    start_server
    boot n1
    power_cycle n1
    boot n1
    equal "$(ran n1) $(mark n1 ready)" 'rails rails yes'
}

test_without_a_network_built_in_the_rails_still_decide_readiness() {
    mkdef -t network rail net=10.20.0.0 mask=255.255.0.0
    chdef n1 postscripts=setuppostbootscripts nictypes.ib0=infiniband nicips.ib0=10.20.0.1
    succeeds updatenode n1 -P
    equal "$(mark n1 ready) $(mark n1 configured)" 'failed: yes'
    fails boot n1 await ready
    contains "$err" 'failed: ib0: no '
    chdef n1 nicextraparams.ib0=OPTIONAL=yes
    succeeds updatenode n1 -P
    succeeds boot n1 await ready
}

# A start of a unit that follows a pending target would else wait for the script itself.
test_a_nics_own_script_finds_the_systemctl_that_only_queues() {
    boot_script own 'command -v systemctl'
    chdef n1 niccustomscripts.eth1=own
    set_up n1
    mkdir -p "$(root_of n1)/run/systemd/system"
    run updatenode n1 confignetwork
    rmdir "$(root_of n1)/run/systemd/system"
    contains "$out" 'eth1: /run/railyard-node/bin/systemctl'
}

test_a_restart_of_the_server_repeats_nothing() {
    boot_script slow 'until [ -e /go ]; do sleep 0.1; done'
    boot_script b
    chdef n1 postscripts=slow,b
    set_up n1
    start_server
    boot n1 &
    local booting=$!
    soon has_run n1 slow
    kill -KILL "$server"
    equal "$(boot_status n1)" postbooting
    fails updatenode n1 b -t 1
    contains "$err" 'busy: another run'
    start_server
    touch "$(root_of n1)/go"
    wait $booting
    equal "$(boot_status n1) $(ran n1)" 'booted slow b'
}

test_a_replaced_node_is_refused_until_its_key_is_known() {
    boot_script a
    chdef n1 postscripts=a
    set_up n1
    rm /root/.ssh/known_hosts
    echo "n1 $(cut -d' ' -f1,2 "$(root_of n2)/etc/ssh/ssh_host_ed25519_key.pub")" >state/known_hosts
    start_server
    boot n1 &
    local booting=$!
    soon has_status n1 failed
    soon eval 'record_of n1 | grep "the host key has changed"' # another try may be under way
    makeknownhosts n1 -r
    soon grep -q 'is not known' server.log # the server itself takes no new key
    [[ ! -e $(root_of n1)/ran ]]
    xdsh n1 true
    wait $booting
    equal "$(boot_status n1) $(ran n1)" 'booted a'
}

# diskless NODE: it has the key of an image, and no other is known.
diskless() {
    mkdir -p image/rootimg/etc/ssh
    cp "$(root_of "$1")/etc/ssh/ssh_host_ed25519_key" image/rootimg/etc/ssh
    make_image compute "$PWD/image"
    lend_libraries image/rootimg
    railyard prepare-image image
    chdef "$1" provmethod=compute
    rm /root/.ssh/known_hosts
    mkdir -p "$(root_of "$1")/etc/railyard"
    cp image/rootimg$node_program "$(root_of "$1")$node_program"
    echo 'server = "10.99.0.1";' >"$(root_of "$1")/etc/railyard/node.conf"
}

forget_all() {
    power_cycle "$1"
    rm -rf "$(root_of "$1")/var/lib/railyard-node"
}

# The old settings are kept as ./resolv.conf.
silence_the_name_server() {
    cp /etc/resolv.conf resolv.conf
    printf '%s\n' 'nameserver 10.99.200.1' 'options timeout:30 attempts:5' >/etc/resolv.conf
    ip neighbour replace 10.99.200.1 lladdr 02:00:00:00:00:01 dev br0
}

test_a_silent_name_service_holds_up_no_other_node() {
    mkdef lost groups=all
    silence_the_name_server
    chdef n1 ip=10.99.7.7
    boot_script a
    chdef n2 postscripts=a
    set_up n2
    start_server
    equal "$(call n1 600 '')" later
    succeeds boot n2
    cp resolv.conf /etc/resolv.conf
    equal "$(boot_status n2) $(ran n2)" 'booted a'
}

test_a_masters_name_that_gets_no_answer_holds_up_no_other_node() {
    boot_script a
    chdef n1,n2 postscripts=a
    set_up n1,n2
    silence_the_name_server
    chdef n1 xcatmaster=head.cluster
    start_server
    in_background boot n1
    soon grep -q 'n1: boot' server.log
    run boot n2
    cp resolv.conf /etc/resolv.conf
    equal "$status $(boot_status n2) $(ran n2) $(boot_status n1)" '0 booted a postbooting'
}

test_nodes_boot_while_another_program_holds_the_databases() {
    boot_script a
    chdef n1,n2 postscripts=a
    set_up n1,n2
    start_server
    mkfifo hold
    in_background sh -c 'exec sqlite3 state/railyard.db <hold'
    exec 9>hold
    echo "ATTACH 'state/runs.db' AS runs; BEGIN IMMEDIATE; SELECT 'it is held';" >&9
    soon grep -q 'it is held' daemons.log
    succeeds boot n1
    succeeds boot n2
    equal "$(ran n1) $(ran n2) $(boot_status n1,n2)" 'a a '
    exec 9>&-
    soon has_status n1,n2 booted
    equal "$(railyard runs --json | jq -r 'select(.user == "serve").state' | xargs)" 'ended ended'
    stop_all
    start_server
    equal "$(call n1 600 "railyard-boot 1 $(<"$(root_of n1)/run/boot_id")"$'\n')" 'done'
}

test_the_server_remembers_a_diskless_nodes_reboot() {
    diskless n1
    boot_script once 'test -e /go'
    boot_script fwreboot 'sleep 600'
    boot_script b
    chdef n1 postscripts=once,fwreboot postbootscripts=b
    start_server
    boot_until n1 fwreboot
    soon has_status n1 failed
    stop_all
    start_server
    forget_all n1
    touch "$(root_of n1)/go"
    fails boot n1
    equal "$(boot_status n1) $(ran n1)" 'failed once fwreboot once b'
    contains "$(record_of n1)" 'before the reboot: once: exit code 1'
}

test_release_gives_the_node_back() {
    local root units
    root=$(root_of n1) units=$(root_of n1)/etc/systemd/system
    mkdir -p "$units"
    echo "xCAT's" >"$units/xcatpostinit1.service"
    updatenode n1 confignetwork,setuppostbootscripts
    equal "$(readlink "$units/xcatpostinit1.service")" /dev/null
    succeeds updatenode n1 setuppostbootscripts --json
    equal "$(results)" 'n1 unchanged'
    succeeds railyard release n1 --dry-run
    [[ -e $root$node_program ]]
    succeeds railyard release n1
    equal "$(<"$units/xcatpostinit1.service")" "xCAT's"
    equal "$(find "$units" "$root/etc/railyard" "$root/usr/local/sbin" -name '*railyard*' ! -type d)" ''
    equal "$(cd "$root/var/lib/railyard-node" && echo *)" 'ledger.json lock'
    contains "$(ip -n n1 -br address show eth1)" 'UP             10.50.0.1/16'
}

test_the_debug_log_follows_a_boot_and_holds_no_secret() {
    chdef -t site dbpassword=SECRET-site
    boot_script a 'echo "$1 $DBPASSWORD"'
    chdef n1 'postscripts=a SECRET-argument'
    set_up n1
    in_background bash -c 'exec railyard serve -V &>debug.log'
    soon listens -t 3003
    succeeds boot n1
    contains "$(record_of n1)" 'SECRET-argument SECRET-site'
    soon grep -q 'n1: ended as changed' debug.log
    contains "$(<debug.log)" 'n1: called with boot '
    contains "$(<debug.log)" 'n1: SSH state login: '
    contains "$(<debug.log)" ' bytes: job'
    lacks "$(<debug.log)" SECRET
}

test_keys_that_the_server_cannot_read_are_not_blamed_on_the_definition() {
    set_up n1
    start_server
    rm -f "$RAILYARD_STATE/known_hosts"
    mkdir "$RAILYARD_STATE/known_hosts"
    in_background boot n1
    soon grep -q 'n1.*known_hosts' server.log
    # shellcheck disable=SC2317  # soon calls it
    recorded() { record_of n1 | jq -e .failure; }
    soon recorded
    equal "$(record_of n1 | jq -r .failure)" other
}

test_the_server_listens_only_where_it_is_told() {
    chdef -t site master=
    fails railyard serve
    contains "$err" 'set site.master, or boot.listen'
    echo 'boot = { listen = "10.99.0.1, 127.0.0.1:4001"; port = 4000; };' >"$RAILYARD_CONFIG"
    in_background railyard serve
    soon listens -t 4001
    equal "$(ss -Hltn | awk '{ print $4 }' | sort | xargs)" '10.99.0.1:4000 127.0.0.1:4001'
    chdef n1 xcatmaster=10.99.0.1
    set_up n1
    succeeds boot n1
    echo 'sever = "10.99.0.1";' >"$(root_of n1)/etc/railyard/node.conf"
    power_cycle n1
    succeeds boot n1 # by its boot job
    contains "$err" 'node.conf:1: unknown setting sever'
    printf '# Old line ends.\rserver = "10.99.0.1:4000";\r' >"$(root_of n1)/etc/railyard/node.conf"
    power_cycle n1
    succeeds boot n1
    equal "$(mark n1 heard)" yes
    iconv -t UTF-16BE <<<'server = "10.99.0.1:4000";' >"$(root_of n1)/etc/railyard/node.conf"
    power_cycle n1
    succeeds boot n1
    contains "$err" 'node.conf holds NUL bytes'
}

# call NODE PORT TEXT: the server's answer.
call() { printf '%b' "$3" | ip netns exec "$1" "$caller" 10.99.0.1 3003 "$2"; }

test_callers_that_misbehave_harm_no_other_node() {
    local pid line='railyard-boot 1 00000000-0000-0000-0000-00000000000'
    chdef -t site runbootscripts=yes
    set_up n1
    rmdef n3
    start_server
    equal "$(call n2 1024 "${line}1\n")" refused
    equal "$(call n3 600 "${line}1\n")" refused
    for text in '' '\n' "$line\n" "${line}12\n" "${line}Z\n" 'GET / HTTP/1.0\r\n\r\n' '\0\0377\n' "$(printf %09999d 0)"; do
        equal "$(call n2 600 "$text")" ''
    done
    equal "$(boot_status n1,n2)" ''
    equal "$(call n2 600 "railyard-boot 1 $(<"$(root_of n2)/run/boot_id") n1\n")" taken
    soon has_status n2 booted
    equal "$(boot_status n1)" ''

    in_background ip netns exec n2 "$caller" 10.99.0.1 3003 700 silent 100
    in_background ip netns exec n2 "$caller" 10.99.0.1 3003 800 flood 200
    in_background ip netns exec n3 "$caller" 10.99.0.1 3003 800 flood 200
    soon grep -q 'calls too often' server.log
    succeeds boot n1
    equal "$(boot_status n1)" booted
    for pid in "${daemons[@]}"; do kill -0 "$pid"; done
    (($(grep -c 'n2: boot' server.log) <= 12 && $(wc -l <server.log) < 70)) || fail 'the flood was not bounded'
}

test_the_network_is_configured_again_after_a_scripts_reboot() {
    boot_script own 'ip address replace 10.50.0.1/16 dev eth1; ip link set eth1 up'
    boot_script fwreboot 'sleep 600'
    boot_script b
    chdef n1 postscripts=confignetwork,fwreboot,b niccustomscripts.eth1=own
    set_up n1
    start_server
    boot_until n1 fwreboot
    succeeds boot n1
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    equal "$(boot_status n1) $(ran n1)" 'booted own fwreboot own b'
}

test_the_boot_job_does_not_bring_back_an_old_address() {
    chdef -t site runbootscripts=yes
    chdef n1 postscripts=setuppostbootscripts postbootscripts=confignetwork
    updatenode n1 -P
    chdef n1 nicips.eth1=10.50.0.7
    updatenode n1 confignetwork
    power_cycle n1
    succeeds boot n1 --patience 0
    equal "$(ip -n n1 -4 -br address | grep -o '10\.50.*/16')" 10.50.0.7/16
}

test_a_run_that_was_given_up_does_not_go_on_at_the_next_boot() {
    boot_script firmware 'until [ -e /go ]; do sleep 0.1; done || reboot'
    boot_script b
    set_up n1
    updatenode n1 firmware,b &
    soon has_run n1 firmware
    kill -TERM $!
    wait $! && fail 'updatenode succeeded'
    soon eval '! pgrep --ns "${sshd_of[n1]}" --nslist pid -f "sshd(-session)?: root"'
    touch "$(root_of n1)/go"
    soon eval '! program_on n1'
    power_cycle n1
    start_server
    succeeds boot n1
    equal "$(ran n1)" firmware
}

# cluster_keys NODE: the cluster's host keys are that node's own, and one of a kind that it lacks.
cluster_keys() {
    mkdir hostkeys
    cp "$(root_of "$1")/etc/ssh/ssh_host_ed25519_key" hostkeys
    ssh-keygen -q -t ecdsa -N '' -f hostkeys/ssh_host_ecdsa_key
    chdef -t site "xcatconfdir=$PWD"
}

keeps_no_key() {
    ! grep -rqF "$(base64 -w0 hostkeys/ssh_host_ecdsa_key)" "$(root_of "$1")/var/lib/railyard-node" || fail 'it keeps a private key'
}

test_a_kept_job_holds_no_private_key() {
    cluster_keys n1
    boot_script a 'test -e /go'
    chdef n1 postscripts=remoteshell,a
    set_up n1
    start_server
    fails boot n1
    keeps_no_key n1
    stop_all
    touch "$(root_of n1)/go"
    power_cycle n1
    succeeds boot n1 --patience 0
    contains "$out" "the cluster's ssh_host_ed25519_key"
    updatenode n1 -P
    keeps_no_key n1
}

test_a_kept_job_changes_no_host_key() {
    local before
    before=$(cat "$(root_of n1)"/etc/ssh/ssh_host_*)
    cluster_keys n2
    boot_script fwreboot 'sleep 600'
    chdef n1 postscripts=fwreboot,remoteshell
    set_up n1
    start_server
    boot_until n1 fwreboot
    stop_all
    fails boot n1 --patience 0
    contains "$out" 'only the management node'
    equal "$(cat "$(root_of n1)"/etc/ssh/ssh_host_*)" "$before"
}

# make_synclist NODE TARGET: its image syncs a file that says "synced".
make_synclist() {
    echo '# synced' >synced
    echo "$PWD/synced -> $2" >synclist
    mkdef -t osimage disk imagetype=linux provmethod=install "synclists=$PWD/synclist"
    chdef "$1" provmethod=disk
}

test_files_are_synced_once_the_server_is_back() {
    make_synclist n1 /srv/t/file
    chdef -t site runbootscripts=yes
    chdef n1 postscripts=setuppostbootscripts postbootscripts=syncfiles
    updatenode n1 -P
    power_cycle n1
    succeeds boot n1 --patience 0
    start_server
    succeeds boot n1 --until-heard
    equal "$(boot_status n1) $(<"$(root_of n1)/srv/t/file")" 'booted # synced'
}

test_the_server_follows_the_definitions() {
    answer_is() { [[ $(call n3 600 "railyard-boot 1 $(<"$(root_of n3)/run/boot_id")\n") == "$1" ]]; }
    rmdef n3
    start_server
    answer_is refused
    railyard undo
    sleep 2 # not "soon", which would wait for the reading that needs no change
    answer_is taken
    soon has_status n3 booted
    [[ ${TEST_FULL:-} ]] || return 0
    sqlite3 state/railyard.db "DELETE FROM nodelist WHERE node = 'n3'" # history does not show it
    soon answer_is refused
}

test_a_push_syncs_under_the_watchdog_through_a_service_node() {
    local logins
    make_synclist n1 /etc/security/boot-test.conf
    boot_script b
    chdef n1 postscripts=syncfiles,b servicenode=n2
    set_up n1
    chdef n1 servicenode=n3,n2
    chdef n3 ip=10.99.9.3 # nobody's
    settings 'connect_timeout = 5;'
    logins=$(logins_on n2)
    start_server
    succeeds boot n1
    soon grep 'skipped the service node n3 for n1' server.log
    equal "$(boot_status n1) $(ran n1) $(<"$(root_of n1)/etc/security/boot-test.conf")" 'booted b # synced'
    contains "$(record_of n1)" 'under the watchdog'
    (($(logins_on n2) > logins))
    untouched n2
}

# As when a service node masquerades the calls of the nodes behind it.
test_a_call_for_another_boot_runs_nothing() {
    boot_script a
    chdef n2 postscripts=a
    start_server
    equal "$(call n2 600 "railyard-boot 1 $(<"$(root_of n1)/run/boot_id")\n")" taken
    soon grep -q 'n2: run ' server.log
    contains "$(<server.log)" 'did not come from this boot'
    [[ ! -e $(root_of n2)/ran ]]
}

test_a_diskless_node_that_is_defined_with_a_disk_is_not_booted() {
    boot_script a
    chdef n1 postscripts=a status=booted
    set_up n1
    echo imgurl=http://10.99.0.1/rootimg.cpio.gz >"$(root_of n1)/run/cmdline"
    on n1 mount --bind /run/cmdline /proc/cmdline
    start_server
    boot n1 &
    soon grep -q 'n1: run ' server.log
    on n1 umount /proc/cmdline
    contains "$(<server.log)" 'has booted a diskless image'
    soon has_status n1 failed
    power_cycle n1
}

test_only_the_status_of_a_new_system_brings_a_first_boot_back() {
    boot_script a
    chdef n1 postscripts=a status=booted
    set_up n1
    start_server
    succeeds boot n1
    chdef n1 status=installing-drivers
    power_cycle n1
    succeeds boot n1
    [[ ! -e $(root_of n1)/ran ]] || fail 'the postscripts have run'
    chdef n1 status=installed
    power_cycle n1
    succeeds boot n1
    equal "$(ran n1)" a
}

test_a_boot_without_lists_is_no_first_boot() {
    boot_script a
    chdef n1 postscripts=a
    chdef -t site runbootscripts=no
    set_up n1
    start_server
    succeeds boot n1
    chdef -t site runbootscripts=yes
    power_cycle n1
    succeeds boot n1
    equal "$(ran n1)" a
}

full_only test_only_the_status_of_a_new_system_brings_a_first_boot_back
run_tests
