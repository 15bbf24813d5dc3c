/* rows.csv, rows.jsonl, sample.csv and count. */
#include <stdio.h>

#include "scan/count.h"
#include "view/row_stream.h"
#include "view/seats.h"
#include "view/shares.h"
#include "view/view_state.h"

#define SAMPLE_ROWS 100

/* The files that surely hold the first rows: with deletes or a filter, that could be all of them.
 */
static struct file_list files_of_sample(const struct plan *plan, bool is_filtered)
{
    struct file_list files = {.items = plan->data.items};
    bool loses_rows = plan->deletes.count || is_filtered;
    for (int64_t wanted = SAMPLE_ROWS; wanted > 0 && files.count < plan->data.count; files.count++)
        wanted -= loses_rows ? 0 : MAX(files.items[files.count]->record_count, 0);
    return files;
}

int rows_estimate(struct snapshot_view *view, enum snapshot_file file, struct size_estimate *out,
                  struct error *err)
{
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return -1;
    bool is_sample = file == VIEW_SAMPLE_CSV;
    struct file_list files =
        is_sample ? files_of_sample(plan, view->selection->filter) : plan->data;
    struct workload shown = {0};
    workload_add_files(&shown, &files);
    struct workload read = shown;
    workload_add_files(&read, &plan->deletes);
    const struct type *root = &view->selection->shown->root;
    enum row_format format = view_format_of(view, file);
    shown.bytes *= (double)root->field_count / (double)MAX(view->schema->root.field_count, 1);
    struct workload likely = is_sample ? workload_of_rows(shown, SAMPLE_ROWS) : shown;
    shown.bytes = read.bytes;
    if (is_sample) /* with room for the first rows to be far larger than the rest */
        shown = workload_of_rows(shown, SAMPLE_ROWS * SAMPLE_ROWS);
    *out = estimate_text(view->version, root, format, read, shown);
    out->likely = estimate_text(view->version, root, format, read, likely).likely;
    return 0;
}

/* The rows of a view as text, and what is remembered of its parts. */
struct rows_text {
    struct row_selection rows;
    struct file_list files;
    enum row_format format;
    struct buffer header;
    struct share_kind shares;
};

static void remember_share(const void *shares, const struct data_file *file, int64_t bytes)
{
    share_remember(shares, file, bytes);
}

static int rows_text_begin(struct rows_text *text, struct snapshot_view *view,
                           enum snapshot_file file, struct error *err)
{
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return -1;
    text->files = plan->data;
    text->format = view_format_of(view, file);
    text->rows =
        (struct row_selection){.plan = plan, .selection = view->selection, .files = &text->files};
    render_header(&text->header, text->format, &view->selection->shown->root);
    if (file == VIEW_SAMPLE_CSV) {
        text->rows.limit = SAMPLE_ROWS;
    } else {
        text->shares = share_kind_of(plan, view->selection, text->format);
        text->rows.file_rendered = remember_share;
        text->rows.context = &text->shares;
    }
    return 0;
}

static void rows_text_free(struct rows_text *text)
{
    buffer_free(&text->header);
}

static int rows_text_render(const struct rows_text *text, struct sink sink, struct error *err)
{
    return row_stream_render(&text->rows,
                             row_printer_of(&text->format, buffer_slice(&text->header)), sink, err);
}

int rows_render(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                struct error *err)
{
    SCOPED(rows_text_free) struct rows_text text = {0};
    return rows_text_begin(&text, view, file, err) < 0 ? -1 : rows_text_render(&text, sink, err);
}

static bool has_shares(enum snapshot_file file)
{
    return file == VIEW_ROWS_CSV || file == VIEW_ROWS_JSONL;
}

static int count_bytes(void *sum, struct slice bytes, struct error *err)
{
    (void)err;
    *(int64_t *)sum += (int64_t)bytes.size;
    return 0;
}

