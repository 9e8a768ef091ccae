#include "tools/inventory/ansible.h"

#include <string.h>

#include "common/text.h"
#include "db/objects/describe.h"
#include "db/store/secrets.h"

#define PREFIX "railyard_"

/* Ansible evaluates a string from an inventory as a Jinja template unless it has this mark. Every
 * template has a brace, or changes its delimiters in a first line that starts with "#". */
static json_t *literal(const char *text)
{
    json_t *value = json_from_text(text);

    if (!json_is_string(value) || (!strchr(text, '{') && *text != '#'))
        return value;
    return json_must(json_pack("{so}", "__ansible_unsafe", value));
}

static void add_variable(json_t *variables, const char *node, const struct attr_line *line)
{
    char *name = xasprintf(PREFIX "%s", line->attribute);
    char *text = secrets_mask(line->field, node, line->text);

    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '_';
    if (line->nic && !json_object_get(variables, name))
        json_put(variables, name, json_object());
    if (line->nic)
        json_put(json_object_get(variables, name), line->nic, literal(text));
    else
        json_put(variables, name, literal(text));
    if (text_equal(line->attribute, "ip"))
        json_put(variables, "ansible_host", literal(text));
    free(name);
    free(text);
}

json_t *ansible_host_variables(struct db *db, const char *name)
{
    json_t *variables = json_must(json_object());
    struct attr_lines lines = { 0 };
    struct object node;

    object_open(&node, db, TYPE_NODE, name);
    object_describe(&node, &(struct view){ 0 }, &lines);
    FOR_EACH (line, &lines)
        if (line->text && !field_is_secret(line->field, name))
            add_variable(variables, name, line);
    free(lines.items);
    object_close(&node);
    return variables;
}

/* Returns a name that Ansible takes for a group, and that has no meaning of its own there. The
 * caller frees it. */
static char *group_name(const char *group)
{
    bool is_reserved = text_equal(group, "all") || text_equal(group, "ungrouped");
    char *name =
        xasprintf("%s%s", is_reserved || !strspn(group, TEXT_LETTERS) ? PREFIX : "", group);

    for (char *c = name; *c; c++)
        if (!strchr(TEXT_LETTERS TEXT_DIGITS, *c))
            *c = '_';
    return name;
}

static json_t *hosts_json(const struct strlist *nodes)
{
    return json_must(json_pack("{so}", "hosts", json_from_list(nodes)));
}

/* Merging two groups, or leaving one out, would send a play to other nodes than the user means. */
static int add_groups(json_t *inventory, const struct inventory_groups *groups, struct error *err)
{
    json_t *origins = json_must(json_object());
    int result = 0;

    for (size_t i = 0; result == 0 && i < groups->count; i++) {
        const struct inventory_group *group = &groups->items[i];
        char *name = group_name(group->name);
        const json_t *earlier = json_object_get(origins, name);

        if (earlier)
            result = error_set(err, ERR_INPUT,
                               "the groups %.200s and %.200s would both be %.200s in Ansible; "
                               "rename one with 'chdef -t group -o OLD -n NEW'",
                               groups->items[json_integer_value(earlier)].name, group->name, name);
        json_put(origins, name, json_integer((json_int_t)i));
        json_put(inventory, name, hosts_json(&group->members));
        free(name);
    }
    json_decref(origins);
    return result;
}

json_t *ansible_inventory(struct db *db, const struct strlist *nodes,
                          const struct inventory_groups *groups, struct error *err)
{
    json_t *inventory = json_must(json_pack("{so}", "all", hosts_json(nodes))), *variables;

    if (add_groups(inventory, groups, err) < 0) {
        json_decref(inventory);
        return NULL;
    }
    variables = json_must(json_object());
    FOR_EACH (node, nodes)
        json_put(variables, *node, ansible_host_variables(db, *node));
    json_put(inventory, "_meta", json_pack("{so}", "hostvars", variables));
    return inventory;
}
