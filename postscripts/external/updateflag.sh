#!/bin/sh
# updateflag.awk SERVER PORT [FLAG]
#
# Nodes get this in place of xCAT's helper, which reports a node's status to xcatd. It leaves the
# status in the file that the runner names, and the runner sends it with the script's result.
set -fu

fail() {
    echo "updateflag.awk: $*" >&2
    exit 1
}

# report COLUMN WORD...
report() {
    column=$1
    shift
    [ $# -gt 0 ] || fail 'the flag lacks its status'
    # The file's name ends in the id of the process that waits for the script.
    if [ -z "${RAILYARD_FLAGS:-}" ] || [ ! -d "/proc/${RAILYARD_FLAGS##*.}" ]; then
        fail 'a status can be reported only while Railyard runs the postscript'
    fi
    for word; do
        case $word in
        *[!A-Za-z0-9_.:+=-]*) fail "'$word' has other characters than letters, digits and _.:+=-" ;;
        =*) fail "'$word' lacks a name before the =" ;;
        esac
        [ ${#word} -le 200 ] || fail 'a status can have at most 200 characters'
        echo "$column $word" >>"$RAILYARD_FLAGS" || exit
    done
}

case ${2:-} in '' | *[!0-9]*) fail 'usage: updateflag.awk SERVER PORT [FLAG]' ;; esac
shift 2
flag=$*
IFS=', 	'
# shellcheck disable=SC2086  # split into words
set -- ${flag:-next}
case ${1:-} in
installstatus) shift && report status "$@" ;;
hpcbootstatus) shift && report appstatus "$@" ;;
next) echo 'updateflag.awk: nothing to do: Railyard has no chain of boot states to advance' ;;
*) fail "'${1:-}' needs xcatd; Railyard takes only installstatus, hpcbootstatus and next" ;;
esac
