# shellcheck shell=bash
# Diskless nodes that are namespaces. Each boots the image "compute" with the image's host key, and may
# have a TPM: swtpm, behind the stand-in device of tpm_device.c.
# shellcheck source=cluster.sh
. "$(dirname "${BASH_SOURCE[0]}")/cluster.sh"

enter_diskless_cluster() {
    local node
    enter_cluster "$1" swtpm tpm2-tools libtss2-tcti-device0
    prepare_nodes
    ssh-keygen -q -t ed25519 -N '' -f /run/image_ed25519
    ssh-keygen -q -t ecdsa -N '' -f /run/image_ecdsa
    for node in "${!sshd_of[@]}"; do
        cp "$STAGE"/../boot/{tpm_device,credential} "$(root_of "$node")/usr/local/bin"
        cp "$(root_of "$node")/etc/shadow" /run/image_shadow
        echo 'HostKey /etc/ssh/ssh_host_ecdsa_key' >>"$(root_of "$node")/etc/ssh/sshd_config"
    done
}

copy_image_keys() {
    local type
    for type in ed25519 ecdsa; do cp -p "/run/image_$type" "$1/etc/ssh/ssh_host_${type}_key"; done
}

# reset NODE: it is as its image makes it.
reset() {
    local root
    root=$(root_of "$1")
    power_cycle "$1"
    rm -rf "$root"/{var/lib/railyard-node,srv/t,ran,etc/hostname}
    cp /run/image_shadow "$root/etc/shadow"
    on "$1" hostname localhost
    copy_image_keys "$root"
    reload_sshd "$1"
}

remove_tpm() {
    pkill --ns "${sshd_of[$1]}" --nslist pid -x tpm_device || true
    soon is_gone "$1" swtpm
    rm -f "$(root_of "$1")"/dev/tpm{,rm}0
}

# fit_tpm NODE NAME [FAULT]: a TPM of the same name is the same TPM.
fit_tpm() {
    remove_tpm "$1"
    on "$1" mkdir -p "/run/tpms/$2"
    on "$1" setsid -f /usr/local/bin/tpm_device /dev/tpmrm0 "/run/tpms/$2" "${@:3}" &>>"$WORK/daemons.log"
    soon test -L "$(root_of "$1")/dev/tpmrm0"
}

define_diskless() {
    local node
    mkdir -p image/rootimg/etc/ssh tftp
    copy_image_keys image/rootimg
    make_image compute "$PWD/image" "synclists=$PWD/synclist"
    lend_libraries image/rootimg
    railyard prepare-image image &>/dev/null
    touch image/rootimg.cpio.gz
    echo 'the munge key' >munge.key
    echo "$PWD/munge.key -> /srv/t/munge.key" >synclist
    chdef -t site "tftpdir=$PWD/tftp" "xcatconfdir=$PWD"
    mkdef -t network boot net=10.99.0.0 mask=255.255.0.0
    # shellcheck disable=SC2016  # Railyard's expression
    chdef all provmethod=compute netboot=xnba 'mac=|02:00:00:00:00:0($1)|' postscripts=remoteshell,syncfiles
    chtab key=system,username=root passwd.password='correct horse'
    rm /root/.ssh/known_hosts
    for node in "${!sshd_of[@]}"; do
        remove_tpm "$node"
        rm -rf "$(root_of "$node")/run/tpms"
        mkdir -p "$(root_of "$node")/etc/railyard"
        cp "image/rootimg$node_program" "$(root_of "$node")$node_program"
        echo 'server = "10.99.0.1";' >"$(root_of "$node")/etc/railyard/node.conf"
        reset "$node"
    done
}

key_of() { ssh-keyscan -t "${2:-ed25519}" "$1" 2>/dev/null | awk '!/^#/ { print $2, $3 }'; }
image_key() { cut -d' ' -f1,2 "/run/image_${1:-ed25519}.pub"; }
proof_of() { railyard approve --list "$1" --json | jq -r .proof; }
hash_on() { awk -F: '$1 == "root" { print $2 }' "$(root_of "$1")/etc/shadow"; }

# has_secrets NODE PROOF
has_secrets() {
    equal "$(boot_status "$1") $(proof_of "$1") $(<"$(root_of "$1")/srv/t/munge.key")" "booted $2 the munge key"
    [[ $(key_of "$1") == ssh-ed25519* && $(key_of "$1") != "$(image_key)" ]] || fail "$1 has the image's key"
    contains "$(hash_on "$1")" '$'
}

has_no_secrets() {
    local root
    root=$(root_of "$1")
    ! grep -rqs -e '^the munge key$' -e '^-----BEGIN OPENSSH' "$root"/{var/lib/railyard-node,srv/t} || fail 'a secret was sent'
    equal "$(key_of "$1") $(hash_on "$1")" "$(image_key) *"
}

boots_proven() {
    reset "$1"
    succeeds boot "$1"
    has_secrets "$1" "$2"
}

# boots_unproven NODE FAILURE WORDS
boots_unproven() {
    reset "$1"
    fails boot "$1"
    has_no_secrets "$1"
    equal "$(boot_status "$1") $(proof_of "$1") $(record_of "$1" | jq -r .failure)" "failed none $2"
    contains "$(record_of "$1" | jq -r .cause)" "$3"
}

age_approvals() {
    sqlite3 state/railyard.db "UPDATE railyard_approvals SET value = json_set(value, '$.given', unixepoch() - $1)"
}
