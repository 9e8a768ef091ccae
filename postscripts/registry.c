/* The built-in postscripts. A new one is a row here and a name in common/wire/builtins.c. */
#include "common/text.h"
#include "postscripts/boot/install.h"
#include "postscripts/builtins/builtins.h"
#include "postscripts/builtins/scheduler/builtins.h"
#include "postscripts/files/sync.h"
#include "postscripts/network/builtins.h"

const struct postscript *const postscripts[] = {
    &postscript_confignetwork, &postscript_confignics,
    &postscript_configib,      &postscript_configeth,
    &postscript_configbond,    &postscript_setroute,
    &postscript_syncfiles,     &postscript_syslog,
    &postscript_remoteshell,   &postscript_setupntp,
    &postscript_ospkgs,        &postscript_otherpkgs,
    &postscript_configcgroup,  &postscript_gpustubs,
    &postscript_inventory,     &postscript_setuppostbootscripts,
    &postscript_release,       NULL,
};

const struct postscript *postscript_find(const char *name)
{
    for (const struct postscript *const *postscript = postscripts; *postscript; postscript++)
        if (text_equal((*postscript)->name, name))
            return *postscript;
    return NULL;
}
