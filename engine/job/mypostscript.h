/* mypostscript.h - the variables that a site has added to its mypostscript.tmpl.
 *
 * xCAT fills that template in and runs the result as a shell script. Railyard reads only the
 * assignments from it, so that no value from a table is ever run. What the stock template sets
 * comes from variables.h, whether or not the site's copy has those lines. */
#pragma once

#include "common/pairs.h"
#include "db/objects/object.h"

enum template_part_kind {
    TEMPLATE_TEXT,
    TEMPLATE_VARIABLE, /* the value that a variable has at this line */
    TEMPLATE_STANDARD, /* the value that it has without the template */
    TEMPLATE_CELL,
};

struct template_assignment {
    const char *name;
    struct template_part {
        enum template_part_kind kind;
        const char *text; /* the text, or the variable's name */
        size_t cell;      /* an index into the template's cells */
    } * items;
    size_t count;
};

/* A #TABLE:...# reference. */
struct template_cell {
    struct field field;
    /* These columns select the row, and "$NODE" stands for the node's name in their values. With
     * none, the value is the node's own or inherited one. */
    struct pairs keys;
};

/* A zeroed struct is a template that adds nothing. */
struct mypostscript {
    struct {
        struct template_assignment *items;
        size_t count;
    } assignments;
    struct {
        struct template_cell *items;
        size_t count;
    } cells;
    struct strlist exported;
    struct strlist dumped;     /* the tables of the tabdump() lines */
    struct strlist unhonoured; /* "FILE:LINE: REASON" for each line that has no effect */
    struct pool pool;
};

/* Reads the template in INSTALL_DIR/postscripts. It is not an error if there is none. Call
 * mypostscript_free() afterwards, even after a failure. */
int mypostscript_read(struct mypostscript *template, const char *install_dir, struct error *err);
void mypostscript_free(struct mypostscript *template);

/* Appends the node's value for each of the template's cells to *values. */
int mypostscript_read_cells(const struct mypostscript *template, struct object *node,
                            struct strlist *values, struct error *err);

/* Makes the assignments to *variables, with the values from mypostscript_read_cells(). Fails if a
 * value is too long for an environment. */
int mypostscript_apply(const struct mypostscript *template, const struct strlist *values,
                       struct pairs *variables, struct error *err);
