/* process_tree.h - signals processes that are in no process group of their own. */
#pragma once

#include <sys/types.h>

/* Signals a process and its descendants. */
void process_tree_signal(pid_t pid, int signal_number);

/* Signals the other processes in the session that this process leads. */
void process_session_signal(int signal_number);
