#!/bin/sh
# railyard-changed MESSAGE
#
# A postscript with the line "# railyard: check" calls this for each change that it makes, or would
# make in a dry run. The message goes into the file that the runner names.
if [ -z "${RAILYARD_CHANGES:-}" ]; then
    printf 'changed: %s\n' "$*" >&2
elif [ ! -f "$RAILYARD_CHANGES" ]; then
    echo 'railyard-changed: the postscript has already ended' >&2
    exit 1
elif ! printf '%s\000' "$*" >>"$RAILYARD_CHANGES"; then
    # Without the file the runner fails the script, which must not count as unchanged.
    rm -f "$RAILYARD_CHANGES"
    exit 1
fi
