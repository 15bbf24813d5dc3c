#include "txn/actions/row_removal.h"

#include <strings.h>

#include "base/file.h"
#include "scan/scan.h"
#include "txn/actions/row_counts.h"
#include "write/delete_writer.h"
#include "write/file_roller.h"
#include "write/many_files.h"
#include "write/rewrite.h"

struct finding {
    bool has_matches;
    struct row_marks marks; /* if the file was read; the bits only for `before_removal` */
    /* Where some rows go and some stay, one of these: */
    struct output *rest;
    const struct data_file *deletes;
};

/* A file that may hold matching rows. */
struct candidate {
    const struct data_file *file;
    bool said_to_match_whole; /* by its statistics */
    struct slice key;
    const struct finding *finding; /* NULL until it has been read */
    struct row_marks marks;
};

struct run {
    const struct removal_filter *filter;
    struct scan *scan;
    VECTOR(struct candidate) candidates;
    bool merges_on_read;
    struct arena arena;
};

static const struct finding all_rows_match = {.has_matches = true};

void row_removal_free(void *state)
{
    struct row_removal *removal = state;
    schema_unref(removal->schema);
    spec_unref(removal->spec);
    map_free(&removal->findings);
    arena_free(&removal->arena);
    *removal = (struct row_removal){0};
}

static void run_free(struct run *run)
{
    for (size_t i = 0; i < run->candidates.count; i++)
        buffer_free(&run->candidates.items[i].marks.bits);
    free(run->candidates.items);
    arena_free(&run->arena);
}

/* Under another schema or spec the filter may mean other rows. */
static void forget_if_reshaped(struct row_removal *removal, const struct metadata *view)
{
    if (removal->schema && schema_same(removal->schema, view->schema) &&
        spec_same(removal->spec, view->spec) && removal->format_version == view->format_version)
        return;
    row_removal_free(removal);
    removal->schema = schema_ref(view->schema);
    removal->spec = spec_ref(view->spec);
    removal->format_version = view->format_version;
}

bool has_own_statistics(const struct metadata *view, const struct data_file *file)
{
    if (!file_roller_may_have_named(path_base_name(file->path)))
        return false;
    if (file->sequence_number == NO_SEQUENCE_NUMBER)
        return true;
    const struct snapshot *adder = metadata_snapshot(view, file->snapshot);
    int64_t spec_id;
    return adder && snapshot_summary_int(adder, SUMMARY_SPEC_ID, &spec_id);
}

/* Returns how many of them have to be read. */
static size_t find_candidates(struct run *run, const struct row_removal *removal,
                              const struct draft *draft, const struct plan *plan,
                              const struct file_list *files)
{
    SCOPED(buffer_free) struct buffer key = {0};
    size_t unread = 0;
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        const struct spec *spec = metadata_spec(draft_view(draft), file->spec_id);
        enum file_match match = row_filter_test_file(&run->filter->rows, file, spec);
        if (match == MATCHES_NONE)
            continue;
        struct candidate candidate = {file, match == MATCHES_ALL, .finding = &all_rows_match};
        if (match == MATCHES_MAYBE ||
            (run->filter->rows.field_count && !has_own_statistics(draft_view(draft), file))) {
            key.size = 0;
            draft_add_rewrite_key(&key, plan, file);
            candidate.key = (struct slice){arena_copy(&run->arena, buffer_slice(&key)), key.size};
            candidate.finding = map_get(&removal->findings, candidate.key);
        }
        unread += !candidate.finding;
        VECTOR_PUSH(&run->candidates, candidate);
    }
    return unread;
}

static struct file_list file_to_mark(void *context, size_t index)
{
    struct candidate *candidate = &((struct run *)context)->candidates.items[index];
    return (struct file_list){.items = &candidate->file, .count = 1};
}

static int mark_file(void *context, size_t index, struct error *err)
{
    struct run *run = context;
    struct candidate *candidate = &run->candidates.items[index];
    return candidate->finding ? 0
                              : row_marks_add(&candidate->marks, run->scan, candidate->file, err);
}

