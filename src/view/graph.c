/* A table's `graph`: the cells of `log`, aligned, beside lines that lead to each parent. */
#include "view/documents.h"

#define MOST_LANES 24 /* past them, a snapshot is drawn with no line */

enum log_cell { ID, TIME, OPERATION, PARENT, ADDED, DELETED, TOTAL, REFS, WRITER, MESSAGE, CELLS };

struct entry {
    const struct snapshot *snapshot;
    struct slice cells[CELLS];
    /* The picture beside it, and that of a line below it, where two lanes join; or "". */
    char beside[2 * MOST_LANES + 2], below[2 * MOST_LANES + 2];
};

/* Each lane holds the snapshot that its line leads down to. */
struct lanes {
    const struct snapshot *next[MOST_LANES + 1];
    const struct snapshot *head; /* the first lane is kept for it, until it is drawn */
};

static size_t find_lane(const struct lanes *lanes, const struct snapshot *snapshot, size_t first)
{
    while (first < MOST_LANES && lanes->next[first] != snapshot)
        first++;
    return first;
}

static void draw_lanes(char *picture, const struct lanes *lanes, size_t last_needed)
{
    size_t width = 2 * last_needed + 1;
    memset(picture, ' ', 2 * MOST_LANES + 1);
    for (size_t i = 0; i < MOST_LANES; i++) {
        if (lanes->next[i]) {
            picture[2 * i] = '|';
            width = MAX(width, 2 * i + 1);
        }
    }
    picture[width] = '\0';
}

static void join_lanes(struct entry *entry, struct lanes *lanes, size_t left, size_t right)
{
    lanes->next[right] = NULL;
    draw_lanes(entry->below, lanes, right);
    for (size_t at = 2 * left + 1; at < 2 * right - 1; at++)
        if (entry->below[at] == ' ')
            entry->below[at] = '_';
    entry->below[2 * right - 1] = '/';
}

static void draw_entry(struct entry *entry, struct lanes *lanes, const struct snapshot *parent)
{
    size_t lane = find_lane(lanes, entry->snapshot, 0);
    if (entry->snapshot == lanes->head)
        lanes->head = NULL;
    if (lane == MOST_LANES)
        lane = find_lane(lanes, NULL, lanes->head ? 1 : 0);
    draw_lanes(entry->beside, lanes, lane);
    entry->beside[2 * lane] = '*';
    size_t other = parent ? find_lane(lanes, parent, 0) : MOST_LANES;
    lanes->next[lane] = parent;
    if (parent && parent == lanes->head && other == MOST_LANES)
        lanes->next[other = 0] = parent;
    if (lane < MOST_LANES && other < MOST_LANES && lane != other)
        join_lanes(entry, lanes, MIN(lane, other), MAX(lane, other));
}

static void take_cells(struct slice *log, struct slice cells[CELLS])
{
    for (size_t i = 0; i < CELLS; i++) {
        const char *end = memchr(log->data, i + 1 < CELLS ? '\t' : '\n', log->size);
        cells[i] = (struct slice){log->data, (size_t)(end - log->data)};
        *log = slice_after(*log, cells[i].size + 1);
    }
}

static void add_count(struct buffer *out, char sign, struct slice count, int width)
{
    if (!count.size || slice_is(count, "0"))
        buffer_printf(out, " %*s", width + 1, "");
    else
        buffer_printf(out, " %*c%.*s", width + 1 - (int)count.size, sign, SLICE_ARGS(count));
}

static void end_line(struct buffer *out)
{
    while (out->data[out->size - 1] == ' ')
        out->size--;
    buffer_add_char(out, '\n');
}

static void add_refs(struct buffer *out, const struct metadata *metadata, snapshot_id id)
{
    const char *before = "  (";
    for (enum ref_type type = REF_BRANCH; type <= REF_TAG; type++) {
        for (size_t i = 0; i < metadata->named_refs.count; i++) {
            const struct ref *ref = &metadata->named_refs.items[i];
            if (ref->snapshot != id || ref->type != type)
                continue;
            buffer_printf(out, "%s%s", before, type == REF_TAG ? "tag: " : "");
            view_add_cell(out, slice_of(ref->name));
            before = ", ";
        }
    }
    buffer_add_char(out, ')');
}

static void add_entry(struct buffer *out, const struct metadata *metadata,
                      const struct entry *entry, int picture_width, const int widths[CELLS])
{
    const struct slice *cells = entry->cells;
    const struct snapshot *snapshot = entry->snapshot;
    buffer_printf(out, "%-*s %*.*s  %.*s  %-*.*s", picture_width, entry->beside, widths[ID],
                  SLICE_ARGS(cells[ID]), SLICE_ARGS(cells[TIME]), widths[OPERATION],
                  SLICE_ARGS(cells[OPERATION]));
    add_count(out, '+', cells[ADDED], widths[ADDED]);
    add_count(out, '-', cells[DELETED], widths[DELETED]);
    buffer_printf(out, "  %-*.*s", widths[WRITER], SLICE_ARGS(cells[WRITER]));
    if (cells[REFS].size)
        add_refs(out, metadata, snapshot->id);
    if (snapshot->replaced_id != snapshot->parent_id)
        buffer_printf(out, "  [rolled back from %s]", snapshot_id_text(snapshot->replaced_id).text);
    buffer_printf(out, "  %.*s", SLICE_ARGS(cells[MESSAGE]));
    end_line(out);
    if (entry->below[0]) {
        buffer_add_text(out, entry->below);
        end_line(out);
    }
}

void view_graph(struct buffer *out, const struct metadata *metadata)
{
    SCOPED(buffer_free) struct buffer log = {0};
    view_log(&log, metadata);
    struct slice rest = buffer_slice(&log), header[CELLS];
    take_cells(&rest, header);

    size_t count = metadata->snapshots.count;
    AUTO(free) struct entry *entries = mem_zalloc(count, sizeof(*entries));
    struct lanes lanes = {.head = metadata->current};
    int picture_width = 0, widths[CELLS] = {0};
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &entries[i];
        entry->snapshot = metadata->snapshots.items[count - 1 - i];
        take_cells(&rest, entry->cells);
        draw_entry(entry, &lanes, metadata_snapshot(metadata, entry->snapshot->parent_id));
        picture_width = MAX(picture_width, (int)strlen(entry->beside));
        for (size_t cell = 0; cell < CELLS; cell++)
            widths[cell] = MAX(widths[cell], (int)entry->cells[cell].size);
    }
    for (size_t i = 0; i < count; i++)
        add_entry(out, metadata, &entries[i], picture_width, widths);
}
