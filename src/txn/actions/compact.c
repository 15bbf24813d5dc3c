/*
 * compact. Each partition's small files, and those with deletes, are written again as one group. A
 * group commits only while all its files are live with the same deletes; else it is planned anew.
 */
#include "base/limits.h"
#include "model/value_text.h"
#include "scan/file_reader.h"
#include "txn/actions/actions.h"
#include "write/rewrite.h"

struct group {
    struct slice *keys; /* of its files, by draft_add_rewrite_key */
    size_t count;
    struct output *output;
};

struct compaction {
    bool planned;
    VECTOR(struct group) groups;
    struct arena arena;
};

/* The files of one application. */
struct survey {
    const struct plan *plan;
    struct file_list files;
    struct map unclaimed; /* rows key -> a file that no group has */
    struct slice *keys;   /* of `files` */
    VECTOR(struct rewrite) rewrites;
    int64_t target_size, files_in, files_out;
};

static void compaction_free(void *state)
{
    struct compaction *compaction = state;
    free(compaction->groups.items);
    arena_free(&compaction->arena);
}

static void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->rewrites.count; i++)
        file_list_free(&survey->rewrites.items[i].sources);
    free(survey->rewrites.items);
    file_list_free(&survey->files);
    map_free(&survey->unclaimed);
}

static int read_target_size(const struct draft *draft, const struct step *step, int64_t *size,
                            struct error *err)
{
    const char *text = scalar_text(argument(step, "target-size"));
    *size =
        properties_int(draft_view(draft)->properties, "write.target-file-size-bytes", 512 * MIB);
    if (!text)
        return 0;
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + (text[digits] == ' ');
    const char *letter = *unit ? strchr("KMGT", *unit & ~0x20) : NULL;
    int shift = letter && *letter ? 10 * (4 - (int)strlen(letter) + 1) : 0;
    unit += shift > 0;
    if (!slice_to_int64((struct slice){text, digits}, size) || *size < 1 ||
        *size > INT64_MAX >> shift || (*unit && !text_equal(unit, "B") && !text_equal(unit, "iB")))
        return error_set(err, EINVAL,
                         "\"target-size\" is %s, not a size such as 1048576 or \"128M\"",
                         excerpt_of(slice_of(text)).text);
    *size <<= shift;
    return 0;
}

static struct slice rows_key(const struct survey *survey, const struct data_file *file,
                             struct arena *arena)
{
    SCOPED(buffer_free) struct buffer key = {0};
    draft_add_rewrite_key(&key, survey->plan, file);
    return (struct slice){arena_copy(arena, buffer_slice(&key)), key.size};
}

static bool has_deletes(const struct survey *survey, const struct data_file *file)
{
    SCOPED(file_list_free) struct file_list deletes = {0};
    plan_deletes_for(survey->plan, file, &deletes);
    return deletes.count;
}

static bool is_candidate(const struct survey *survey, size_t index)
{
    const struct data_file *file = survey->files.items[index];
    return file_reader_for(file, &(struct error){0}) &&
           map_get(&survey->unclaimed, survey->keys[index]) &&
           (file->file_size < survey->target_size / 4 * 3 || has_deletes(survey, file));
}

/* Rows of an older spec may land in any partition, so then all candidates form one group. */
static void plan_rewrites(struct survey *survey, struct draft *draft)
{
    const struct spec *spec = draft_view(draft)->spec;
    bool mixed = false;
    for (size_t i = 0; i < survey->files.count && !mixed; i++)
        mixed = survey->files.items[i]->spec_id != spec->id && is_candidate(survey, i);
    SCOPED(map_free) struct map places = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < survey->files.count; i++) {
        if (!is_candidate(survey, i))
            continue;
        key.size = 0;
        if (!mixed)
            spec_add_partition_key(&key, spec, survey->files.items[i]->partition);
        size_t *place = map_get(&places, buffer_slice(&key));
        if (!place) {
            place = ARENA_NEW(&draft->arena, size_t, 1);
            *place = survey->rewrites.count;
            VECTOR_PUSH(&survey->rewrites, (struct rewrite){0});
            map_put(&places,
                    (struct slice){arena_copy(&draft->arena, buffer_slice(&key)), key.size}, place);
        }
        VECTOR_PUSH(&survey->rewrites.items[*place].sources, survey->files.items[i]);
    }
}

static void drop_pointless_rewrites(struct survey *survey)
{
    size_t left = 0;
    for (size_t i = 0; i < survey->rewrites.count; i++) {
        struct rewrite rewrite = survey->rewrites.items[i];
        if (rewrite.sources.count > 1 || has_deletes(survey, rewrite.sources.items[0]))
            survey->rewrites.items[left++] = rewrite;
        else
            file_list_free(&rewrite.sources);
    }
    survey->rewrites.count = left;
}

