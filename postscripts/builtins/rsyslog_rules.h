/* rsyslog_rules.h - parses rsyslog's configuration, so that the syslog built-in can tell whether a
 * node already forwards every message. These functions do no I/O. */
#pragma once

#include "common/strlist.h"

/* Appends the top-level statements of the default rule set, with comments and whitespace removed.
 * The contents of a block remain part of the statement that opens the block. */
void rsyslog_statements(const char *text, struct strlist *statements);

/* Returns the host if the statement forwards every message to port 514 of a host, and otherwise
 * NULL. The caller frees the result. */
char *rsyslog_receiver(const char *statement);
