#include "scan/scan.h"

#include "model/name_mapping.h"
#include "scan/filtered_rows.h"

struct scan {
    const struct plan *plan;
    struct scan_request request;
    struct json *name_mapping;
    struct column_split split; /* with a filter */
};

struct scan_source {
    const struct scan *scan;
    struct stored_file file;
    struct row_mask hidden;  /* `bits` is NULL if no delete file applies */
    const struct spec *spec; /* or NULL */
    enum file_match match;
    struct filtered_rows *matching; /* once it is read, if it may match in part; else the rest */
    struct stored_rows rows;
    int64_t resumed_at; /* the rows before it were given before a rest */
    struct column unfiltered;
    VECTOR(uint32_t) passing;
    VECTOR(int64_t) positions;
};

struct scan *scan_new(const struct plan *plan, struct scan_request request)
{
    const struct metadata *metadata = plan->version->metadata;
    const char *mapping = metadata ? metadata_property(metadata, PROPERTY_NAME_MAPPING) : NULL;
    struct error ignored; /* it is reported by the files that need a mapping */
    struct scan *scan = NEW(struct scan);
    scan->plan = plan;
    scan->request = request;
    scan->name_mapping = mapping ? json_parse(slice_of(mapping), &ignored) : NULL;
    if (request.filter)
        scan->split = column_split_of(&request);
    return scan;
}

void scan_free(struct scan *scan)
{
    if (!scan)
        return;
    json_free(scan->name_mapping);
    column_split_free(&scan->split);
    free(scan);
}

/* Leaves `mask` alone if no delete file applies; else the caller frees its bits. */
static int find_deleted(const struct scan_source *source, const struct plan *plan,
                        const struct data_file *file, struct row_mask *mask, struct error *err)
{
    const struct table_access table = {plan->version, source->scan->name_mapping,
                                       source->scan->request.columns};
    SCOPED(file_list_free) struct file_list deletes = {0};
    plan_deletes_for(plan, file, &deletes);
    if (!deletes.count)
        return 0;
    if (row_mask_allocate(mask, &source->file, err) < 0 ||
        position_deletes_mark(&table, &source->file, &deletes, mask, err) < 0)
        return -1;
    /* Another plan may list it with another sequence number. */
    struct stored_file as_listed = source->file;
    as_listed.entry = file;
    return equality_deletes_mark(plan, &table, &as_listed, &deletes, mask, err);
}

static const struct field *find_opaque(const struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        const struct field *found =
            field->type.kind == TYPE_OPAQUE ? field : find_opaque(&field->type);
        if (found)
            return found;
    }
    return NULL;
}

static int open_file(struct scan_source *source, const struct data_file *file,
                     const struct spec *spec, struct error *err)
{
    const struct scan *scan = source->scan;
    const struct field *opaque = find_opaque(&scan->request.columns->root);
    if (opaque)
        return error_set(err, ENOTSUP, "the column \"%s\" has the type %s, which cannot be read",
                         opaque->name, type_text(&opaque->type).text);
    /* The commit that adds a file without ids also brings the mapping up to date. */
    const struct row_filter *filter = scan->request.filter;
    const struct schema *whole = filter && filter->schema ? filter->schema : scan->request.columns;
    AUTO(json_free)
    struct json *pending = file->sequence_number == NO_SEQUENCE_NUMBER
                               ? name_mapping_update(scan->name_mapping, whole)
                               : NULL;
    const struct table_access table = {scan->plan->version, pending ? pending : scan->name_mapping,
                                       scan->request.columns};
    const struct metadata *metadata = scan->plan->version->metadata;
    source->file.is_read_in_part =
        source->match != MATCHES_ALL || (metadata && 2 * scan->request.columns->root.field_count <=
                                                         metadata->schema->root.field_count);
    return stored_file_open(&source->file, &table, file, spec, err);
}

struct scan_source *scan_open(struct scan *scan, const struct data_file *file,
                              const struct spec *spec, struct error *err)
{
    AUTO(scan_source_free) struct scan_source *source = NEW(struct scan_source);
    source->scan = scan;
    source->spec = spec ? spec : metadata_spec(scan->plan->version->metadata, file->spec_id);
    source->match = row_filter_test_file(scan->request.filter, file, source->spec);
    if (open_file(source, file, spec, err) < 0 ||
        find_deleted(source, scan->plan, file, &source->hidden, err) < 0)
        return NULL;
    return TAKE(source);
}

void scan_source_free(struct scan_source *source)
{
    if (!source)
        return;
    filtered_rows_free(source->matching);
    free(source->passing.items);
    free(source->positions.items);
    column_free(&source->unfiltered);
    stored_rows_free(&source->rows);
    free(source->hidden.bits);
    stored_file_close(&source->file);
    free(source);
}

int scan_source_keep_deleted_by(struct scan_source *source, const struct plan *other,
                                const struct data_file *file, struct error *err)
{
    struct row_mask deleted = {0};
    int result = find_deleted(source, other, file, &deleted, err);
    if (result == 0 && !source->hidden.bits)
        result = row_mask_allocate(&source->hidden, &source->file, err);
    for (size_t i = 0; result == 0 && i < row_mask_bytes(&source->hidden); i++)
        source->hidden.bits[i] |= deleted.bits ? (uint8_t)~deleted.bits[i] : UINT8_MAX;
    free(deleted.bits);
    return result;
}

static int64_t count_hidden(const struct row_mask *mask)
{
    if (!mask->bits)
        return 0;
    size_t whole = row_mask_bytes(mask) - 1;
    int64_t count = __builtin_popcount(mask->bits[whole] & ((1U << mask->row_count % 8) - 1));
    for (size_t i = 0; i < whole; i++)
        count += __builtin_popcount(mask->bits[i]);
    return count;
}