static int run_rewrites(struct compaction *compaction, struct survey *survey, struct draft *draft,
                        struct error *err)
{
    if (survey->rewrites.count && draft_may_work(draft, err) < 0)
        return -1;
    for (size_t i = 0; i < survey->rewrites.count; i++) {
        survey->rewrites.items[i].output = draft_new_output(draft);
        survey->rewrites.items[i].output->target.file_size = survey->target_size;
    }
    if (rewrite_all(survey->plan, survey->rewrites.items, survey->rewrites.count,
                    draft->intent->progress, "compacted", err) < 0)
        return -1;
    for (size_t i = 0; i < survey->rewrites.count; i++) {
        const struct rewrite *rewrite = &survey->rewrites.items[i];
        struct group group = {ARENA_NEW(&compaction->arena, struct slice, rewrite->sources.count),
                              rewrite->sources.count, rewrite->output};
        for (size_t j = 0; j < group.count; j++)
            group.keys[j] = rows_key(survey, rewrite->sources.items[j], &compaction->arena);
        VECTOR_PUSH(&compaction->groups, group);
    }
    compaction->planned = true;
    return 0;
}

/* A column that a rollback has brought back may still have values in the old files. */
static bool group_stands(const struct group *group, const struct survey *survey,
                         const struct draft *draft)
{
    for (size_t i = 0; i < group->count; i++)
        if (!map_get(&survey->unclaimed, group->keys[i]))
            return false;
    return draft_can_reuse(draft, group->output) &&
           schema_same(group->output->target.schema, draft_view(draft)->schema);
}

/* Swaps in the groups from `first` on that still stand, and forgets the others. */
static int apply_groups(struct compaction *compaction, size_t first, struct survey *survey,
                        struct draft *draft, struct error *err)
{
    size_t left = first;
    for (size_t i = first; i < compaction->groups.count; i++) {
        if (group_stands(&compaction->groups.items[i], survey, draft))
            compaction->groups.items[left++] = compaction->groups.items[i];
        else
            compaction->planned = false;
    }
    compaction->groups.count = left;
    for (size_t i = first; i < left; i++) {
        const struct group *group = &compaction->groups.items[i];
        for (size_t j = 0; j < group->count; j++)
            draft_remove_file(draft, map_remove(&survey->unclaimed, group->keys[j]));
        if (draft_add_output(draft, group->output, err) < 0)
            return -1;
        survey->files_in += (int64_t)group->count;
        survey->files_out += (int64_t)group->output->files.files.count;
    }
    return 0;
}

static int take_survey(struct survey *survey, struct draft *draft, struct error *err)
{
    survey->plan = draft_live_files(draft, WITHOUT_METRICS, &survey->files, err);
    if (!survey->plan)
        return -1;
    survey->keys = ARENA_NEW(&draft->arena, struct slice, survey->files.count);
    for (size_t i = 0; i < survey->files.count; i++) {
        survey->keys[i] = rows_key(survey, survey->files.items[i], &draft->arena);
        if (map_put(&survey->unclaimed, survey->keys[i], survey->files.items[i]))
            return error_set(err, EIO, "the table lists %s twice", survey->files.items[i]->path);
    }
    return 0;
}

static void report_dry_run(const struct survey *survey, struct draft *draft)
{
    int64_t files = 0;
    for (size_t i = 0; i < survey->rewrites.count; i++)
        files += (int64_t)survey->rewrites.items[i].sources.count;
    draft_mark_dry_run(draft);
    json_set_int(draft->details, "compacted-files", files);
}

int action_compact(struct draft *draft, struct step *step, struct error *err)
{
    struct compaction *compaction = step_state(step, sizeof *compaction, compaction_free);
    SCOPED(survey_free) struct survey survey = {0};
    if (read_target_size(draft, step, &survey.target_size, err) < 0 ||
        take_survey(&survey, draft, err) < 0 ||
        apply_groups(compaction, 0, &survey, draft, err) < 0)
        return -1;
    size_t standing = compaction->groups.count;
    if (!compaction->planned || !standing) {
        plan_rewrites(&survey, draft);
        drop_pointless_rewrites(&survey);
    }
    if (step_is_dry_run(draft->intent, step)) {
        report_dry_run(&survey, draft);
        return 0;
    }
    if (run_rewrites(compaction, &survey, draft, err) < 0 ||
        apply_groups(compaction, standing, &survey, draft, err) < 0 ||
        draft_drop_dangling_deletes(draft, err) < 0)
        return -1;
    json_set_int(draft->details, "compacted-files", survey.files_in);
    json_set_int(draft->details, "written-files", survey.files_out);
    return 0;
}
