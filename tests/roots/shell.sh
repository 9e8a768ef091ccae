#!/bin/bash
# railyard image-shell, and the containment that the other commands share with it.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs getfattr script
enter_namespaces

import_small_root() {
    small_root from
    mkdir from/{proc,sys,dev,run}
    "$@"
    railyard import-image node from
}

# shellcheck disable=SC2016  # nothing may expand these
test_a_command_runs_inside_and_gives_its_status() {
    import_small_root true
    succeeds railyard image-shell node 'grep ^ID= /etc/os-release | tee /tmp/seen'
    equal "$out $(<"$root/tmp/seen")" 'ID="rocky" ID="rocky"'
    succeeds railyard image-shell node printf '%s|' 'a b' '$HOME' --help
    equal "$out" 'a b|$HOME|--help|'
    equal "$(echo piped | railyard image-shell node -- cat)" piped
    SECRET=1 https_proxy=http://proxy.example succeeds railyard image-shell node env
    lacks "$out" SECRET
    contains "$out" https_proxy=
    run railyard image-shell node 'exit 7'
    equal "$status" 7
    run railyard image-shell node absent program
    equal "$status" 127
    contains "$err" 'cannot run absent in the image'
    succeeds railyard image-shell --discard node rm /tmp/seen
    [[ -e $root/tmp/seen ]]
    railyard mkdef -t osimage bare imagetype=linux provmethod=netboot rootimgdir="$install/bare"
    fails railyard image-shell bare
    contains "$err" 'has no root'
}

test_names_resolve_as_on_this_host_and_leave_no_trace() {
    import_small_root ln -s ../run/systemd/resolve/stub-resolv.conf from/etc/resolv.conf
    succeeds railyard image-shell node cat /etc/resolv.conf /etc/hosts
    equal "$out" "$(cat /etc/resolv.conf /etc/hosts)"
    succeeds railyard image-shell node grep -c '^[^ ]* /etc/hosts [^ ]* ro,' /proc/mounts
    same_tree from "$root"
}

# The install directory is a shared mount, as under systemd, so a mount would spread if it could.
test_neither_a_mount_nor_a_process_outlives_the_shell() {
    local shell mounts
    small_disk 20
    mount --make-shared "$install"
    import_small_root touch from/etc/{hosts,resolv.conf}
    mounts=$(</proc/self/mounts)
    succeeds railyard image-shell node "mount -t tmpfs x /tmp; setsid sleep 1$$ & ls /dev; cat /proc/mounts"
    contains "$out" 'proc /proc/sys proc ro,'
    contains "$out" 'sysfs /sys sysfs ro,'
    lacks "$out" loop
    is_gone "sleep 1$$"
    railyard image-shell node "setsid sleep 2$$ & touch /tmp/started; wait" &
    shell=$!
    soon test -e "$root/tmp/started"
    equal "$(</proc/self/mounts)" "$mounts"
    fails railyard import-image -f node from
    contains "$err" 'image-shell (process'
    kill -KILL $shell
    soon is_gone "sleep 2$$"
    succeeds railyard image-shell node rm /tmp/started
    same_tree from "$root"
}

# shellcheck disable=SC2016  # the shells in the terminal expand these
test_an_interactive_shell_survives_ctrl_c_and_returns_the_terminal() {
    import_small_root true
    type_lines() {
        echo "touch /tmp/ready; sleep 3$$"
        soon is_running "^sleep 3$$"
        printf '\003'
        soon is_gone "^sleep 3$$"
        echo 'echo "still $((6 * 7))"; exit 5'
        soon test -e left
        echo outside
    }
    type_lines | SHELL=/bin/bash script -qec 'railyard image-shell node; echo "status $?"; touch left; read -r word; echo "read $word"' /dev/null >seen
    contains "$(<seen)" 'still 42'
    contains "$(<seen)" 'status 5'
    contains "$(<seen)" 'read outside'
    lacks "$(<seen)" 'job control'
}

run_tests
