#include "postscripts/system/daemon.h"

#include <string.h>

#include "common/path_in_root.h"
#include "common/text.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/systemd.h"

/* /proc/PID/exe is read to rule out a zombie, which has none. */
bool daemon_has_process(const struct daemon *daemon, long pid)
{
    char *name = sysfs_text("/proc/%ld/comm", pid);
    char *program = sysfs_link_target("/proc/%ld/exe", pid);
    bool has = program && text_equal(name, daemon->program);

    free(name);
    free(program);
    return has;
}

static bool is_its_process(const char *pid, void *daemon)
{
    return daemon_has_process(daemon, strtol(pid, NULL, 10));
}

/* Runs "systemctl QUESTION SERVICE" and appends the lines that it prints. The exit status is
 * ignored, because it only repeats them. */
static int ask(const char *question, const char *service, double deadline, struct strlist *lines,
               struct error *err)
{
    char *unit = xasprintf("%s.service", service);
    struct buffer answer = { 0 };
    int status = systemd_query((const char *[]){ "systemctl", question, unit, NULL }, deadline,
                               &answer, err);

    strlist_split(lines, buffer_text(&answer), "\n");
    buffer_free(&answer);
    free(unit);
    return status < 0 ? -1 : 0;
}

static int observe_unit(const char *service, double deadline, struct daemon_state *state,
                        struct error *err)
{
    static const char *const existing[] = { "enabled", "enabled-runtime", "disabled",
                                            "static",  "indirect",        "generated",
                                            "masked",  "masked-runtime" };
    struct strlist lines = { 0 };
    int result = ask("is-enabled", service, deadline, &lines, err);

    for (size_t i = 0; i < ARRAY_LENGTH(existing); i++)
        if (strlist_has(&lines, existing[i]))
            state->service = service;
    state->disabled = strlist_has(&lines, "disabled");
    state->masked = strlist_has(&lines, "masked") || strlist_has(&lines, "masked-runtime");
    if (result == 0 && state->service && state->init == INIT_SYSTEMD) {
        result = ask("is-active", service, deadline, &lines, err);
        state->running = strlist_has(&lines, "active") || strlist_has(&lines, "reloading");
    }
    strlist_free(&lines);
    return result;
}

int daemon_observe(const struct daemon *daemon, double deadline, struct daemon_state *state,
                   struct error *err)
{
    *state = (struct daemon_state){ runs_in_chroot()     ? INIT_INSTALLER
                                    : systemd_is_first() ? INIT_SYSTEMD
                                                         : INIT_SCRIPT };
    for (size_t i = 0; !state->service && i < ARRAY_LENGTH(daemon->services); i++) {
        const char *service = daemon->services[i];

        if (!service)
            break;
        if (state->init == INIT_SCRIPT)
            state->service = sysfs_exists("/etc/init.d/%s", service) ? service : NULL;
        else if (process_can_run("systemctl") && observe_unit(service, deadline, state, err) < 0)
            return -1;
    }
    if (state->init != INIT_INSTALLER && !state->service)
        state->init = INIT_NONE;
    if (state->init == INIT_NONE || state->init == INIT_SCRIPT)
        state->running = sysfs_any_process(is_its_process, (void *)daemon);
    return 0;
}

int daemon_read_unit(const struct daemon_state *state, double deadline, struct daemon_unit *unit,
                     struct error *err)
{
    char *service = xasprintf("%s.service", state->service);
    char *socket = xasprintf("%s.socket", state->service);
    struct buffer shown = { 0 }, activity = { 0 };
    int result = systemd_query(
        (const char *[]){ "systemctl", "show", "--property=CanReload,MainPID", service, NULL },
        deadline, &shown, err);
    const char *pid = strstr(buffer_text(&shown), "MainPID=");

    if (result >= 0)
        result = systemd_query((const char *[]){ "systemctl", "is-active", socket, NULL }, deadline,
                               &activity, err);
    *unit = (struct daemon_unit){
        .can_reload = !strstr(buffer_text(&shown), "CanReload=no"),
        .has_socket = result == 0,
        .main_pid = pid ? strtol(pid + strlen("MainPID="), NULL, 10) : 0,
    };
    buffer_free(&shown);
    buffer_free(&activity);
    free(service);
    free(socket);
    return result < 0 ? -1 : 0;
}

int daemon_command(const struct daemon_state *state, const char *verb, double deadline,
                   struct error *err)
{
    char *name;
    int result;

    if (!state->service)
        return error_set(err, ERR_NOT_FOUND, "it has neither a systemd unit nor an init script");
    if (state->init == INIT_SCRIPT) {
        name = xasprintf("/etc/init.d/%s", state->service);
        result = process_check((const char *[]){ name, verb, NULL }, deadline, NULL, err);
    } else {
        /* "start" would join a start that is under way, which may have read the old files. */
        verb = text_equal(verb, "start") ? "restart" : verb;
        name = xasprintf("%s.service", state->service);
        result =
            process_check((const char *[]){ "systemctl", verb, name, NULL }, deadline, NULL, err);
    }
    free(name);
    return result;
}

static bool has_name(const char *pid, void *name)
{
    char *own = sysfs_text("/proc/%s/comm", pid);
    bool has = text_equal(own, name);

    free(own);
    return has;
}

bool daemon_runs(const char *name, const char *dir)
{
    return sysfs_exists("%s", dir) && sysfs_any_process(has_name, (void *)name);
}
