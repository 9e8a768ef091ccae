#include "engine/setup/web_server.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "engine/daemons/ports.h"
#include "engine/daemons/units.h"
#include "engine/installed.h"
#include "engine/setup/boot_services.h"

#define WEB_HEADER                                                                                 \
    "# Written by 'railyard init', which replaces this file unless you delete this line.\n"

#define NGINX_PID_FILE "/run/nginx.pid"

enum { TEST_SECONDS = 60, USUAL_HTTP_PORT = 80 };

static const struct web_server servers[] = {
    { .program = "nginx",
      .file = "/etc/nginx/conf.d/railyard.conf",
      .test = { "nginx", "-t" },
      .sites = { "/etc/nginx/conf.d/*.conf", "/etc/nginx/sites-enabled/*" } },
    { .program = "apache2",
      .file = "/etc/apache2/sites-available/railyard.conf",
      .link = "/etc/apache2/sites-enabled/railyard.conf",
      .listen_in = "/etc/apache2/ports.conf",
      .test = { "apache2ctl", "-t" },
      .sites = { "/etc/apache2/sites-enabled/*.conf" } },
    { .program = "httpd",
      .file = "/etc/httpd/conf.d/railyard.conf",
      .listen_in = "/etc/httpd/conf/httpd.conf",
      .test = { "httpd", "-t" },
      .sites = { "/etc/httpd/conf.d/*.conf" } },
};

const struct web_server *web_server_choose(const struct address *address, unsigned long port)
{
    const struct web_server *best = NULL;
    struct strlist holders = { 0 }, running = { 0 };
    int best_rank = 0;

    port_holders("tcp", address, port, &holders);
    port_holders("tcp", address, USUAL_HTTP_PORT, &running);
    for (const struct web_server *each = servers; each < servers + ARRAY_LENGTH(servers); each++) {
        int rank = !daemon_is_installed(each->program)    ? 0
                   : strlist_has(&holders, each->program) ? 4
                   : access(each->file, F_OK) == 0        ? 3
                   : strlist_has(&running, each->program) ? 2
                                                          : 1;

        best = rank > best_rank ? each : best;
        best_rank = rank > best_rank ? rank : best_rank;
    }
    strlist_free(&holders);
    strlist_free(&running);
    return best;
}

/* Appends the shipped rules without their opening comment. In them "/install/" is both a URL and a
 * directory, while "/tftpboot/" is a directory only after "alias" or as the last word of a line. */
static int add_rules(const char *name, const struct boot_services *services, struct buffer *text,
                     struct error *err)
{
    char *path = installed_data_path(name);
    struct buffer rules = { 0 };
    int result = file_read(path, FILE_INPUT_LIMIT, &rules, err);
    const char *start = strstr(buffer_text(&rules), "\n\n");

    for (const char *at = start ? start + 1 : ""; *at;) {
        if (text_starts_with(at, "/install/")) {
            buffer_add_text(text, services->installdir);
            at += strlen("/install");
        } else if (text_starts_with(at, "alias /tftpboot/") ||
                   text_starts_with(at, " /tftpboot/\n")) {
            buffer_printf(text, "%.*s%s", (int)strcspn(at, "/"), at, services->tftpdir);
            at = strchr(at, '/') + strlen("/tftpboot");
        } else {
            buffer_add_char(text, *at++);
        }
    }
    buffer_free(&rules);
    free(path);
    return result;
}

static int write_nginx(const struct boot_services *services, struct buffer *text, struct error *err)
{
    buffer_add_text(text, "server {\n");
    FOR_EACH (address, &services->addresses)
        buffer_printf(text, "listen %s:%lu;\n", address_text(address).text, services->http_port);
    buffer_add_text(text, "location / { return 403; }\n");
    if (add_rules("nginx.conf", services, text, err) < 0)
        return -1;
    buffer_add_text(text, "}\n");
    return 0;
}

/* Returns true if the file has the directive with an argument that stands for the address and the
 * port, whether alone or as one of all addresses. */
static bool names_endpoint(const char *path, const char *directive, const struct address *address,
                           unsigned long port)
{
    static const char *const any_address[] = { "", "*:", "0.0.0.0:", "[::]:", "_default_:" };
    struct strlist lines = { 0 }, forms = { 0 };
    struct buffer text = { 0 };
    struct error unreadable;
    bool found = false;

    for (size_t i = 0; i < ARRAY_LENGTH(any_address); i++)
        strlist_addf(&forms, "%s%lu", any_address[i], port);
    strlist_addf(&forms, "%s:%lu", address_text(address).text, port);
    if (file_read(path, FILE_INPUT_LIMIT, &text, &unreadable) == 0)
        strlist_split(&lines, buffer_text(&text), "\r\n");
    FOR_EACH (line, &lines) {
        struct strlist words = { 0 };
        bool is_argument = false;

        *strchrnul(*line, '#') = '\0';
        strlist_split(&words, *line, TEXT_BLANKS "<>{};");
        FOR_EACH (word, &words) {
            found = found || (is_argument && strlist_has(&forms, *word));
            is_argument = is_argument || text_equal_nocase(*word, directive);
        }
        strlist_free(&words);
    }
    strlist_free(&forms);
    strlist_free(&lines);
    buffer_free(&text);
    return found;
}