static enum file_match prove_nothing(void *context, const struct data_file *file,
                                     const struct spec *spec)
{
    (void)context, (void)file, (void)spec;
    return MATCHES_MAYBE;
}

static int mark_files(struct run *run, const struct draft *draft, const struct plan *plan,
                      struct error *err)
{
    const struct removal_filter *filter = run->filter;
    AUTO(schema_unref)
    struct schema *columns =
        schema_select(draft_view(draft)->schema, filter->rows.field_ids, filter->rows.field_count);
    struct row_filter row_by_row = filter->rows;
    row_by_row.test_file = prove_nothing;
    AUTO(scan_free)
    struct scan *scan =
        scan_new(plan, (struct scan_request){columns, &row_by_row, .positions = true});
    run->scan = scan;
    const struct file_jobs jobs = {plan, run->candidates.count, file_to_mark, mark_file,
                                   .context = run};
    for (size_t part = 0; part < MAX(filter->parts, 1); part++)
        if ((filter->load_part && filter->load_part(filter->rows.context, part, err) < 0) ||
            file_jobs_run(&jobs, err) < 0)
            return -1;
    return 0;
}

static int read_mode(struct run *run, const struct metadata *view, struct error *err)
{
    const char *key = run->filter->mode ? run->filter->mode : DELETE_MODE;
    const char *mode = metadata_property(view, key);
    run->merges_on_read = mode && !strcasecmp(mode, "merge-on-read");
    if (mode && !run->merges_on_read && strcasecmp(mode, "copy-on-write") != 0)
        return error_set(err, EINVAL,
                         "the table property %s is neither copy-on-write nor merge-on-read", key);
    return 0;
}

/* A file that the draft adds is its own to rewrite. */
static bool takes_deletes(const struct run *run, const struct draft *draft,
                          const struct data_file *file)
{
    return run->merges_on_read && file->sequence_number != NO_SEQUENCE_NUMBER &&
           metadata_spec(draft_view(draft), file->spec_id);
}

static bool matches_in_part(const struct row_marks *marks)
{
    return marks->matches && marks->matches != marks->live_rows;
}

