/* remote.h - railyard-node as railyard starts it: the job on standard input, events on output. */
#pragma once

/* "program" is this program's name in the cache. Returns the exit status. */
int remote_main(const char *program);
