# shellcheck shell=bash
# Helpers for scripts that change the settings and the host keys of the nodes' sshd.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# shellcheck disable=SC2034  # for the scripts
known=/root/.ssh/known_hosts

# shellcheck disable=SC2034  # for the scripts
fips_settings='Ciphers aes256-gcm@openssh.com,aes256-ctr
MACs hmac-sha2-256-etm@openssh.com,hmac-sha2-256
KexAlgorithms ecdh-sha2-nistp256,diffie-hellman-group16-sha512
HostKey /etc/ssh/ssh_host_ecdsa_key
HostKeyAlgorithms ecdsa-sha2-nistp256,rsa-sha2-512
PubkeyAcceptedKeyTypes ecdsa-sha2-nistp256,rsa-sha2-512,rsa-sha2-256'

key_of() { cut -d' ' -f1,2 "$(root_of "$1")/etc/ssh/ssh_host_${2:-ed25519}_key.pub"; }
failure() { railyard diagnose --json | jq -r '.causes[].failure | select(. != "not-started")'; }
log_of() { cat "$(root_of "$1")/var/log/sshd.log"; }
forget_log() { : >"$(root_of "$1")/var/log/sshd.log"; }
no_ssh_is_left() { ! pgrep -x 'ssh|railyard-ssh'; }

# host_key NODE TYPE: the node has such a key file, whether or not sshd uses it.
host_key() {
    local path size=()
    path=$(root_of "$1")/etc/ssh/ssh_host_$2_key
    [[ $2 != rsa ]] || size=(-b 2048)
    [[ -e $path ]] || ssh-keygen -q -t "$2" "${size[@]}" -N '' -f "$path"
}

# only_login_key TYPE [SSH-KEYGEN-OPTION]...: root's one key, which every node lists.
only_login_key() {
    local node
    rm -f /root/.ssh/id_*
    ssh-keygen -q -N '' -f "/root/.ssh/id_$1" -t "$@"
    for node in "${!sshd_of[@]}"; do cat "/root/.ssh/id_$1.pub" >>"$(root_of "$node")/root/.ssh/authorized_keys"; done
}

# reached NODE [WAY]: a command runs there, through libssh2 or ssh if that is named.
reached() {
    succeeds xdsh "$1" echo here
    equal "$out" "$1: here"
    case ${2:-} in
    ssh) contains "$err" "used the slower ssh for $1," ;;
    libssh2) equal "$err" '' ;;
    esac
}

# refused NODE FAILURE WORDS: the run fails for that reason, and no login has succeeded.
refused() {
    forget_log "$1"
    fails xdsh "$1" true
    contains "$err" "$1: unreachable: "
    contains "$err" "$3"
    equal "$(failure)" "$2"
    lacks "$(log_of "$1")" 'Accepted '
}

# certify NODE AUTHORITY SSH-KEYGEN-OPTION...: sshd shows a certificate beside its plain key.
certify() {
    [[ -e $2 ]] || ssh-keygen -q -t ed25519 -N '' -f "$2"
    ssh-keygen -q -s "$2" -h -I "$1" "${@:3}" "$(root_of "$1")/etc/ssh/ssh_host_ed25519_key.pub"
    configure_sshd "$1" 'HostCertificate /etc/ssh/ssh_host_ed25519_key-cert.pub'
}

# without_ssh COMMAND...: ssh is not on its PATH.
without_ssh() { PATH=$WORK/nothing "$(command -v "$1")" "${@:2}"; }
