/*
 * Applies equality delete files. Those with the same key columns are gathered, and the data file's
 * keys are then read once; if they outgrow the budget, that is done for one part after another.
 */
#include "scan/deletes.h"

#define GATHERED_BYTES (64 * MIB)
#define CACHE_BYTES (64 * MIB)

/* The keys of a delete file, or of a part of a large one. */
struct key_set {
    struct refcount refs;
    struct arena arena;
    struct map keys;
};

/* The delete files that have the same key columns, as they apply to one data file. */
struct matcher {
    const struct table_access *table;
    const struct stored_file *file;
    struct row_mask *mask;

    const struct file_details *columns; /* equality_ids */
    struct arena arena;
    struct type type; /* the key columns, in the structs that hold them */
    struct column batch;
    const struct column **key_columns; /* in `batch` */
    struct buffer key;

    VECTOR(const struct key_set *) gathered;
    size_t gathered_bytes;
};

static void key_set_unref(const void *object)
{
    struct key_set *set = (void *)object;
    if (!refcount_drop(&set->refs))
        return;
    map_free(&set->keys);
    arena_free(&set->arena);
    free(set);
}
DEFINE_AUTO(key_set_unref)

static struct object_cache cache = OBJECT_CACHE(key_set_unref, CACHE_BYTES);

static size_t key_set_bytes(const struct key_set *set)
{
    return set->arena.bytes + set->keys.capacity * sizeof(struct map_entry);
}

static void drop_gathered(struct matcher *matcher)
{
    while (matcher->gathered.count)
        key_set_unref(matcher->gathered.items[--matcher->gathered.count]);
    matcher->gathered_bytes = 0;
}

static void matcher_free(struct matcher *matcher)
{
    drop_gathered(matcher);
    free(matcher->gathered.items);
    buffer_free(&matcher->key);
    column_free(&matcher->batch);
    arena_free(&matcher->arena);
}

/*
 * The schema in which a field is widest. It may have been dropped since, or rolled back. A schema
 * that gives its id an unrelated type, as replacing the table does, has no say.
 */
static const struct schema *schema_with_widest(const struct table_access *table, int32_t id)
{
    const struct metadata *metadata = table->version->metadata;
    const struct schema *widest = schema_find_id(table->schema, id)      ? table->schema
                                  : schema_find_id(metadata->schema, id) ? metadata->schema
                                                                         : NULL;
    for (size_t i = metadata->schemas.count; i-- > 0;) {
        const struct schema *schema = metadata->schemas.items[i];
        const struct field *field = schema_find_id(schema, id);
        const struct type *known = widest ? &schema_find_id(widest, id)->type : NULL;
        if (field &&
            (!known || (type_promotes_to(known, &field->type) && !type_equal(known, &field->type))))
            widest = schema;
    }
    return widest;
}

/* Adds a field of `from` to `type`, with the structs above it. False if it is in a list or map. */
static bool add_key_field(struct matcher *matcher, struct type *type, const struct type *from,
                          int32_t id)
{
    if (type->kind != TYPE_STRUCT || from->kind != TYPE_STRUCT)
        return false;
    for (size_t i = 0; i < from->field_count; i++) {
        const struct field *field = &from->fields[i];
        if (field->id != id && !type_find_id(&field->type, id))
            continue;
        if (!type->fields)
            type->fields =
                ARENA_NEW(&matcher->arena, struct field, matcher->columns->equality_count);
        int index = type_index_of_id(type, field->id);
        if (index < 0) {
            index = (int)type->field_count++;
            type->fields[index] = *field;
            type->fields[index].required = false;
            if (field->id != id)
                type->fields[index].type = (struct type){.kind = TYPE_STRUCT};
        }
        if (field->id == id)
            return !type_is_nested(&field->type);
        return add_key_field(matcher, &type->fields[index].type, &field->type, id);
    }
    return false;
}

static int matcher_begin(struct matcher *matcher, const struct data_file *deletes,
                         struct error *err)
{
    const struct file_details *columns = matcher->columns = deletes->details;
    if (!columns->equality_count || columns->equality_count > LIMIT_COLUMNS)
        return error_set(err, EIO, "the delete file %s has no usable equality ids", deletes->path);
    matcher->type.kind = TYPE_STRUCT;
    for (size_t i = 0; i < columns->equality_count; i++) {
        int32_t id = columns->equality_ids[i];
        const struct schema *schema = schema_with_widest(matcher->table, id);
        if (!schema)
            return error_set(err, EIO, "%s deletes by field %d, which no schema has", deletes->path,
                             id);
        if (!add_key_field(matcher, &matcher->type, &schema->root, id))
            return error_set(err, ENOTSUP,
                             "%s deletes by field %d, which is nested or in a list or map",
                             deletes->path, id);
    }
    column_init(&matcher->batch, &matcher->type);
    matcher->key_columns =
        ARENA_NEW(&matcher->arena, const struct column *, columns->equality_count);
    return 0;
}

static int next_batch(struct matcher *matcher, struct stored_rows *rows, struct error *err)
{
    int more = stored_rows_next(rows, &matcher->batch, err);
    for (size_t i = 0; more > 0 && i < matcher->columns->equality_count; i++)
        matcher->key_columns[i] =
            column_find_id(&matcher->batch, matcher->columns->equality_ids[i]);
    return more;
}

/* Valid until the next one. */
static struct slice key_of_row(struct matcher *matcher, size_t row)
{
    matcher->key.size = 0;
    for (size_t i = 0; i < matcher->columns->equality_count; i++)
        column_add_key(&matcher->key, matcher->key_columns[i], row);
    return buffer_slice(&matcher->key);
}

