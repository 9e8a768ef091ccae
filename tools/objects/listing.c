#include "tools/objects/listing.h"

#include <string.h>

#include "common/text.h"
#include "db/formats/stanza.h"
#include "tools/output/json.h"

static const char *origin_type(const struct object *object, const struct attr_line *entry,
                               const struct value_origin *source)
{
    if (type_owns_table(TYPE_OSIMAGE, entry->field.table))
        return type_name(TYPE_OSIMAGE);
    if (text_equal(source->origin_name, object->name))
        return type_name(object->type);
    return text_equal(source->origin_name, DEFAULTS_NAME) ? "defaults" : type_name(TYPE_GROUP);
}

static void add_origins(struct buffer *out, const struct object *object,
                        const struct attr_line *entry)
{
    for (const struct value_origin *source = entry->sources; source; source = source->next) {
        buffer_add_text(out, source == entry->sources ? "  # " : "; ");
        if (entry->sources->next)
            buffer_printf(out, "%s ", source->text);
        buffer_printf(out, "from %s %s", origin_type(object, entry, source), source->origin_name);
        if (source->evaluated)
            buffer_printf(out, " by %s", source->stored);
    }
}

static void add_lines(struct listing *listing, const struct object *object,
                      const struct attr_lines *entries)
{
    struct buffer *out = &listing->out;
    bool compact = listing->format == FORMAT_COMPACT;

    if (!compact && listing->with_types)
        buffer_printf(out, "Object name: %s  (%s)\n", object->name, type_name(object->type));
    else if (!compact)
        buffer_printf(out, "Object name: %s\n", object->name);
    FOR_EACH (entry, entries) {
        if (compact)
            buffer_add_text(out, object->name);
        buffer_add_text(out, compact ? ": " : "    ");
        attr_line_add_name(out, entry);
        buffer_add_char(out, '=');
        buffer_add_text(out, entry->text ? entry->text : "");
        if (listing->with_tables)
            buffer_printf(out, "\t\t(Table:%s - Key:%s - Column:%s)", entry->field.table->name,
                          entry->field.table->columns[0], field_name(entry->field));
        if (listing->with_origin)
            add_origins(out, object, entry);
        buffer_add_char(out, '\n');
    }
}

static json_t *origins_json(const struct object *object, const struct attr_line *entry)
{
    json_t *origins = json_array();

    for (const struct value_origin *source = entry->sources; source; source = source->next) {
        json_t *origin = json_object();

        json_put_text(origin, "type", origin_type(object, entry, source));
        json_put_text(origin, "name", source->origin_name);
        json_put_text(origin, "value", source->text);
        json_put_text(origin, "expression", source->evaluated ? source->stored : NULL);
        json_push(origins, origin);
    }
    return origins;
}

/* Prints an object as JSON. If "entries" is NULL, it prints only the name and the type. */
static void print_json(struct listing *listing, const struct object *object,
                       const struct attr_lines *entries, const struct attr_lines *of_image)
{
    json_t *line = json_object(), *values, *origins = NULL;

    json_put_text(line, "name", object->name);
    json_put_text(line, "type", type_name(object->type));
    if (entries) {
        json_put(line, "attributes", values = json_object());
        if (listing->with_origin)
            json_put(line, "origins", origins = json_object());
        FOR_EACH (entry, entries) {
            attr_line_add_name(&listing->out, entry);
            json_put_text(values, listing->out.data, entry->text);
            if (origins)
                json_put(origins, listing->out.data, origins_json(object, entry));
            buffer_truncate(&listing->out, 0);
        }
    }
    if (of_image && of_image->count) {
        json_put(line, "osimage", values = json_object());
        FOR_EACH (entry, of_image)
            json_put_text(values, entry->attribute, entry->text);
    }
    json_print_line(line);
}

/* Opens the node's osimage as *image and lists its attributes. The entries are valid until *image
 * is closed. */
static void describe_image(struct object *node, struct object *image, struct attr_lines *entries)
{
    const char *name = object_text(node, attribute_named(TYPE_NODE, "provmethod"), NULL);

    if (!name || !object_exists(node->db, TYPE_OSIMAGE, name)) {
        db_warn(node->db, "%s: its provmethod is not the name of an osimage", node->name);
        return;
    }
    object_open(image, node->db, TYPE_OSIMAGE, name);
    object_describe(image, &(struct view){ 0 }, entries);
}

static void add_details(struct listing *listing, struct object *object, const struct view *view)
{
    struct attr_lines entries = { 0 }, of_image = { 0 };
    struct object image = { 0 };

    object_describe(object, view, &entries);
    if (listing->with_image && object->type == TYPE_NODE)
        describe_image(object, &image, &of_image);
    if (listing->json) {
        print_json(listing, object, &entries, &of_image);
    } else if (listing->format == FORMAT_STANZA) {
        buffer_add_text(&listing->out, listing->printed ? "" : STANZA_FILE_TITLE);
        stanza_write(&listing->out, object, &entries);
    } else {
        FOR_EACH (entry, &of_image)
            *APPEND(&entries) = *entry;
        add_lines(listing, object, &entries);
    }
    free(of_image.items);
    free(entries.items);
    object_close(&image);
}

void listing_print(struct listing *listing, enum object_type type, const char *name,
                   const struct view *view)
{
    struct object object;
    struct error unread;

    object_open(&object, listing->db, type, name);
    if (listing->format != FORMAT_NAMES && listing->format != FORMAT_NAMES_NARROW)
        add_details(listing, &object, view);
    else if (listing->json)
        print_json(listing, &object, NULL, NULL);
    else
        buffer_printf(&listing->out, "%s %s(%s)\n", name,
                      listing->format == FORMAT_NAMES ? " " : "", type_name(type));
    object_close(&object);
    listing->printed |= listing->out.length > 0;
    if (db_status(listing->db, &unread) == 0)
        fputs(buffer_text(&listing->out), stdout);
    buffer_truncate(&listing->out, 0);
}

void listing_free(struct listing *listing)
{
    buffer_free(&listing->out);
}
