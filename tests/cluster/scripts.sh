#!/bin/bash
# A site's own postscripts.
# shellcheck disable=SC2016  # much here is for a node's shell, or must reach it as it is
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

before_each() {
    define_nodes
    make_site
}

test_a_script_runs_as_under_xcat() {
    mkdir -p postscripts/site/data
    echo payload >postscripts/site/data/file
    echo 'echo "helper for $NODE"' >postscripts/helper
    postscript site/main <<'END'
echo "$0 in $PWD $(umask) $LC_ALL $UPDATENODE $MYKEY $#: $*"
cat /xcatpost/site/data/file
helper
grep ^MASTER_IP= /xcatpost/mypostscript
. /xcatpost/xcatlib.sh
msgutil_r '' info 'from the library' /var/log/xcat/xcat.log
echo complaint >&2
read -r nothing || printf 'no newline'
END
    echo '[[ $BASH ]] && echo bare' >postscripts/bare
    chdef -t site mykey=mine master=10.99.0.1
    succeeds updatenode n1 -P 'site/main one $NODE,bare'
    equal "$out" "n1: postscript start..: site/main
n1: ./site/main in /xcatpost 0022 C 1 mine 2: one n1
n1: payload
n1: helper for n1
n1: MASTER_IP='10.99.0.1'
n1: complaint
n1: no newline
n1: postscript end....: site/main exited with code 0
n1: postscript start..: bare
n1: bare
n1: postscript end....: bare exited with code 0
n1: Running of postscripts has completed."
    contains "$err" '1 changed: n1'
    contains "$(on n1 cat /var/log/xcat/xcat.log)" '[info]: xcat: from the library'
    contains "$(on n1 cat /var/log/xcat/xcat.log)" $'payload\nhelper for n1'
    equal "$(on n1 stat -c %a /var/log/xcat/xcat.log /xcatpost/mypostscript /var/lib/railyard-node | xargs)" '600 700 700'
    equal "$(find "$RAILYARD_STATE" -perm /077)" ''
    [[ $(lsdef n1 -c -i updatestatustime) =~ =[0-9]{2}-[0-9]{2}-[0-9]{4}\ [0-9:]{8}$ ]]
}

test_the_master_faces_the_node_and_the_template_adds_variables() {
    postscript show <<<'echo "$MASTER $MASTER_IP $XCATSERVER $NFSSERVER $IPADDR $CABINET $1"'
    printf '%s\n' 'CABINET=#TABLE:nodepos:$NODE:rack#' 'export CABINET' date >postscripts/mypostscript.tmpl
    chdef -t site master=192.0.2.1
    chdef n1 ip= rack=r7
    succeeds updatenode n1 'show $CABINET'
    contains "$out" 'n1: 10.99.0.1 10.99.0.1 10.99.0.1:3001 10.99.0.1 10.99.1.2 r7 r7'
    contains "$err" 'some lines of mypostscript.tmpl have no effect'
    ip address add 10.99.0.9/16 dev "$(ip -j route get 10.99.1.2 | jq -r '.[0].dev')"
    chdef -t site master=10.99.0.9
    run updatenode n1 show
    ip address delete 10.99.0.9/16 dev "$(ip -j route get 10.99.1.2 | jq -r '.[0].dev')"
    contains "$out" 'n1: 10.99.0.9 10.99.0.9 '
}

