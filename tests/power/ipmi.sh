#!/bin/bash
# rpower, rsetboot and rcons against ipmi_sim, and the safety rules that hold for every protocol.
# shellcheck disable=SC2016  # Railyard's expressions, and the terminal's shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_management "$power_packages"
needs sqlite3

before_each() { define_bmcs ipmi n1-n3; }
after_each() { stop_all; }

test_each_action_has_xcats_meaning() {
    start_bmcs ipmi n1 n2
    says 'n1: off,n2: off' rpower n1,n2 stat
    says 'n1: off' rpower n1 reset
    says 'n1: off' rpower n1 softoff
    says 'n1: would switch on' rpower n1 on --dry-run
    equal "$(changes n1)|$(approved)" '|'
    says 'n1: on' rpower n1 on
    says 'n1: on,n2: off' rpower n1,n2 state
    equal "$(changes n1)|$(approved)" 'power 1|n1 rpower'
    succeeds rpower n1 on --json
    equal "$(jq -c '[.result, .scripts[0].output]' <<<"$out") $(changes n1)" '["unchanged","on\n"] '
    says '' rpower n1 on --quiet
    contains "$err" '1 unchanged: n1'
    says 'n2: would switch on' rpower n1,n2 on --quiet --dry-run
    says 'n1: reset,n2: on' rpower n1,n2 boot
    says 'n1: reset' rpower n1 reset
    says 'n1: on' rpower n1 cycle
    says 'n1: softoff' rpower n1 softoff
    says 'n1: off,n2: off' rpower n1,n2 off
    equal "$(changes n1) $(changes n2)" 'reset 1,reset 1,power 0,power 1,shutdown 1 power 1,power 0'
    contains "$(railyard runs)" 'rpower n1,n2 off'
}

test_the_boot_device_is_read_back() {
    start_bmcs ipmi n1
    says 'n1: boot override inactive' rsetboot n1
    says 'n1: would set the boot device: Network' rsetboot n1 net --dry-run
    says 'n1: Network' rsetboot n1 net -u
    contains "$err" 'but not that it is in force' # ipmi_sim stores no flags
    says 'n1: CD/DVD' rsetboot n1 cd -p
    says 'n1: boot override inactive' rsetboot n1 default
    equal "$(changes n1)" 'boot pxe,boot cdrom,boot none'
    touch n1/deaf
    fails rsetboot n1 net --json
    equal "$(failures)" 'n1 bmc-no-effect'
    fails rsetboot n1 usb
}

test_a_bad_bmc_fails_alone() {
    define_bmcs ipmi n4,n5
    answer_within 3
    chdef n3 bmcpassword=mistyped
    start_bmcs ipmi n1 n3 n5
    touch n5/deaf
    in_background socat UDP-RECVFROM:623,bind=127.0.1.4,fork 'SYSTEM:head -c 200 /dev/urandom'
    run rpower all on --json --timeout 1 -V
    equal "$status $(failures)" '4 n1 -,n2 bmc-no-answer,n3 bmc-login-refused,n4 bmc-no-answer,n5 bmc-no-effect'
    equal "$(changes n5)" 'power 1'
    contains "$(railyard diagnose)" 'repeated failures lock the account'
    lacks "$out $err $(cat state/runs.db* | tr -d '\0')" mistyped
    fails rpower n3 stat
    contains "$err" 'n3: Error: '
    chdef n3 bmcpassword=testonly
    says 'n3: on' rpower n3 --retry on
}

test_no_command_reaches_a_node_by_mistake() {
    start_bmcs ipmi n1 n2 n3
    touch n{1,2,3}/on
    fails rpower off
    fails rpower '' off
    fails rpower --retry off
    fails rpower all
    fails rpower all suspend
    chdef n1 bmc=127.0.1.2
    echo '127.0.1.3 n3-bmc' >/etc/hosts
    mkdef other groups=spare mgt=ipmi bmc=n3-bmc
    mkdef mgmt,head groups=all mgt=ipmi 'bmc=|127.0.1.1|'
    chdef head ip=127.0.0.1 bmc=127.0.1.9
    mkdef plain groups=all
    fails rpower all off --json
    equal "$(failures)" 'head management-node,mgmt management-node,n1 bmc-shared,n2 bmc-shared,n3 bmc-shared,plain bmc-definition'
    equal "$(changes n1)$(changes n2)$(changes n3)" ''
    says 'mgmt: on' rpower mgmt stat
}

