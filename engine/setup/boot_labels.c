#include "engine/setup/boot_labels.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/path_in_root.h"
#include "common/selinux.h"
#include "common/text.h"

/* semodule is confined. It may map files of this directory's type, which packages use for their
 * modules, but not those of /etc or /var/lib. */
#define MODULE_DIR "/usr/local/share/selinux"
#define MODULE_FILE MODULE_DIR "/" POLICY_MODULE ".cil"

enum { SEMODULE_SECONDS = 3600, SETFILES_SECONDS = 6 * 3600 };

static int observe_path(const struct served_dir *dir, const char *path, mode_t type,
                        struct error *err)
{
    const char *class = type == S_IFDIR ? "dir" : "file";
    const char *permission = type == S_IFDIR ? "search" : "read";
    struct wrong_label wrong = { 0 };
    char *label;
    int state = file_label_choose(path, type, &label, err);

    if (label && (!selinux_allows("httpd_t", label, class, permission) ||
                  (dir->is_for_dnsmasq && !selinux_allows("dnsmasq_t", label, class, permission))))
        state = BOOT_LABELS_DENIED;
    else if (state == 0 && (state = file_label_check(path, &wrong, err)) > 0)
        state = BOOT_LABELS_STALE;
    wrong_label_free(&wrong);
    free(label);
    return state;
}

/* Returns the worst state of the sample and of the directories that lead to it. */
int boot_labels_observe(const struct served_dir *dir, struct error *err)
{
    char *top, *path;
    int worst;

    if (!file_labels_are_set() || !selinux_is_loaded())
        return BOOT_LABELS_RIGHT;
    if (!(top = path_in_root("", dir->path, true, err)))
        return -1;
    path = xasprintf("%s/%s", top, dir->sample);
    worst = observe_path(dir, path, S_IFREG, err);
    while (worst >= 0 && strlen(path) > strlen(top)) {
        int state;

        *strrchr(path, '/') = '\0';
        state = observe_path(dir, path, S_IFDIR, err);
        worst = state < 0 || state > worst ? state : worst;
    }
    free(path);
    free(top);
    return worst;
}

/* A rule for one of these would take the labels from much that is not Railyard's. */
static bool is_system_dir(const char *path)
{
    static const char *const dirs[] = {
        "",     "/etc", "/home",      "/mnt", "/opt",     "/root",
        "/srv", "/usr", "/usr/local", "/var", "/var/lib", "/var/www"
    };

    for (size_t i = 0; i < ARRAY_LENGTH(dirs); i++)
        if (text_equal(path, dirs[i]))
            return true;
    return false;
}

/* The usual "(/.*)?" could repeat an expression of the policy's own, which is an error. */
static int add_file_context(struct buffer *text, const char *dir, const char *type,
                            struct error *err)
{
    char *top = path_in_root("", dir, true, err);

    if (!top)
        return -1;
    if (!is_system_dir(top) && !top[strspn(top, TEXT_LETTERS TEXT_DIGITS "/_-.+@")]) {
        buffer_add_text(text, "(filecon \"");
        for (const char *at = top; *at; at++)
            buffer_printf(text, "%s%c", strchr(".+", *at) ? "\\" : "", *at);
        buffer_printf(text, "(/.+)?\" any (system_u object_r %s ((s0) (s0))))\n", type);
    }
    free(top);
    return 0;
}

static int write_module(const char *tftpdir, const char *installdir, struct error *err)
{
    static const char *const tftp_types[] = { "tftpdir_t", "tftpdir_rw_t" };
    struct buffer text = { 0 };
    int result = -1;

    buffer_add_text(&text, "; Written by 'railyard init'; 'semodule -r " POLICY_MODULE
                           "' takes it back.\n");
    for (size_t i = 0; i < ARRAY_LENGTH(tftp_types); i++)
        buffer_printf(&text,
                      "(optional railyard_%zu\n"
                      "    (allow httpd_t %s (dir (getattr open read search)))\n"
                      "    (allow httpd_t %s (file (getattr map open read)))\n"
                      "    (allow httpd_t %s (lnk_file (getattr read))))\n",
                      i, tftp_types[i], tftp_types[i], tftp_types[i]);
    if (add_file_context(&text, tftpdir, "tftpdir_t", err) == 0 &&
        add_file_context(&text, installdir, "public_content_t", err) == 0 &&
        file_make_dir(MODULE_DIR, 0755, err) == 0)
        result = file_update(MODULE_FILE, &text, 0644, err);
    buffer_free(&text);
    return result;
}

static int require_readable(const struct served_dir *dir, struct error *err)
{
    int state = boot_labels_observe(dir, err);

    if (state == BOOT_LABELS_DENIED)
        return error_set(err, ERR_REFUSED,
                         "SELinux still keeps the web server or dnsmasq out of %s; make it a "
                         "directory of its own, and look for a label from chcon, or for a rule in "
                         "'semanage fcontext -lC'",
                         dir->path);
    return state < 0 ? -1 : 0;
}

/* These programs name the cause first, and end with no more than "Failed!". */
static int run_policy_tool(const struct subprocess_options *options, struct error *err)
{
    struct buffer output = { 0 };
    int status = subprocess_run(options, &output, err);

    if (status > 0) {
        struct strlist lines = { 0 };
        char *quoted;

        strlist_split(&lines, buffer_text(&output), "\n");
        quoted = strlist_join(&lines, " / ");
        error_format(err, ERR_SYSTEM, "%s exited with code %d: %.600s", options->argv[0], status,
                     quoted);
        free(quoted);
        strlist_free(&lines);
    }
    buffer_free(&output);
    return status ? -1 : 0;
}

int boot_labels_install_module(const struct served_dir *tftpdir,
                               const struct served_dir *installdir, struct error *err)
{
    const char *const file = MODULE_FILE;
    const struct subprocess_options semodule = {
        .argv = (const char *[]){ "semodule", "-i", file, NULL },
        .seconds = SEMODULE_SECONDS,
    };

    if (write_module(tftpdir->path, installdir->path, err) < 0)
        return -1;
    if (run_policy_tool(&semodule, err) < 0)
        return error_prefix(err, "cannot install the SELinux module " MODULE_FILE);
    file_label_forget();
    return require_readable(tftpdir, err) < 0 ? -1 : require_readable(installdir, err);
}

/* Unlike restorecon, setfiles never enters a /dev that someone has mounted in an image's root. */
int boot_labels_restore(const struct served_dir *dir, struct error *err)
{
    bool is_disabled;
    char *policy = selinux_find_policy("", &is_disabled);
    char *rules = xasprintf("%s/contexts/files/file_contexts", policy ? policy : "");
    char *top = realpath(dir->path, NULL);
    const struct subprocess_options setfiles = {
        .argv = (const char *[]){ "setfiles", rules, top, NULL },
        .seconds = SETFILES_SECONDS,
        .truncate_output = true,
    };
    int result = 0;

    if (!top && errno != ENOENT)
        result = error_errno(err, "cannot find it");
    else if (policy && top)
        result = run_policy_tool(&setfiles, err);
    free(rules);
    free(top);
    free(policy);
    return result < 0 ? error_prefix(err, "cannot relabel %s", dir->path) : 0;
}
