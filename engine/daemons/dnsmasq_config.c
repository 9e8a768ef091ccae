#include "engine/daemons/dnsmasq_config.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"

/* Debian's unit adds the directory on the command line, and Red Hat's main file names it. */
#define DEBIAN_DIR_OPTION DNSMASQ_DIR ",.dpkg-dist,.dpkg-old,.dpkg-new"

enum {
    TEST_SECONDS = 30,
    MOST_FILES = 1000,
    /* The test is slow on many hosts. The options that can clash come first in Railyard's files. */
    MOST_LINES_OF_A_FILE = 5000,
};

/* All files joined into one, without the lines that include others. */
struct joined_config {
    const struct pairs *replacements;
    struct strlist files, dirs; /* those already read, since dnsmasq reads a file only once */
    struct buffer text;
    struct strlist origins; /* where each line of "text" comes from */
    struct dnsmasq_usage usage;
};

static void add_file(struct joined_config *config, const char *path);

bool dnsmasq_reads(const char *path)
{
    return text_starts_with(path, DNSMASQ_DIR "/");
}

bool dnsmasq_line_parse(const char *line, struct pair *option)
{
    size_t length = 0, name;
    bool quoted = false;

    for (; line[length]; length++) {
        quoted ^= line[length] == '"';
        if (!quoted && line[length] == '#' && (!length || strchr(TEXT_BLANKS, line[length - 1])))
            break;
    }
    if (strspn(line, TEXT_BLANKS) >= length)
        return false;
    name = strcspn(line, "=") < length ? strcspn(line, "=") : length;
    option->name = text_trimmed(line, name);
    name += name < length;
    option->value = text_trimmed(line + name, length - name);
    return true;
}

/* The value of conf-dir is the directory, then endings to skip, or to require after a "*". */
static bool is_included(const char *name, const struct strlist *fields)
{
    bool has_required = false, is_required = false;

    if (*name == '.' || text_ends_with(name, "~") || (*name == '#' && text_ends_with(name, "#")))
        return false;
    for (size_t i = 1; i < fields->count; i++) {
        const char *ending = fields->items[i];

        has_required = has_required || *ending == '*';
        is_required = is_required || (*ending == '*' && text_ends_with(name, ending + 1));
        if (*ending != '*' && text_ends_with(name, ending))
            return false;
    }
    return !has_required || is_required;
}

static void add_dir(struct joined_config *config, const char *value)
{
    struct strlist fields = { 0 }, paths = { 0 };
    const struct dirent *entry;
    DIR *dir = NULL;

    strlist_split(&fields, value, ",\"");
    if (fields.count) {
        for (char *path = fields.items[0]; text_ends_with(path, "/");)
            path[strlen(path) - 1] = '\0';
        dir = strlist_has(&config->dirs, fields.items[0]) ? NULL : opendir(fields.items[0]);
        strlist_add(&config->dirs, fields.items[0]);
    }
    while (dir && (entry = readdir(dir)))
        if (is_included(entry->d_name, &fields))
            strlist_addf(&paths, "%s/%s", fields.items[0], entry->d_name);
    if (dir)
        closedir(dir);
    strlist_sort(&paths);
    FOR_EACH (path, &paths)
        add_file(config, *path);
    strlist_free(&paths);
    strlist_free(&fields);
}

static bool configures_dns(const struct pair *option)
{
    static const char *const names[] = {
        "addn-hosts", "address",        "auth-zone", "cname",        "expand-hosts", "host-record",
        "hostsdir",   "interface-name", "local",     "mx-host",      "ptr-record",   "resolv-file",
        "rev-server", "server",         "srv-host",  "synth-domain", "txt-record",
    };

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (text_equal(option->name, names[i]))
            return true;
    return text_equal(option->name, "port") && !text_equal(option->value, "0");
}

static void note_usage(struct dnsmasq_usage *usage, const struct pair *option, bool is_of_site,
                       const char *origin)
{
    usage->binds_interfaces |= text_equal(option->name, "bind-interfaces");
    usage->names_interfaces |=
        text_equal(option->name, "interface") || text_equal(option->name, "listen-address");
    if (is_of_site && !*usage->site_dns && configures_dns(option))
        snprintf(usage->site_dns, sizeof(usage->site_dns), "%s", origin);
    if (is_of_site && !*usage->site_dhcp && text_equal(option->name, "dhcp-range"))
        snprintf(usage->site_dhcp, sizeof(usage->site_dhcp), "%s", origin);
}

