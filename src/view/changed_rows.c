/* added.csv and removed.csv: the changed rows of one side, less those that the other has too. */
#include "base/limits.h"
#include "view/changes.h"
#include "view/difference.h"
#include "view/row_stream.h"

#define DIFFERENCE_BYTES (64 * MIB)

struct key_feed {
    struct difference *difference;
    int (*add)(struct difference *difference, struct slice key, struct error *err);
    struct buffer key;
};

static int feed_batch(void *context, const struct column *batch, struct error *err)
{
    struct key_feed *feed = context;
    for (size_t row = 0; row < batch->length; row++) {
        feed->key.size = 0;
        column_add_key(&feed->key, batch, row);
        if (feed->add(feed->difference, buffer_slice(&feed->key), err) < 0)
            return -1;
    }
    return 0;
}

static int feed_keys(struct key_feed feed, const struct row_selection *rows, struct error *err)
{
    int result = row_stream_send(rows, (struct batch_sink){feed_batch, &feed}, err);
    buffer_free(&feed.key);
    return result;
}

/* Loosens a type until it holds the rows of an earlier one: a rollback may have narrowed it. */
static void widen(struct type *type, const struct type *earlier)
{
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        int index = type_index_of_id(earlier, field->id);
        const struct field *old = index < 0 ? NULL : &earlier->fields[index];
        field->required &= old && old->required;
        if (old && type_is_nested(&field->type))
            widen(&field->type, &old->type);
        else if (old && type_promotes_to(&field->type, &old->type))
            field->type = old->type;
    }
}

int changed_rows_render(const struct table_version *version, const struct snapshot *snapshot,
                        const struct schema *schema, enum side side, enum row_format format,
                        struct sink sink, struct error *err)
{
    SCOPED(file_changes_free) struct file_changes changes = {0};
    if (file_changes_load(&changes, version, snapshot, CHANGED_ROWS, err) < 0)
        return -1;
    const struct snapshot *before = metadata_snapshot(version->metadata, snapshot->replaced_id);
    AUTO(schema_unref) struct schema *widened = schema_copy(schema);
    if (before)
        widen(&widened->root, &metadata_schema_of(version->metadata, before)->root);

    struct row_selection rows[2];
    for (enum side each = SIDE_BEFORE; each <= SIDE_AFTER; each++)
        rows[each] = (struct row_selection){.plan = changes.plans[each],
                                            .schema = each == SIDE_BEFORE ? widened : schema,
                                            .files = &changes.files[each],
                                            .counterparts = &changes.counterparts[each],
                                            .other_plan = changes.plans[!each]};
    AUTO(difference_free) struct difference *difference = difference_new(DIFFERENCE_BYTES);
    const struct key_feed cancelling = {difference, difference_add_cancelling, {0}};
    const struct key_feed candidates = {difference, difference_add_candidate, {0}};
    if (changes.files[side].count && feed_keys(cancelling, &rows[!side], err) < 0)
        return -1;
    if (!difference_cancels_nothing(difference) &&
        (feed_keys(candidates, &rows[side], err) < 0 ||
         difference_finish(difference, &rows[side].skipped, err) < 0))
        return -1;
    return row_stream_render(&rows[side], format, sink, err);
}