/* Makes one set, which borrows their keys, of those that are cheaper to copy than to look up in. */
static size_t merge_small_sets(const struct matcher *matcher, struct map *merged,
                               const struct map **maps)
{
    size_t count = 0;
    for (size_t i = 0; i < matcher->gathered.count; i++) {
        const struct map *keys = &matcher->gathered.items[i]->keys;
        if (matcher->gathered.count == 1 || (int64_t)keys->count > matcher->mask->row_count) {
            maps[count++] = keys;
            continue;
        }
        size_t cursor = 0;
        for (const struct map_entry *entry; (entry = map_next(keys, &cursor));)
            map_put(merged, entry->key, entry->value);
    }
    if (merged->count)
        maps[count++] = merged;
    return count;
}

static int mark_gathered(struct matcher *matcher, struct error *err)
{
    SCOPED(map_free) struct map merged = {0};
    AUTO(free) const struct map **maps = mem_zalloc(matcher->gathered.count, sizeof(*maps));
    size_t map_count = merge_small_sets(matcher, &merged, maps);
    SCOPED(stored_rows_free) struct stored_rows rows = {0};
    if (stored_rows_begin(&rows, matcher->file, &matcher->type, err) < 0)
        return -1;
    int more = 0;
    while (map_count && (more = next_batch(matcher, &rows, err)) > 0) {
        for (size_t row = 0; row < matcher->batch.length; row++) {
            int64_t position = rows.first_row + (int64_t)row;
            if (row_mask_has(matcher->mask, position))
                continue;
            struct slice key = key_of_row(matcher, row);
            for (size_t i = 0; i < map_count; i++)
                if (map_get(maps[i], key))
                    row_mask_set(matcher->mask, position);
        }
    }
    drop_gathered(matcher);
    return more;
}

/* Takes over the reference. */
static int gather(struct matcher *matcher, const struct key_set *set, struct error *err)
{
    VECTOR_PUSH(&matcher->gathered, set);
    matcher->gathered_bytes += key_set_bytes(set);
    return matcher->gathered_bytes < GATHERED_BYTES ? 0 : mark_gathered(matcher, err);
}

static void add_batch_keys(struct matcher *matcher, struct key_set *set)
{
    for (size_t row = 0; row < matcher->batch.length; row++) {
        struct slice key = key_of_row(matcher, row);
        map_put(&set->keys, arena_slice(&set->arena, key), set);
    }
}

static int read_keys(struct matcher *matcher, const struct data_file *deletes,
                     struct slice cache_key, struct error *err)
{
    SCOPED(stored_file_close) struct stored_file file = {0};
    SCOPED(stored_rows_free) struct stored_rows rows = {0};
    if (stored_file_open(&file, matcher->table, deletes, NULL, err) < 0 ||
        stored_rows_begin(&rows, &file, &matcher->type, err) < 0)
        return -1;
    for (size_t i = 0; i < matcher->columns->equality_count; i++)
        if (!stored_file_has(&file, matcher->columns->equality_ids[i]))
            return error_set(err, EIO, "%s deletes by field %d, but does not have it",
                             deletes->path, matcher->columns->equality_ids[i]);

    AUTO(key_set_unref) struct key_set *set = NEW(struct key_set);
    bool whole = true;
    int more;
    while ((more = next_batch(matcher, &rows, err)) > 0) {
        add_batch_keys(matcher, set);
        if (key_set_bytes(set) < GATHERED_BYTES)
            continue;
        if (gather(matcher, TAKE(set), err) < 0)
            return -1;
        set = NEW(struct key_set);
        whole = false;
    }
    if (more < 0)
        return -1;
    if (whole)
        object_cache_put(&cache, cache_key, set, key_set_bytes(set));
    return gather(matcher, TAKE(set), err);
}

static int gather_file(struct matcher *matcher, const struct data_file *deletes, struct error *err)
{
    SCOPED(buffer_free) struct buffer key = {0};
    file_cache_key(&key, matcher->table->version, deletes->path);
    type_write_text(&key, &matcher->type);
    buffer_add(&key, matcher->columns->equality_ids,
               matcher->columns->equality_count * sizeof(int32_t));
    const struct key_set *set = object_cache_get(&cache, buffer_slice(&key));
    return set ? gather(matcher, set, err) : read_keys(matcher, deletes, buffer_slice(&key), err);
}

static bool same_columns(const struct file_details *a, const struct file_details *b)
{
    return a->equality_count == b->equality_count &&
           memcmp(a->equality_ids, b->equality_ids, a->equality_count * sizeof(int32_t)) == 0;
}

int equality_deletes_mark(const struct table_access *table, const struct stored_file *file,
                          const struct file_list *deletes, struct row_mask *mask, struct error *err)
{
    SCOPED(file_list_free) struct file_list left = {0};
    for (size_t i = 0; i < deletes->count; i++)
        if (deletes->items[i]->content == CONTENT_EQUALITY_DELETES)
            VECTOR_PUSH(&left, deletes->items[i]);

    while (left.count) {
        SCOPED(matcher_free) struct matcher matcher = {.table = table, .file = file, .mask = mask};
        if (matcher_begin(&matcher, left.items[0], err) < 0)
            return -1;
        size_t others = 0;
        for (size_t i = 0; i < left.count; i++) {
            if (!same_columns(matcher.columns, left.items[i]->details))
                left.items[others++] = left.items[i];
            else if (gather_file(&matcher, left.items[i], err) < 0)
                return -1;
        }
        left.count = others;
        if (mark_gathered(&matcher, err) < 0)
            return -1;
    }
    return 0;
}
