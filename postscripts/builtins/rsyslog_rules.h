/* rsyslog_rules.h - what a file of rsyslog's configuration does with every message. No I/O. */
#pragma once

#include "common/strlist.h"

/* Appends the statements that hold without a condition, freed of comments and blanks. What is in a
 * block stays part of the statement that opens it. */
void rsyslog_statements(const char *text, struct strlist *statements);

/* The host to whose usual port a statement sends every message, or NULL. The caller frees it. */
char *rsyslog_receiver(const char *statement);
