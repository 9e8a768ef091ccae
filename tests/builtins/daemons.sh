#!/bin/bash
# syslog, setupntp and remoteshell against the real rsyslog, chrony and sshd.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 2 rsyslog chrony

receiver=10.99.1.3 # n2
ssh_folder=$(root_of n1)/etc/ssh
cp -a "$ssh_folder" /run/sshd-as-found

# give_script NODE NAME PID-FILE COMMAND...
# These nodes have no systemd, and Debian has no init script for rsyslog. -x spares the clock.
# Starts are counted in /run/NAME.starts; while /run/NAME.refuses exists, one fails.
give_script() {
    cat >"$(root_of "$1")/etc/init.d/$2" <<END
#!/bin/sh
if [ \$1 != start ]; then
    start-stop-daemon --stop --oknodo --retry 20 --pidfile $3 || exit
fi
[ \$1 != stop ] || exit 0
if rm /run/$2.refuses 2>/dev/null; then echo not today; exit 1; fi
echo >>/run/$2.starts
exec setpriv --bounding-set -sys_time ${*:4}
END
    chmod +x "$(root_of "$1")/etc/init.d/$2"
}

starts() { wc -l <"$n1/run/$1.starts"; }

before_each() {
    local node
    define_site
    for node in n1 n2; do
        give_script $node rsyslog /run/rsyslogd.pid rsyslogd
        give_script $node chrony /run/chrony/chronyd.pid chronyd -x -u root
        mkdir -p "$(root_of $node)"/{var/spool/rsyslog,etc/rsyslog.d,var/lib/chrony}
        sed -i '/imklog/d' "$(root_of $node)/etc/rsyslog.conf" # the kernel's log is the host's
    done
    cp "$n1/usr/share/chrony/chrony.conf" "$n1/etc/chrony"
    echo 'user root' >>"$n1/etc/chrony/chrony.conf"
}

