#!/bin/bash
# rpower and rsetboot against a Redfish service over TLS (tests/rigs/bmc-redfish).
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_management "$power_packages"
needs openssl sqlite3

before_each() {
    define_bmcs redfish n1
    start_bmcs redfish n1
}

after_each() {
    stop_all
    cat ./*/requests
}

quirks() {
    echo "$*" >n1/quirks
    rm -rf n1/done-*
    : >n1/requests
}

posts_to() { grep -c "^POST .*/$1$" n1/requests || true; }
no_session_is_open() { [[ ! $(ls n1/sessions) ]]; }

test_power_and_boot_device_follow_the_links() {
    export https_proxy=http://127.0.0.1:9
    says 'n1: off' rpower n1 stat
    says 'n1: on' rpower n1 boot
    says 'n1: reset' rpower n1 boot
    says 'n1: softoff' rpower n1 softoff
    says 'n1: Network' rsetboot n1 net -u -p
    equal "$err|$(cat n1/{enabled,mode} | xargs)" '|Continuous UEFI'
    says 'n1: Network' rsetboot n1 stat
    says 'n1: boot override inactive' rsetboot n1 default
    fails rsetboot n1 floppy --json
    equal "$(failures)" 'n1 bmc-unsupported'
    equal "$(changes n1)" 'power 1,reset 1,shutdown 1,boot Pxe'
    no_session_is_open
    lacks "$(ldd "$(command -v railyard)")" libcurl
}

test_a_changed_certificate_gets_no_password() {
    says 'n1: off' rpower n1 stat
    chdef n1 bmc=127.0.1.1
    chdef -t node -o n1 -n renamed
    dumpxCATdb -p dump
    rm -r state
    restorexCATdb -p dump
    stop_all
    rm n1/certificate.pem n1/requests
    start_bmcs redfish n1
    fails rpower renamed on --json
    equal "$(failures)" 'renamed bmc-certificate-changed'
    contains "$out" "run 'rpower renamed forget'"
    contains "$out" "$(openssl pkey -in n1/certificate.pem -pubout -outform der | openssl sha256 -binary | base64)"
    says 'renamed: would forget the certificate' rpower renamed forget --dry-run
    fails rpower renamed stat
    [[ ! -e n1/requests ]] || fail 'a request was sent'
    says 'renamed: certificate forgotten' rpower renamed forget
    says 'renamed: on' rpower renamed on
}

test_a_refused_password_is_tried_once_and_never_shown() {
    chdef n1 bmcpassword=mistyped
    fails rpower n1 cycle --json -V
    equal "$(failures) $(posts_to logins)" 'n1 bmc-login-refused 1'
    lacks "$out $err" mistyped
    quirks basic
    fails rpower n1 cycle --json
    equal "$(failures) $(grep -c machines n1/requests)" 'n1 bmc-login-refused 1'
    echo 'a "b\: ü' >n1/password
    chdef n1 "bmcpassword=$(<n1/password)"
    says 'n1: off' rpower n1 stat
    quirks
    says 'n1: off' rpower n1 stat
}

test_a_reset_whose_answer_is_lost_is_not_sent_again() {
    quirks drop
    says 'n1: on' rpower n1 on
    fails rpower n1 reset --json
    equal "$(failures) $(changes n1)" 'n1 power-unconfirmed power 1,reset 1'
    no_session_is_open
}

test_a_redirection_after_a_change_is_no_refusal() {
    quirks see-other
    says 'n1: on' rpower n1 on
    fails rpower n1 reset --json
    equal "$(failures) $(changes n1)|$(approved)" 'n1 power-unconfirmed power 1,reset 1|n1 rpower'
}

test_slow_services_are_waited_for() {
    quirks busy expire slow-start info moved
    says 'n1: on' rpower n1 on
    equal "$(changes n1) $(posts_to press) $(posts_to logins)" 'power 1 3 2'
    quirks task
    says 'n1: reset' rpower n1 reset
    quirks no-restart info
    says 'n1: reset' rpower n1 reset
    equal "$(changes n1)" 'reset 1,power 0,power 1'
    no_session_is_open
}

test_a_refused_start_leaves_no_approval() {
    quirks task task-fails
    fails rpower n1 on --json
    equal "$(failures)|$(approved)" 'n1 bmc-refused|'
    contains "$out" 'No power budget'
}

test_the_vendors_ways_with_the_boot_device() {
    local quirk
    for quirk in weak-etag no-etag fixed-mode loses-mode settings; do
        quirks $quirk
        echo UEFI >n1/mode
        rm -f n1/boot
        says 'n1: Hard Drive' rsetboot n1 hd
        equal "$(cat n1/{boot,enabled,mode} | xargs)" 'Hdd Once UEFI'
    done
}

test_one_of_several_systems_is_never_guessed() {
    quirks board
    says 'n1: off' rpower n1 stat
    quirks twins
    fails rpower n1 on
    contains "$err" "set slotid to the Id of the node's system; the BMC has: A, B"
    chdef n1 slotid=A
    mkdef n2 groups=all mgt=openbmc bmc=127.0.1.1 slotid=B bmcusername=admin bmcpassword=testonly
    says 'n1: off,n2: powering-off' rpower all stat
    fails rpower n2 boot --timeout 1 --json
    equal "$(failures)" 'n2 bmc-busy'
    chdef n2 slotid=A
    fails rpower all on --json
    equal "$(failures) $(changes n1)" 'n1 bmc-shared,n2 bmc-shared '
}

test_a_bad_service_fails_alone() {
    local quirk
    define_bmcs redfish n2-n6
    answer_within 5
    start_bmcs redfish n2 n3 n4 n5
    for quirk in n2:html n3:endless n4:silent n5:always-busy; do echo "${quirk#*:}" >"${quirk%:*}/quirks"; done
    fails rpower all stat --json
    equal "$(failures)" 'n1 -,n2 bmc-protocol,n3 bmc-protocol,n4 bmc-no-answer,n5 bmc-busy,n6 bmc-no-answer'
}

test_the_session_is_closed_even_if_railyard_is_killed() {
    touch n1/deaf
    rpower n1 on &
    soon grep -q power n1/log
    kill -KILL $!
    soon grep -q ^DELETE n1/requests
    soon no_session_is_open
}

full_only test_slow_services_are_waited_for test_a_refused_start_leaves_no_approval \
    test_a_redirection_after_a_change_is_no_refusal \
    test_the_vendors_ways_with_the_boot_device test_one_of_several_systems_is_never_guessed \
    test_a_bad_service_fails_alone test_the_session_is_closed_even_if_railyard_is_killed
run_tests
