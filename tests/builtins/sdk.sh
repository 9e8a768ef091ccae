#!/bin/bash
# The C kit as installed: programs are built outside the tree, with pkg-config alone.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 1

export PKG_CONFIG_SYSROOT_DIR=$STAGE PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
PKG_CONFIG_LIBDIR=$(find "$STAGE" -name pkgconfig)
export PKG_CONFIG_LIBDIR
example=/run/nvidia-persistence-mode
folders=/run/folders
first=00000000:3B:00.0 second=00000000:AF:00.0

# build PROGRAM SOURCE [OPTION]...
build() {
    # shellcheck disable=SC2046  # a list of words
    (cd /run && $KIT_CC -std=gnu99 -Wall -Wextra -Wpedantic -Werror -o "$1" "${@:2}" \
        $(pkg-config --cflags --libs railyard-postscript))
}

options=('-Wl,--gc-sections' -s)
[[ $KIT_CC == *sanitize* ]] || options+=(-static)
build $example "$(find "$STAGE" -name nvidia-persistence-mode.c)" "${options[@]}" || exit
build $folders "$TESTS_DIR/builtins/folders.c" || exit

before_each() {
    define_site
    install -D -t "$n1/usr/local/bin" "$TESTS_DIR/builtins/nvidia-smi" $example
    rm -rf "$n1"/run/gpus*
    mkdir "$n1/run/gpus"
    echo Disabled | tee "$n1/run/gpus/"{$first,$second}
}

modes() { cat "$n1"/run/gpus/* | xargs; }

# as_runner MODE COMMAND...: leaves the object in $WORK/result.
as_runner() { RAILYARD_MODE=$1 RAILYARD_RESULT_FD=9 "${@:2}" 9>"$WORK/result"; }

test_the_library_shows_only_its_own_names() {
    equal "$(nm -g --defined-only "$(find "$STAGE" -name librailyard-postscript.a)" |
        awk 'NF == 3 { print $3 }' | sort | xargs)" \
        "$(sed -n 's/^[a-z].*[ *]\(railyard_[a-z_]*\)(.*/\1/p' \
            "$(find "$STAGE" -name railyard-postscript.h)" | sort | xargs)"
}

test_the_header_suits_c89_and_defines_only_what_it_promises() {
    local header
    header=$(find "$STAGE" -name railyard-postscript.h)
    $KIT_CC -std=c89 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c "$header"
    equal "$($KIT_CC -E -dM -x c "$header" | grep -io '^#define railyard\w*' | sort | xargs)" \
        '#define RAILYARD_POSTSCRIPT_H #define railyard_main'
}

test_a_command_that_cannot_start_has_no_exit_status() {
    install /dev/stdin orphan <<<'#!/absent'
    TRY=$PWD/orphan fails $folders
    contains "$out" 'orphan cannot start: the node lacks its interpreter, /absent'
}

test_a_commands_output_is_cut_at_its_limit() {
    local size limit=$((4 << 20))
    for size in $limit $((limit + 1)); do
        install /dev/stdin loud <<<$'#!/bin/sh\n'"yes | head -c $size"
        TRY=$PWD/loud succeeds $folders
        contains "$out" "it printed $limit bytes"
    done
}

test_a_program_without_the_library_is_held_to_the_contract() {
    build "$WORK/install/postscripts/own" "$TESTS_DIR/builtins/own_contract.c"
    yields unchanged "own '{\"result\":\"unchanged\"}'" --check
    yields changed "own '{\"result\":\"changed\"}'" --dry-run
    yields failed "own '{\"result\":\"changed\"}'" --check
    yields failed "own '{\"result\":\"failed\"}'"
    contains "$said" 'it reported a failure without a reason'
    yields failed 'own nonsense'
    contains "$said" 'it ended without a result'
}

test_the_note_survives_strip_and_lies_in_a_segment() {
    local program
    for program in $example $folders; do
        readelf -nW "$program" | grep -Eq '^ *Railyard\s+0x00000004\s.*description data: (01 00 00 00|00 00 00 01)'
        readelf -lW "$program" | grep -Eq '^ +[0-9]+ +(\.note[^ ]* )*\.note\.railyard (\.note[^ ]* )*$'
    done
}