/* Debian's packages enable a site that only shows a welcome page. */
static bool is_welcome_page(const char *path)
{
    return text_ends_with(path, "/default") || text_ends_with(path, "/000-default.conf");
}

int web_server_require_no_site(const struct web_server *server,
                               const struct boot_services *services, struct error *err)
{
    const char *directive = server->listen_in ? "VirtualHost" : "listen";
    int result = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(server->sites) && server->sites[i]; i++) {
        glob_t files = { 0 };

        if (glob(server->sites[i], 0, NULL, &files) != 0)
            continue;
        for (char **path = files.gl_pathv; *path; path++)
            FOR_EACH (address, &services->addresses)
                if (result == 0 && !is_welcome_page(*path) &&
                    names_endpoint(*path, directive, address, services->http_port))
                    result = error_set(
                        err, ERR_REFUSED,
                        "the virtual host in %s would no longer answer at %s:%lu; give the nodes "
                        "another port, as with: chdef -t site httpport=8080",
                        *path, address_text(address).text, services->http_port);
        globfree(&files);
    }
    return result;
}

static int write_apache(const struct web_server *server, const struct boot_services *services,
                        struct buffer *text, struct error *err)
{
    /* Apache fails to start if two Listen lines overlap. */
    FOR_EACH (address, &services->addresses)
        if (!names_endpoint(server->listen_in, "Listen", address, services->http_port))
            buffer_printf(text, "Listen %s:%lu\n", address_text(address).text, services->http_port);
    buffer_add_text(text, "<VirtualHost");
    FOR_EACH (address, &services->addresses)
        buffer_printf(text, " %s:%lu", address_text(address).text, services->http_port);
    buffer_printf(text, ">\nServerName %s\n<Location />\n    Require all denied\n</Location>\n",
                  address_text(&services->addresses.items[0]).text);
    if (add_rules("apache.conf", services, text, err) < 0)
        return -1;
    buffer_add_text(text, "</VirtualHost>\n");
    return 0;
}

static int write_text(const struct web_server *server, const struct boot_services *services,
                      struct buffer *text, struct error *err)
{
    buffer_add_text(text, WEB_HEADER);
    return server->listen_in ? write_apache(server, services, text, err)
                             : write_nginx(services, text, err);
}

enum web_file_state web_server_file_state(const struct web_server *server,
                                          const struct boot_services *services)
{
    struct buffer present = { 0 }, wanted = { 0 };
    enum web_file_state state = WEB_FILE_OUT_OF_DATE;
    struct error err;

    if (file_read(server->file, FILE_INPUT_LIMIT, &present, &err) < 0)
        state = err.kind == ERR_NOT_FOUND ? WEB_FILE_ABSENT : WEB_FILE_OF_SITE;
    else if (!text_starts_with(buffer_text(&present), WEB_HEADER))
        state = WEB_FILE_OF_SITE;
    else if (write_text(server, services, &wanted, &err) == 0 && buffer_equal(&present, &wanted) &&
             (!server->link || access(server->link, F_OK) == 0))
        state = WEB_FILE_CURRENT;
    buffer_free(&present);
    buffer_free(&wanted);
    return state;
}

/* "nginx -t" leaves an empty PID file if nginx is not running. Under SELinux that file has a label
 * which the daemon may not write to, so it would not start. */
static int remove_empty_pid_file(struct error *err)
{
    struct stat found;

    if (!file_labels_are_set() || stat(NGINX_PID_FILE, &found) < 0 || found.st_size)
        return 0;
    return file_remove(NGINX_PID_FILE, err);
}

/* Both servers give the cause in the middle of their output, so all of it is quoted. */
static int run_test(const struct web_server *server, struct error *err)
{
    struct buffer output = { 0 };
    int status = subprocess_run(
        &(struct subprocess_options){ .argv = server->test, .seconds = TEST_SECONDS }, &output,
        err);

    if (status > 0)
        error_format(err, ERR_INPUT, "%s refuses its configuration, so %s was left as it was:\n%s",
                     server->program, server->file, buffer_text(&output));
    buffer_free(&output);
    return status == 0 ? remove_empty_pid_file(err) : -1;
}

int web_server_configure(const struct web_server *server, const struct boot_services *services,
                         struct error *err)
{
    struct buffer old = { 0 }, text = { 0 };
    bool had_file = file_read(server->file, FILE_INPUT_LIMIT, &old, err) == 0;
    bool adds_link = server->link && access(server->link, F_OK) < 0;
    struct error second;
    int result = -1;

    if (write_text(server, services, &text, err) == 0 &&
        file_update(server->file, &text, 0644, err) == 0) {
        if (adds_link && labelled_symlinkat(server->file, AT_FDCWD, server->link, NULL) < 0 &&
            access(server->link, F_OK) < 0)
            error_format_errno(err, "cannot make %s", server->link);
        else
            result = run_test(server, err);
        if (result < 0 && ((adds_link && file_remove(server->link, &second) < 0) ||
                           (had_file ? file_update(server->file, &old, 0644, &second)
                                     : file_remove(server->file, &second)) < 0))
            error_format(err, second.kind, "%s refuses %s, which cannot be taken back: %s",
                         server->program, server->file, second.text);
    }
    buffer_free(&old);
    buffer_free(&text);
    return result;
}