static bool same_ids(const struct type *a, const struct type *b)
{
    for (size_t i = 0; i < a->field_count; i++)
        if (i >= b->field_count || a->fields[i].id != b->fields[i].id ||
            !same_ids(&a->fields[i].type, &b->fields[i].type))
            return false;
    return true;
}

struct object *scan_source_as_stored(const struct scan_source *source)
{
    const struct type *root = &source->scan->request.columns->root;
    /* Equal names are not enough: under a name mapping they may belong to dropped columns. */
    bool exact = source->file.reader->passes_as_parquet &&
                 source->file.reader->passes_as_parquet(source->file.opened, root) &&
                 same_ids(root, &source->file.type) && !count_hidden(&source->hidden) &&
                 scan_source_matches_whole(source);
    return exact ? source->file.object : NULL;
}

int scan_source_hide(struct scan_source *source, struct slice bits, struct error *err)
{
    if (!source->hidden.bits && row_mask_allocate(&source->hidden, &source->file, err) < 0)
        return -1;
    for (size_t i = 0; i < MIN(bits.size, row_mask_bytes(&source->hidden)); i++)
        source->hidden.bits[i] |= (uint8_t)bits.data[i];
    return 0;
}

int64_t scan_source_stored_rows(const struct scan_source *source)
{
    return source->file.contents.row_count;
}

int64_t scan_source_live_rows(const struct scan_source *source)
{
    return source->file.contents.row_count - count_hidden(&source->hidden);
}

const int64_t *scan_source_positions(const struct scan_source *source)
{
    return source->matching ? filtered_rows_positions(source->matching) : source->positions.items;
}

bool scan_source_matches_whole(const struct scan_source *source)
{
    return source->match == MATCHES_ALL;
}

/* Moves the rows that are not hidden to `out`. */
static void drop_hidden(struct scan_source *source, struct column *out)
{
    const struct scan_request *request = &source->scan->request;
    size_t length = source->unfiltered.length, count = 0;
    int64_t first_row = source->rows.first_row;
    uint32_t *passing = source->passing.items =
        mem_grow(source->passing.items, &source->passing.capacity, length + 1, sizeof(*passing));
    for (size_t row = (size_t)MAX(source->resumed_at - first_row, 0); row < length; row++) {
        passing[count] = (uint32_t)row;
        count += !source->hidden.bits || !row_mask_has(&source->hidden, first_row + (int64_t)row);
    }
    source->positions.count = 0;
    for (size_t i = 0; request->positions && i < count; i++)
        VECTOR_PUSH(&source->positions, first_row + passing[i]);
    if (count == length) {
        column_swap(out, &source->unfiltered);
        return;
    }
    column_truncate(out, 0);
    column_append_rows(out, &source->unfiltered, passing, count);
}

static int next_matching(struct scan_source *source, struct column *out, struct error *err)
{
    const struct scan *scan = source->scan;
    if (!source->matching)
        source->matching = filtered_rows_new((struct file_search){
            .request = &scan->request,
            .split = &scan->split,
            .file = &source->file,
            .spec = source->spec,
            .hidden = source->hidden.bits ? &source->hidden : NULL,
            .is_local = store_is_local(table_io_store(scan->plan->version->io)),
        });
    return filtered_rows_next(source->matching, out, err);
}

void scan_source_rest(struct scan_source *source)
{
    if (!source->file.reader->seek)
        return;
    if (source->matching)
        filtered_rows_rest(source->matching);
    source->resumed_at = MAX(source->resumed_at, source->rows.next_row);
    stored_rows_free(&source->rows);
    source->rows = (struct stored_rows){0};
    column_free(&source->unfiltered);
    source->unfiltered = (struct column){0};
}

static int begin_rows(struct scan_source *source, struct error *err)
{
    const struct type *root = &source->scan->request.columns->root;
    struct stored_rows *rows = &source->rows;
    column_init(&source->unfiltered, root);
    if (stored_rows_begin(rows, &source->file, root, err) < 0)
        return -1;
    const struct row_range left = {source->resumed_at, scan_source_stored_rows(source)};
    if (left.first)
        rows->next_row = source->file.reader->seek(rows->cursor, left, err);
    return rows->next_row < 0 ? -1 : 0;
}

int scan_source_next(struct scan_source *source, struct column *out, struct error *err)
{
    if (source->match != MATCHES_ALL)
        return source->match == MATCHES_NONE ? 0 : next_matching(source, out, err);
    if (!source->rows.cursor) {
        if ((source->hidden.bits && !scan_source_live_rows(source)) ||
            (source->resumed_at && source->resumed_at == scan_source_stored_rows(source)))
            return 0;
        if (begin_rows(source, err) < 0)
            return -1;
    }
    bool filtered = source->hidden.bits || source->scan->request.positions ||
                    source->rows.next_row < source->resumed_at;
    do {
        int more = stored_rows_next(&source->rows, filtered ? &source->unfiltered : out, err);
        if (more <= 0)
            return more;
        if (filtered)
            drop_hidden(source, out);
    } while (!out->length);
    return 1;
}

int scan_file(struct scan *scan, const struct data_file *file, const struct spec *spec,
              struct batch_sink sink, struct error *err)
{
    AUTO(scan_source_free) struct scan_source *source = scan_open(scan, file, spec, err);
    return source ? scan_source_send(source, sink, err) : -1;
}

int scan_source_send(struct scan_source *source, struct batch_sink sink, struct error *err)
{
    SCOPED(column_free) struct column batch = {0};
    column_init(&batch, &source->scan->request.columns->root);
    int more;
    while ((more = scan_source_next(source, &batch, err)) > 0)
        if (sink.take(sink.context, &batch, err) < 0)
            return -1;
    return more;
}