static void add_lines(struct joined_config *config, const char *path, const char *text)
{
    bool is_of_site = !text_starts_with(text, DNSMASQ_OWN_HEADER);

    for (unsigned number = 1; *text && number <= MOST_LINES_OF_A_FILE; number++) {
        char *line = xstrndup(text, strcspn(text, "\n"));
        struct pair option = { 0 };

        text += strlen(line);
        text += *text != '\0';
        if (!dnsmasq_line_parse(line, &option)) {
            free(line);
            continue;
        }
        if (text_equal(option.name, "conf-dir")) {
            add_dir(config, option.value);
        } else if (text_equal(option.name, "conf-file") && access(option.value, R_OK) == 0) {
            add_file(config, option.value);
        } else {
            buffer_printf(&config->text, "%s\n", line);
            strlist_addf(&config->origins, "line %u of %s", number, path);
            note_usage(&config->usage, &option, is_of_site,
                       config->origins.items[config->origins.count - 1]);
        }
        free(option.name);
        free(option.value);
        free(line);
    }
}

static void add_file(struct joined_config *config, const char *path)
{
    const char *replacement = pairs_get(config->replacements, path);
    struct buffer content = { 0 };
    struct error is_no_file;

    if (strlist_has(&config->files, path) || config->files.count >= MOST_FILES)
        return;
    strlist_add(&config->files, path);
    if (replacement || file_read(path, FILE_INPUT_LIMIT, &content, &is_no_file) == 0)
        add_lines(config, path, replacement ? replacement : buffer_text(&content));
    buffer_free(&content);
}

static void join(struct joined_config *config, const struct pairs *replacements)
{
    *config = (struct joined_config){ replacements };
    /* Railyard's files come first, so that a clash is reported at the site's line. */
    FOR_EACH (file, replacements)
        add_file(config, file->name);
    add_file(config, DNSMASQ_MAIN_FILE);
    add_dir(config, DEBIAN_DIR_OPTION);
}

static void joined_config_free(struct joined_config *config)
{
    strlist_free(&config->files);
    strlist_free(&config->dirs);
    strlist_free(&config->origins);
    buffer_free(&config->text);
}

struct dnsmasq_usage dnsmasq_read_usage(void)
{
    struct joined_config config;

    join(&config, &(struct pairs){ 0 });
    joined_config_free(&config);
    return config.usage;
}

int dnsmasq_require_named_interfaces(struct error *err)
{
    struct dnsmasq_usage usage = dnsmasq_read_usage();

    if (usage.names_interfaces || !*usage.site_dns)
        return 0;
    return error_set(err, ERR_REFUSED,
                     "dnsmasq is a name server on all interfaces (%s), and would then answer only "
                     "on the nodes'; add a line interface=NAME there for each that it must serve",
                     usage.site_dns);
}

/* Replaces the place in dnsmasq's message, which counts the lines of the joined text. */
static void name_origin(const struct joined_config *config, struct error *err)
{
    struct error plain = *err;
    const char *place = strstr(plain.text, " at line ");
    unsigned long line = place ? strtoul(place + strlen(" at line "), NULL, 10) : 0;

    if (line >= 1 && line <= config->origins.count)
        error_format(err, ERR_INPUT, "%.*s at %s", (int)(place - plain.text), plain.text,
                     config->origins.items[line - 1]);
}

int dnsmasq_test_with(const struct pairs *files, struct error *err)
{
    struct subprocess_options test = {
        .argv = (const char *[]){ "dnsmasq", "--test", "-C", "-", NULL },
        .variables = &(struct pairs){ &(struct pair){ (char[]){ "LC_ALL" }, (char[]){ "C" } }, 1 },
        .input = { SUBPROCESS_FD, memfd_create("dnsmasq.conf", MFD_CLOEXEC) },
        .seconds = TEST_SECONDS,
    };
    struct joined_config config;
    int result;

    join(&config, files);
    if (test.input.fd < 0 ||
        file_write_all(test.input.fd, config.text.data, config.text.length) < 0 ||
        lseek(test.input.fd, 0, SEEK_SET) < 0)
        result = error_errno(err, "cannot test dnsmasq's configuration");
    else if ((result = subprocess_check(&test, NULL, err)) < 0)
        name_origin(&config, err);
    file_close(&test.input.fd);
    joined_config_free(&config);
    return result;
}
