#!/bin/bash
# The choice of the node program by "uname -m". To n2, setarch gives another machine's name.
# shellcheck source=machines_lib.sh
. "$(dirname "$0")/machines_lib.sh"
enter_cluster 3

native=$(uname -m)
other=$(setarch linux32 uname -m) || skip 'this kernel has no second machine name'
# shellcheck disable=SC2016  # sshd's variable
sed -i '1s|^|command="exec setarch linux32 sh -c \\"$SSH_ORIGINAL_COMMAND\\"" |' \
    "$(root_of n2)/root/.ssh/authorized_keys"

before_each() {
    own_installation
    define_nodes
}

# The same code under another hash.
install_other() {
    mkdir "$programs/$other"
    { cat "$programs/$native/railyard-node" && echo other; } >"$programs/$other/railyard-node"
}

test_a_node_without_a_program_fails_alone_until_it_has_one() {
    run updatenode all confignics --json
    equal "$status $(results)" '1 n1 changed,n2 failed,n3 changed'
    contains "$(cause_of n2)" "there is no node program for this machine ($other)"
    contains "$(cause_of n2)" "$programs/$other/railyard-node"
    equal "$(ls -A "$(root_of n2)/var/lib/railyard-node")" ''
    install_other
    succeeds updatenode all confignics --json
    equal "$(results)" 'n1 unchanged,n2 changed,n3 unchanged'
    equal "$(program_used_by n1)" "$(hash_for "$native")"
    equal "$(program_used_by n2)" "$(hash_for "$other")"
}

test_a_program_that_cannot_start_says_why() {
    # shellcheck disable=SC2016  # for the node's shell
    printf '#!/bin/sh\nkill -ILL $$\n' >"$programs/$native/railyard-node"
    fails updatenode n1 confignics --json
    contains "$(cause_of n1)" 'built for a newer processor than the node has'
    sed 's/libc\.so\.6/libc.so.7/' /bin/true >"$programs/$native/railyard-node"
    for _ in cold warm; do
        fails updatenode n1 confignics --json
        contains "$(cause_of n1)" 'the node lacks its libraries'
        contains "$(cause_of n1)" 'libc.so.7: cannot open shared object file'
    done
}

# Here either program would run on either node, as it would through a binfmt_misc handler.
test_another_machines_program_on_a_cloned_disk_is_not_started() {
    local logins
    succeeds updatenode n1 confignics
    cp -a "$(root_of n1)/var/lib/railyard-node" "$(root_of n2)/var/lib"
    fails updatenode n2 confignics --json
    contains "$(cause_of n2)" 'there is no node program for this machine'
    install_other
    logins=$(logins_on n2)
    succeeds updatenode n2 confignics
    equal "$(program_used_by n2) $(logins_on n2)" "$(hash_for "$other") $((logins + 1))"
    cp -a "$(root_of n2)/var/lib/railyard-node" "$(root_of n3)/var/lib"
    succeeds updatenode n3 confignics
    equal "$(program_used_by n3)" "$(hash_for "$native")"
}

test_a_program_that_cannot_run_there_fails_that_node() {
    mkdir "$programs/$other"
    : >"$programs/$other/railyard-node"
    fails updatenode all confignics
    contains "$err" "$programs/$other/railyard-node is not a program"
    untouched n1
    head -c 64 "$programs/$native/railyard-node" >"$programs/$other/railyard-node"
    run updatenode all confignics --json
    equal "$status $(results)" '1 n1 changed,n2 failed,n3 changed'
    contains "$(cause_of n2)" 'the node program did not start'
}

# The hash of a file that has only just changed is not kept.
a_run_remembers() { updatenode n1 confignics && grep -qF "$1" "$RAILYARD_STATE/program-digests"; }

test_a_program_is_read_only_when_it_is_new_or_asked_for() {
    local unused=$programs/unused/railyard-node
    mkdir "${unused%/*}"
    truncate -s 16M "$unused"
    soon a_run_remembers "$unused"
    # A process counts what its children have read.
    succeeds sh -c 'updatenode n1 confignics >/dev/null && grep rchar /proc/$$/io'
    ((${out#* } < $(stat -c %s "$programs/$native/railyard-node")))
    echo newer >>"$programs/$native/railyard-node"
    succeeds updatenode n1 confignics
    equal "$(program_used_by n1)" "$(hash_for "$native")"
}

# between_n1_and_n2 COMMAND...: runs it in the middle of a run, before n2 asks for its program.
between_n1_and_n2() {
    local run
    rm -f "$(root_of n1)"/run/{waiting,go}
    updatenode n1,n2 hold --fanout 1 --json >results &
    run=$!
    soon test -e "$(root_of n1)/run/waiting"
    "$@"
    touch "$(root_of n1)/run/go"
    wait $run || true
    out=$(<results)
}

test_an_upgrade_during_a_run_sends_no_mixture() {
    local before program=$programs/$other/railyard-node
    install_other
    make_site
    postscript hold <<'END'
touch /run/waiting
until [[ $NODE != n1 || -e /run/go ]]; do sleep 0.05; done
END
    between_n1_and_n2 cp "$programs/$native/railyard-node" "$program"
    equal "$(results)" 'n1 changed,n2 failed'
    contains "$(cause_of n2)" "$program was overwritten after this command started"
    before=$(hash_for "$other")
    between_n1_and_n2 install /bin/false "$program"
    equal "$(results) $(program_used_by n2)" "n1 changed,n2 changed $before"
}

run_tests
