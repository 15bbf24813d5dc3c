#include "view/feed.h"

#include "view/changed_rows.h"

struct feed_position feed_position_of(const struct snapshot *snapshot, const struct schema *schema)
{
    return snapshot ? (struct feed_position){snapshot_ref(snapshot), schema_ref(schema)}
                    : (struct feed_position){0};
}

void feed_position_free(struct feed_position *position)
{
    if (position->snapshot)
        snapshot_unref(position->snapshot);
    schema_unref(position->schema);
    *position = (struct feed_position){0};
}

/* A fast-forward, or several commits in one write of the metadata, has heads that no log shows. */
static void add_way(struct feed_route *route, const struct metadata *metadata, snapshot_id *from,
                    const struct snapshot *to)
{
    if (!to || to->id == *from)
        return;
    size_t length = 1;
    const struct snapshot *first = to;
    /* The bound is for damaged metadata, in which parents could form a circle. */
    for (; first && first->replaced_id != *from && length <= metadata->snapshots.count; length++)
        first = metadata_snapshot(metadata, first->replaced_id);
    if (!first || first->replaced_id != *from)
        length = 1;
    *from = to->id;
    for (size_t i = 0; i < length; i++)
        VECTOR_PUSH(&route->heads, NO_SNAPSHOT);
    for (size_t i = 1; i <= length; i++, to = metadata_snapshot(metadata, to->replaced_id))
        route->heads.items[route->heads.count - i] = to->id;
}

/* The log has what parents do not tell: other engines roll back by moving `main`. */
void feed_route_find(struct feed_route *route, const struct metadata *metadata, snapshot_id from)
{
    const struct snapshot_log_entry *log = metadata->snapshot_log.items;
    size_t count = metadata->snapshot_log.count, next = count;
    if (!metadata->current || metadata->current->id == from)
        return;
    while (next && log[next - 1].snapshot != from)
        next--;
    if (!next && from != NO_SNAPSHOT)
        next = count;
    for (; next < count; next++)
        add_way(route, metadata, &from, metadata_snapshot(metadata, log[next].snapshot));
    add_way(route, metadata, &from, metadata->current);
}

static void print_lines(const void *start, struct buffer *out, const struct column *batch)
{
    SCOPED(buffer_free) struct buffer rows = {0};
    render_rows(&rows, ROWS_JSONL, batch);
    for (struct slice rest = buffer_slice(&rows); rest.size;) {
        size_t size = (size_t)((const char *)memchr(rest.data, '\n', rest.size) - rest.data);
        buffer_add_text(out, start);
        buffer_add(out, rest.data, size);
        buffer_add_slice(out, SLICE("}\n"));
        rest = slice_after(rest, size + 1);
    }
}

/* The differences of two snapshots, in the columns of `schema`, as changes of the commit `id`. */
static int send_changes(const struct table_version *version, const struct snapshot *before,
                        const struct snapshot *after, const struct schema *schema, snapshot_id id,
                        struct sink sink, struct error *err)
{
    AUTO(table_version_unref)
    const struct table_version *bound = table_version_for_schema(version, schema);
    AUTO(selection_unref) const struct selection *all = selection_of_all(schema);
    AUTO(changed_rows_free)
    struct changed_rows *rows = changed_rows_load(bound, before, after, all, err);
    for (enum side side = SIDE_BEFORE; rows && side <= SIDE_AFTER; side++) {
        AUTO(free)
        char *start =
            mem_printf("{\"snapshot-id\":%s,\"change\":\"%s\",\"row\":", snapshot_id_text(id).text,
                       side == SIDE_AFTER ? "added" : "removed");
        const struct row_printer printer = {.print = print_lines, .context = start};
        if (changed_rows_render(rows, side, printer, sink, err) < 0)
            return -1;
    }
    return rows ? 0 : -1;
}

struct reshaping {
    const struct metadata *metadata;
    const struct snapshot *before, *after;
};

/* Whether the files that the two snapshots share cannot hold values of the field. */
static bool is_new_field(const struct reshaping *step, const struct field *field)
{
    if (field->initial_default || step->after->parent_id != step->before->id)
        return false;
    const struct schema *checked = NULL;
    for (size_t i = 0; i < step->metadata->snapshots.count; i++) {
        const struct snapshot *earlier = step->metadata->snapshots.items[i];
        if (earlier->id == step->before->id || earlier->id == step->after->id)
            break;
        const struct schema *schema = metadata_schema_of(step->metadata, earlier);
        if (schema != checked && schema_find_id(checked = schema, field->id))
            return false;
    }
    return true;
}

/* Whether each old row reads as it did, but for new fields that are null. */
static bool keeps_rows(const struct reshaping *step, const struct type *old, const struct type *new)
{
    if (!type_is_nested(old) || old->kind != new->kind)
        return !type_is_nested(old) && type_promotes_to(old, new) &&
               (old->kind != TYPE_FLOAT || new->kind == TYPE_FLOAT); /* a double has more digits */
    size_t kept = 0;
    for (size_t i = 0; i < new->field_count; i++) {
        const struct field *field = &new->fields[i];
        int index = type_index_of_id(old, field->id);
        kept += index >= 0;
        if (index < 0 ? !is_new_field(step, field)
                      : !text_equal(field->name, old->fields[index].name) ||
                            !keeps_rows(step, &old->fields[index].type, &field->type))
            return false;
    }
    return kept == old->field_count;
}

int feed_render(const struct table_version *version, struct feed_position before,
                struct feed_position after, struct sink sink, struct error *err)
{
    snapshot_id id = after.snapshot->id;
    const struct reshaping step = {version->metadata, before.snapshot, after.snapshot};
    if (before.snapshot && !keeps_rows(&step, &before.schema->root, &after.schema->root)) {
        /* Every row reads differently now, so every row goes and comes back. */
        if (send_changes(version, before.snapshot, NULL, before.schema, id, sink, err) < 0)
            return -1;
        before.snapshot = NULL;
    }
    if (send_changes(version, before.snapshot, after.snapshot, after.schema, id, sink, err) < 0)
        return -1;
    AUTO(free)
    char *line =
        mem_printf("{\"snapshot-id\":%s,\"change\":\"commit\"}\n", snapshot_id_text(id).text);
    return sink_write(sink, slice_of(line), err);
}
