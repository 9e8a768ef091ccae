#include "db/objects/cache.h"

#include "common/text.h"
#include "db/objects/object.h"

/* A string, parsed either as an expression or as a NIC column. */
struct parsed {
    struct expression *expression;
    struct nic_column column;
    UT_hash_handle hh;
};

struct cache {
    struct pool pool;
    struct group_chain *chains;
    struct parsed *expressions, *columns;
    struct row *const *hierarchy_row;
    const char *hierarchy_text;
    struct strlist hierarchy;
    struct membership *memberships;
    bool has_memberships;
    size_t edits_seen; /* the node edits that "memberships" already reflects */
    struct value_index *value_indexes;
    unsigned long value_indexes_version;
    struct attributes in_use[TYPE_COUNT];
    unsigned in_use_version[TYPE_COUNT];
};

static void free_memberships(struct cache *cache)
{
    for (struct membership *each = cache->memberships; each; each = each->hh.next)
        free(each->members.items);
    HASH_CLEAR(hh, cache->memberships);
}

static void free_value_indexes(struct cache *cache)
{
    for (struct value_index *index = cache->value_indexes; index; index = index->hh.next) {
        for (struct membership *each = index->by_value; each; each = each->hh.next)
            free(each->members.items);
        HASH_CLEAR(hh, index->by_value);
        pool_free(&index->pool);
    }
    HASH_CLEAR(hh, cache->value_indexes);
}

static void release(void *attachment)
{
    struct cache *cache = attachment;

    for (struct group_chain *each = cache->chains; each; each = each->hh.next)
        strlist_free(&each->groups);
    for (struct parsed *each = cache->expressions; each; each = each->hh.next)
        expression_free(each->expression);
    for (struct parsed *each = cache->columns; each; each = each->hh.next)
        nic_column_free(&each->column);
    HASH_CLEAR(hh, cache->chains);
    HASH_CLEAR(hh, cache->expressions);
    HASH_CLEAR(hh, cache->columns);
    free_memberships(cache);
    free_value_indexes(cache);
    strlist_free(&cache->hierarchy);
    pool_free(&cache->pool);
}

static struct cache *cache_of(struct db *db)
{
    return db_attachment(db, sizeof(struct cache), release);
}

struct group_chain *cached_group_chain(struct db *db, const char *groups)
{
    struct cache *cache = cache_of(db);
    struct group_chain *chain;

    if (!groups)
        groups = "";
    HASH_FIND_STR(cache->chains, groups, chain);
    if (chain)
        return chain;
    chain = pool_alloc(&cache->pool, sizeof(*chain));
    strlist_split(&chain->groups, groups, ",");
    strlist_drop_repeats(&chain->groups);
    HASH_ADD_KEYPTR(hh, cache->chains, groups, strlen(groups), chain);
    return chain;
}

const struct row *group_chain_row(struct db *db, struct group_chain *chain,
                                  const struct table *table, size_t nth)
{
    struct row *const **anchors = chain->anchors[table->index];

    if (!anchors) {
        anchors = pool_alloc(&cache_of(db)->pool, chain->groups.count * sizeof(*anchors));
        for (size_t i = 0; i < chain->groups.count; i++)
            anchors[i] = db_row_anchor(db, table, chain->groups.items[i]);
        chain->anchors[table->index] = anchors;
    }
    return *anchors[nth] ? row_first_enabled(*anchors[nth]) : NULL;
}

static struct parsed *remember(struct cache *cache, struct parsed **hash, const char *text)
{
    struct parsed *parsed = pool_alloc(&cache->pool, sizeof(*parsed));
    const char *key = pool_text(&cache->pool, text);

    HASH_ADD_KEYPTR(hh, *hash, key, strlen(key), parsed);
    return parsed;
}

const struct expression *cached_expression(struct db *db, const char *text, struct error *err)
{
    struct cache *cache = cache_of(db);
    struct expression *expression;
    struct parsed *parsed;

    HASH_FIND_STR(cache->expressions, text, parsed);
    if (parsed)
        return parsed->expression;
    expression = expression_compile(text, err);
    if (expression)
        remember(cache, &cache->expressions, text)->expression = expression;
    return expression;
}

const struct nic_column *cached_nic_column(struct db *db, const char *text, struct error *err)
{
    struct cache *cache = cache_of(db);
    struct nic_column column;
    struct parsed *parsed;

    HASH_FIND_STR(cache->columns, text, parsed);
    if (!parsed) {
        if (nic_column_parse(text, &column, err) < 0)
            return NULL;
        parsed = remember(cache, &cache->columns, text);
        parsed->column = column;
    }
    return &parsed->column;
}

