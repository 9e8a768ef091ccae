#include "postscripts/network/persist/netplan_files.h"

#include <string.h>
#include <yaml.h>

#include "common/text.h"
#include "common/wire/frame.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"

struct netplan_file {
    char *path;
    yaml_document_t document;
    bool loaded, changed;
};

struct netplan_files {
    struct netplan_file *items;
    size_t count;
};

struct netplan_definitions {
    struct netplan_definition {
        struct netplan_file *file;
        yaml_node_t *node;
        const char *section;
    } * items;
    size_t count;
};

static const char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static yaml_node_pair_t *pair_in(struct netplan_file *file, const yaml_node_t *mapping,
                                 const char *key)
{
    if (mapping && mapping->type == YAML_MAPPING_NODE)
        for (yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
             pair < mapping->data.mapping.pairs.top; pair++)
            if (text_equal(text_of(yaml_document_get_node(&file->document, pair->key)), key))
                return pair;
    return NULL;
}

static yaml_node_t *value_in(struct netplan_file *file, const yaml_node_t *mapping, const char *key)
{
    const yaml_node_pair_t *pair = pair_in(file, mapping, key);

    return pair ? yaml_document_get_node(&file->document, pair->value) : NULL;
}

static void add_once(struct netplan_definitions *found, struct netplan_definition definition)
{
    FOR_EACH (known, found)
        if (known->node == definition.node)
            return;
    *APPEND(found) = definition;
}

/* Replaces each mapping in the list by its values for the key. There can be several, because
 * netplan merges repeated keys. Each node is listed only once, because aliases could otherwise
 * repeat it without limit. */
static void descend(struct netplan_definitions *mappings, const char *key)
{
    struct netplan_definitions values = { 0 };

    FOR_EACH (outer, mappings) {
        yaml_document_t *document = &outer->file->document;

        if (!outer->node || outer->node->type != YAML_MAPPING_NODE)
            continue;
        for (const yaml_node_pair_t *pair = outer->node->data.mapping.pairs.start;
             pair < outer->node->data.mapping.pairs.top; pair++)
            if (text_equal(text_of(yaml_document_get_node(document, pair->key)), key))
                add_once(&values, (struct netplan_definition){
                                      outer->file, yaml_document_get_node(document, pair->value),
                                      outer->section });
    }
    free(mappings->items);
    *mappings = values;
}

/* Finds all definitions of the id. The caller frees "items". */
static struct netplan_definitions definitions_of(struct netplan_files *files, const char *id)
{
    struct netplan_definitions found = { 0 };

    FOR_EACH (file, files) {
        for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++) {
            const char *section = link_ops(kind)->netplan.section;
            struct netplan_definitions level = { 0 };

            if (!section)
                continue;

            *APPEND(&level) =
                (struct netplan_definition){ file, yaml_document_get_root_node(&file->document),
                                             section };
            descend(&level, "network");
            descend(&level, section);
            descend(&level, id);
            FOR_EACH (definition, &level)
                *APPEND(&found) = *definition;
            free(level.items);
        }
    }
    return found;
}

static int load(struct netplan_file *file, struct error *err)
{
    yaml_parser_t parser;
    char *text;

    if (textfile_read(file->path, &text, err) < 0)
        return -1;
    if (!yaml_parser_initialize(&parser))
        out_of_memory();
    yaml_parser_set_input_string(&parser, (const unsigned char *)(text ? text : ""),
                                 text ? strlen(text) : 0);
    file->loaded = yaml_parser_load(&parser, &file->document);
    if (!file->loaded)
        error_set(err, ERR_INPUT, "%s:%zu: %s", file->path, parser.problem_mark.line + 1,
                  parser.problem ? parser.problem : "not YAML");
    yaml_parser_delete(&parser);
    free(text);
    return file->loaded ? 0 : -1;
}

struct netplan_files *netplan_files_load(struct error *err)
{
    struct netplan_files *files = xcalloc(1, sizeof(*files));
    struct strlist paths = { 0 };
    int result = 0;

    textfile_match(NETPLAN_DIR "/*.yaml", &paths);
    FOR_EACH (path, &paths) {
        if (result == 0 && !text_equal(*path, NETPLAN_OWN_FILE)) {
            struct netplan_file *file = APPEND(files);

            file->path = xstrdup(*path);
            result = load(file, err);
        }
    }
    strlist_free(&paths);
    if (result == 0)
        return files;
    netplan_files_free(files);
    return NULL;
}

void netplan_files_free(struct netplan_files *files)
{
    if (!files)
        return;
    FOR_EACH (file, files) {
        if (file->loaded)
            yaml_document_delete(&file->document);
        free(file->path);
    }
    free(files->items);
    free(files);
}

