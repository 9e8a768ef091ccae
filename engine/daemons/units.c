#include "engine/daemons/units.h"

#include <string.h>
#include <unistd.h>

#include "common/subprocess.h"

enum {
    QUERY_SECONDS = 30,
    COMMAND_SECONDS = 100, /* systemd itself gives a unit 90 s */
};

bool units_are_managed(void)
{
    return access("/run/systemd/system", F_OK) == 0;
}

int unit_query(const char *unit, struct unit_state *state, struct error *err)
{
    const struct subprocess_options show = {
        .argv = (const char *[]){ "systemctl", "show", "-p", "LoadState,ActiveState,UnitFileState",
                                  "--", unit, NULL },
        .logged_arguments = 5,
        .seconds = QUERY_SECONDS,
    };
    struct buffer output = { 0 };
    int result = subprocess_check(&show, &output, err);
    const char *text = buffer_text(&output);

    *state = (struct unit_state){ 0 };
    if (result == 0)
        *state = (struct unit_state){ .exists = !strstr(text, "LoadState=not-found\n"),
                                      .is_masked = strstr(text, "LoadState=masked\n"),
                                      .is_active = strstr(text, "ActiveState=active\n"),
                                      .is_enabled = strstr(text, "UnitFileState=enabled\n") };
    buffer_free(&output);
    return result < 0 && err->kind == ERR_TIMEOUT ? -1 : 0;
}

int unit_command(const char *verb, const char *unit, struct error *err)
{
    const struct subprocess_options command = {
        .argv = (const char *[]){ "systemctl", verb, "--", unit, NULL },
        .logged_arguments = 3,
        .seconds = COMMAND_SECONDS,
    };

    return subprocess_check(&command, NULL, err);
}

bool daemon_is_installed(const char *program)
{
    const char *path = getenv("PATH");
    char *dirs = xasprintf("%s:/usr/local/sbin:/usr/sbin:/sbin", path ? path : "/usr/bin");
    char *found = subprocess_find(program, dirs);
    bool is_installed = found;

    free(found);
    free(dirs);
    return is_installed;
}
