#include "tools/verb.h"

#include "common/text.h"

extern const struct verb verb_chdef, verb_lsdef, verb_mkdef, verb_rmdef;
extern const struct verb verb_updatenode, verb_xdsh, verb_psh, verb_xdcp, verb_nodestat,
    verb_makeknownhosts, verb_runs, verb_diagnose;
extern const struct verb verb_nodels, verb_nodech, verb_nodeadd, verb_noderm, verb_nodegrpch;
extern const struct verb verb_tabdump, verb_tabrestore, verb_tabedit, verb_tabgrep, verb_chtab,
    verb_tabch, verb_gettab, verb_dumpxcatdb, verb_restorexcatdb;
extern const struct verb verb_makehosts, verb_makenetworks;
extern const struct verb verb_nodeset, verb_makedhcp, verb_prepare_image, verb_serve, verb_release,
    verb_status;
extern const struct verb verb_check, verb_history, verb_undo;
extern const struct verb verb_resources, verb_fit;
extern const struct verb verb_xcoll, verb_xdshbak;

const struct verb *const verbs[] = {
    /* objects */
    &verb_lsdef,
    &verb_mkdef,
    &verb_chdef,
    &verb_rmdef,
    /* nodes */
    &verb_nodels,
    &verb_nodech,
    &verb_nodeadd,
    &verb_noderm,
    &verb_nodegrpch,
    /* tables */
    &verb_tabdump,
    &verb_tabrestore,
    &verb_tabedit,
    &verb_tabgrep,
    &verb_chtab,
    &verb_tabch,
    &verb_gettab,
    &verb_dumpxcatdb,
    &verb_restorexcatdb,
    /* this host */
    &verb_makehosts,
    &verb_makenetworks,
    /* booting */
    &verb_nodeset,
    &verb_makedhcp,
    &verb_prepare_image,
    &verb_serve,
    &verb_status,
    &verb_release,
    /* review */
    &verb_check,
    &verb_history,
    &verb_undo,
    /* schedulers */
    &verb_resources,
    &verb_fit,
    /* output */
    &verb_xcoll,
    &verb_xdshbak,
    /* runs */
    &verb_updatenode,
    &verb_xdsh,
    &verb_psh,
    &verb_xdcp,
    &verb_nodestat,
    &verb_makeknownhosts,
    &verb_runs,
    &verb_diagnose,
    NULL,
};

const struct verb *verb_find(const char *name)
{
    for (const struct verb *const *verb = verbs; *verb; verb++)
        if (text_equal((*verb)->name, name))
            return *verb;
    return NULL;
}
