#include "txn/actions/sieve.h"

#include "base/pool.h"
#include "scan/scan.h"
#include "txn/actions/rewrite.h"

struct finding {
    bool has_matches;
    struct output *rest; /* the rows that stay; NULL if none does, or all do */
};

/* A file that may hold matching rows. */
struct candidate {
    const struct data_file *file;
    struct slice key;
    const struct finding *finding; /* NULL until it has been read */
    struct buffer marks;           /* a bit a live row, up to the last match */
    size_t rows, matches;
};

struct run {
    const struct row_filter *filter;
    struct scan *scan;
    VECTOR(struct candidate) candidates;
    struct arena arena;
};

static const struct finding all_rows_match = {.has_matches = true};

void sieve_free(void *state)
{
    struct sieve *sieve = state;
    schema_unref(sieve->schema);
    spec_unref(sieve->spec);
    map_free(&sieve->findings);
    arena_free(&sieve->arena);
    *sieve = (struct sieve){0};
}

static void run_free(struct run *run)
{
    for (size_t i = 0; i < run->candidates.count; i++)
        buffer_free(&run->candidates.items[i].marks);
    free(run->candidates.items);
    arena_free(&run->arena);
}

/* Under another schema or spec the filter may mean other rows. */
static void forget_if_reshaped(struct sieve *sieve, const struct metadata *view)
{
    if (sieve->schema && schema_same(sieve->schema, view->schema) &&
        spec_same(sieve->spec, view->spec))
        return;
    sieve_free(sieve);
    sieve->schema = schema_ref(view->schema);
    sieve->spec = spec_ref(view->spec);
}

/* Returns how many of them have to be read. */
static size_t find_candidates(struct run *run, const struct sieve *sieve, const struct draft *draft,
                              const struct plan *plan, const struct file_list *files)
{
    SCOPED(buffer_free) struct buffer key = {0};
    size_t unread = 0;
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        const struct spec *spec = metadata_spec(draft_view(draft), file->spec_id);
        enum file_match match =
            spec ? run->filter->test_file(run->filter->context, file, spec) : MATCHES_MAYBE;
        if (match == MATCHES_NONE)
            continue;
        struct candidate candidate = {.file = file, .finding = &all_rows_match};
        if (match == MATCHES_MAYBE) {
            key.size = 0;
            draft_add_rows_key(&key, plan, file);
            candidate.key = (struct slice){arena_copy(&run->arena, buffer_slice(&key)), key.size};
            candidate.finding = map_get(&sieve->findings, candidate.key);
        }
        unread += !candidate.finding;
        VECTOR_PUSH(&run->candidates, candidate);
    }
    return unread;
}

struct marker {
    const struct row_filter *filter;
    struct candidate *candidate;
    struct buffer matches;
};

static void mark_row(struct candidate *candidate, size_t row)
{
    struct buffer *marks = &candidate->marks;
    if (marks->size <= row / 8) {
        size_t more = row / 8 + 1 - marks->size;
        memset(buffer_extend(marks, more), 0, more);
    }
    candidate->matches += !(marks->data[row / 8] >> row % 8 & 1);
    marks->data[row / 8] |= (char)(1 << row % 8);
}

static int mark_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct marker *marker = context;
    bool *matches = (bool *)buffer_reserve(&marker->matches, batch->length);
    marker->filter->test_rows(marker->filter->context, batch, matches);
    for (size_t i = 0; i < batch->length; i++)
        if (matches[i])
            mark_row(marker->candidate, marker->candidate->rows + i);
    marker->candidate->rows += batch->length;
    return 0;
}

static int mark_file(void *context, size_t index, struct error *err)
{
    struct run *run = context;
    struct marker marker = {.filter = run->filter, .candidate = &run->candidates.items[index]};
    if (marker.candidate->finding)
        return 0;
    marker.candidate->rows = 0;
    int result = scan_file(run->scan, marker.candidate->file, NULL,
                           (struct batch_sink){mark_batch, &marker}, err);
    buffer_free(&marker.matches);
    return result;
}

static int mark_files(struct run *run, const struct draft *draft, const struct plan *plan,
                      struct error *err)
{
    const struct row_filter *filter = run->filter;
    AUTO(schema_unref)
    struct schema *columns =
        schema_select(draft_view(draft)->schema, filter->field_ids, filter->field_count);
    AUTO(scan_free) struct scan *scan = scan_new(plan, columns);
    run->scan = scan;
    for (size_t part = 0; part < MAX(filter->parts, 1); part++)
        if ((filter->load_part && filter->load_part(filter->context, part, err) < 0) ||
            pool_for_each(POOL_CPU, run->candidates.count, mark_file, run, err) < 0)
            return -1;
    return 0;
}

static int read_candidates(struct run *run, struct sieve *sieve, struct draft *draft,
                           const struct plan *plan, struct error *err)
{
    if (draft_may_work(draft, err) < 0 || mark_files(run, draft, plan, err) < 0)
        return -1;
    struct rewrite *rewrites = ARENA_NEW(&run->arena, struct rewrite, run->candidates.count);
    struct finding *findings = ARENA_NEW(&sieve->arena, struct finding, run->candidates.count);
    size_t count = 0;
    for (size_t i = 0; i < run->candidates.count; i++) {
        struct candidate *candidate = &run->candidates.items[i];
        findings[i].has_matches = candidate->matches;
        if (!candidate->matches || candidate->matches == candidate->rows)
            continue;
        if (run->filter->whole_files_only)
            return error_set(err, EINVAL,
                             "%s, written under spec %d, lies only partly inside it; use delete",
                             candidate->file->path, candidate->file->spec_id);
        findings[i].rest = draft_new_output(draft);
        rewrites[count++] = (struct rewrite){
            {.items = &candidate->file, .count = 1}, &candidate->marks, findings[i].rest};
    }
    if (rewrite_all(draft, plan, rewrites, count, "rewrote", err) < 0)
        return -1;
    for (size_t i = 0; i < run->candidates.count; i++) {
        struct candidate *candidate = &run->candidates.items[i];
        if (candidate->finding)
            continue;
        candidate->finding = &findings[i];
        struct slice key = {arena_copy(&sieve->arena, candidate->key), candidate->key.size};
        map_put(&sieve->findings, key, candidate->finding);
    }
    return 0;
}

int sieve_apply(struct sieve *sieve, struct draft *draft, const struct file_list *files,
                const struct row_filter *filter, struct error *err)
{
    const struct plan *plan = draft_plan(draft, WITH_METRICS, err);
    if (!plan)
        return -1;
    forget_if_reshaped(sieve, draft_view(draft));
    SCOPED(run_free) struct run run = {.filter = filter};
    if (find_candidates(&run, sieve, draft, plan, files) &&
        read_candidates(&run, sieve, draft, plan, err) < 0)
        return -1;
    for (size_t i = 0; i < run.candidates.count; i++) {
        const struct candidate *candidate = &run.candidates.items[i];
        if (candidate->finding->has_matches)
            draft_remove_file(draft, candidate->file);
        if (candidate->finding->rest && draft_add_output(draft, candidate->finding->rest, err) < 0)
            return -1;
    }
    return 0;
}
