/* line_program.h - runs a program and passes each line that it prints to an event loop. */
#pragma once

#include <ev.h>

#include "common/subprocess.h"

struct line_program {
    /* The caller sets these three. on_line() must not stop the program; on_end() is called once it
     * has closed its output and is gone, and may free the struct. */
    void (*on_line)(void *context, const char *line);
    void (*on_end)(void *context);
    void *context;

    struct ev_loop *loop;
    struct subprocess child;
    ev_io output;
    struct buffer partial;
};

/* Starts the program in a process group of its own, with both output streams joined. The caller
 * enforces any time limit. */
int line_program_start(struct line_program *program, struct ev_loop *loop,
                       struct subprocess_options options, struct error *err);

/* Kills the program. on_end() still follows, after all that the program had printed. */
void line_program_kill(const struct line_program *program);

/* Waits without the loop until the program ends, and kills it at the clock_now() deadline. Neither
 * handler is called. */
void line_program_finish(struct line_program *program, double deadline);

/* Returns a file in memory that holds the text, or -1. Another program can read a secret from it,
 * which no other user can. With "inherited", the descriptor stays open in programs that are
 * started. */
int memory_file(const char *text, bool inherited, struct error *err);

/* Returns the path of a program on PATH or in the sbin directories, for the caller to free. If it
 * is missing, the error names the packages. */
char *find_packaged_program(const char *name, const char *debian, const char *red_hat,
                            struct error *err);
