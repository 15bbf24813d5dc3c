/*
 * Rows gather until the memory is used up, and are then sorted and spilled as a run. Runs are
 * merged with one piece of each in memory: the rows that no later piece can precede are gathered
 * and sorted in the same way, so that columns are always copied many rows at a time.
 */
#include "write/sorter.h"

#include "base/cancel.h"
#include "write/sort_keys.h"
#include "write/spill.h"

#define MOST_RUNS 64 /* merged at once */

/* Rows with their keys. */
struct keyed_rows {
    struct column batch;
    struct sort_keys keys;
};

/* Sorted rows in the spill. */
struct run {
    VECTOR(struct spill_link) pieces;
    size_t widest; /* piece, in bytes */
};

struct sorter {
    const struct sort_order *order;
    size_t memory_bytes;
    struct keyed_rows pending;
    struct column piece;
    struct spill spill;
    VECTOR(struct run) runs; /* oldest first; the last one takes what is spilled */
    struct buffer last_key;  /* of the last run, while rows are added */
};

/* A run that is being merged. */
struct cursor {
    struct run run;
    size_t next_piece, next_row;
    struct keyed_rows rows;
};

static void keyed_rows_free(struct keyed_rows *rows)
{
    column_free(&rows->batch);
    sort_keys_free(&rows->keys);
}

struct sorter *sorter_new(const struct sort_order *order, const struct schema *schema,
                          size_t memory_bytes)
{
    struct sorter *sorter = NEW(struct sorter);
    sorter->order = order;
    sorter->memory_bytes = memory_bytes;
    column_init(&sorter->pending.batch, &schema->root);
    column_init(&sorter->piece, &schema->root);
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    keyed_rows_free(&sorter->pending);
    column_free(&sorter->piece);
    spill_free(&sorter->spill);
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].pieces.items);
    free(sorter->runs.items);
    buffer_free(&sorter->last_key);
    free(sorter);
}

static size_t pending_bytes(const struct sorter *sorter)
{
    return column_bytes(&sorter->pending.batch) + sort_keys_bytes(&sorter->pending.keys);
}

/* In pieces, of which MOST_RUNS take half the memory. `sorted` is what sort_keys_sort gave. */
static int send_pending(struct sorter *sorter, const uint32_t *sorted, struct batch_sink sink,
                        struct error *err)
{
    struct column *batch = &sorter->pending.batch;
    size_t row_bytes = pending_bytes(sorter) / MAX(batch->length, 1) + 1;
    size_t step = MIN(sorter->memory_bytes / 2 / MOST_RUNS / row_bytes + 1, BATCH_ROWS);
    for (size_t done = 0; done < batch->length; done += step) {
        size_t count = MIN(step, batch->length - done);
        column_truncate(&sorter->piece, 0);
        if (sorted)
            column_append_rows(&sorter->piece, batch, sorted + done, count);
        else
            column_append_range(&sorter->piece, batch, done, count);
        if (cancel_check(err) || sink.take(sink.context, &sorter->piece, err) < 0)
            return -1;
    }
    column_truncate(batch, 0);
    sort_keys_clear(&sorter->pending.keys);
    return 0;
}

static int sort_and_send(struct sorter *sorter, struct batch_sink sink, struct error *err)
{
    AUTO(free) uint32_t *sorted = sort_keys_sort(&sorter->pending.keys);
    return send_pending(sorter, sorted, sink, err);
}

static int take_into_last_run(void *context, const struct column *piece, struct error *err)
{
    struct sorter *sorter = context;
    struct run *run = &sorter->runs.items[sorter->runs.count - 1];
    struct spill_link link = {0};
    if (spill_add(&sorter->spill, &link, piece, err) < 0)
        return -1;
    VECTOR_PUSH(&run->pieces, link);
    run->widest = MAX(run->widest, link.size);
    return 0;
}

/* Rows that follow on from the last run lengthen it, so sorted input needs no merging. */
static int spill_pending(struct sorter *sorter, struct error *err)
{
    const struct sort_keys *keys = &sorter->pending.keys;
    if (!keys->ends.count)
        return 0;
    AUTO(free) uint32_t *sorted = sort_keys_sort(keys);
    size_t last = keys->ends.count - 1;
    if (!sorter->runs.count || slice_compare(buffer_slice(&sorter->last_key),
                                             sort_keys_get(keys, sorted ? sorted[0] : 0)) > 0)
        VECTOR_PUSH(&sorter->runs, (struct run){0});
    sorter->last_key.size = 0;
    buffer_add_slice(&sorter->last_key, sort_keys_get(keys, sorted ? sorted[last] : last));
    return send_pending(sorter, sorted, (struct batch_sink){take_into_last_run, sorter}, err);
}

int sorter_add(struct sorter *sorter, const struct column *batch, struct error *err)
{
    column_append_range(&sorter->pending.batch, batch, 0, batch->length);
    sort_keys_add(&sorter->pending.keys, sorter->order, batch);
    return pending_bytes(sorter) >= sorter->memory_bytes ? spill_pending(sorter, err) : 0;
}

