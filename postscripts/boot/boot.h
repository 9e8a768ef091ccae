/* boot.h - "railyard-node boot", which the units run. */
#pragma once

/* Each returns the exit status. */
int boot_main(char **arguments);

/* For STORED_JOB_OPTION. "program" is this program's name in the cache. */
int boot_stored_main(const char *program, const char *path);
