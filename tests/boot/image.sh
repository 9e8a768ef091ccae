#!/bin/bash
# prepare-image, on folders shaped like xCAT's images.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs ssh-keygen

root=compute/rootimg
units=$root/etc/systemd/system

before_each() {
    export HOME=$WORK/home
    unset SSH_AUTH_SOCK
    mkdir -p home/.ssh $units $root/{bin,etc/init.d}
    ssh-keygen -q -t ecdsa -N '' -f home/.ssh/id_ecdsa
    cp /bin/sh $root/bin
    lend_libraries $root
    make_image compute "$WORK/compute"
}

listing() { find "$@" ! -type d -printf '%p %l %m %s\n' | sort; }
key_in() { cut -d' ' -f1,2 "$1"; }

test_the_image_gets_the_units_and_both_keys() {
    local host_key
    mkdir -p $root/root/.ssh
    printf 'ssh-rsa AAAA another' >$root/root/.ssh/authorized_keys
    succeeds railyard prepare-image $root
    contains "$out" 'The image must be packed again: packimage compute'
    contains "$err" 'the image has no systemd'
    cmp $root/usr/local/sbin/railyard-node "$(command -v railyard-node)"
    equal "$(key_in $root/root/.ssh/authorized_keys)" $'ssh-rsa AAAA\n'"$(key_in home/.ssh/id_ecdsa.pub)"
    host_key=$(key_in $root/etc/ssh/ssh_host_ed25519_key.pub)
    dumpxCATdb -p dump
    contains "$(<dump/x_teal-railyard.json)" "${host_key:?} $WORK/$root"
    equal "$(readlink $units/xcatpostinit1.service)" /dev/null
    succeeds railyard prepare-image compute
    equal "${out%%.*}" 'Nothing changed'
    (cd home && succeeds railyard prepare-image compute && equal "${out%%.*}" 'Nothing changed') # the osimage
}

test_every_image_gets_a_host_key_that_fips_allows() {
    local old=$root/etc/ssh/ssh_host_ed25519_key new=$root/etc/ssh/ssh_host_ecdsa_key before
    mkdir $root/etc/ssh
    ssh-keygen -q -t ed25519 -N '' -f $old
    before=$(<$old)
    succeeds railyard prepare-image $root
    equal "$(<$old)" "$before"
    equal "$(ssh-keygen -y -f $new | key_in -)" "$(key_in $new.pub)"
    dumpxCATdb -p dump
    contains "$(<dump/x_teal-railyard.json)" "$(key_in $old.pub) "
    contains "$(<dump/x_teal-railyard.json)" "$(key_in $new.pub) "

    # With this configuration libcrypto lacks Ed25519, as it does in FIPS mode.
    printf '%s\n' 'openssl_conf = init' '[init]' 'alg_section = only' '[only]' 'default_properties = fips=yes' >fips.cnf
    rm $old*
    ssh-keygen -q -t ed25519 -N '' -f $old
    OPENSSL_CONF=fips.cnf succeeds railyard prepare-image $root
    dumpxCATdb -p dump
    contains "$(<dump/x_teal-railyard.json)" "$(key_in $old.pub) "
}

test_an_ed25519_login_key_is_joined_by_one_that_fips_allows() {
    mv home/.ssh/id_ecdsa later
    ssh-keygen -q -t ed25519 -N '' -f home/.ssh/id_ed25519
    succeeds railyard prepare-image $root
    equal "$(key_in $root/root/.ssh/authorized_keys)" "$(key_in home/.ssh/id_ed25519.pub)"
    mv later home/.ssh/id_ecdsa
    succeeds railyard prepare-image $root
    equal "$(key_in $root/root/.ssh/authorized_keys)" "$(cat home/.ssh/id_{ed25519,ecdsa}.pub | key_in -)"
}

test_removal_gives_xcat_its_units_back() {
    local before
    echo '[Service]' >$units/xcatpostinit1.service
    touch $root/etc/init.d/xcatpostinit
    before=$(listing $root/{etc/systemd,bin})
    succeeds railyard prepare-image --dry-run $root
    equal "$(listing $root/{etc/systemd,bin})" "$before"
    railyard prepare-image $root
    equal "$(readlink $units/xcatpostinit{,1}.service | xargs)" '/dev/null /dev/null'
    succeeds railyard prepare-image --remove $root
    contains "$out" 'packed again: /opt/xcat/sbin/packimage compute'
    equal "$(listing $root/{etc/systemd,bin,usr,etc/railyard})" "$before"

    ln -sf /dev/null $units/xcatpostinit1.service # the administrator's own mask
    railyard prepare-image $root
    railyard prepare-image --remove $root
    equal "$(readlink $units/xcatpostinit1.service)" /dev/null
}

test_links_are_followed_inside_the_image() {
    mkdir outside
    ln -s "$WORK/outside" $root/root
    ln -s ../../outside $root/usr
    railyard prepare-image $root
    equal "$(ls -A outside)" ''
    [[ -s $root$WORK/outside/.ssh/authorized_keys && -x $root/outside/local/sbin/railyard-node ]]
}

# Any dynamic program that knows --version can take the node program's place.
test_a_dynamic_node_program_must_start_in_the_image() {
    local program before
    ((EUID == 0)) || return 0
    cp -a "$STAGE" stage
    program=$(find "$PWD/stage" -name railyard-node -type f)
    PATH=$(find "$PWD/stage" -name railyard -type f -path '*/bin/*' -printf %h):$PATH
    cp "$(command -v ls)" "$program"
    fails railyard prepare-image compute
    contains "$err" 'is linked dynamically and does not start in the image'
    lend_libraries $root /bin/true
    before=$(listing $root)
    fails railyard prepare-image compute
    contains "$err" 'libselinux.so.1: cannot open shared object file'
    equal "$(listing $root)" "$before"
    lend_libraries $root "$program"
    succeeds railyard prepare-image compute
    cmp "$program" $root/usr/local/sbin/railyard-node
}

test_a_wrong_folder_or_machine_changes_nothing() {
    local before
    fails railyard prepare-image home
    contains "$err" 'not an unpacked image'
    printf '\267' | dd of=$root/bin/sh bs=1 seek=18 conv=notrunc status=none
    [[ $(uname -m) != aarch64 ]] || return 0
    before=$(listing $root)
    fails railyard prepare-image $root
    contains "$err" 'no railyard-node for the machine'
    equal "$(listing $root)" "$before"
}

run_tests
