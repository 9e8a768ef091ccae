/* railping.h - what ppping and the built-in railping agree on. */
#pragma once

/* By default, a node's table of neighbours holds 1,024 hosts. */
enum { MOST_PING_PEERS = 1000 };

/* The built-in reports one of these characters for each peer. */
enum ping_reply { REPLY_FULL = '+', REPLY_SMALL_ONLY = 's', REPLY_NONE = '-' };