test_the_helpers_that_talked_to_xcatd() {
    printf '#!/bin/sh\necho original\n' | tee postscripts/{updateflag,getpostscript}.awk
    postscript report <<'END'
set -e
/xcatpost/updateflag.awk $MASTER 3002 'installstatus early'
updateflag.awk $MASTER $XCATIPORT 'installstatus customized'
updateflag.awk $MASTER 3002 'hpcbootstatus gpfs=up,lapi=down'
updateflag.awk $MASTER 3002
END
    chdef n1 appstatus=sshd=up,gpfs=down
    succeeds updatenode n1 report
    equal "$(nodels n1 nodelist.status nodelist.appstatus | sort | xargs)" \
        'n1: nodelist.appstatus: sshd=up,gpfs=up,lapi=down n1: nodelist.status: customized'
    equal "$(on n1 find /var/lib/railyard-node -name 'flags*')" ''
    postscript forge <<<'printf "%s\n" "status " "status /a/b/" "appstatus a=b,c" >>$RAILYARD_FLAGS
updateflag.awk m 3002 "hpcbootstatus =up"'
    fails updatenode n1 forge
    equal "$(nodels n1 nodelist.status nodelist.appstatus | sort | xargs)" \
        'n1: nodelist.appstatus: sshd=up,gpfs=up,lapi=down n1: nodelist.status: customized'
    fails on n1 /xcatpost/updateflag.awk master 3002 'installstatus late'
    contains "$err" 'only while Railyard runs the postscript'
    fails updatenode n1 "updateflag.awk m 3002 'installstatus |a|b|',updateflag.awk m 3002 unlocktftpdir,getcredentials.awk ssh_root_key,getpostscript.awk" --json
    equal "$(jq -r '.scripts[].code' <<<"$out" | xargs)" '1 1 1 1'
    contains "$out" 'getcredentials.awk: this needs xcatd'
    mkdir -p xcat/sbin && touch xcat/sbin/xcatd
    XCATROOT=$PWD/xcat succeeds updatenode n1 updateflag.awk
    contains "$out" 'n1: original'
}

test_xcatinfo_names_the_node_and_its_server() {
    local file before
    file=$(root_of n2)/opt/xcat/xcatinfo
    postscript a <<<true
    rm -f "$file"
    succeeds updatenode n2 a --dry-run
    succeeds xdcp n2 postscripts/a /tmp/a
    [[ ! -e $file ]]
    succeeds updatenode n2 confignics
    equal "$(xargs <"$file")" 'NODE=n2 XCATSERVER=10.99.0.1'
    before=$(stat -c '%i %z' "$file")
    succeeds updatenode n2 a
    equal "$(stat -c '%i %z' "$file")" "$before"
    printf '%s\n' IMAGENAME=x XCATSERVER=old NODE=old >"$file"
    succeeds updatenode n2 a
    equal "$(xargs <"$file")" 'IMAGENAME=x XCATSERVER=10.99.0.1 NODE=n2'
    printf '%s\n' XCATSERVER=xcatd USEFLOWCONTROL=NO >"$file"
    succeeds updatenode n2 a
    equal "$(xargs <"$file")" 'XCATSERVER=xcatd USEFLOWCONTROL=NO NODE=n2'
    on n2 mount -t tmpfs -o ro tmpfs /opt
    run updatenode n2 a
    on n2 umount /opt
    equal "$status" 0
    contains "$out" 'n2: warning: cannot'
}

