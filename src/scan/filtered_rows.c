#include "scan/filtered_rows.h"

#include "base/pool.h"
#include "scan/part_search.h"

#define PARTS_AHEAD 4

struct part {
    struct filtered_rows *rows;
    size_t index;               /* the reader's */
    struct row_range range;     /* that has not been given */
    struct part_search *search; /* NULL before and after */
    struct found_rows found;
    struct task *task; /* while it fills `found` */
    bool is_done;
};

struct filtered_rows {
    struct file_search search;
    struct zone_filter zone_filter;
    VECTOR(struct part) parts; /* those that may match */
    size_t current, started;
    struct found_rows given; /* only its positions */
    atomic_bool is_ending;
    bool has_rested; /* so it is likely to again, and searching ahead would be in vain */
};

struct column_split column_split_of(const struct scan_request *request)
{
    const struct row_filter *filter = request->filter;
    const struct type *wanted = &request->columns->root;
    struct column_split split = {
        .tested = schema_select(filter->schema ? filter->schema : request->columns,
                                filter->field_ids, filter->field_count),
        .others = schema_new(wanted),
        .tested_index = mem_zalloc(wanted->field_count, sizeof *split.tested_index),
    };
    const struct type *tested = &split.tested->root;
    struct type *others = &split.others->root;
    others->field_count = 0;
    for (size_t i = 0; i < wanted->field_count; i++) {
        int index = type_index_of_id(tested, wanted->fields[i].id);
        bool is_tested =
            index >= 0 && type_equal(&tested->fields[index].type, &wanted->fields[i].type);
        split.tested_index[i] = is_tested ? index : -1;
        if (!is_tested)
            others->fields[others->field_count++] = others->fields[i];
    }
    return split;
}

void column_split_free(struct column_split *split)
{
    schema_unref(split->tested);
    schema_unref(split->others);
    free(split->tested_index);
}

static bool zone_may_match(void *context, const struct column_facts *columns, size_t count)
{
    const struct filtered_rows *rows = context;
    const struct row_filter *filter = rows->search.request->filter;
    return filter->may_match(filter->context,
                             &(struct zone){.columns = columns, .column_count = count});
}

static void list_parts(struct filtered_rows *rows)
{
    const struct stored_file *file = rows->search.file;
    const struct file_reader *reader = file->reader;
    bool prunes = reader->part_may_match && row_filter_prunes(rows->search.request->filter);
    size_t count = reader->part_count ? reader->part_count(file->opened) : 1;
    struct row_range range = {0};
    for (size_t i = 0; i < count; i++) {
        range.first = range.end;
        range.end +=
            reader->part_count ? reader->part_rows(file->opened, i) : file->contents.row_count;
        if (range.first < range.end &&
            (!prunes || reader->part_may_match(file->opened, i, &rows->zone_filter)))
            VECTOR_PUSH(&rows->parts, (struct part){.rows = rows, .index = i, .range = range});
    }
}

struct filtered_rows *filtered_rows_new(struct file_search search)
{
    const struct row_filter *filter = search.request->filter;
    struct filtered_rows *rows = NEW(struct filtered_rows);
    rows->search = search;
    rows->zone_filter = (struct zone_filter){&search.file->type, filter->field_ids,
                                             filter->field_count, rows, zone_may_match};
    list_parts(rows);
    return rows;
}

static void end_part(struct part *part)
{
    struct error ignored;
    if (part->task)
        task_finish(TAKE(part->task), &ignored);
    part_search_free(TAKE(part->search));
    column_free(&part->found.batch);
    free(part->found.positions.items);
    part->found = (struct found_rows){0};
}

void filtered_rows_rest(struct filtered_rows *rows)
{
    rows->is_ending = true;
    for (size_t i = rows->current; i < rows->started; i++) {
        struct part *part = &rows->parts.items[i];
        end_part(part);
        /* What a part ahead has found is lost. */
        part->is_done =
            i == rows->current && (part->is_done || part->range.first == part->range.end);
    }
    rows->started = rows->current;
    rows->is_ending = false;
    rows->has_rested = true;
}

void filtered_rows_free(struct filtered_rows *rows)
{
    if (!rows)
        return;
    filtered_rows_rest(rows);
    free(rows->given.positions.items);
    free(rows->parts.items);
    free(rows);
}

static int search_part(void *context, struct error *err)
{
    struct part *part = context;
    struct filtered_rows *rows = part->rows;
    const struct file_search *search = &rows->search;
    if (rows->is_ending)
        return 0;
    if (!part->search) {
        part->search = part_search_new(search, part->range);
        column_init(&part->found.batch, &search->request->columns->root);
        if (search->file->reader->narrow_part && row_filter_prunes(search->request->filter) &&
            part_search_narrow(part->search, part->index, &rows->zone_filter, err) < 0)
            return -1;
    }
    int more = part_search_continue(part->search, &part->found, &rows->is_ending, err);
    part->is_done = more == 0;
    if (part->is_done)
        part_search_free(TAKE(part->search));
    return more < 0 ? -1 : 0;
}

/* The caller's thread searches the current part, unless that was begun while it lay ahead. */
static void start_ahead(struct filtered_rows *rows)
{
    enum pool_kind pool = rows->search.is_local ? POOL_CPU : POOL_IO;
    size_t end = MIN(rows->current + (rows->has_rested ? 1 : PARTS_AHEAD), rows->parts.count);
    for (rows->started = MAX(rows->started, rows->current + 1); rows->started < end;) {
        struct part *part = &rows->parts.items[rows->started++];
        part->task = task_start(pool, search_part, part);
    }
}

int filtered_rows_next(struct filtered_rows *rows, struct column *out, struct error *err)
{
    for (; rows->current < rows->parts.count; end_part(&rows->parts.items[rows->current++])) {
        struct part *part = &rows->parts.items[rows->current];
        start_ahead(rows);
        if (part->task ? task_finish(TAKE(part->task), err) < 0
                       : !part->is_done && search_part(part, err) < 0)
            return -1;
        if (!part->found.batch.length)
            continue;
        struct found_rows spare = {.batch = *out, .positions = rows->given.positions};
        part->range.first = part->found.end;
        *out = part->found.batch;
        rows->given.positions = part->found.positions;
        column_truncate(&spare.batch, 0);
        spare.positions.count = 0;
        part->found = spare;
        return 1;
    }
    return 0;
}

const int64_t *filtered_rows_positions(const struct filtered_rows *rows)
{
    return rows->given.positions.items;
}