bool cached_is_hierarchical(struct db *db, const char *column)
{
    struct cache *cache = cache_of(db);
    const struct row *row;
    const char *text;

    if (!cache->hierarchy_row)
        cache->hierarchy_row = db_row_anchor(db, type_table(TYPE_SITE), "hierarchicalattrs");
    row = row_first_enabled(*cache->hierarchy_row);
    text = row ? row->now.cells[SITE_VALUE] : NULL;
    if (text != cache->hierarchy_text) {
        strlist_free(&cache->hierarchy);
        strlist_split(&cache->hierarchy, text, ",");
        cache->hierarchy_text = text;
    }
    return text && strlist_has(&cache->hierarchy, column);
}

static bool is_in_use(struct db *db, const struct attribute *attribute)
{
    FOR_EACH (column_ref, &attribute->columns)
        if (!db_table_is_unused(db, column_ref->field.table))
            return true;
    return text_equal(attribute->name, "members"); /* members come from nodelist */
}

const struct attributes *attributes_in_use(struct db *db, enum object_type type)
{
    const struct attributes *all = type_attributes(type);
    struct cache *cache = cache_of(db);
    struct attributes *in_use = &cache->in_use[type];

    if (in_use->items && cache->in_use_version[type] == db_tables_begun(db))
        return in_use;
    cache->in_use_version[type] = db_tables_begun(db);
    *in_use = (struct attributes){ pool_alloc(&cache->pool, all->count * sizeof(*all->items)) };
    FOR_EACH (attribute, all)
        if (is_in_use(db, attribute))
            in_use->items[in_use->count++] = *attribute;
    return in_use;
}

static struct membership *membership_of(struct cache *cache, const char *group)
{
    struct membership *membership;

    HASH_FIND_STR(cache->memberships, group, membership);
    if (!membership) {
        membership = pool_alloc(&cache->pool, sizeof(*membership));
        HASH_ADD_KEYPTR(hh, cache->memberships, group, strlen(group), membership);
    }
    return membership;
}

static const struct strlist *groups_of(struct db *db, const struct row *node)
{
    return &cached_group_chain(db, node->now.cells && !row_is_disabled(node)
                                       ? node->now.cells[NODELIST_GROUPS]
                                       : NULL)
                ->groups;
}

static void add_member(struct db *db, struct row *node, bool is_late)
{
    const struct strlist *groups = groups_of(db, node);

    FOR_EACH (group, groups) {
        struct membership *membership = membership_of(cache_of(db), *group);

        *APPEND(&membership->members) = node;
        membership->is_stale = membership->is_stale || is_late;
    }
}

/* Brings the memberships up to date. A command may change many groups one after another, so only
 * the groups that each edit touched are recomputed. */
static struct cache *catch_up(struct db *db)
{
    const struct node_edits *edits = db_node_edits(db);
    struct cache *cache = cache_of(db);

    if (!cache->has_memberships) {
        const struct rows *nodes = db_rows(db, type_table(TYPE_NODE));

        FOR_EACH (node, nodes)
            add_member(db, *node, false);
        cache->edits_seen = edits->count;
        cache->has_memberships = true;
    }
    for (; cache->edits_seen < edits->count; cache->edits_seen++) {
        const struct node_edit *edit = &edits->items[cache->edits_seen];
        const struct group_chain *old = cached_group_chain(db, edit->old_groups);

        FOR_EACH (group, &old->groups)
            membership_of(cache, *group)->is_stale = true;
        add_member(db, edit->row, true);
    }
    return cache;
}

static const struct rows *tidy(struct db *db, struct membership *membership)
{
    struct rows *members = &membership->members, old = *members;

    if (!membership->is_stale)
        return members;
    rows_sort(&old);
    *members = (struct rows){ 0 };
    FOR_EACH (node, &old)
        if ((node == old.items || *node != node[-1]) &&
            strlist_has(groups_of(db, *node), membership->hh.key))
            *APPEND(members) = *node;
    free(old.items);
    membership->is_stale = false;
    return members;
}

struct membership *cached_memberships(struct db *db)
{
    struct cache *cache = catch_up(db);

    for (struct membership *each = cache->memberships; each; each = each->hh.next)
        (void)tidy(db, each);
    return cache->memberships;
}

const struct rows *cached_members(struct db *db, const char *group)
{
    static const struct rows none;
    struct membership *all = catch_up(db)->memberships, *found;

    HASH_FIND_STR(all, group, found);
    return found ? tidy(db, found) : &none;
}

struct value_index *cached_value_index(struct db *db, const char *key)
{
    struct cache *cache = cache_of(db);
    struct value_index *index;

    if (cache->value_indexes_version != db_version(db))
        free_value_indexes(cache);
    cache->value_indexes_version = db_version(db);
    HASH_FIND_STR(cache->value_indexes, key, index);
    if (!index) {
        index = pool_alloc(&cache->pool, sizeof(*index));
        key = pool_text(&cache->pool, key);
        HASH_ADD_KEYPTR(hh, cache->value_indexes, key, strlen(key), index);
    }
    return index;
}