test_a_reset_with_a_late_answer_is_sent_once() {
    start_bmcs ipmi n1
    touch n1/on
    echo 2 >n1/delay
    says 'n1: reset' rpower n1 reset
    says 'n1: on' rpower n1 stat
    equal "$(changes n1)" 'reset 1'
    answer_within 3
    echo 4 >n1/delay
    fails rpower n1 reset --json
    equal "$(failures)" 'n1 power-unconfirmed'
    soon rpower n1 stat
    equal "$(changes n1)" 'reset 1'
}

no_ipmi_raw_runs() { ! pgrep -x ipmi-raw; }

# Left alone, ipmi-raw would send its packet again after many days.
test_no_reset_waits_behind_a_killed_rpower() {
    start_bmcs ipmi n1
    touch n1/on
    echo 600 >n1/delay
    answer_within 3
    rpower n1 reset &
    soon grep -q reset n1/log
    kill -KILL $!
    soon no_ipmi_raw_runs
}

test_switching_off_withdraws_the_approval_of_the_start() {
    start_bmcs ipmi n1 n2 n3
    rpower all on
    sqlite3 state/railyard.db "UPDATE railyard_approvals SET value = json_set(value, '$.by', 'nodeset') WHERE name = 'n3'"
    rpower n1,n3 off
    equal "$(approved)" 'n2 rpower,n3 nodeset'
    rpower n2 softoff
    equal "$(approved)" 'n3 nodeset'
}

test_the_password_is_in_no_command_line_and_the_suite_is_remembered() {
    local password='a#b\"c=%d'
    needs strace
    mkdir n1
    echo "$password" >n1/password
    start_bmcs ipmi n1
    chdef n1 "bmcpassword=$password"
    export ASAN_OPTIONS=detect_leaks=0
    says 'n1: off' strace -f -v -s 999 --successful-only -e trace=execve -o first rpower n1 stat
    lacks "$(<first)" 'c=%d'
    equal "$(grep -o 'suite-id=[0-9]*' first | xargs)" 'suite-id=17 suite-id=3'
    succeeds rpower n1 stat -V
    lacks "$err" suite-id=17
}

test_switching_on_is_staggered() {
    local node
    start_bmcs ipmi n1 n2 n3
    for node in n1 n2 n3; do
        printf '#!/bin/sh\ndate +%%s%%3N >>../started\n' >$node/start
        chmod +x $node/start
    done
    chdef -t site syspowerinterval=2
    fails rpower all on
    contains "$err" syspowermaxnodes
    chdef -t site syspowermaxnodes=2
    node=$(date +%s%3N)
    says 'n1: on,n2: on,n3: on' rpower all on
    (($(sort started | tail -n 1) - node >= 2000))
}

test_a_canary_and_an_interruption_leave_the_rest_untouched() {
    start_bmcs ipmi n1 n2 n3
    touch n1/deaf
    fails rpower all on --canary 1 --timeout 1 --json
    equal "$(failures)|$(approved)" 'n1 bmc-no-effect,n2 not-started,n3 not-started|n1 rpower'
    chdef -t site syspowerinterval=600 syspowermaxnodes=1
    rpower n2,n3 on --json >printed &
    soon grep -q changed printed
    kill -TERM $!
    wait $! || true
    contains "$(<printed)" 'stopped before its power was changed'
    equal "$(changes n2)$(changes n3)" 'power 1'
    fails rpower --retry on
    contains "$err" 'put the nodes that you mean before --retry'
}

test_no_node_starts_before_its_approval_is_stored() {
    start_bmcs ipmi n1
    says 'n1: off' rpower n1 stat
    coproc writer { sqlite3 state/railyard.db; }
    echo "BEGIN IMMEDIATE; SELECT 'locked';" >&"${writer[1]}"
    read -r _ <&"${writer[0]}"
    rpower n1 on -V &>printed &
    soon grep -q 'read the power' printed
    says 'n1: off' rpower n1 stat
    echo .quit >&"${writer[1]}"
    wait $!
    equal "$(changes n1)|$(approved)" 'power 1|n1 rpower'
}

