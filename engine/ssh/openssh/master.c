#include "engine/ssh/openssh/master.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/file.h"
#include "common/pass_fd.h"
#include "common/text.h"

/* TMPDIR is not used, because a socket's path must be short, and ssh expands signs in paths. */
#define DIR_TEMPLATE "/tmp/railyard-ssh.XXXXXX"
#define LOGIN_MARK "railyard-has-logged-in"

enum { KEPT_MESSAGES = 4096, USUAL_PORT = 22 };

/* ssh takes the first value that it is given, so these win over any ssh_config. */
static const char *const fixed_options[] = {
    "BatchMode=yes",
    "LogLevel=ERROR",
    ("ProxyCommand=\"$" HELPER_VARIABLE "\" --pass"),
    "ProxyUseFdpass=yes",
    "StrictHostKeyChecking=yes",
    "GlobalKnownHostsFile=/dev/null",
    "CheckHostIP=no",
    "NoHostAuthenticationForLocalhost=no",
    "VerifyHostKeyDNS=no",
    "UpdateHostKeys=no",
    "ControlMaster=yes",
    "ControlPersist=no",
    "PermitLocalCommand=yes",
    ("LocalCommand=echo " LOGIN_MARK),
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "Tunnel=no",
    "ServerAliveCountMax=1000000", /* The session decides when a node is lost. */
};

/* Returns the path of a file that is removed with the directory. The master owns it. */
static const char *own_file(struct master *master, const char *name)
{
    strlist_addf(&master->files, "%s/%s", master->dir, name);
    return master->files.items[master->files.count - 1];
}

static void remove_files(struct master *master)
{
    /* A failure only leaves an entry in /tmp that holds no secret. */
    FOR_EACH (path, &master->files)
        (void)unlink(*path);
    if (master->dir)
        (void)rmdir(master->dir);
    strlist_free(&master->files);
    free(master->dir);
    master->dir = NULL;
}

/* ssh gets links to the keys, so that it finds nothing to expand in their paths. */
static int add_key(struct master *master, const char *path, size_t nth, struct strlist *words,
                   struct error *err)
{
    static const char *const suffixes[] = { "", ".pub", "-cert.pub" };
    char *dir = *path == '/' ? xstrdup("") : getcwd(NULL, 0);
    int result = dir ? 0 : error_errno(err, "cannot find %s", path);

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(suffixes); i++) {
        char *name = xasprintf("key%zu%s", nth, suffixes[i]);
        char *target = xasprintf("%s/%s%s", dir, path, suffixes[i]);

        if (symlink(target, own_file(master, name)) < 0)
            result = error_errno(err, "cannot write to %s", master->dir);
        free(name);
        free(target);
    }
    strlist_addf(words, "-oIdentityFile=%s/key%zu", master->dir, nth);
    free(dir);
    return result;
}

/* ssh looks up no name, so another will do for one that it would read as syntax. No certificate is
 * for that. */
static const char *usable_name(const char *name)
{
    return launch_takes_name(name) ? name : "node.invalid";
}

static void add_options(struct master *master, const struct master_options *options,
                        struct strlist *words)
{
    const struct ssh_settings *settings = options->settings;

    strlist_split(words, options->reads_config ? "-N -T -l" : "-F /dev/null -N -T -l", " ");
    strlist_add(words, settings->user);
    if (settings->port != USUAL_PORT)
        strlist_addf(words, "-p%d", settings->port);
    for (size_t i = 0; i < ARRAY_LENGTH(fixed_options); i++)
        strlist_addf(words, "-o%s", fixed_options[i]);
    strlist_add_all(words, options->overrides);
    strlist_addf(words, "-oUserKnownHostsFile=%s", own_file(master, "known_hosts"));
    strlist_addf(words, "-oControlPath=%s", own_file(master, "control"));
    strlist_addf(words, "-oHostKeyAlgorithms=%s", options->host_key_algorithms);
    strlist_addf(words, "-oHostKeyAlias=%s", usable_name(options->principal));
    strlist_addf(words, "-oServerAliveInterval=%d", (settings->connect_timeout + 1) / 2);
    if (settings->options)
        strlist_add_all(words, settings->options);
    if (options->key_exchange)
        strlist_addf(words, "-oKexAlgorithms=%s", options->key_exchange);
    if (settings->identity)
        strlist_add(words, "-oIdentitiesOnly=yes");
    if (options->omits_agent)
        strlist_add(words, "-oIdentityAgent=none");
    if (!options->reads_config)
        strlist_add(words, "-oPreferredAuthentications=publickey");
}

