#!/bin/bash
# A login with a Kerberos ticket and no key, through ssh.transport = "openssh". The key distribution
# centre is conda-forge's; ssh and sshd are the host's.
# shellcheck source=../cluster/sshd_lib.sh
. "$(dirname "$0")/../cluster/sshd_lib.sh"
[[ ${KRB5_PREFIX:-} ]] || from_conda KRB5_PREFIX krb5=1.22
enter_cluster 1

before_each() { define_nodes; }
after_each() { [[ ! ${kdc:-} ]] || kill "$kdc"; }

test_a_ticket_is_enough_and_the_host_key_is_still_checked() {
    local root
    root=$(root_of n1)
    export KRB5_CONFIG=$WORK/krb5.conf KRB5_KDC_PROFILE=$WORK/krb5.conf KRB5CCNAME=FILE:$WORK/ticket
    cat >krb5.conf <<END
[libdefaults]
default_realm = HPC.TEST
dns_canonicalize_hostname = false
qualify_shortname = ""
[realms]
HPC.TEST = {
kdc = 10.99.0.1
database_name = $WORK/principals
key_stash_file = $WORK/stash
}
END
    cp krb5.conf "$root/etc/krb5.conf"
    "$KRB5_PREFIX/sbin/kdb5_util" create -s -P unused
    printf '%s\n' 'addprinc -randkey host/n1' "ktadd -k $WORK/node.keytab host/n1" \
        'addprinc -randkey root' "ktadd -k $WORK/root.keytab root" | "$KRB5_PREFIX/sbin/kadmin.local"
    cp node.keytab "$root/etc/krb5.keytab"
    "$KRB5_PREFIX/sbin/krb5kdc" -n &
    kdc=$!
    configure_sshd n1 'GSSAPIAuthentication yes' 'GSSAPIKeyExchange yes' 'PubkeyAuthentication no'
    rm /root/.ssh/id_*
    printf '%s\n' 'GSSAPIAuthentication yes' 'GSSAPIKeyExchange yes' >/root/.ssh/config
    settings 'transport = "openssh";'
    refused n1 login-refused 'tried those of ssh'
    soon "$KRB5_PREFIX/bin/kinit" -k -t root.keytab root
    succeeds updatenode n1 confignics
    contains "$(log_of n1)" 'Accepted gssapi-with-mic for root'
    ssh-keygen -q -t ed25519 -N '' -f other
    echo "n1 $(<other.pub)" >$known
    refused n1 host-key-changed 'the host key has changed'
}

run_tests