test_the_manuals_postscript_builds_and_runs() {
    # shellcheck disable=SC2016  # Markdown's fences
    sed -n '/^```c$/,/^```$/{/```/!p}' "$TESTS_DIR/../docs/postscripts.md" >scratch.c
    build "$n1/tmp/scratch" "$WORK/scratch.c"
    succeeds on n1 /tmp/scratch
    [[ -d $n1/scratch ]]
    fails on n1 /tmp/scratch --unknown
}

test_the_example_by_hand() {
    succeeds on n1 nvidia-persistence-mode --dry-run
    contains "$out" "GPU $first: would set persistence mode: off -> on"
    fails on n1 nvidia-persistence-mode --check
    equal "$(modes)" 'Disabled Disabled'
    succeeds on n1 nvidia-persistence-mode
    contains "$out" "GPU $second: changed: persistence mode on"
    succeeds on n1 nvidia-persistence-mode --check
    fails on n1 nvidia-persistence-mode of
    equal "$(modes)" 'Enabled Enabled'
    echo $first >"$n1/run/gpus.lost"
    fails on n1 nvidia-persistence-mode off
    contains "$out" 'nvidia-smi exited with status 15: GPU is lost'
    equal "$(modes)" 'Enabled Disabled'
    mv "$n1"/run/gpus.{lost,deaf}
    fails on n1 nvidia-persistence-mode off
    contains "$out" 'is still needed after 5 attempts'
    echo 'Unable to determine the device handle' >"$n1/run/gpus.noise"
    fails on n1 nvidia-persistence-mode
}

test_the_example_through_updatenode() {
    local name=${example##*/}
    cp $example install/postscripts
    yields changed "$name" --dry-run
    contains "$said" "GPU $first: would set persistence mode: off -> on"
    yields failed "$name" --check
    equal "$(modes)" 'Disabled Disabled'
    converges "$name"
    equal "$(modes)" 'Enabled Enabled'
    yields unchanged "$name"
    echo $first >"$n1/run/gpus.lost"
    yields failed "$name off"
    contains "$(cause_of n1)" 'GPU is lost'
    equal "$(jq -c '.scripts[0] | [.steps[].to, .subjects[].result]' <<<"$out")" '["off","off","failed","changed"]'
}

test_the_result_goes_to_the_runners_descriptor() {
    UPDATENODE=0 succeeds as_runner dry-run $folders a
    equal "$(jq -c '[.result, .steps, .subjects[1].warnings]' result)" \
        '["changed",[{"subject":"a","action":"make","to":"a"}],["dry"]]'
    contains "$out" 'folders: warning: dry'
    fails as_runner check $folders a
    equal "$(jq -r '.result + " " + .cause' result)" 'failed a: it differs from its definition'
    fails as_runner rehearse $folders a
    succeeds as_runner apply $folders --dry-run a
    [[ ! -e a ]]
    succeeds as_runner apply $folders a $'b\xff'
    equal "$(jq -c '[.result, .steps[1].to]' result)" '["changed",{"base64":"Yv8="}]'
    succeeds as_runner apply $folders a
    equal "$(jq -c . result)" '{"result":"unchanged","steps":[],"subjects":[]}'
}

test_a_failed_subject_is_undone_and_the_others_go_on() {
    fails as_runner apply $folders a a/in a/no/way b
    contains "$out" 'a: note: it is back as it was'
    [[ ! -e a && -d b ]]
    equal "$(grep ' got ' <<<"$out")" 'apply got [a] [make] [NULL] [a]
apply got [a] [make] [nothing] [a/in]
apply got [a] [make] [nothing] [a/no/way]
apply got [b] [make] [NULL] [b]
undo got [a] [make] [nothing] [a/in]
undo got [a] [make] [NULL] [a]'
    equal "$(jq -c '[.subjects[] | [.result, .undone]]' result)" '[["failed",true],["changed",null]]'
}

run_tests
