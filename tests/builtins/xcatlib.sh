#!/bin/bash
# The functions of xcatlib.sh that only compute. systemd.sh has those for services.
# shellcheck disable=SC2016  # the text is for another shell
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

export library=$TESTS_DIR/../postscripts/external/xcatlib.sh

# prints CODE OUTPUT: under sh and bash, which stop at an unset variable or a failure.
prints() {
    local shell
    for shell in sh bash; do
        succeeds "$shell" -euc ". \"\$library\"; $1"
        equal "$(xargs -d '\n' <<<"$out")" "$2"
    done
}

test_ipv4() {
    prints 'v4mask2prefix 255.255.240.0; v4mask2prefix 0.0.0.0; v4mask2prefix 255.255.255.255' '20 0 32'
    prints 'v4prefix2mask 20; v4prefix2mask 32; v4prefix2mask' '255.255.240.0 255.255.255.255 0.0.0.0'
    prints 'v4calcnet 10.1.200.9 20; v4calcnet 10.1.200.09 255.255.0.0' '10.1.192.0 10.1.0.0'
    prints 'v4calcbcase 10.1.200.9 20; v4calcbcase 192.0.2.1 255.255.255.0' '10.1.207.255 192.0.2.255'
}

test_ipv6() {
    prints 'v6expand fd00:5::1/64; v6expand ::; v6expand 1:2:3:4:5:6:7::; v6expand 1:2:3:4:5:6:7:8' \
        'fd00:5:0:0:0:0:0:1 0:0:0:0:0:0:0:0 1:2:3:4:5:6:7:0 1:2:3:4:5:6:7:8'
    prints 'v6prefix2mask /52' ffff:ffff:ffff:f000:0:0:0:0
    prints 'v6calcnet fd00:5:0:1234::9 56; v6calcnet fd00:5::9 ffff::' 'fd00:5:0:1200:0:0:0:0 fd00:0:0:0:0:0:0:0'
}

test_bad_input_fails_and_is_never_run() {
    local call
    for call in 'v4mask2prefix 255.0.255.0' 'v4prefix2mask 33' 'v4calcnet 10.1.1 8' 'v6expand 1::2::3' \
        "v4calcnet 10.1.1.1 'a[\$(touch ran)]'" 'v6calcnet fd00::g 64' "hashset h '\$(touch ran)' 1" \
        'restartservice no-such-service || exit $(($? - 126))'; do
        fails bash -c ". \"\$library\"; $call"
        contains "$out$err" 'xcatlib.sh: '
    done
    [[ ! -e ran ]]
}

test_hashes() {
    prints 'hashset ips br-0.1:2 "it'\''s \$HOME"; hashset ips b 2; hashget ips br-0.1:2; hashget ips c; hashget ips b' \
        "it's \$HOME  2"
}

test_extra_parameters() {
    succeeds bash -euc '. "$library"
        get_nic_extra_params ib0 "ib0:1!A=1,ib0!MTU=2044 OPTS=mode=4;x=*|MTU=1500,eth0!B=2"
        parse_nic_extra_params "${array_nic_params[0]}"
        printf "[%s]" "${array_nic_params[1]}" "${array_extra_param_names[@]}" "${array_extra_param_values[@]}"
        get_nic_extra_params ib1 "ib0!A=1"
        echo "${#array_nic_params[@]}"'
    equal "$out" '[MTU=1500][MTU][OPTS][2044][mode=4 x=*]0'
}

run_tests
