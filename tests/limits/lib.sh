# shellcheck shell=bash
# Helpers for trying a limit. The caps are guards against a runaway, far above what is needed.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

MiB=$((1 << 20))
memory=1024 seconds=60

# capped COMMAND...: within $memory MiB of address space and $seconds of CPU.
capped() {
    if [[ $KIT_CC == *sanitize* ]]; then # ASan reserves terabytes
        ASAN_OPTIONS=hard_rss_limit_mb=$((4 * memory)) prlimit --cpu=$((10 * seconds)) "$@"
    else # each thread's arena would reserve 64 MiB, and there is a thread a core
        MALLOC_ARENA_MAX=1 prlimit --as=$((memory * MiB)) --cpu="$seconds" "$@"
    fi
}

takes() { succeeds capped "$@"; }

# refuses TEXT COMMAND...: tests/bench/refusals.sh has it note its time.
refuses() {
    local began=${EPOCHREALTIME/./}
    fails capped "${@:2}"
    [[ ! ${REFUSAL_TIMES:-} ]] || echo "$(((${EPOCHREALTIME/./} - began) / 1000)) $2: $1" >>"$REFUSAL_TIMES"
    contains "$out$err" "$1"
}

# repeated COUNT TEXT
repeated() { awk -v n="$1" -v text="$2" 'BEGIN { while (n-- > 0) printf "%s", text }'; }

# bytes COUNT CHARACTER
bytes() { head -c "$1" /dev/zero | tr '\0' "$2"; }

caller=("$STAGE/../boot/notifier" 10.99.0.1 3003)

# call BOOT [TEXT]: prints the server's answer to $node. The line has 53 bytes beside the text.
call() { printf 'railyard-boot 1 %036d%s\n' "$1" "${2:-}" | ip netns exec "${node:?}" "${caller[@]}" 600; }

# As run_tests, but all cases at once. No "||" after run_tests, which would switch "set -e" off.
run_side_by_side() {
    local name folder job jobs=() failed=0
    folder=$(mktemp -d)
    for name in $(compgen -A function test_ | grep -E "${TEST_ONLY:-.}"); do
        TEST_ONLY=^$name$ run_tests >"$folder/$name" &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do wait "$job" || failed=1; done
    awk '/^(not )?ok / { sub(/[0-9]+/, ++count) } !/^1\.\./; END { print "1.." count }' "$folder"/test_* ||
        failed=1
    rm -rf "$folder"
    return $failed
}
