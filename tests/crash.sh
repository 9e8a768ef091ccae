# shellcheck shell=bash
# Kills a command at each of its steps in turn.

# at_each_step SYSCALLS PREPARE VERIFY COMMAND...: for each call of each of those system calls, runs
# PREPARE, kills the command just before that call, and runs VERIFY. $stride skips calls.
at_each_step() {
    local call step kills=0 status
    for call in ${1//,/ }; do
        for ((step = 1; ; step += ${stride:-1})); do
            "$2"
            status=0
            ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e "trace=$call" -e "inject=$call:signal=KILL:when=$step" "${@:4}" || status=$?
            echo "$call $step: exit status $status"
            "$3"
            ((status)) || break
            ((status == 137)) || fail "exit status $status"
            kills=$((kills + 1))
        done
    done
    ((kills > 2)) || fail 'it was hardly ever killed'
}
