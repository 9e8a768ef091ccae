# shellcheck shell=bash
# shellcheck disable=SC2154  # "run" sets out, err and status
# Reads the examples out of the manual, and runs them. docs/testing.md has the notation.

# shellcheck disable=SC2034  # for the scripts
TOP=$TESTS_DIR/..

# guide_blocks FILE [HEADING]: the indented lines of a Markdown file, or of one of its sections.
guide_blocks() {
    awk -v heading="${2:-}" '/^#+ / { wanted = !heading || index($0, "# " heading) } /^```/ { fenced = !fenced }
        wanted && !fenced { print /^    / ? substr($0, 5) : "" }' "$1"
}

# page_blocks FILE: the displays under a page's EXAMPLES.
page_blocks() {
    sed -n '/^\.Sh EXAMPLES/,/^\.Sh SEE/{ /^\.Bd/,/^\.Ed/{ s/^\.[BE]d.*//; p; }; s/^\.Dl //p; }' "$1" |
        sed 's/^\\&//; s/\\e/\\/g'
}

# Without what differs from run to run.
timeless() { sed -E 's/[0-9]{4}-[0-9-]{5} [0-9:]{8}  [^ ]+/TIME USER/; s/ +$//'; }

# play_one COMMAND [LINE]...
play_one() {
    local line printed
    run bash -c "$1"
    if [[ $1 == *'# fails' ]]; then ((status > 0)); else ((status == 0)); fi || fail "exit status $status"
    printed=$(timeless <<<"$out"$'\n'"$err")
    for line in "${@:2}"; do
        grep -qxF -- "$(timeless <<<"$line")" <<<"$printed" || fail "it did not print: $line"
    done
    played=$((${played:-0} + 1))
}

# play TEXT: runs each command that follows "$ ", and counts it in $played.
play() {
    local line command='' shown=() lines
    mapfile -t lines <<<"$1"$'\n'
    for line in "${lines[@]}"; do
        if [[ $command == *\\ || ($command && $line == '> '*) ]]; then
            command+=$'\n'${line#> }
        elif [[ $line && $line != '$ '* ]]; then
            shown+=("$line")
        else
            [[ ! $command ]] || play_one "$command" "${shown[@]}"
            command=${line#'$ '} shown=()
        fi
    done
}

# as_transcript: makes each of the plain commands on standard input one to play.
as_transcript() { sed 's/^[a-z]/$ &/'; }