test_a_bmc_may_be_given_by_name_and_port() {
    start_bmcs ipmi n1
    echo '127.0.1.1 n1-bmc' >/etc/hosts
    chdef n1 bmc=N1-bmc:623
    chdef n2 bmc=127.0.1.2,127.0.1.3
    chdef n3 'bmc=n[1-3]-bmc'
    fails rpower all stat --json
    equal "$(failures)" 'n1 -,n2 bmc-definition,n3 bmc-definition'
}

test_no_other_spelling_of_an_address_reaches_another_host() {
    chdef n1 bmc=::ffff:127.0.1.2
    chdef n3 bmc=0.0.0.0
    fails rpower n1,n3 off --json
    equal "$(failures)" 'n1 bmc-shared,n3 bmc-definition'
}

# A script stands in for ipmi-raw, because the simulator cannot cause these errors.
test_an_error_within_a_session_is_understood() {
    mkdir bin
    cat >bin/ipmi-raw <<'END'
#!/bin/sh
echo "127.0.1.1:623: $(head -n 1 lines)"
sed -i 1d lines
END
    chmod +x bin/ipmi-raw
    PATH=$PWD/bin:$PATH
    echo 'ipmi_cmd_raw: session timeout on line 1' >lines
    fails rpower n1 stat --json
    equal "$(failures)" 'n1 bmc-no-answer'
    printf '%s\n' 'rcvd: 01 00 01 00 00' 'ipmi_cmd_raw: BMC busy' >lines
    fails rpower n1 reset --json
    equal "$(failures)" 'n1 power-unconfirmed'
}

test_a_missing_program_is_named_with_its_package() {
    fails unshare --mount sh -c 'mount -t tmpfs none /usr/sbin && rpower n1 stat'
    contains "$err" 'ipmi-raw is missing; install freeipmi-tools'
}

test_status_tells_off_from_silent() {
    start_bmcs ipmi n1 n2 n3
    touch n2/on
    chdef n3 bmcpassword=mistyped
    chdef all 'ip=|10.1.0.($1+0)|'
    touch known
    ssh-keygen -q -t ed25519 -N '' -f key
    echo "ssh = { identity = \"$PWD/key\"; known_hosts = \"$PWD/known\"; };" >>"$RAILYARD_CONFIG"
    succeeds railyard status --live
    equal "$(awk -F '  +' 'NR > 1 { print $NF ": " $3 }' <<<"$out" | paste -sd/)" 'n1: powered off/n2: on, no answer/n3: no answer'
    succeeds railyard status --live --json -V
    equal "$(jq -r .power <<<"$out" | xargs)" 'off on null'
    lacks "$err" 'n3: asking the BMC'
    run nodestat all -p
    equal "$(xargs <<<"$out")" 'n1: noping(off) n2: noping(on) n3: noping(unknown)'
}

# on_console FUNCTION: runs rcons on a terminal, and types what the function prints.
on_console() {
    "$1" | SHELL=/bin/bash timeout -k 1 70 script -qfec 'stty -g >before; rcons n1 -f; echo $? >code; stty -g >after' screen >/dev/null
    cmp before after
}

talk() {
    soon grep -q operational screen
    soon says_hello 3>&1
}

# The simulator drops what is typed before it has connected to the machine.
says_hello() { echo hello >&3 && grep -q HELLO screen; }

talk_and_leave() { talk && printf '\r&.' && soon test -s code; }
talk_and_kill() { talk && kill -KILL "$(pgrep -x ipmitool)" && soon test -s code; }

test_the_console_carries_text_and_restores_the_terminal() {
    in_background socat TCP-LISTEN:9003,bind=127.0.1.1,reuseaddr,fork 'SYSTEM:stdbuf -o0 tr a-z A-Z'
    soon listens -t 9003
    start_bmcs ipmi n1
    on_console talk_and_kill
    equal "$(<code)" 1
    rm code screen
    on_console talk_and_leave
    contains "$(<code) $(<screen)" 'type Enter, then & and .'
    equal "$(<code)" 0
    fails rcons n1,n2
}

full_only test_switching_on_is_staggered test_a_canary_and_an_interruption_leave_the_rest_untouched \
    test_a_reset_with_a_late_answer_is_sent_once test_no_node_starts_before_its_approval_is_stored \
    test_no_reset_waits_behind_a_killed_rpower
run_tests
