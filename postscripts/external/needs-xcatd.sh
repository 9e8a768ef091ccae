#!/bin/sh
# Nodes get this in place of each of xCAT's helpers that cannot work without xcatd. Those would wait
# for minutes, or print nothing and exit with 0.
case ${0##*/} in
getcredentials.awk) advice='send the secret in a synced file' ;;
getpostscript.awk) advice='the variables are in /xcatpost/mypostscript' ;;
startsyncfiles*) advice='put syncfiles into the list of postscripts' ;;
*) advice='take the call out of the script' ;;
esac
echo "${0##*/}: this needs xcatd, which Railyard does not have; $advice" >&2
exit 1