const char *netplan_files_section(struct netplan_files *files, const char *id)
{
    struct netplan_definitions found = definitions_of(files, id);
    const char *section = found.count ? found.items->section : NULL;

    free(found.items);
    return section;
}

static bool matches_many(struct netplan_file *file, const yaml_node_t *definition)
{
    const yaml_node_t *match = value_in(file, definition, "match");
    const char *name = text_of(value_in(file, match, "name"));

    return match && !value_in(file, definition, "set-name") &&
           !value_in(file, match, "macaddress") && (!name || strpbrk(name, "*?["));
}

bool netplan_files_match_many(struct netplan_files *files, const char *id)
{
    struct netplan_definitions found = definitions_of(files, id);
    bool many = false;

    FOR_EACH (definition, &found)
        many = many || matches_many(definition->file, definition->node);
    free(found.items);
    return many;
}

static void remove_key(struct netplan_file *file, yaml_node_t *mapping, const char *key)
{
    for (yaml_node_pair_t *pair; mapping && (pair = pair_in(file, mapping, key));) {
        memmove(pair, pair + 1, (size_t)(--mapping->data.mapping.pairs.top - pair) * sizeof(*pair));
        file->changed = true;
    }
}

/* True if the definition is used elsewhere through a YAML alias, or merges another one in with
 * "<<". */
static bool is_shared(struct netplan_file *file, const yaml_node_t *definition)
{
    int uses = 0;

    for (const yaml_node_t *node = file->document.nodes.start; node < file->document.nodes.top;
         node++)
        if (node->type == YAML_MAPPING_NODE)
            for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
                 pair < node->data.mapping.pairs.top; pair++)
                uses += yaml_document_get_node(&file->document, pair->value) == definition;
    return uses > 1 || pair_in(file, definition, "<<");
}

static void release(struct netplan_file *file, yaml_node_t *definition,
                    const struct profile *profile)
{
    static const char *const keys[] = { "addresses",      "gateway4", "gateway6", "routes",
                                        "routing-policy", "dhcp4",    "dhcp6" };

    for (size_t i = 0; !profile->foreign && i < ARRAY_LENGTH(keys); i++)
        remove_key(file, definition, keys[i]);
    if (profile->link.mtu) /* otherwise a file that sorts after ours would win */
        remove_key(file, definition, "mtu");
    if (profile_is_virtual(profile)) {
        remove_key(file, definition, "interfaces");
        remove_key(file, definition, "parameters");
    }
}

int netplan_files_release(struct netplan_files *files, const char *id,
                          const struct profile *profile, struct error *err)
{
    struct netplan_definitions found = definitions_of(files, id);
    int result = 0;

    FOR_EACH (definition, &found) {
        if (result == 0 && is_shared(definition->file, definition->node))
            result = error_set(err, ERR_REFUSED,
                               "%s shares the definition of %s with another through a YAML alias; "
                               "replace the alias with a copy of the definition",
                               definition->file->path, id);
        if (result == 0)
            release(definition->file, definition->node, profile);
    }
    free(found.items);
    return result;
}

static int collect(void *text, unsigned char *bytes, size_t size)
{
    buffer_add(text, bytes, size);
    return 1;
}

/* Saves a copy of a file that is about to lose settings and all of its comments. An earlier copy is
 * never overwritten. */
static int keep_original(const struct netplan_file *file, struct config_edits *edits,
                         struct error *err)
{
    char *copy = xasprintf(WIRE_NODE_DIR "/netplan/%s", basename(file->path)), *text = NULL;
    int result = sysfs_exists("%s", copy) ? 0 : textfile_read(file->path, &text, err);

    if (text)
        result = edits_ensure_inert_file(edits, copy, text, 0600, err);
    free(text);
    free(copy);
    return result;
}

static int store(struct netplan_file *file, struct config_edits *edits, struct error *err)
{
    struct buffer text = { 0 };
    yaml_emitter_t emitter;
    int result;

    if (!yaml_emitter_initialize(&emitter))
        out_of_memory();
    yaml_emitter_set_output(&emitter, collect, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    file->loaded = false; /* dumping frees the document */
    if (yaml_emitter_dump(&emitter, &file->document) && yaml_emitter_close(&emitter) &&
        yaml_emitter_flush(&emitter))
        result = edits_ensure_file(edits, file->path, buffer_text(&text), 0600,
                                   (struct ifname){ 0 }, err);
    else
        result = error_set(err, ERR_SYSTEM, "cannot write %s as YAML", file->path);
    yaml_emitter_delete(&emitter);
    buffer_free(&text);
    return result;
}

int netplan_files_store(struct netplan_files *files, struct config_edits *edits, struct error *err)
{
    FOR_EACH (file, files)
        if (file->changed && (keep_original(file, edits, err) < 0 || store(file, edits, err) < 0))
            return -1;
    return 0;
}
