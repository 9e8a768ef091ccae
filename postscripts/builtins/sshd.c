#include "postscripts/builtins/sshd.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

#define CANDIDATE WIRE_NODE_DIR "/host_key.new"

enum { SSHD_SECONDS = 60, LOOK_MILLISECONDS = 10 };

int sshd_setting(struct script_ctx *ctx, const char *keyword, struct strlist *values,
                 struct error *err)
{
    static const char *const show[] = { "sshd", "-T", "-C",
                                        "user=root,host=localhost,addr=127.0.0.1", NULL };
    struct buffer output = { 0 };
    struct strlist lines = { 0 };
    int result = process_check(show, ctx_deadline_in(ctx, SSHD_SECONDS), &output, err);

    strlist_split(&lines, buffer_text(&output), "\n");
    /* OpenSSH prints the keywords in lower case only until release 10.3. */
    FOR_EACH (line, &lines)
        if (result == 0 && strncasecmp(*line, keyword, strlen(keyword)) == 0 &&
            (*line)[strlen(keyword)] == ' ')
            strlist_add(values, *line + strlen(keyword) + 1);
    strlist_free(&lines);
    buffer_free(&output);
    return result;
}

int sshd_test(struct script_ctx *ctx, struct error *err)
{
    return process_check((const char *[]){ "sshd", "-t", NULL }, ctx_deadline_in(ctx, SSHD_SECONDS),
                         NULL, err);
}

/* Checks that sshd accepts the key. The key is tested alone, because "sshd -t" passes as long as
 * any one key is usable. */
static int try_key(struct script_ctx *ctx, const char *path, struct error *err)
{
    struct strlist words = { 0 }, least_size = { 0 };
    int result = sshd_setting(ctx, "requiredrsasize", &least_size, err);

    strlist_split(&words, "sshd -t -f /dev/null -h", " ");
    strlist_add(&words, path);
    if (least_size.count)
        strlist_addf(&words, "-oRequiredRSASize=%s", least_size.items[0]);
    if (result == 0)
        result = process_check_list(&words, ctx_deadline_in(ctx, SSHD_SECONDS), NULL, err);
    strlist_free(&words);
    strlist_free(&least_size);
    return result;
}

/* Some versions of sshd read their keys for each connection, so a key is tested before it is
 * installed. */
int sshd_validate_key(struct script_ctx *ctx, const struct service_file *file, struct error *err)
{
    struct stat old;
    int result;

    if (!file->wanted || text_ends_with(file->path, ".pub"))
        return 0;
    if (stat(file->path, &old) == 0 && (old.st_uid != 0 || (old.st_mode & S_IRWXO)))
        return error_set(err, ERR_REFUSED,
                         "users other than root could read the key; fix that with chown and chmod");
    if (file_replace(CANDIDATE, file->wanted, strlen(file->wanted), 0600, err) < 0)
        return -1;
    result = try_key(ctx, CANDIDATE, err);
    if (unlink(CANDIDATE) < 0 && result == 0)
        result = error_errno(err, "cannot remove " CANDIDATE);
    return result;
}

/* Waits until sshd rewrites its pid file, which it does once it is listening again. */
static int await_listening(const char *pid_file, const struct stat *before, double deadline,
                           struct error *err)
{
    struct stat now;

    while (stat(pid_file, &now) < 0 || !now.st_size ||
           (now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == before->st_mtim.tv_nsec)) {
        if (clock_now() > deadline)
            return error_set(err, ERR_TIMEOUT,
                             "sshd is not listening again after the reload; see its log");
        poll(NULL, 0, LOOK_MILLISECONDS);
    }
    return 0;
}

static int reload(const struct service_config *config, const char *pid_file, double deadline,
                  struct error *err)
{
    long pid = sysfs_number("%s", pid_file);
    struct stat before;
    bool known =
        pid > 1 && daemon_has_process(&config->spec->daemon, pid) && stat(pid_file, &before) == 0;
    bool signals = known;

    if (config->now.init == INIT_SYSTEMD) {
        struct daemon_unit unit;

        if (daemon_read_unit(&config->now, deadline, &unit, err) < 0)
            return -1;
        /* After a reload, sshd would try to bind the port that systemd holds, and exit. A restart
         * leaves the sessions alone, and the socket goes on listening. */
        if (unit.has_socket)
            return daemon_command(&config->now, "restart", deadline, err);
        pid = unit.main_pid;
        signals = !unit.can_reload && daemon_has_process(&config->spec->daemon, pid);
    }
    if (!signals && daemon_command(&config->now, "reload", deadline, err) < 0)
        return -1;
    if (signals && kill((pid_t)pid, SIGHUP) < 0)
        return error_errno(err, "cannot signal process %ld", pid);
    return known ? await_listening(pid_file, &before, deadline, err) : 0;
}

int sshd_reload(struct script_ctx *ctx, const struct service_config *config, struct error *err)
{
    struct strlist paths = { 0 };
    int result = sshd_setting(ctx, "pidfile", &paths, err);

    if (result == 0)
        result = reload(config, paths.count && paths.items[0][0] == '/' ? paths.items[0] : "",
                        ctx_deadline_in(ctx, SSHD_SECONDS), err);
    strlist_free(&paths);
    return result;
}
