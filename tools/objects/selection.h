/* selection.h - works out which objects the command line of lsdef, mkdef, chdef or rmdef refers
 * to. */
#pragma once

#include "db/objects/object.h"
#include "tools/cli/command.h"

#define TYPES_HELP "node (default), group, network, route, site, osimage, ..."

struct selection {
    bool has_type[TYPE_COUNT]; /* the types given with -t; the default is node */
    enum object_type type;     /* one of those types */
    size_t type_count;
    char *names; /* the names from -o and from the arguments, joined by commas, or NULL */
    struct {
        const char **items;
        size_t count;
    } assignments;
};

/* Reads the types and names from the command line. If "takes_values" is true, arguments of the form
 * ATTRIBUTE=VALUE go to "assignments". Free *selection even after a failure. */
int selection_parse(struct selection *selection, const struct arguments *arguments,
                    bool takes_values, struct error *err);
/* Selects every type but the two logs, which can be very long. */
void selection_take_all_types(struct selection *selection);
void selection_free(struct selection *selection);

/* Lists the given names in sorted order, whether or not such objects exist. "flags" are the RANGE_
 * flags with which a noderange is expanded. */
int selection_names(const struct selection *selection, struct db *db, enum object_type type,
                    unsigned flags, struct strlist *names, struct error *err);

/* Sorts the given names into the existing objects of each type ("found") and the names that match
 * no selected type ("missing"). */
int selection_find(const struct selection *selection, struct db *db, unsigned flags,
                   struct strlist found[TYPE_COUNT], struct strlist *missing, struct error *err);

/* Fails, naming the missing objects, if there are any. */
int selection_report_missing(const struct selection *selection, struct db *db,
                             const struct strlist *missing, struct error *err);

/* With -h, lists the attributes of the types given with -t, and the columns that store them. */
struct command;
int selection_print_attributes(const struct command *command, struct error *err);
