#!/bin/bash
# No stored value steers the terminal, whichever command prints it.
# shellcheck disable=SC2016  # a command that another shell runs
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq script sqlite3

# U+009B is the terminal's CSI. ESC cannot be typed in, but a database may hold it all the same.
value=$'a\xc2\x9b2Jb\e[2Jc'

before_each() {
    mkdef n1 groups=all room=ROOM
    sqlite3 state/railyard.db "UPDATE nodepos SET room = '$value'; UPDATE nodelist SET status = '$value'"
    printf 'n1: %s\n' "$value" >output
}

on_terminal() { run env TERM=xterm NO_COLOR=1 SHELL=/bin/bash script -qec "$1" /dev/null; }

test_values_are_shown_and_not_obeyed() {
    local command
    for command in 'lsdef n1' 'lsdef n1 -z' 'lsdef n1 -c -i room' 'nodels n1 nodepos.room' 'tabdump nodepos' \
        'gettab node=n1 nodepos.room' 'chdef n1 room=x --dry-run' 'xcoll <output' 'xdshbak <output' \
        'railyard status' 'lsdef n1 --json' 'tabdump nodepos --json' 'railyard status --json' 'nodels "$(cat output)"'; do
        on_terminal "$command"
        contains "$out" 2Jb
        lacks "$out" $'\xc2\x9b'
        lacks "$out" $'\e'
    done
}

test_a_pipe_gets_the_value_as_it_is() {
    equal "$(gettab node=n1 nodepos.room)" "$value"
    on_terminal 'tabdump nodepos --json'
    equal "$(jq -r .room <<<"$out")" "$value"
}

test_no_value_turns_the_direction_of_the_text() {
    local bytes character command
    for bytes in '\xd8\x9c' '\xe2\x80\x8f' '\xe2\x80\xa8' '\xe2\x80\xaa' '\xe2\x80\xae' '\xe2\x81\xa6' '\xe2\x81\xa9'; do
        printf -v character %b "$bytes"
        chdef n1 "room=a${character}b"
        echo "n1: a${character}b" >output
        for command in 'lsdef n1' 'xcoll <output'; do
            on_terminal "$command"
            contains "$out" "a${bytes}b"
        done
        on_terminal 'tabdump nodepos --json'
        lacks "$out" "$character"
        equal "$(jq -r .room <<<"$out")" "a${character}b"
    done
    chdef n1 $'room=\xd7\x90\xe2\x80\x8d\xe2\x80\xaf' # a Hebrew letter, a joiner and a narrow space
    on_terminal 'gettab node=n1 nodepos.room'
    equal "${out%$'\r'}" "$(gettab node=n1 nodepos.room)"
}

test_other_letters_stay_whole() {
    chdef n1 "room=$(printf '\xe2\x82\xac%.0s' {1..9000})"
    on_terminal 'gettab node=n1 nodepos.room'
    equal "${out%$'\r'}" "$(gettab node=n1 nodepos.room)"
}

run_tests
