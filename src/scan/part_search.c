#include "scan/part_search.h"

#define FULL_BYTES ((size_t)(4 * MIB))
#define SMALLEST_GAP 256 /* fewer rows between two matches are quicker to decode than to skip */
#define RANGES_AHEAD 8

/* The batch of some columns that was read last. */
struct window {
    struct stored_rows rows;
    struct column batch;
};

struct part_search {
    const struct file_search *search;
    struct row_ranges ranges;     /* what is left of them is untested */
    size_t next_range, expected;  /* the reader has heard of the ranges before `expected` */
    struct window tested, others; /* as in struct column_split */
    VECTOR(uint32_t) matches;     /* rows of the tested batch */
    size_t taken;                 /* of the matches */
    struct buffer flags, picks;
};

struct part_search *part_search_new(const struct file_search *search, struct row_range rows)
{
    struct part_search *part = NEW(struct part_search);
    part->search = search;
    row_ranges_add(&part->ranges, rows);
    column_init(&part->tested.batch, &search->split->tested->root);
    column_init(&part->others.batch, &search->split->others->root);
    return part;
}

void part_search_free(struct part_search *part)
{
    if (!part)
        return;
    stored_rows_free(&part->tested.rows);
    stored_rows_free(&part->others.rows);
    column_free(&part->tested.batch);
    column_free(&part->others.batch);
    buffer_free(&part->flags);
    buffer_free(&part->picks);
    free(part->matches.items);
    free(part->ranges.items);
    free(part);
}

int part_search_narrow(struct part_search *part, size_t index, const struct zone_filter *filter,
                       struct error *err)
{
    const struct stored_file *file = part->search->file;
    struct row_ranges *ranges = &part->ranges;
    int64_t first = ranges->items[0].first; /* which may lie inside the reader's part */
    ranges->count = 0;
    if (file->reader->narrow_part(file->opened, index, filter, ranges, err) < 0)
        return -1;
    while (part->next_range < ranges->count && ranges->items[part->next_range].end <= first)
        part->next_range++;
    if (part->next_range < ranges->count)
        ranges->items[part->next_range].first = MAX(ranges->items[part->next_range].first, first);
    return 0;
}

static int window_open(struct window *window, const struct stored_file *file, struct error *err)
{
    return window->rows.cursor ? 0
                               : stored_rows_begin(&window->rows, file, window->batch.type, err);
}

/* Moves on until it has the first row of the range. */
static int window_move(struct window *window, struct row_range range, struct error *err)
{
    struct stored_rows *rows = &window->rows;
    const struct file_reader *reader = rows->file->reader;
    if (range.first >= rows->next_row && reader->seek &&
        (rows->next_row = reader->seek(rows->cursor, range, err)) < 0)
        return -1;
    while (range.first >= rows->next_row) {
        int more = stored_rows_next(rows, &window->batch, err);
        if (more <= 0)
            return more ? -1
                        : error_set(err, EIO, "%s has fewer rows than its index says",
                                    rows->file->entry->path);
    }
    return 0;
}

static void expect_ranges(struct part_search *part)
{
    const struct file_reader *reader = part->search->file->reader;
    size_t end = MIN(part->next_range + RANGES_AHEAD, part->ranges.count);
    part->expected = MAX(part->expected, part->next_range + 1);
    for (; reader->expect && part->expected < end; part->expected++)
        reader->expect(part->tested.rows.cursor, part->ranges.items[part->expected]);
}

