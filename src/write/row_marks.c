#include "write/row_marks.h"

struct marker {
    struct row_marks *marks;
    const struct scan_source *source;
};

static int mark_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    const struct marker *marker = context;
    const int64_t *positions = scan_source_positions(marker->source);
    struct buffer *bits = &marker->marks->bits;
    size_t needed = (size_t)positions[batch->length - 1] / 8 + 1,
           more = needed - MIN(needed, bits->size);
    memset(buffer_extend(bits, more), 0, more);
    for (const int64_t *row = positions; row < positions + batch->length; row++) {
        marker->marks->matches += !(bits->data[*row / 8] >> *row % 8 & 1);
        bits->data[*row / 8] |= (char)(1 << *row % 8);
    }
    return 0;
}

int row_marks_add(struct row_marks *marks, struct scan *scan, const struct data_file *file,
                  struct error *err)
{
    AUTO(scan_source_free) struct scan_source *source = scan_open(scan, file, NULL, err);
    if (!source)
        return -1;
    marks->stored_rows = scan_source_stored_rows(source);
    marks->live_rows = scan_source_live_rows(source);
    return scan_source_send(source,
                            (struct batch_sink){mark_batch, &(struct marker){marks, source}}, err);
}

int row_marks_hide_others(const struct row_marks *marks, struct scan_source *source,
                          struct error *err)
{
    if (!marks)
        return 0;
    const struct buffer *bits = &marks->bits;
    size_t size = row_marks_bytes(marks);
    AUTO(free) char *others = mem_alloc(size);
    for (size_t i = 0; i < size; i++)
        others[i] = (char)~(i < bits->size ? bits->data[i] : 0);
    return scan_source_hide(source, (struct slice){others, size}, err);
}

struct scan_source *marked_file_open(const struct marked_file *marked, struct scan *scan,
                                     struct error *err)
{
    AUTO(scan_source_free) struct scan_source *source = scan_open(scan, marked->file, NULL, err);
    return source && row_marks_hide_others(marked->marks, source, err) == 0 ? TAKE(source) : NULL;
}
