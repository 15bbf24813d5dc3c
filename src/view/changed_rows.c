/* The changed rows of one side, less those that the other has too. */
#include "view/changed_rows.h"

#include "base/limits.h"
#include "view/difference.h"
#include "view/seats.h"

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

static const struct selection *selection_for(const struct selection *selection,
                                             const struct metadata *metadata,
                                             const struct snapshot *snapshot, struct error *err)
{
    if (!snapshot)
        return selection_ref(selection);
    return selection_widen_for(selection, metadata_schema_of(metadata, snapshot), metadata, err);
}

struct changed_rows *changed_rows_load(const struct table_version *version,
                                       const struct snapshot *before, const struct snapshot *after,
                                       const struct selection *selection, struct error *err)
{
    AUTO(changed_rows_free) struct changed_rows *rows = NEW(struct changed_rows);
    struct comparison comparison = {version, {before, after}, {NULL, NULL}, selection->has_lineage};
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        rows->selections[side] =
            selection_for(selection, version->metadata, comparison.snapshots[side], err);
        if (!rows->selections[side])
            return NULL;
        comparison.filters[side] = rows->selections[side]->filter;
    }
    return file_changes_load(&rows->files, &comparison, CHANGED_ROWS, err) < 0 ? NULL : TAKE(rows);
}

void changed_rows_free(struct changed_rows *rows)
{
    if (!rows)
        return;
    file_changes_free(&rows->files);
    selection_unref(rows->selections[SIDE_BEFORE]);
    selection_unref(rows->selections[SIDE_AFTER]);
    free(rows);
}

static struct row_selection rows_of_side(const struct changed_rows *rows, enum side side)
{
    return (struct row_selection){.plan = rows->files.plans[side],
                                  .selection = rows->selections[side],
                                  .files = &rows->files.files[side],
                                  .counterparts = &rows->files.counterparts[side],
                                  .other_plan = rows->files.plans[!side]};
}

int changed_rows_render(const struct changed_rows *rows, enum side side, struct row_printer printer,
                        struct sink sink, struct error *err)
{
    struct row_selection own = rows_of_side(rows, side), other = rows_of_side(rows, !side);
    AUTO(difference_free) struct difference *difference = difference_new(DIFFERENCE_BYTES);
    const struct key_feed cancelling = {difference, difference_add_cancelling, {0}};
    const struct key_feed candidates = {difference, difference_add_candidate, {0}};
    SCOPED(place_leave) struct place place = {0};
    if (own.files->count && other.files->count &&
        !(row_selection_is_slight(&own) && row_selection_is_slight(&other)) &&
        place_take(&place, own.plan, err) < 0)
        return -1;
    if (own.files->count && feed_keys(cancelling, &other, err) < 0)
        return -1;
    if (!difference_cancels_nothing(difference) &&
        (feed_keys(candidates, &own, err) < 0 ||
         difference_finish(difference, &own.skipped, err) < 0))
        return -1;
    place_leave(&place);
    return row_stream_render(&own, printer, sink, err);
}