/* Tests the next rows of the first range that is left. */
static int find_matches(struct part_search *part, struct error *err)
{
    const struct file_search *search = part->search;
    const struct row_filter *filter = search->request->filter;
    struct row_range *range = &part->ranges.items[part->next_range];
    struct window *tested = &part->tested;
    if (window_open(tested, search->file, err) < 0)
        return -1;
    bool is_new = range->first >= tested->rows.next_row;
    if (window_move(tested, *range, err) < 0)
        return -1;
    expect_ranges(part);
    bool *flags = (bool *)buffer_reserve(&part->flags, tested->batch.length);
    if (is_new)
        filter->test_rows(filter->context, &tested->batch, flags);

    int64_t base = tested->rows.first_row, end = MIN(range->end, tested->rows.next_row);
    const bool *at = flags + (range->first - base), *stop = flags + (end - base);
    uint32_t *matches = part->matches.items = mem_grow(part->matches.items, &part->matches.capacity,
                                                       tested->batch.length + 1, sizeof *matches);
    size_t count = 0;
    for (at = memchr(at, true, (size_t)(stop - at)); at && at < stop; at++) {
        matches[count] = (uint32_t)(at - flags);
        count += *at && !(search->hidden && row_mask_has(search->hidden, base + (at - flags)));
    }
    part->matches.count = count;
    part->taken = 0;
    range->first = end;
    part->next_range += end == range->end;
    return 0;
}

/* The rows from match `*at` on that are best read in one go. Moves `*at` past them. */
static struct row_range next_cluster(const struct part_search *part, size_t *at)
{
    const uint32_t *matches = part->matches.items;
    uint32_t first = matches[*at];
    while (++*at < part->matches.count && matches[*at] - matches[*at - 1] <= SMALLEST_GAP)
        continue;
    int64_t base = part->tested.rows.first_row;
    return (struct row_range){base + first, base + matches[*at - 1] + 1};
}

/* Reads the other columns at the next match, and gives the rows of their batch that match. */
static int pick_others(struct part_search *part, size_t *count, struct error *err)
{
    struct window *others = &part->others;
    size_t at = part->taken;
    if (window_open(others, part->search->file, err) < 0 ||
        window_move(others, next_cluster(part, &at), err) < 0)
        return -1;
    const uint32_t *matches = part->matches.items + part->taken;
    uint32_t *picks = (void *)buffer_reserve(&part->picks, *count * sizeof *picks);
    int64_t shift = part->tested.rows.first_row - others->rows.first_row;
    size_t picked = 0;
    for (; picked < *count && matches[picked] + shift < (int64_t)others->batch.length; picked++)
        picks[picked] = (uint32_t)(matches[picked] + shift);
    *count = picked;
    return 0;
}

static void append_picked(struct column *to, const struct column *from, const uint32_t *rows,
                          size_t count)
{
    if (rows[count - 1] - rows[0] == count - 1)
        column_append_range(to, from, rows[0], count);
    else
        column_append_rows(to, from, rows, count);
}

static int take_matches(struct part_search *part, struct found_rows *found, struct error *err)
{
    const struct file_search *search = part->search;
    const uint32_t *matches = part->matches.items + part->taken;
    size_t count = part->matches.count - part->taken;
    if (part->others.batch.child_count && pick_others(part, &count, err) < 0)
        return -1;
    const struct column *other = part->others.batch.children;
    for (size_t i = 0; i < found->batch.child_count; i++) {
        struct column *column = &found->batch.children[i];
        int index = search->split->tested_index[i];
        if (index >= 0)
            append_picked(column, &part->tested.batch.children[index], matches, count);
        else
            append_picked(column, other++, (const void *)part->picks.data, count);
    }
    for (size_t i = 0; search->request->positions && i < count; i++)
        VECTOR_PUSH(&found->positions, part->tested.rows.first_row + matches[i]);
    found->batch.length += count;
    found->end = part->tested.rows.first_row + matches[count - 1] + 1;
    part->taken += count;
    return 0;
}

int part_search_continue(struct part_search *part, struct found_rows *found,
                         const atomic_bool *stop, struct error *err)
{
    for (;;) {
        bool has_matches = part->taken < part->matches.count;
        if (!has_matches && part->next_range == part->ranges.count)
            return 0;
        if (*stop || found->batch.length >= BATCH_ROWS || column_bytes(&found->batch) >= FULL_BYTES)
            return 1;
        if ((has_matches ? take_matches(part, found, err) : find_matches(part, err)) < 0)
            return -1;
    }
}