static bool has_rows(const struct cursor *cursor)
{
    return cursor->next_row < cursor->rows.batch.length;
}

static struct slice last_key_of(const struct cursor *cursor)
{
    return sort_keys_get(&cursor->rows.keys, cursor->rows.batch.length - 1);
}

static int refill(struct sorter *sorter, struct cursor *cursor, struct error *err)
{
    if (has_rows(cursor) || cursor->next_piece == cursor->run.pieces.count)
        return 0;
    struct keyed_rows *rows = &cursor->rows;
    struct spill_link link = cursor->run.pieces.items[cursor->next_piece++];
    if (spill_load(&sorter->spill, link, &rows->batch, err) < 0)
        return -1;
    cursor->next_row = 0;
    sort_keys_clear(&rows->keys);
    sort_keys_add(&rows->keys, sorter->order, &rows->batch);
    return 0;
}

/* Moves the cursor's rows below the key, or also at it, to the pending ones. */
static void take_up_to(struct sorter *sorter, struct cursor *cursor, struct slice key,
                       bool inclusive)
{
    const struct keyed_rows *rows = &cursor->rows;
    size_t first = cursor->next_row, low = first;
    for (size_t high = rows->batch.length; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = slice_compare(sort_keys_get(&rows->keys, middle), key);
        if (order < 0 || (order == 0 && inclusive))
            low = middle + 1;
        else
            high = middle;
    }
    column_append_range(&sorter->pending.batch, &rows->batch, first, low - first);
    sort_keys_add_range(&sorter->pending.keys, &rows->keys, first, low - first);
    cursor->next_row = low;
}

/* Uses up the piece that ends first. 0 when no rows are left. */
static int merge_step(struct sorter *sorter, struct cursor *cursors, size_t count,
                      struct batch_sink sink, struct error *err)
{
    const struct cursor *first_to_end = NULL;
    for (struct cursor *cursor = cursors; cursor < cursors + count; cursor++) {
        if (refill(sorter, cursor, err) < 0)
            return -1;
        if (has_rows(cursor) &&
            (!first_to_end || slice_compare(last_key_of(cursor), last_key_of(first_to_end)) < 0))
            first_to_end = cursor;
    }
    if (!first_to_end)
        return 0;
    /* Equal rows of younger runs wait, since its next piece may have more of them. */
    for (struct cursor *cursor = cursors; cursor < cursors + count; cursor++)
        take_up_to(sorter, cursor, last_key_of(first_to_end), cursor <= first_to_end);
    return sort_and_send(sorter, sink, err) < 0 ? -1 : 1;
}

static int merge(struct sorter *sorter, size_t first, size_t count, struct batch_sink sink,
                 struct error *err)
{
    struct cursor cursors[MOST_RUNS] = {0};
    for (size_t i = 0; i < count; i++) {
        cursors[i].run = sorter->runs.items[first + i];
        column_init(&cursors[i].rows.batch, sorter->piece.type);
    }
    int more = spill_flush(&sorter->spill, err) < 0 ? -1 : 1;
    while (more > 0)
        more = merge_step(sorter, cursors, count, sink, err);
    for (size_t i = 0; i < count; i++)
        keyed_rows_free(&cursors[i].rows);
    return more;
}

/* How many runs from `first` on can be merged at once: fewer where single rows are huge. */
static size_t count_mergeable(const struct sorter *sorter, size_t first, size_t end)
{
    size_t count = 0, bytes = 0;
    for (; first + count < end && count < MOST_RUNS; count++) {
        bytes += sorter->runs.items[first + count].widest;
        if (count >= 2 && bytes > sorter->memory_bytes)
            break;
    }
    return count;
}

static int send_run(struct sorter *sorter, const struct run *run, struct batch_sink sink,
                    struct error *err)
{
    if (spill_flush(&sorter->spill, err) < 0)
        return -1;
    for (size_t i = 0; i < run->pieces.count; i++)
        if (spill_load(&sorter->spill, run->pieces.items[i], &sorter->piece, err) < 0 ||
            sink.take(sink.context, &sorter->piece, err) < 0)
            return -1;
    return 0;
}

int sorter_send(struct sorter *sorter, struct batch_sink sink, struct error *err)
{
    if (!sorter->runs.count)
        return sort_and_send(sorter, sink, err);
    if (spill_pending(sorter, err) < 0)
        return -1;
    if (sorter->runs.count == 1)
        return send_run(sorter, sorter->runs.items, sink, err);
    keyed_rows_free(&sorter->pending);
    column_init(&sorter->pending.batch, sorter->piece.type);

    /* Each pass turns the runs from `first` on into fewer, which follow them in the list. */
    size_t first = 0;
    while (count_mergeable(sorter, first, sorter->runs.count) < sorter->runs.count - first) {
        for (size_t end = sorter->runs.count, count; first < end; first += count) {
            count = count_mergeable(sorter, first, end);
            VECTOR_PUSH(&sorter->runs, (struct run){0});
            if (merge(sorter, first, count, (struct batch_sink){take_into_last_run, sorter}, err) <
                0)
                return -1;
        }
    }
    return merge(sorter, first, sorter->runs.count - first, sink, err);
}
