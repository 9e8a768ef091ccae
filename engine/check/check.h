/* check.h - finds mistakes in the definitions after groups and expressions have been expanded.
 *
 * railyard check runs all of these checks, and every command that changes definitions runs those
 * that its change can affect. The checks add to a struct check_issues and change nothing. See
 * railyard-check(1). */
#pragma once

#include "common/hash.h"
#include "db/objects/object.h"
#include "engine/settings.h"

enum issue_severity {
    SEVERITY_FAULT,
    SEVERITY_NOTE, /* it works, but perhaps not as the site expects */
};

/* One message, and all the objects that it applies to. */
struct check_issue {
    enum issue_severity severity;
    const char *kind; /* a stable keyword for scripts */
    const char *type; /* what the objects are: an object type, "script", "table"... */
    char *text;       /* the problem and how to fix it */
    struct strlist objects;
    UT_hash_handle hh;
};

/* A hash of issues keyed by text, in the order found. A zeroed struct is empty. */
struct check_issues {
    struct check_issue *first;
    size_t reports; /* the number of calls to check_issues_add() */
};

struct issue_context {
    const char *kind, *type, *object;
    enum issue_severity severity;
};

/* Records a problem with one object. Problems with the same text become one issue. */
void check_issues_add(struct check_issues *issues, struct issue_context issue_context,
                      const char *format, ...) PRINTF_LIKE(3, 4);
void check_issues_free(struct check_issues *issues);

/* Merges the issues of nodes whose texts differ only in addresses and node names, since those have
 * one cause. The merged issue keeps the first node's text, and says so. No issue may be added
 * afterwards. */
void check_issues_fold(struct check_issues *issues, struct db *db);

/* Fills an empty list with the nodes that have an issue of SEVERITY_FAULT, sorted. Only issues
 * whose kind ends with "kind_suffix" count. */
void check_issues_faulty_nodes(const struct check_issues *issues, const char *kind_suffix,
                               struct strlist *nodes);

/* Formats an issue as "cn[1-4]: text" or "network lan: text". The caller frees the string. */
char *check_issue_line(const struct check_issue *issue);

enum {
    CHECK_VALUES = 1,    /* expressions and their results */
    CHECK_ADDRESSES = 2, /* ip, otherinterfaces and nicips against other nodes and networks */
    CHECK_NICS = 4,
    CHECK_MACS = 8,
    CHECK_DEFINITIONS = 15,
    CHECK_REFERENCES = 16, /* things that a site may set up later, such as routes and scripts */
};

/* Runs the checks in "scope", a mask of CHECK_*, on each node. Undefined names are skipped. */
void check_nodes(struct db *db, const struct strlist *nodes, unsigned scope,
                 struct check_issues *issues);

void check_networks(struct db *db, struct check_issues *issues); /* also checks routes */
void check_groups(struct db *db, struct check_issues *issues);   /* also checks site.excludenodes */
/* Reports the nodes' postscripts that are missing, cannot run, or need xcatd. */
void check_scripts(struct db *db, const struct strlist *nodes, struct check_issues *issues);
/* Reports tables and site keys that Railyard stores but does not act on, and unreadable
 * synclists. */
void check_unenforced(struct db *db, struct check_issues *issues);

/* Reports what updatenode, makehosts, makedhcp or nodeset would refuse for "nodes" (sorted), and
 * which of their files are out of date. Call this after the other checks, because it omits errors
 * that they have reported. "whole" says that "nodes" is every node in the cluster. */
int check_commands(const struct db *db, const struct settings *settings,
                   const struct strlist *nodes, bool whole, struct check_issues *issues,
                   struct error *err);

/* Records on the database handle the problems that its pending change introduces. They are warnings
 * or, if "strict" is set, errors that prevent the commit. */
int check_change(struct db *db, bool strict, struct error *err);

/* Reports nodes that still use an image or a service node which the pending change removes or
 * renames. "note" is db_fault or db_warn; an image that is only a provmethod is always a
 * warning. */
void check_removals(struct db *db, void (*note)(struct db *db, const char *format, ...));

/* Adds a warning to the database handle for each new group or site key whose name is close to an
 * existing one. */
int check_typos(struct db *db, struct error *err);
