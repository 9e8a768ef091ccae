#include "postscripts/network/driver/service.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "postscripts/network/kernel/adapters.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/systemd.h"

enum { QUESTION_SECONDS = 30 };

static const char *const names[] = { "openibd", "rdma" };

static const char *property(const struct strlist *lines, const char *name)
{
    FOR_EACH (line, lines)
        if (text_starts_with(*line, name) && (*line)[strlen(name)] == '=')
            return *line + strlen(name) + 1;
    return "";
}

void service_read_unit(struct service *service, const char *properties)
{
    struct strlist lines = { 0 };
    const char *load, *active, *job;
    bool queued;

    strlist_split(&lines, properties, "\n");
    load = property(&lines, "LoadState");
    active = property(&lines, "ActiveState");
    job = property(&lines, "Job");
    queued = *job && !text_equal(job, "0");
    snprintf(service->words, sizeof(service->words), "%s%s",
             text_equal(load, "masked") ? load : active, queued ? ", with a job queued" : "");
    if (queued || text_ends_with(active, "ing")) /* activating, reloading, deactivating */
        service->state = SERVICE_STARTING;
    else if (text_equal(active, "active"))
        service->state = SERVICE_RUNNING;
    else if (text_equal(load, "not-found") || text_equal(load, "masked"))
        service->state = SERVICE_ABSENT;
    else if (text_equal(active, "inactive") || text_equal(active, "failed"))
        service->state = SERVICE_STOPPED;
    else
        service->state = SERVICE_UNKNOWN;
    strlist_free(&lines);
}

void service_read_status(struct service *service, const char *text)
{
    /* The first phrase that matches decides, so "not running" must come before "running". */
    static const struct {
        const char *words;
        enum service_state state;
    } phrases[] = {
        { "start/running", SERVICE_RUNNING },
        { "stop/waiting", SERVICE_STOPPED },
        { " start/", SERVICE_STARTING },
        { " stop/", SERVICE_STARTING },
        { "driver is not loaded", SERVICE_STOPPED },
        { "driver loaded", SERVICE_RUNNING },
        { "hardware support loaded:\n\tnone found", SERVICE_STOPPED },
        { "hardware support loaded", SERVICE_RUNNING },
        { "starting", SERVICE_STARTING },
        { "activating", SERVICE_STARTING },
        { "not running", SERVICE_STOPPED },
        { "stopped", SERVICE_STOPPED },
        { "running", SERVICE_RUNNING },
    };
    const char *line = text + strspn(text, TEXT_BLANKS);

    service->state = SERVICE_UNKNOWN;
    for (size_t i = ARRAY_LENGTH(phrases); i-- > 0;)
        if (strcasestr(text, phrases[i].words))
            service->state = phrases[i].state;
    snprintf(service->words, sizeof(service->words), "%.*s", (int)strcspn(line, "\n"), line);
}

static bool runs_script(const char *pid, void *name)
{
    static const char *const actions[] = { "start",         "restart", "force-start",
                                           "force-restart", "stop",    "force-stop" };
    char *path = xasprintf("/proc/%s/cmdline", pid);
    struct buffer words = { 0 };
    struct error gone;
    bool runs = false;

    if (file_read(path, 65536, &words, &gone) == 0) {
        for (const char *word = buffer_text(&words), *end = word + words.length; word < end;
             word += strlen(word) + 1) {
            const char *next = word + strlen(word) + 1;

            /* At boot, the script is started through a link such as /etc/rc3.d/S05openibd. */
            for (size_t i = 0; next < end && strchr(word, '/') && text_ends_with(word, name) &&
                               i < ARRAY_LENGTH(actions);
                 i++)
                runs = runs || text_equal(next, actions[i]);
        }
    }
    buffer_free(&words);
    free(path);
    return runs;
}

static bool script_is_busy(const char *name)
{
    return sysfs_any_process(runs_script, (void *)name);
}

static void mark_unknown(struct service *service, const char *why)
{
    service->state = SERVICE_UNKNOWN;
    snprintf(service->words, sizeof(service->words), "%.*s", (int)sizeof(service->words) - 1, why);
}

static double earlier(double a, double b)
{
    return a < b ? a : b;
}

/* Asks for the states of both units with one command. */
static void ask_systemd(struct service *services, double deadline)
{
    static const char *const show[] = {
        "systemctl",       "show",         "--property=LoadState,ActiveState,Job",
        "openibd.service", "rdma.service", NULL
    };
    struct buffer answer = { 0 };
    struct error err;
    int status = systemd_query(show, deadline, &answer, &err);
    char *second;

    if (status != 0) {
        char *line = subprocess_last_line(&answer);

        mark_unknown(&services[0], status < 0 ? err.text : line);
        free(line);
    } else if ((second = strstr(buffer_text(&answer),
                                "\n\n"))) { /* in a chroot, systemctl prints no units */
        *second = '\0';
        service_read_unit(&services[0], answer.data);
        service_read_unit(&services[1], second + 1);
    }
    buffer_free(&answer);
}