/* ssh closes all descriptors but its standard streams. The helper, as its ProxyCommand, therefore
 * fetches the connection from standard error, which is a socket. */
static int hand_over_wire(struct master *master, struct error *err)
{
    int ends[2], result = launch_socket_pair(ends, err);

    if (result < 0)
        return -1;
    master->wire = ends[0];
    /* If ssh has ended already, its messages will say why. */
    if (pass_fd_send(master->program.fd, ends[1]) < 0 && errno != EPIPE)
        result = error_errno(err, "cannot pass the connection to ssh");
    file_close(&ends[1]);
    return result;
}

int master_start(struct master *master, const struct master_options *options, struct error *err)
{
    struct strlist words = { 0 };
    char dir[] = DIR_TEMPLATE;
    int result = 0;

    *master = (struct master){ .wire = -1 };
    if (!mkdtemp(dir))
        return error_errno(err, "cannot make a directory for ssh in /tmp");
    master->dir = xstrdup(dir);
    strlist_add(&words, options->ssh);
    add_options(master, options, &words);
    for (size_t i = 0; result == 0 && i < options->key_files->count; i++)
        result = add_key(master, options->key_files->items[i], i, &words, err);
    strlist_add(&words, "--");
    strlist_add(&words, usable_name(options->node));
    if (result == 0)
        result = launch(&master->program, &words, LAUNCH_OUTPUT_AND_ERRORS, err);
    strlist_free(&words);
    return result < 0 ? -1 : hand_over_wire(master, err);
}

/* ssh reads its known_hosts when it is shown the key, and remembers the key for later exchanges. */
int master_trust(const struct master *master, struct ssh_buf key, bool is_authority,
                 struct error *err)
{
    char *path = xasprintf("%s/known_hosts", master->dir), *text = ssh_buf_key_text(key);
    char *line = xasprintf("%s* %s\n", is_authority ? "@cert-authority " : "", text);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), result = 0;

    if (fd < 0 || file_write_all(fd, line, strlen(line)) < 0)
        result = error_errno(err, "cannot write %s", path);
    file_close(&fd);
    free(line);
    free(text);
    free(path);
    return result;
}

int master_read_messages(struct master *master)
{
    struct buffer *messages = &master->messages;
    char bytes[KEPT_MESSAGES];
    ssize_t got = launch_read(master->program.fd, bytes, sizeof(bytes));

    if (got <= 0)
        return (int)got;
    if (messages->length > KEPT_MESSAGES)
        buffer_drop_front(messages, messages->length - KEPT_MESSAGES);
    buffer_add(messages, bytes, (size_t)got);
    return memmem(messages->data, messages->length, LOGIN_MARK "\n", strlen(LOGIN_MARK "\n")) !=
           NULL;
}

/* The socket exists only after the login, so the mark alone proves nothing. */
int master_connect(struct master *master, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    file_close(&master->program.fd);
    (void)snprintf(address.sun_path, sizeof(address.sun_path), "%s/control", master->dir);
    master->program.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (master->program.fd < 0 ||
        connect(master->program.fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return error_errno(err, "cannot use the control socket of ssh");
    master->has_logged_in = true;
    buffer_free(&master->messages);
    remove_files(master);
    return 0;
}

void master_stop(struct master *master)
{
    if (master->program.is_running)
        file_close(&master->wire);
    (void)launch_stop(&master->program, NULL);
    remove_files(master);
    buffer_free(&master->messages);
    *master = (struct master){ 0 };
}
