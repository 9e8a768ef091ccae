#!/bin/bash
# What the verbs share: errors of the command line, and output.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

test_the_error_names_the_flag_at_fault() {
    fails lsdef --json -qz
    contains "$err" 'unknown flag -q'
    fails lsdef --json=yes
    contains "$err" '--json takes no value'
    fails updatenode all --genmypost
    contains "$err" '--genmypost is not supported'
    fails railyard runs last -n 3
    contains "$err" 'without a run'
}

test_scripts_find_the_words_of_xcat() {
    mkdef n1,n2 groups=all
    fails lsdef gone
    equal "$err" "Error: Could not find an object named 'gone' of type 'node'."
    fails rmdef -t network a,b
    contains "$err" "Error: Could not find an object named 'b' of type 'network'."
    fails nodels al,n1-n4
    equal "$err" "Error: Invalid nodes and/or groups in noderange: al,n3,n4
there is no node or group 'al'; did you mean all?"
    fails xdsh all,-n3 true
    equal "${err%%$'\n'*}" 'Error: Invalid nodes and/or groups in noderange: n3'
    fails chdef n1 ip=1.2.3.400
    equal "$(cut -d" " -f1 <<<"$err" | uniq)" Error:
    fails gettab
    contains "$err" $'\nUsage: gettab '
    contains "$(tabdump -h)" 'Usage: tabdump'
    equal "$(nodels -v)" "Version $(railyard --version | cut -d' ' -f2) (Railyard)"
    fails railyard undo 99
    equal "${err%% *}" undo:
}

test_an_error_cannot_steer_the_terminal() {
    fails tabdump $'\033[2J'
    lacks "$err" $'\033'
}

test_json_has_every_row_of_a_node() {
    mkdef n1,n2 groups=all
    chtab node=n1,switch=a,port=1 switch.vlan=10
    chtab node=n1,switch=b,port=2 switch.vlan=20
    succeeds nodels all switch.port switch.vlan --json
    equal "$out" '{"node":"n1","values":{"switch.port":"1","switch.vlan":"10"},"further_rows":[{"switch.port":"2","switch.vlan":"20"}]}
{"node":"n2","values":{"switch.port":null,"switch.vlan":null}}'
}

test_diagnose_needs_no_definitions() {
    mkdir state
    echo 'no database' >state/railyard.db
    fails railyard diagnose
    contains "$err" 'no run is on record'
}

test_a_mistyped_flag_is_named_whole() {
    fails updatenode all confignics --dryrun
    contains "$err" 'did you mean --dry-run?'
    fails updatenode all --canry=1
    contains "$err" 'did you mean --canary?'
    fails updatenode all -dry-run
    contains "$err" 'unknown flag -dry-run; did you mean --dry-run?'
    fails updatenode all confignics --canary
    lacks "$err" quote
    fails updatenode all -P confignetwork -s
    contains "$err" 'quote the script and the option together'
}

test_habits_from_elsewhere_are_answered() {
    equal "$(railyard help; railyard help lsdef; railyard version)" "$(railyard; lsdef -h; railyard -v)"
    fails railyard help lsdf
    contains "$err" 'did you mean lsdef?'
    fails railyard rflash all
    contains "$err" "keep xCAT's rflash"
    fails railyard diagnose n1
    contains "$err" 'railyard runs --node'
}

test_a_name_in_the_wrong_place_is_recognized() {
    mkdef n1,n2 groups=all
    chdef -t site "installdir=$WORK"
    mkdef -t network rail0 net=10.20.0.0 mask=255.255.0.0
    fails lsdef rail0
    contains "$err" 'give -t network'
    fails lsdef -t osimage n1
    contains "$err" 'give -t node'
    fails updatenode n1 n2
    contains "$err" "'n2' names nodes"
    fails updatenode confignics all
    contains "$err" "'all' names nodes"
    fails updatenode n1 /root/mine
    contains "$err" "put the file into $WORK/postscripts"
    chdef -t osimage image "synclists=$WORK/absent"
    chdef n1 provmethod=image
    fails updatenode n1 -F
    contains "$err" "correct the osimage's synclists"
}