static void ask_status(struct service *service, const char *const *command, double deadline)
{
    struct buffer answer = { 0 };
    struct error err;

    if (process_run(command, deadline, &answer, &err) < 0)
        mark_unknown(service, err.text);
    else
        service_read_status(service, buffer_text(&answer));
    buffer_free(&answer);
}

static void ask_others(struct service *service, bool under_systemd, double deadline)
{
    char *script = xasprintf("/etc/init.d/%s", service->name);

    if (!under_systemd && sysfs_exists("/etc/init/%s.conf", service->name) &&
        process_can_run("initctl")) {
        service->manager = MANAGER_UPSTART;
        ask_status(service, (const char *[]){ "initctl", "status", service->name, NULL }, deadline);
    } else if (process_can_run(script)) {
        service->manager = MANAGER_SCRIPT;
        ask_status(service, (const char *[]){ script, "status", NULL }, deadline);
    }
    free(script);
}

/* openibd has no daemon, so systemd and upstart show it as running for ever once it has started,
 * even after "/etc/init.d/openibd stop". Its script's own status does look at the kernel. */
static bool seems_unloaded(const struct service *service)
{
    return service->state == SERVICE_RUNNING && service->manager != MANAGER_SCRIPT &&
           text_equal(service->name, "openibd") && !adapters_driver_is_loaded();
}

struct service service_query(double deadline)
{
    struct service services[] = { { names[0] }, { names[1] } }, *heavier;
    bool under_systemd = systemd_is_first(), unloaded;

    if (under_systemd)
        ask_systemd(services, deadline);
    deadline = earlier(clock_now() + QUESTION_SECONDS, deadline);
    for (size_t i = 0; i < ARRAY_LENGTH(services); i++)
        if (services[i].state == SERVICE_ABSENT && !text_equal(services[i].words, "masked"))
            ask_others(&services[i], under_systemd, deadline);
    heavier = services[1].state > services[0].state ? &services[1] : &services[0];
    /* An init script's status does not show that it is starting, and systemd does not know if
     * somebody has run the script by hand. So look for its process. */
    unloaded = seems_unloaded(heavier);
    if ((heavier->state == SERVICE_STOPPED || heavier->manager == MANAGER_SCRIPT || unloaded) &&
        script_is_busy(heavier->name)) {
        heavier->state = SERVICE_STARTING;
        snprintf(heavier->words, sizeof(heavier->words), "its init script is still running");
    } else if (unloaded && seems_unloaded(heavier)) { /* the script may have just finished */
        heavier->state = SERVICE_STOPPED;
        heavier->is_unloaded = true;
        snprintf(heavier->words, sizeof(heavier->words), "started, but the driver is not loaded");
    }
    return *heavier;
}

int service_restart(const struct service *service, double deadline, struct error *err)
{
    char *unit = xasprintf("%s.service", service->name),
         *script = xasprintf("/etc/init.d/%s", service->name);
    const char *const commands[][4] = {
        [MANAGER_SYSTEMD] = { "systemctl", "restart", unit },
        /* upstart restarts only a job that is running. */
        [MANAGER_UPSTART] = { "initctl",
                              service->state == SERVICE_STOPPED && !service->is_unloaded
                                  ? "start"
                                  : "restart",
                              service->name },
        [MANAGER_SCRIPT] = { script, "restart" },
    };
    int result = process_check(commands[service->manager], deadline, NULL, err);

    free(unit);
    free(script);
    return result;
}

enum driver_action driver_decide(const struct driver_facts *facts)
{
    if (facts->service == SERVICE_STARTING)
        return DRIVER_WAIT;
    if (facts->forced && !facts->restarted_in_run && facts->service != SERVICE_ABSENT)
        return DRIVER_RESTART;
    if (facts->may_load_ipoib)
        return DRIVER_LOAD_IPOIB;
    if (facts->service == SERVICE_ABSENT || facts->restarted_in_run)
        return DRIVER_LEAVE;
    if (!facts->port_missing)
        return facts->service == SERVICE_STOPPED ? DRIVER_LEAVE_STOPPED : DRIVER_LEAVE;
    if (facts->service != SERVICE_STOPPED)
        return facts->service == SERVICE_RUNNING ? DRIVER_KEEP_RUNNING : DRIVER_KEEP_UNKNOWN;
    if (facts->in_use)
        return DRIVER_KEEP_IN_USE;
    return facts->restarted_in_boot ? DRIVER_KEEP_RESTARTED : DRIVER_RESTART;
}