after_each() {
    local node
    for node in n1 n2; do
        on $node /etc/init.d/rsyslog stop
        on $node /etc/init.d/chrony stop
        rm -f "$(root_of $node)"/{etc/rsyslog.d/*,run/*.starts,run/*.stale,var/log/syslog}
    done
    if ! diff -r /run/sshd-as-found "$ssh_folder" >/dev/null; then
        rm -f "$ssh_folder"/* "$n1/run/sshd.pid"
        cp -a /run/sshd-as-found/. "$ssh_folder"
        kill -HUP "${sshd_of[n1]}"
        soon test -s "$n1/run/sshd.pid"
    fi
    cp /run/ssh-as-found/id_ed25519.pub "$n1/root/.ssh/authorized_keys"
}

arrives() {
    on n1 logger "$1"
    grep -q "n1 .*$1" "$(root_of n2)/var/log/syslog"
}

test_with_nothing_defined_there_is_nothing_to_do() {
    # This is what a node gets without site.master, outside the management node's subnets.
    mkdir -p install/postscripts
    echo 'MASTER= MASTER_IP=' >install/postscripts/mypostscript.tmpl
    yields unchanged syslog,remoteshell,setupntp,ospkgs,otherpkgs
    rm install/postscripts/mypostscript.tmpl
    equal "$(grep -c ': nothing to do: ' <<<"$said")" 5
    chdef -t site master=10.99.0.1
    for value in ignore n1 10.99.1.2; do
        chdef n1 syslog=$value
        yields unchanged syslog
        contains "$said" 'nothing to do'
    done
    chdef n1 syslog=
    chmod -x "$n1"/usr/sbin/{rsyslogd,chronyd}
    yields failed syslog,setupntp
    chmod +x "$n1"/usr/sbin/{rsyslogd,chronyd}
    contains "$said" 'syslog: nothing to do: rsyslog is not installed'
    contains "$said" 'setupntp: failed: chrony is not installed'
}

test_xcats_default_lists_run_as_they_are() {
    tabrestore "$TESTS_DIR/definitions/export/dumpxCATdb/postscripts.csv"
    succeeds updatenode n1
    equal "$(sed -n 's/.*postscript end\.*: \(.*\) exited with code 0/\1/p' <<<"$out" | xargs)" \
        'ospkgs otherpkgs syslog remoteshell syncfiles otherpkgs'
    succeeds updatenode n1 --check
}

test_syslog_forwards_and_a_message_arrives() {
    echo 'module(load="imudp") input(type="imudp" port="514")' >"$(root_of n2)/etc/rsyslog.d/in.conf"
    on n2 /etc/init.d/rsyslog start
    yields changed syslog --dry-run
    contains "$said" 'would write /etc/rsyslog.d/railyard.conf'
    [[ ! -e $n1/run/rsyslog.starts && ! -e $n1/etc/rsyslog.d/railyard.conf ]]
    converges syslog
    contains "$said" 'rsyslog: changed: forwards to 10.99.0.1'
    chdef n1 xcatmaster=n2 # the management node looks the name up
    yields failed syslog --check
    converges syslog
    equal "$(starts rsyslog)" 2
    soon arrives 'for the master'
    # xCAT's own rule is adopted, so nothing is sent twice.
    printf '# xCAT settings\n*.* @%s\n' $receiver >"$n1/etc/rsyslog.d/remote.conf"
    converges syslog
    contains "$said" 'remove /etc/rsyslog.d/railyard.conf'
    soon arrives 'by the old rule'
    chdef n1 xcatmaster=
    converges syslog
    contains "$said" "warning: xCAT's rule in /etc/rsyslog.d/remote.conf still forwards to $receiver"
    chdef n1 syslog=n1
    converges syslog
    [[ ! -e $n1/etc/rsyslog.d/railyard.conf ]]
}

test_syslog_is_undone_when_rsyslog_refuses() {
    local before
    converges syslog
    before=$(<"$n1/etc/rsyslog.d/railyard.conf")
    chdef n1 syslog=$receiver
    echo 'action(type="nonsense")' >"$n1/etc/rsyslog.d/bad.conf"
    yields failed syslog
    contains "$said" nonsense
    equal "$(<"$n1/etc/rsyslog.d/railyard.conf") $(starts rsyslog)" "$before 1"
    rm "$n1/etc/rsyslog.d/bad.conf"
    touch "$n1/run/rsyslog.refuses"
    yields failed syslog
    contains "$said" 'not today'
    contains "$said" 'it is back as it was'
    equal "$(<"$n1/etc/rsyslog.d/railyard.conf") $(starts rsyslog)" "$before 2"
}

test_a_run_that_is_killed_before_the_restart_is_finished_by_the_next() {
    converges syslog
    chdef n1 syslog=$receiver
    # shellcheck disable=SC2016  # for the node's shell
    printf '#!/bin/sh\nkill -KILL $PPID\n' >"$n1/etc/init.d/rsyslog"
    yields failed syslog
    give_script n1 rsyslog /run/rsyslogd.pid rsyslogd
    converges syslog
    lacks "$said" write
    equal "$(starts rsyslog)" 2
}

test_values_never_become_syntax() {
    chdef n1 'syslog=x" port="1'
    chdef -t site $'ntpservers=a\nallow'
    yields failed syslog,setupntp
    equal "$(grep -c 'failed: .* is neither an address nor a host name' <<<"$said")" 2
    [[ ! -e $n1/etc/rsyslog.d/railyard.conf ]]
    lacks "$(<"$n1/etc/chrony/chrony.conf")" allow
}

test_setupntp_takes_the_time_from_the_server() {
    printf 'local stratum 5\nallow\n' >"$(root_of n2)/etc/chrony/chrony.conf"
    on n2 /etc/init.d/chrony start
    echo "server $receiver iburst minpoll -2 maxpoll -2" >>"$n1/etc/chrony/chrony.conf"
    chdef -t site "ntpservers=$receiver, <xcatmaster>,n1"
    yields changed setupntp --dry-run
    [[ ! -e $n1/run/chrony.starts ]]
    converges setupntp
    equal "$(on n1 chronyc -c -n sources | cut -d, -f3 | sort | xargs)" "10.99.0.1 $receiver"
    contains "$(<"$n1/etc/chrony/chrony.conf")" makestep
    # At boot, and by itself as in a real xCAT, it waits for the time.
    cp "$(command -v railyard-node)" "$n1/tmp/setupntp"
    succeeds on n1 env UPDATENODE=0 MASTER=$receiver /tmp/setupntp
    lacks "$out" warning
    equal "$(on n1 chronyc -c -n tracking | cut -d, -f2) $(starts chrony)" "$receiver 2"
    # A server that is wanted again gets its options back.
    chdef -t site ntpservers=
    converges setupntp
    chdef -t site ntpservers=$receiver
    converges setupntp
    equal "$(grep "server $receiver" "$n1/etc/chrony/chrony.conf")" "server $receiver iburst minpoll -2 maxpoll -2"
}

test_authorized_keys_are_added_and_none_is_removed() {
    local file=$n1/root/.ssh/authorized_keys site=install/postscripts/_ssh/authorized_keys key
    mkdir install/postscripts/_ssh
    for key in new limited other; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    printf 'from="10.0.0.1" %s\n#%s\n%s' "$(<limited.pub)" "$(<new.pub)" "$(<other.pub)" >>"$file"
    cp "$file" before
    printf '# ours\r\n%s\r\n%s\r\n' "$(<new.pub)" "$(<limited.pub)" >$site
    yields changed remoteshell --dry-run
    cmp before "$file"
    converges remoteshell
    equal "$(<"$file")" "$(<before)"$'\n'"$(<new.pub)"
    ssh-keygen -q -t ed25519 -N '' -f twice
    printf 'from="%s" %s\n' 10.0.0.1 "$(<twice.pub)" 10.99.0.1 "$(<twice.pub)" >>$site
    converges remoteshell
    rm /root/.ssh/id_*
    succeeds ssh -n -o BatchMode=yes -i new n1 true
    succeeds ssh -n -o BatchMode=yes -i twice n1 true
    cp /run/ssh-as-found/id_* /root/.ssh
    cut -c1-60 other.pub >>$site
    yields failed remoteshell
    contains "$said" 'line 6 is not a public key'
    cat new >>$site
    yields failed remoteshell,ospkgs
    contains "$said" 'holds a private key'
    contains "$said" 'ospkgs: nothing to do'
    equal "$(ls "$n1/root/.ssh")" authorized_keys
}

test_in_a_real_xcat_remoteshell_reads_xcatpost() {
    ssh-keygen -q -t ecdsa -N '' -f new
    install -D new.pub "$(root_of n2)/xcatpost/_ssh/authorized_keys"
    cp "$(command -v railyard-node)" "$(root_of n2)/tmp/remoteshell"
    mv "$(root_of n2)/root/.ssh" old
    succeeds on n2 /tmp/remoteshell
    equal "$(on n2 stat -c %a /root/.ssh /root/.ssh/authorized_keys | xargs)" '700 600'
    succeeds ssh -n -o BatchMode=yes -i new n2 true
    # Under Railyard the management node's file decides, and here it has none.
    cp old/authorized_keys "$(root_of n2)/root/.ssh"
    succeeds updatenode n2 -P remoteshell
    contains "$out" 'nothing to do'
}

make_host_keys() {
    mkdir -p xcat/hostkeys
    ssh-keygen -q -t ed25519 -N '' -f xcat/hostkeys/ssh_host_ed25519_key
    ssh-keygen -q -t rsa -b 1024 -m PEM -N '' -f xcat/hostkeys/ssh_host_rsa_key
    cluster_key=$(cut -d' ' -f2 xcat/hostkeys/ssh_host_ed25519_key.pub)
    own_key=$(shown_key)
}

shown_key() { ssh-keyscan -T 60 -t ed25519 n1 2>/dev/null | awk '!/^#/ { print $3 }'; }

test_the_clusters_host_key_is_installed_and_stays_trusted() {
    make_host_keys
    settings 'host_keys = "strict";'
    yields changed remoteshell --dry-run
    [[ ! -e $RAILYARD_STATE/known_hosts ]]
    converges remoteshell
    contains "$said" 'use ssh-keygen -R'
    equal "$(shown_key)" "$cluster_key"
    contains "$(<"$ssh_folder/ssh_host_ed25519_key.pub")" "$cluster_key"
    yields unchanged remoteshell
    equal "$(cut -d' ' -f1,3 "$RAILYARD_STATE/known_hosts" | xargs)" "n1 $own_key n1 $cluster_key"
    # The cluster's key does not make it any other node.
    rmdef n1
    chdef n2 ip=10.99.1.2
    fails updatenode n2 -P remoteshell
    contains "$err" 'the host key has changed'
}

test_a_host_key_that_sshd_refuses_is_not_installed() {
    make_host_keys
    ssh-keygen -q -t rsa -b 2048 -N '' -f "$ssh_folder/ssh_host_rsa_key"
    printf '%s\n' 'HostKey /etc/ssh/ssh_host_rsa_key' 'RequiredRSASize 2048' >>"$ssh_folder/sshd_config"
    cp -a "$ssh_folder" before
    : >/root/.ssh/known_hosts
    yields failed remoteshell
    contains "$said" 'it is back as it was'
    diff -r before "$ssh_folder"
    equal "$(shown_key)" "$own_key"
    yields unchanged ospkgs
    equal "$(cut -d' ' -f3 "$RAILYARD_STATE/known_hosts" | xargs)" "$own_key $cluster_key"
}

# OpenSSH has that option since 9.1.
on n1 sshd -t -o RequiredRSASize=2048 2>/dev/null || unset -f test_a_host_key_that_sshd_refuses_is_not_installed

test_a_dry_run_sends_no_private_key() {
    make_host_keys
    contains "$("$SHOW_JOB" n1 apply)" 'PRIVATE KEY'
    succeeds "$SHOW_JOB" n1 dry-run
    contains "$out" "$cluster_key"
    lacks "$out" 'PRIVATE KEY'
}

test_a_curve_that_sshd_would_not_offer_is_not_installed() {
    mkdir -p xcat/hostkeys
    ssh-keygen -q -t ecdsa -b 256 -N '' -f xcat/hostkeys/ssh_host_ecdsa_key
    ssh-keygen -q -t ecdsa -b 384 -N '' -f "$ssh_folder/ssh_host_ecdsa_key"
    printf '%s\n' 'HostKey /etc/ssh/ssh_host_ecdsa_key' 'HostKeyAlgorithms ecdsa-sha2-nistp384' \
        >>"$ssh_folder/sshd_config"
    yields unchanged remoteshell
    contains "$said" "unmet: the node keeps its own ssh_host_ecdsa_key, since sshd's HostKeyAlgorithms"
}

test_a_damaged_or_revoked_host_key_never_travels() {
    make_host_keys
    echo "@revoked * ssh-ed25519 $cluster_key" >>/root/.ssh/known_hosts
    yields unreachable remoteshell
    contains "$said" "remoteshell cannot install the cluster's key: the host key is revoked"
    sed -i 3d xcat/hostkeys/ssh_host_ed25519_key
    install -D xcat/hostkeys/ssh_host_rsa_key.pub install/postscripts/_ssh/authorized_keys
    yields failed remoteshell
    contains "$said" 'authorized keys: changed'
    contains "$said" 'ssh_host_ed25519_key is not a private key'
    equal "$(shown_key)" "$own_key"
}

run_tests
