#include "postscripts/builtins/packages/installed.h"

#include <fnmatch.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/system/process.h"

/* dpkg-query and rpm are both asked to print these fields, separated by tabs. */
enum { STATUS, NAME, VERSION_FIELD, ARCHITECTURE, LAST, FIELD_COUNT };

static void spell_deb(struct package *package, const char *provides)
{
    strlist_addf(&package->spellings, "%s:%s", package->name, package->architecture);
    strlist_addf(&package->spellings, "%s=%s", package->name, package->version);
    strlist_addf(&package->spellings, "%s:%s=%s", package->name, package->architecture,
                 package->version);
    strlist_split(&package->provides, provides, ",");
    FOR_EACH (name, &package->provides)
        (*name)[strcspn(*name, " ")] = '\0';
}

static void spell_rpm(struct package *package, const char *epoch)
{
    const char *name = package->name, *version = package->version, *arch = package->architecture;
    int upstream = (int)strcspn(version, "-");

    strlist_addf(&package->spellings, "%s.%s", name, arch);
    strlist_addf(&package->spellings, "%s-%.*s", name, upstream, version);
    strlist_addf(&package->spellings, "%s-%s", name, version);
    strlist_addf(&package->spellings, "%s-%s.%s", name, version, arch);
    strlist_addf(&package->spellings, "%s-%s:%s", name, epoch, version);
    strlist_addf(&package->spellings, "%s-%s:%s.%s", name, epoch, version, arch);
    strlist_addf(&package->spellings, "%s=%.*s", name, upstream, version);
    strlist_addf(&package->spellings, "%s=%s", name, version);
}

static void read_line(enum package_format format, const char *line, struct installed *installed)
{
    struct strlist fields = { 0 };

    strlist_split_fields(&fields, line, "\t");
    if (fields.count == FIELD_COUNT && !text_equal(fields.items[STATUS], "not-installed") &&
        !text_equal(fields.items[STATUS], "config-files")) {
        struct package *package = APPEND(installed);

        package->is_whole = text_equal(fields.items[STATUS], "installed") ||
                            text_starts_with(fields.items[STATUS], "triggers-");
        package->name = xstrdup(fields.items[NAME]);
        package->version = xstrdup(fields.items[VERSION_FIELD]);
        package->architecture = xstrdup(fields.items[ARCHITECTURE]);
        strlist_add(&package->spellings, package->name);
        (format == FORMAT_DEB ? spell_deb : spell_rpm)(package, fields.items[LAST]);
    }
    strlist_free(&fields);
}

int installed_read(enum package_format format, double deadline, struct installed *installed,
                   struct error *err)
{
    static const char *const commands[][5] = {
        [FORMAT_DEB] = { "dpkg-query", "-W", "-f",
                         "${db:Status-Status}\t${Package}\t${Version}\t${Architecture}\t${Provides}"
                         ",\n" },
        [FORMAT_RPM] = { "rpm", "-qa", "--qf",
                         "installed\t%{NAME}\t%{VERSION}-%{RELEASE}\t%{ARCH}\t%{EPOCHNUM}\n" },
    };
    struct buffer output = { 0 };
    struct strlist lines = { 0 };
    int result = process_check(commands[format], deadline, &output, err);

    installed_free(installed);
    strlist_split(&lines, buffer_text(&output), "\n");
    FOR_EACH (line, &lines)
        read_line(format, *line, installed);
    strlist_free(&lines);
    buffer_free(&output);
    return result;
}

void installed_free(struct installed *installed)
{
    FOR_EACH (package, installed) {
        free(package->name);
        free(package->version);
        free(package->architecture);
        strlist_free(&package->spellings);
        strlist_free(&package->provides);
    }
    free(installed->items);
    *installed = (struct installed){ 0 };
}

/* A pattern can match the version or architecture only if it starts with the whole name; otherwise
 * "*64" would match every package. "lustre-*" does not match lustre itself. */
bool package_matches(const struct package *package, const char *entry)
{
    size_t length = strlen(package->name);

    if (fnmatch(entry, package->name, 0) == 0)
        return true;
    if (strncmp(entry, package->name, length) != 0 || !strchr("-.:=", entry[length]) ||
        text_equal(entry + length, "-*"))
        return false;
    FOR_EACH (spelling, &package->spellings)
        if (fnmatch(entry, *spelling, 0) == 0)
            return true;
    return false;
}

bool installed_has(const struct installed *installed, enum package_format format, const char *entry,
                   double deadline)
{
    struct error none;

    FOR_EACH (package, installed)
        if (package->is_whole &&
            (package_matches(package, entry) || strlist_has(&package->provides, entry)))
            return true;
    return format == FORMAT_RPM &&
           process_check((const char *[]){ "rpm", "-q", "--whatprovides", entry, NULL }, deadline,
                         NULL, &none) == 0;
}

bool installed_has_same(const struct installed *installed, const struct package *package)
{
    FOR_EACH (other, installed)
        if (text_equal(other->name, package->name) &&
            text_equal(other->version, package->version) &&
            text_equal(other->architecture, package->architecture))
            return true;
    return false;
}

/* rpm compares the versions. The release counts only if the entry has one, and an entry with an
 * epoch is left to the package manager. */
static bool version_satisfies(const char *version, const char *relation, const char *wanted,
                              double deadline)
{
    int length = (int)(strchr(wanted, '-') ? strlen(version) : strcspn(version, "-"));
    char *macro = xasprintf("%%{lua:print(rpm.vercmp('%.*s', '%s'))}", length, version, wanted);
    struct buffer order = { 0 };
    struct error unknown;
    bool satisfies = !strchr(wanted, ':') &&
                     !version[strspn(version, TEXT_LETTERS TEXT_DIGITS "+._~^-")] &&
                     process_check((const char *[]){ "rpm", "--eval", macro, NULL }, deadline,
                                   &order, &unknown) == 0 &&
                     ((text_equal(buffer_text(&order), "-1\n") && strchr(relation, '<')) ||
                      (text_equal(buffer_text(&order), "0\n") && strchr(relation, '=')) ||
                      (text_equal(buffer_text(&order), "1\n") && strchr(relation, '>')));

    buffer_free(&order);
    free(macro);
    return satisfies;
}

bool installed_satisfies(const struct installed *installed, const char *entry, double deadline)
{
    struct strlist words = { 0 };
    bool satisfies = false;

    strlist_split(&words, entry, " ");
    FOR_EACH (package, installed)
        if (!satisfies && words.count == 3 && text_equal(package->name, words.items[0]))
            satisfies =
                version_satisfies(package->version, words.items[1], words.items[2], deadline);
    strlist_free(&words);
    return satisfies;
}
