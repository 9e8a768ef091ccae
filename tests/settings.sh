#!/bin/bash
# railyard.conf, and the profile.d snippet.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

refused() {
    printf '# a comment\n%s' "$1" >"$RAILYARD_CONFIG"
    fails lsdef
    contains "$err" "$RAILYARD_CONFIG:2: $2"
}

test_a_wrong_setting_is_refused_with_its_line() {
    refused 'ssh = { prot = 22; };' 'unknown setting ssh.prot'
    refused 'ssh = { port = 70000; };' 'ssh.port takes a number from 1 to 65535'
    refused 'ssh = { host_keys = "no"; };' 'ssh.host_keys takes'
    refused 'strict = "yes";' 'strict takes true or false'
    refused 'ssh = 3;' 'ssh takes a group'
    refused 'strict true;' 'syntax error'
    refused 'ssh.fanout = 3;' 'syntax error; write settings as in: strict = true; ssh = { fanout'
    RAILYARD_CONFIG=absent fails lsdef
}

test_a_file_from_windows_is_read() {
    printf '\xef\xbb\xbfstrict = true;\r\n# the end' >"$RAILYARD_CONFIG"
    fails mkdef n1 groups=all nicips.ib0=10.60.0.1 nictypes.ib0=infiniband
    contains "$err" 'strict = true'
    printf '\xef\xbb\xbfstrict = false;\r\n# the end' >"$RAILYARD_CONFIG"
    succeeds mkdef n1 groups=all nicips.ib0=10.60.0.1 nictypes.ib0=infiniband
}

test_a_comment_ends_at_a_carriage_return() {
    printf '# a comment\rstrict = 3;\r' >"$RAILYARD_CONFIG"
    fails lsdef
    contains "$err" "$RAILYARD_CONFIG:2: strict takes"
}

test_xcat_keeps_its_commands_until_take_over() {
    local verbs
    verbs=$(find "${STAGE:?}" -path '*/bin/lsdef' -printf %h)
    sed "s|${verbs#"$STAGE"}|$PWD/verbs|g" "$(find "$STAGE" -name zz-railyard.sh)" >snippet
    path_with() { XCATROOT=$1 PATH=/usr/bin:/bin sh -c '. ./snippet; . ./snippet; echo "$PATH"'; }
    equal "$(path_with none)" /usr/bin:/bin # as when the package has been removed
    mkdir verbs
    install -D /dev/null xcat/sbin/xcatd
    equal "$(path_with none)" "$PWD/verbs:/usr/bin:/bin"
    equal "$(path_with xcat)" /usr/bin:/bin
    echo 'take_over = true;' >"$RAILYARD_CONFIG"
    equal "$(path_with xcat)" "$(path_with none)"
}

run_tests
