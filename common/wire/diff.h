/* diff.h - the details of an EVENT_DIFF, with which a node describes one changed file for --diff.
 *
 * A node need not have diff(1), so it sends both versions and the management node compares them.
 * The event is never part of a report, so no run's record holds a file's content.
 *
 *     path        the file
 *     from, to    its owner and mode before and after; one is missing if the file is
 *     old, new    its content in Base64, if that differs and may be shown
 *     omitted     one of the reasons below, if the content differs and is not sent */
#pragma once

#define DIFF_PRIVATE "private"
#define DIFF_BINARY "binary"
#define DIFF_LARGE "large"
#define DIFF_UNREADABLE "unreadable"
#define DIFF_OVER_LIMIT "limit"
#define DIFF_MORE_FILES "more" /* This event stands for all further files. */

enum {
    DIFF_LARGEST_FILE = 1 << 20, /* Two of these fit into one frame. */
    DIFF_NODE_BYTES = 8 << 20,
    DIFF_NODE_FILES = 200,
};