static int write_deletes(struct run *run, struct finding *findings, struct draft *draft,
                         const struct plan *plan, struct error *err)
{
    struct marked_file *files = ARENA_NEW(&run->arena, struct marked_file, run->candidates.count);
    struct finding **owners = ARENA_NEW(&run->arena, struct finding *, run->candidates.count);
    size_t count = 0;
    for (size_t i = 0; i < run->candidates.count; i++) {
        if (!matches_in_part(&run->candidates.items[i].marks) || findings[i].rest)
            continue;
        owners[count] = &findings[i];
        files[count++] =
            (struct marked_file){run->candidates.items[i].file, &run->candidates.items[i].marks};
    }
    if (!count)
        return 0;
    struct output *output = draft_new_output(draft);
    if (position_deletes_write(plan, files, count, output, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        owners[i]->deletes = output->files.files.items[i];
    return 0;
}

static struct row_marks keep_marks(struct row_removal *removal, const struct row_marks *marks)
{
    struct row_marks kept = *marks;
    kept.bits = (struct buffer){arena_copy(&removal->arena, buffer_slice(&marks->bits)),
                                marks->bits.size, 0};
    return kept;
}

static int read_candidates(struct run *run, struct row_removal *removal, struct draft *draft,
                           const struct plan *plan, struct error *err)
{
    if (read_mode(run, draft_view(draft), err) < 0 || draft_may_work(draft, err) < 0 ||
        mark_files(run, draft, plan, err) < 0)
        return -1;
    struct rewrite *rewrites = ARENA_NEW(&run->arena, struct rewrite, run->candidates.count);
    struct finding *findings = ARENA_NEW(&removal->arena, struct finding, run->candidates.count);
    size_t count = 0;
    for (size_t i = 0; i < run->candidates.count; i++) {
        struct candidate *candidate = &run->candidates.items[i];
        findings[i].has_matches = candidate->marks.matches ||
                                  (candidate->said_to_match_whole && !candidate->marks.live_rows);
        findings[i].marks.matches = candidate->marks.matches;
        if (run->filter->only_counts)
            continue;
        if (run->filter->before_removal)
            findings[i].marks = keep_marks(removal, &candidate->marks);
        if (!matches_in_part(&candidate->marks))
            continue;
        if (run->filter->whole_files_only && !candidate->said_to_match_whole)
            return error_set(err, EINVAL,
                             "%s, written under spec %d, lies only partly inside it; use delete",
                             candidate->file->path, candidate->file->spec_id);
        if (takes_deletes(run, draft, candidate->file))
            continue;
        findings[i].rest = draft_new_output(draft);
        rewrites[count++] = (struct rewrite){{.items = &candidate->file, .count = 1},
                                             buffer_slice(&candidate->marks.bits),
                                             .output = findings[i].rest};
    }
    if (rewrite_all(plan, rewrites, count, draft->intent->progress, "rewrote", err) < 0 ||
        (!run->filter->only_counts && write_deletes(run, findings, draft, plan, err) < 0))
        return -1;
    for (size_t i = 0; i < run->candidates.count; i++) {
        struct candidate *candidate = &run->candidates.items[i];
        if (candidate->finding)
            continue;
        candidate->finding = &findings[i];
        struct slice key = {arena_copy(&removal->arena, candidate->key), candidate->key.size};
        map_put(&removal->findings, key, candidate->finding);
    }
    return 0;
}

static int announce_removal(struct run *run, struct error *err)
{
    struct marked_file *files = ARENA_NEW(&run->arena, struct marked_file, run->candidates.count);
    size_t count = 0;
    for (size_t i = 0; i < run->candidates.count; i++) {
        const struct candidate *candidate = &run->candidates.items[i];
        const struct row_marks *marks = &candidate->finding->marks;
        if (candidate->finding->has_matches)
            files[count++] =
                (struct marked_file){candidate->file, matches_in_part(marks) ? marks : NULL};
    }
    return run->filter->before_removal(run->filter->context, files, count, err);
}

static int count_matches(const struct run *run, struct draft *draft, struct error *err)
{
    SCOPED(file_list_free) struct file_list unread = {0};
    for (size_t i = 0; i < run->candidates.count; i++) {
        const struct candidate *candidate = &run->candidates.items[i];
        if (candidate->finding == &all_rows_match)
            VECTOR_PUSH(&unread, candidate->file);
        draft->changed.deleted += candidate->finding->marks.matches;
    }
    return draft_count_removed(draft, &unread, err);
}

int row_removal_apply(struct row_removal *removal, struct draft *draft,
                      const struct file_list *files, const struct removal_filter *filter,
                      struct error *err)
{
    const struct plan *plan = draft_reading_plan(draft, err);
    if (!plan)
        return -1;
    forget_if_reshaped(removal, draft_view(draft));
    SCOPED(run_free) struct run run = {.filter = filter};
    if (find_candidates(&run, removal, draft, plan, files) &&
        read_candidates(&run, removal, draft, plan, err) < 0)
        return -1;
    if (count_matches(&run, draft, err) < 0)
        return -1;
    if (filter->only_counts)
        return 0;
    if (filter->before_removal && announce_removal(&run, err) < 0)
        return -1;
    for (size_t i = 0; i < run.candidates.count; i++) {
        const struct candidate *candidate = &run.candidates.items[i];
        if (candidate->finding->deletes)
            draft_replace_deletes(draft, candidate->finding->deletes);
        else if (candidate->finding->has_matches)
            draft_remove_file(draft, candidate->file);
        if (candidate->finding->rest && draft_add_output(draft, candidate->finding->rest, err) < 0)
            return -1;
    }
    return 0;
}
