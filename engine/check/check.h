/* check.h - what is wrong with the definitions once they are expanded. See railyard-check(1). */
#pragma once

#include "common/hash.h"
#include "db/objects/object.h"
#include "engine/settings.h"

enum issue_severity {
    SEVERITY_FAULT,
    SEVERITY_NOTE, /* it works, but not as the site may expect */
};

/* One text, and all the objects that it is true of. */
struct check_issue {
    enum issue_severity severity;
    const char *kind; /* a stable word for programs */
    const char *type; /* of the objects: a type of object, script or table */
    char *text;       /* cause and mend */
    struct strlist objects;
    UT_hash_handle hh;
};

/* A hash by text, in the order found. All zero is empty. */
struct check_issues {
    struct check_issue *first;
    size_t reports; /* the calls of check_issues_add */
};

struct issue_context {
    const char *kind, *type, *object;
    enum issue_severity severity;
};

void check_issues_add(struct check_issues *issues, struct issue_context issue_context,
                      const char *format, ...) PRINTF_LIKE(3, 4);
void check_issues_free(struct check_issues *issues);

/* Joins the findings on nodes that differ only in addresses and in the names of nodes, since those
 * have one cause. The text is that of the first, and says so. Nothing may be added afterwards. */
void check_issues_fold(struct check_issues *issues, struct db *db);

/* Fills an empty list with the nodes that have a fault, sorted. */
void check_issues_faulty_nodes(const struct check_issues *issues, struct strlist *nodes);

/* "cn[1-4]: text" or "network lan: text". The caller frees it. */
char *check_issue_line(const struct check_issue *issue);

enum {
    CHECK_VALUES = 1,    /* expressions and their results */
    CHECK_ADDRESSES = 2, /* ip, otherinterfaces and nicips against other nodes and networks */
    CHECK_NICS = 4,
    CHECK_MACS = 8,
    CHECK_DEFINITIONS = 15,
    CHECK_REFERENCES = 16, /* what a site may well set up later: routes, scripts */
};

/* Names that are no nodes are passed over. */
void check_nodes(struct db *db, const struct strlist *nodes, unsigned scope,
                 struct check_issues *issues);

void check_networks(struct db *db, struct check_issues *issues); /* and routes */
void check_groups(struct db *db, struct check_issues *issues);   /* and site.excludenodes */
void check_scripts(struct db *db, const struct strlist *nodes, struct check_issues *issues);
void check_unenforced(struct db *db, struct check_issues *issues);

/* What a run, makehosts, makedhcp or nodeset would refuse of those nodes (sorted), found by their
 * own code; and which of their files are out of date. Call it after the other checks, as it does
 * not repeat their faults. "whole" is true if the nodes are all that there are. */
int check_commands(const struct db *db, const struct settings *settings,
                   const struct strlist *nodes, bool whole, struct check_issues *issues,
                   struct error *err);

/* Notes on the handle what its pending change brings that was not so before: as
 * warnings, or if "strict" as faults. */
int check_change(struct db *db, bool strict, struct error *err);

/* Gives db_fault or db_warn each image or service node that the pending change removes or renames,
 * and that nodes still name. */
void check_removals(struct db *db, void (*note)(struct db *db, const char *format, ...));

/* Warns on the handle of a new group or site key whose name is nearly that of an old one. */
int check_typos(struct db *db, struct error *err);