test_debianpreconf_gives_each_nic_a_file() {
    postscript split <<'END'
mkdir -p /etc/network && mount -t tmpfs tmpfs /etc/network && cd /etc/network || exit
printf '%s\n' 'source /etc/network/interfaces.d/*' 'auto lo eth0' 'iface lo inet loopback' \
    'iface eth0 inet dhcp' ' mtu 9000' 'iface eth0:1 inet manual' 'source /etc/network/more' >interfaces
. xcatlib.sh
debianpreconf && debianpreconf && paste -sd'|' interfaces interfaces.d/* && wc -l <interfaces.bak
cd / && umount /etc/network
END
    succeeds updatenode n1 split
    contains "$out" 'n1: #XCAT_CONFIG|source /etc/network/interfaces.d/*|source /etc/network/more
n1: auto eth0|iface eth0 inet dhcp| mtu 9000|iface eth0:1 inet manual
n1: auto lo|iface lo inet loopback
n1: 7'
}

test_the_lists_run_in_xcats_order_and_a_failure_is_not_forgotten() {
    local name
    for name in default image own boot; do postscript $name <<<"echo $name"; done
    postscript bad <<<'echo the reason; [[ $NODE == n1 ]] || exit 3'
    chtab node=xcatdefaults postscripts.postscripts=default
    mkdef -t osimage compute imagetype=linux postscripts=image postbootscripts=boot
    chdef n1,n2 provmethod=compute postscripts=bad,own postbootscripts=default
    run updatenode n1,n2 -P
    equal "$status $(sed -n 's/^n2: postscript start..: //p' <<<"$out" | xargs)" '1 default image bad own boot default'
    contains "$err" 'n2: failed: bad: exit code 3'
    equal "$(status_of n1) $(status_of n2)" 'synced failed'
}

test_values_and_arguments_arrive_byte_for_byte() {
    local value=$'a \'b\' "c" $(touch /tmp/ran) `touch /tmp/ran`\nsecond\\n é€;*'
    postscript keep <<<'printf %s "$ODD" >/tmp/value; printf "[%s]" "$@" >/tmp/arguments
(unset ODD; . /xcatpost/mypostscript; printf %s "$ODD" >/tmp/sourced)'
    chdef -t site "odd=$value" 'x;touch /tmp/ran=1'
    succeeds updatenode n1 -P $'keep "$ODD" \'$(touch /tmp/ran)\' "two\nlines" \xff\xfe >/tmp/ran'
    equal "$(on n1 cat /tmp/value)" "$value"
    equal "$(on n1 cat /tmp/sourced)" "$value"
    equal "$(on n1 cat /tmp/arguments)" "[$value]"$'[$(touch /tmp/ran)][two\nlines][\xff\xfe][>/tmp/ran]'
    [[ ! -e $(root_of n1)/tmp/ran ]]
}

test_a_script_that_cannot_run_touches_no_node() {
    postscript good <<<true
    printf '#!/bin/sh\r\necho hi\r\n' >postscripts/windows
    printf '\xef\xbb\xbf#!/bin/sh\n' >postscripts/marked
    fails updatenode all -P good,windows
    contains "$err" 'windows was saved with CRLF'
    printf '#!/usr/bin/env bash\ntrue\nmkdir /tmp/x\r\n' >postscripts/mixed
    fails updatenode all -P good,mixed
    contains "$err" 'mixed:3 ends in CRLF'
    printf '#!/usr/bin/perl -w\nprint 1;\r\n' >postscripts/perl
    printf '#!/bin/sh\nexit\n\r\n\0' >postscripts/archive
    succeeds updatenode n2 -P perl,archive --dry-run
    fails updatenode all marked
    contains "$err" 'byte-order mark'
    fails updatenode all good,goood
    contains "$err" "$PWD/postscripts/goood does not exist; did you mean good?"
    fails updatenode all ../railyard.conf
    chdef n3 postbootscripts=absent
    fails updatenode all
    contains "$err" 'n3: the postscript'
    untouched n1
}

test_each_way_of_ending_badly_is_told() {
    echo '#!/no/such/shell' >postscripts/orphan
    postscript killed <<<'kill -KILL $$'
    postscript sweeping <<<'kill 0'
    postscript hangs <<<'(trap "" TERM; exec sleep 777) & timeout 900 sleep 778'
    postscript last <<<true
    fails updatenode n1 orphan,killed,sweeping,hangs,last -t 3 --json
    equal "$(jq -r '.scripts[].code' <<<"$out" | xargs)" '126 137 143 124 0'
    contains "$out" 'lacks its interpreter, /no/such/shell'
    contains "$out" 'killed at its time limit of 3 s'
    soon is_gone n1 'sleep 77[78]'
}

test_a_daemon_neither_holds_up_the_run_nor_dies() {
    postscript daemon <<<'{ until [[ -e /tmp/go ]]; do sleep 0.1; done; echo late && echo later && touch /tmp/lived; } &'
    postscript next <<<true
    succeeds updatenode n1 daemon,next
    succeeds updatenode n1 next -t 5
    on n1 touch /tmp/go
    soon on n1 test -e /tmp/lived
}

test_a_warm_run_is_one_login_and_one_command_and_sends_no_file() {
    local bytes logins
    postscript a <<<true
    head -c 3M /dev/urandom >postscripts/large
    on n3 /usr/sbin/sshd -p 2224 -o PidFile=none -o LogLevel=VERBOSE -E /var/log/verbose.log
    settings 'port = 2224;'
    soon updatenode n3 a
    succeeds updatenode n3 confignics
    : >"$(root_of n3)/var/log/verbose.log"
    bytes=$(bytes_sent_to n3)
    succeeds updatenode n3 a
    (($(bytes_sent_to n3) - bytes < 20000))
    logins=$(grep -Eo 'Connection from|Starting session: command' "$(root_of n3)/var/log/verbose.log" | xargs)
    equal "$logins" 'Connection from Starting session: command'
    # Damage is mended from the cache, and of an edit only that file travels.
    on n3 sh -c 'echo >/xcatpost/large'
    postscript a <<<'echo edited'
    succeeds updatenode n3 a
    contains "$out" edited
    cmp postscripts/large "$(root_of n3)/xcatpost/large"
    (($(bytes_sent_to n3) - bytes < 50000))
}

test_the_tree_follows_the_site_and_keeps_others_files() {
    mkdir postscripts/{turns,.git,_ssh}
    cp /root/.ssh/id_ed25519 postscripts/_ssh
    { head -c 2M /dev/zero && cat /root/.ssh/id_ed25519; } >postscripts/_ssh/keys.tar
    touch postscripts/{turns/x,dropped,secret,.git/config}
    chmod 600 postscripts/secret
    ln -s .. postscripts/turns/up
    echo 'own() { echo "the site has its own"; }' >postscripts/xcatlib.sh
    postscript a <<<'touch /xcatpost/made; . xcatlib.sh; own'
    succeeds updatenode n1 a
    contains "$out" 'the site has its own'
    contains "$err" 'turns/up is left out'
    rm -r postscripts/{turns,dropped}
    touch postscripts/turns
    succeeds updatenode n1 a
    equal "$(on n1 find /xcatpost -mindepth 1 -printf '%P:%y:%m\n' | sort | xargs)" \
        '_ssh:d:755 a:f:755 getcredentials.awk:f:755 made:f:644 mypostscript:f:700 railyard-changed:f:755 secret:f:700 turns:f:755 updateflag.awk:f:755 xcatlib.sh:f:755'
    on n1 chmod 777 /xcatpost
    fails updatenode n1 a
    contains "$err" 'other users can write to it'
}

test_a_transfer_that_breaks_leaves_the_old_set() {
    postscript a <<<'echo old'
    mkdir -m 700 "$(root_of n2)/var/lib/railyard-node"
    on n2 mount -t tmpfs -o size=$(($(stat -c %s "$(command -v railyard-node)") + 2000000)),mode=700 tmpfs /var/lib/railyard-node
    succeeds updatenode n2 a
    postscript a <<<'echo new'
    head -c 4M /dev/urandom >postscripts/large
    run updatenode n2 a
    on n2 umount /var/lib/railyard-node
    equal "$status $out" '1 '
    contains "$err" 'No space left on device'
    equal "$(on n2 /xcatpost/a)" old
}

test_a_dry_run_starts_no_script() {
    postscript a <<<'touch /tmp/dry'
    succeeds updatenode n1 a --dry-run
    contains "$out" 'a: would run'
    succeeds updatenode n1 confignics
    succeeds updatenode n1 a,confignics --check --json
    equal "$(jq -r '.result, .scripts[].result' <<<"$out" | xargs)" 'unchanged skipped unchanged'
    contains "$err" 'not checked, since they have no dry run: a'
    [[ ! -e $(root_of n1)/tmp/dry && ! -e $(root_of n1)/xcatpost ]]
}

test_a_script_can_report_its_changes() {
    chdef -t site railyard_dry_run=1
    echo 'wanted=one' >postscripts/values
    postscript mark <<'END'
	#Railyard :  check
. /xcatpost/values && . ./xcatlib.sh && . /xcatpost/mypostscript
ls -L kept dropped 2>/dev/null
[[ $(cat /srv/t 2>/dev/null) != "$wanted" ]] || exit 0
(cd / && railyard-changed "write $wanted" | cat)
[[ $RAILYARD_DRY_RUN ]] || echo "$wanted" >/srv/t
END
    { yes '#' | head -n 9 && printf '# railyard: check\ntouch /srv/t\n'; } | postscript late
    fails updatenode n1 mark,late --check --json
    equal "$(jq -c '[.failure, .cause, .scripts[0].steps[].action, .scripts[1].result]' <<<"$out")" '["drift","mark: write one","write one","skipped"]'
    [[ ! -e $(root_of n1)/srv/t && ! -e $(root_of n1)/xcatpost ]]
    contains "$(railyard status n1 || true)" 'mark: would write one'
    touch postscripts/dropped
    succeeds updatenode n1 mark,mark --json
    equal "$(jq -r '.scripts[].result' <<<"$out" | xargs) $(on n1 cat /srv/t)" 'changed unchanged one'
    succeeds updatenode n1 mark --check
    echo 'wanted=two' >postscripts/values && rm postscripts/dropped && on n1 touch /xcatpost/kept
    succeeds updatenode n1 mark --dry-run
    contains "$out" $'n1: kept\nn1: mark: would change: write two'
    lacks "$out" dropped
    equal "$(on n1 cat /srv/t /xcatpost/values | xargs)" 'one wanted=one'
    on n2 sh -c 'mkdir /xcatpost && mount -t tmpfs -o noexec,mode=755 none /xcatpost'
    run updatenode n2 mark --dry-run
    on n2 umount /xcatpost
    contains "$out" 'would change: write two'
}

test_a_script_that_has_lost_the_command_does_not_pass_as_unchanged() {
    local shell
    for shell in bash sh; do
        printf '%s\n' "#!/bin/$shell" '# railyard: check' 'PATH=/usr/bin:/bin' 'set -x' '$1railyard-changed "set: it"' 'exit 0' >postscripts/own
        fails updatenode n1 own --check
        contains "$err" 'own: it did not find railyard-changed; keep /xcatpost on its PATH'
        succeeds updatenode n1 'own /xcatpost/' --json
        equal "$(results)" 'n1 changed'
    done
}

test_a_built_in_wins_unless_the_file_is_asked_for() {
    postscript confignics <<<'echo the file'
    succeeds updatenode all confignics
    lacks "$out$err" 'the file'
    chdef n1 postscripts=confignics
    run railyard check
    contains "$out" "the built-in runs in place of your file $PWD/postscripts/confignics"
    succeeds updatenode n1 ./confignics
    contains "$out" 'n1: the file'
}

test_a_second_run_waits_and_does_not_change_the_first_ones_files() {
    local first second
    postscript slow <<<'touch /tmp/begun; until [[ -e /tmp/end ]]; do sleep 0.1; done; cat data'
    echo one >postscripts/data
    updatenode n2 slow >first.out &
    first=$!
    soon on n2 test -e /tmp/begun
    echo two >postscripts/data
    updatenode n2 slow >second.out &
    second=$!
    soon eval '(($(program_on n2 --count) == 3))'
    on n2 touch /tmp/end
    wait $first
    wait $second
    equal "$(grep -hE 'one|two' first.out second.out | xargs)" 'n2: one n2: two'
}

test_variables_with_which_no_script_can_start_fail_the_node_untouched() {
    printf 'clustersite:\n objtype=site\n banner=%0200000d\n' 0 | chdef -z
    postscript job <<<true
    fails updatenode n1 job
    contains "$err" 'the variable BANNER is over the limit of 128 KiB'
    untouched n1
    succeeds updatenode n1 confignetwork # a built-in needs no environment
}

test_a_node_with_the_management_nodes_address_is_not_reached() {
    chdef -t site master=10.99.1.2
    fails xdsh n1 true
    contains "$err" 'is also the address (site.master) of the management node'
}

run_tests
