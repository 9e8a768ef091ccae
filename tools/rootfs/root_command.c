#include "tools/rootfs/root_command.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "db/cluster/define.h"
#include "engine/image/lock.h"
#include "tools/cli/change.h"
#include "tools/output/terminal.h"

/* This file in a rootimgdir says that Railyard made its root, which is therefore not xCAT's. */
#define OUR_ROOT ".railyard-root"

enum { LOG_EVERY_SECONDS = 10 };

static volatile sig_atomic_t has_signal;

static void note_signal(int signal_number)
{
    (void)signal_number;
    has_signal = 1;
}

static bool is_interrupted(struct step_observer *observer)
{
    (void)observer;
    return has_signal;
}

static void erase_line(struct root_command *run)
{
    if (run->is_drawn)
        terminal_write_raw(stderr, "\r\033[K");
    run->is_drawn = false;
}

static void begin(struct step_observer *observer, const char *step)
{
    struct root_command *run = (struct root_command *)observer;

    erase_line(run);
    command_say(run->command, "%s", step);
    run->step_began = run->last_shown = clock_now();
}

/* A terminal gets one line that is redrawn each second, and a log a new line every ten. */
static void advance(struct step_observer *observer, double fraction)
{
    struct root_command *run = (struct root_command *)observer;
    const bool is_live = terminal_is_live(stderr);
    const double now = clock_now();
    char *text;

    if (now - run->last_shown < (is_live ? 1 : LOG_EVERY_SECONDS))
        return;
    run->last_shown = now;
    text = fraction < 0
               ? xasprintf("  at work for %.0f s", now - run->step_began)
               : xasprintf("  %d%% after %.0f s", (int)(100 * fraction), now - run->step_began);
    erase_line(run);
    if (is_live)
        terminal_write_raw(stderr, text);
    else
        command_say(run->command, "%s", text);
    run->is_drawn = is_live;
    free(text);
}

static void warn(struct step_observer *observer, const char *text)
{
    struct root_command *run = (struct root_command *)observer;

    erase_line(run);
    command_say(run->command, "warning: %s", text);
}

void root_command_init(struct root_command *run, struct command *command)
{
    *run = (struct root_command){
        .observer = { .begin = begin,
                      .advance = advance,
                      .warn = warn,
                      .is_interrupted = is_interrupted },
        .command = command,
        .lock = -1,
    };
}

int root_command_end(struct root_command *run, int result, struct error *err)
{
    erase_line(run);
    command_close(run->command);
    if (result < 0 && run->dir.has_old) {
        const struct error cause = *err;

        (void)error_named(err, cause.kind, cause.failure, "%s\n%s is as it was", cause.text,
                          run->dir.target);
    }
    staged_dir_close(&run->dir, &run->observer);
    file_close(&run->lock);
    pool_free(&run->pool);
    return result;
}

int root_command_require_root(struct error *err)
{
    return geteuid() == 0 ? 0 : error_set(err, ERR_REFUSED, "only root can do this");
}

/* A signal that is ignored, as SIGHUP is under nohup, stays ignored. */
static int catch_signals(struct error *err)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
    struct sigaction before;

    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &before) < 0 ||
            (before.sa_handler != SIG_IGN && sigaction(signals[i], &action, NULL) < 0))
            return error_errno(err, "cannot handle signals");
    return 0;
}

int root_command_stage(struct root_command *run, const char *target, bool is_ours,
                       struct error *err)
{
    const char *parent = pool_bytes(&run->pool, target, (size_t)(strrchr(target, '/') - target));

    command_close(run->command);
    if (root_command_require_root(err) < 0)
        return -1;
    if (!is_ours && dir_has_entries(target) && settings_xcat_is_active(run->command->settings))
        return error_set(err, ERR_REFUSED,
                         "xCAT is installed and may use %s; set take_over = true in railyard.conf, "
                         "or choose a new directory",
                         target);
    umask(022);
    if (run->lock < 0)
        run->lock = image_lock(*parent ? parent : "/", run->command->subcommand->name, err);
    if (run->lock < 0 || catch_signals(err) < 0)
        return -1;
    return staged_dir_open(&run->dir, target, &run->observer, err);
}

int root_command_stage_root(struct root_command *run, const char *rootimgdir, struct error *err)
{
    if (root_command_stage(run, pool_printf(&run->pool, "%s/rootimg", rootimgdir),
                           file_exists_in(rootimgdir, OUR_ROOT), err) < 0)
        return -1;
    return run->dir.has_old ? 0
                            : file_replace(pool_printf(&run->pool, "%s/" OUR_ROOT, rootimgdir), "",
                                           0, 0644, err);
}

int root_command_define(struct root_command *run, const char *name, const struct pairs *values,
                        struct error *err)
{
    struct definitions definitions = { 0 };
    struct attr_assignments list = { pool_alloc(&definitions.pool,
                                                values->count * sizeof(*list.items)) };
    int result = 0;

    for (; result == 0 && list.count < values->count; list.count++)
        result = attr_assignment_make(&list.items[list.count], TYPE_OSIMAGE,
                                      values->items[list.count].name,
                                      values->items[list.count].value, err);
    if (result == 0)
        result = command_open(run->command, err);
    if (result == 0) {
        *APPEND(&definitions) = (struct definition){ TYPE_OSIMAGE, name, 0, list };
        definitions_apply(run->command->db, &definitions, DEFINE_CHANGE, ASSIGN_SET);
        result = change_finish(run->command, err);
    }
    command_close(run->command);
    definitions_free(&definitions);
    return result;
}

/* The definition comes first, because it can still be refused, and the exchange cannot. */
int root_command_commit(struct root_command *run, const char *name, const struct pairs *values,
                        struct error *err)
{
    if (staged_dir_flush(&run->dir, &run->observer, err) < 0 ||
        (values->count && root_command_define(run, name, values, err) < 0))
        return -1;
    run->dir.has_old = false; /* From here on a failure must not say that nothing has changed. */
    return staged_dir_commit(&run->dir, err);
}
