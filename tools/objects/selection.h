/* selection.h - which objects a command line of lsdef, mkdef, chdef or rmdef means. */
#pragma once

#include "db/objects/object.h"
#include "tools/cli/command.h"

#define TYPES_HELP "node (default), group, network, route, site, osimage"

struct selection {
    bool has_type[TYPE_COUNT]; /* from -t; without it, node */
    enum object_type type;     /* one of those */
    size_t type_count;
    char *names; /* -o and the words that are not ATTRIBUTE=VALUE, joined by commas; or NULL */
    struct {
        const char **items;
        size_t count;
    } assignments;
};

/* With "takes_values", words may be ATTRIBUTE=VALUE. Free *selection after a failure too. */
int selection_parse(struct selection *selection, const struct arguments *arguments,
                    bool takes_values, struct error *err);
void selection_take_all_types(struct selection *selection);
void selection_free(struct selection *selection);

/* The names given, sorted, whether or not such objects exist. "flags" are for a noderange. */
int selection_names(const struct selection *selection, struct db *db, enum object_type type,
                    unsigned flags, struct strlist *names, struct error *err);

/* Parts them into the objects of each type that exist, and the names that no type has. */
int selection_find(const struct selection *selection, struct db *db, unsigned flags,
                   struct strlist found[TYPE_COUNT], struct strlist *missing, struct error *err);

/* Fails, naming the missing objects, if there are any. */
int selection_report_missing(const struct selection *selection, struct db *db,
                             const struct strlist *missing, struct error *err);

/* With -h, lists the attributes of the types given with -t, and the columns that store them. */
struct command;
int selection_print_attributes(const struct command *command, struct error *err);
