# shellcheck shell=sh
# Nodes get this as /xcatpost/xcatlib.sh where the site has none of its own.

# msgutil_r SERVER LEVEL MESSAGE [FILE] [LABEL]: logs to syslog, on SERVER unless that is empty,
# and to FILE. A failure to log does not fail the caller.
msgutil_r() (
    server=${1:-} level=${2:-debug} message=${3:-} file=${4:-} label=${5:-xcat}
    case $level in
    error) priority=err ;;
    emerg | alert | crit | err | warning | notice | info) priority=$level ;;
    *) priority=debug ;;
    esac
    {
        [ -n "$server" ] && logger -n "$server" -t "$label" -p "local4.$priority" -- "$message"
    } 2>/dev/null || logger -t "$label" -p "local4.$priority" -- "$message" 2>/dev/null || true
    [ -n "$file" ] || return 0
    mkdir -p -- "$(dirname -- "$file")" || return 0
    umask 077
    printf '%s [%s]: %s: %s\n' "$(date)" "$level" "$label" "$message" >>"$file" || true
)

# msgutil LEVEL MESSAGE [FILE] [LABEL]: the same, to the node's own syslog.
msgutil() {
    msgutil_r '' "$@"
}