int snapshot_view_add_up(struct snapshot_view *view, enum snapshot_file file, int64_t *size,
                         struct error *err)
{
    SCOPED(rows_text_free) struct rows_text text = {0};
    if (!has_shares(file))
        return 0;
    if (rows_text_begin(&text, view, file, err) < 0)
        return -1;
    SCOPED(file_list_free) struct file_list unknown = {0};
    *size = 0;
    for (size_t i = 0; i < text.files.count; i++) {
        int64_t share = share_recall(&text.shares, text.files.items[i]);
        if (share == NO_SHARE)
            VECTOR_PUSH(&unknown, text.files.items[i]);
        else
            *size += share;
    }
    struct workload all = {0}, left = {0};
    workload_add_files(&all, &text.files);
    workload_add_files(&left, &unknown);
    /* Whoever asks is likely to read next, and most of the work would then be done twice. */
    if (left.bytes > all.bytes / 2)
        return 0;
    text.files = unknown;
    return rows_text_render(&text, (struct sink){count_bytes, size}, err) < 0 ? -1 : 1;
}

/* Leaves out the header and the files that end by `offset`, and returns how many bytes that is. */
static int64_t skip_known(struct rows_text *text, int64_t offset)
{
    int64_t skipped = (int64_t)text->header.size;
    if (offset < skipped)
        return 0;
    text->header.size = 0;
    for (; text->files.count; text->files.items++, text->files.count--) {
        int64_t share = share_recall(&text->shares, text->files.items[0]);
        if (share == NO_SHARE || share > offset - skipped)
            break;
        skipped += share;
    }
    return skipped;
}

int64_t snapshot_view_skippable(struct snapshot_view *view, enum snapshot_file file, int64_t offset)
{
    struct error ignored; /* rendering will meet it again */
    SCOPED(rows_text_free) struct rows_text text = {0};
    if (!has_shares(file) || rows_text_begin(&text, view, file, &ignored) < 0)
        return 0;
    return skip_known(&text, offset);
}

struct late_sink {
    struct sink sink;
    int64_t unwanted;
};

static int write_late(void *context, struct slice bytes, struct error *err)
{
    struct late_sink *late = context;
    size_t dropped = (size_t)MIN(late->unwanted, (int64_t)bytes.size);
    late->unwanted -= (int64_t)dropped;
    return dropped < bytes.size ? sink_write(late->sink, slice_after(bytes, dropped), err) : 0;
}

int snapshot_view_render_from(struct snapshot_view *view, enum snapshot_file file, int64_t offset,
                              struct sink sink, struct error *err)
{
    struct late_sink late = {sink, offset};
    if (!offset || !has_shares(file))
        return snapshot_view_render(view, file, (struct sink){write_late, &late}, err);
    SCOPED(rows_text_free) struct rows_text text = {0};
    if (rows_text_begin(&text, view, file, err) < 0)
        return -1;
    late.unwanted -= skip_known(&text, offset);
    return rows_text_render(&text, (struct sink){write_late, &late}, err);
}

int count_estimate(struct snapshot_view *view, enum snapshot_file file, struct size_estimate *out,
                   struct error *err)
{
    (void)file;
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return -1;
    SCOPED(file_list_free) struct file_list opened = {0};
    for (size_t i = 0; i < plan->data.count; i++)
        if (plan->deletes.count || plan->data.items[i]->record_count < 0 ||
            !view_has_all_of(view, plan->data.items[i]))
            VECTOR_PUSH(&opened, plan->data.items[i]);
    struct workload read = {0}, all = {0};
    workload_add_files(&read, &opened);
    workload_add_files(&read, &plan->deletes);
    workload_add_files(&all, &plan->data);
    *out = estimate_text(view->version, &view->schema->root, ROWS_CSV, read, read);
    out->at_most = sizeof("9223372036854775807");
    out->likely = snprintf(NULL, 0, "%.0f\n", all.rows);
    return 0;
}

int count_render(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                 struct error *err)
{
    (void)file;
    const struct plan *plan = view_part(view, PART_PLAN, err);
    int64_t count;
    SCOPED(place_leave) struct place place = {0};
    const struct row_filter *filter = view->selection->filter;
    if (!plan || ((filter || plan->deletes.count) && place_take(&place, plan, err) < 0) ||
        scan_count(plan, filter, &count, err) < 0)
        return -1;
    place_leave(&place);
    char line[24];
    snprintf(line, sizeof(line), "%lld\n", (long long)count);
    return sink_write(sink, slice_of(line), err);
}