test_a_new_name_that_is_nearly_an_old_one_is_questioned() {
    mkdef n1 groups=compute,rack1
    chdef -t site domain=a
    succeeds mkdef n2,n3 groups=comptue,rack2
    equal "$err" 'mkdef: warning: the group comptue is new; did you mean compute?'
    succeeds mkdef n4 groups=comptue,compute,gpu
    equal "$err" ''
    succeeds chdef -t site domian=b
    equal "$err" 'chdef: warning: the site key domian is new; did you mean domain?'
    succeeds chdef -t site domian=c
    equal "$err" ''
}

test_one_missing_network_is_one_finding() {
    # shellcheck disable=SC2016  # Railyard's expression
    mkdef n1-n40 groups=all 'nicips.ib0=|10.20.0.($1)|' nictypes.ib0=infiniband
    fails railyard check
    equal "${out%%,*}" 'fault: n[1-40]: ib0: no network holds its address'
    equal "$(wc -l <<<"$out")" 1
}

test_undo_says_whose_change_it_takes() {
    SUDO_USER=colleague mkdef n1 groups=all
    for flag in --dry-run -V; do
        succeeds railyard undo $flag
        [[ $err == 'undo: change 1, by colleague at '*': mkdef n1 groups=all'* ]] || fail 'it does not say'
    done
}

test_an_empty_answer_says_so() {
    equal "$(railyard status; railyard status --json)" 'There is no node to show.'
    mkdef n1,n2 groups=all
    chdef -t site master=10.0.0.1
    succeeds makedhcp -q all
    equal "$out$err" 'makedhcp: n[1-2]: no DHCP entry; run makedhcp without -q to write one'
}

test_nodeset_and_makedhcp_name_all_that_is_missing() {
    mkdef n1 groups=all
    mkdef n2 groups=all ip=198.51.100.2
    chdef -t site "tftpdir=$WORK/tftp"
    fails nodeset n1,n2 osimage
    contains "$err" 'n[1-2]: netboot is not set'
    contains "$err" 'n[1-2]: mac has no Ethernet address'
    contains "$err" 'n[1-2]: provmethod is not set'
    contains "$err" 'n1: it has no ip'
    contains "$err" 'set site.master'
    fails makedhcp n1,n2 --dry-run
    contains "$err" 'n[1-2]: mac has no Ethernet address'
    contains "$err" 'n1: it has no ip'
    contains "$err" 'n2: no network'
    contains "$err" 'set site.master'
}

test_all_that_an_image_lacks_is_named() {
    mkdef n1 groups=all
    chdef -t site "tftpdir=$WORK/tftp"
    mkdef -t osimage bare
    fails nodeset n1 osimage=bare
    contains "$err" 'has no provmethod and no rootimgdir'
    fails railyard prepare-image bare
    contains "$err" 'has no usable rootimgdir'
    chdef -t osimage bare provmethod=netboot imagetype=linux "rootimgdir=$WORK/image"
    fails nodeset n1 osimage=bare
    contains "$err" 'has not been packed; make its root with genimage or railyard import-image, then run: packimage bare'

    mkdir -p image/rootimg/{etc,bin}
    echo 'the shell of no known machine' >image/rootimg/bin/sh
    HOME=$WORK SSH_AUTH_SOCK='' fails railyard prepare-image bare
    contains "$err" 'has no railyard-node for the machine'
    contains "$err" 'SSH key'
}

test_mkdef_and_makehosts_name_all_that_is_missing() {
    fails mkdef -t network bare
    contains "$err" 'needs a net and a mask'
    succeeds mkdef -t route bare
    contains "$err" 'it has no net'
    contains "$err" 'neither gateway nor ifname'
    fails mkdef -t osimage bare rootimgdir=/srv/image pkglist=/srv/list
    contains "$err" 'rootimgdir can be set only together with imagetype=linux'
    contains "$err" 'pkglist can be set only together with imagetype=linux'
    mkdef n1,n2 groups=all
    succeeds makehosts all --dry-run
    contains "$err" 'n[1-2]: no address'
}

run_tests
