#include "txn/actions/replaced_rows.h"

#include "model/lineage.h"

static bool may_have_ids(const struct replacement *replacement)
{
    for (size_t i = 0; i < replacement->old_count; i++) {
        const struct data_file *file = replacement->old_rows[i].file;
        if (file->first_row_id != NO_ROW_ID || file->sequence_number == NO_SEQUENCE_NUMBER)
            return true;
    }
    return false;
}

static struct sha256_text digest_sources(const struct replacement *replacement)
{
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < replacement->new_files.count; i++)
        buffer_printf(&key, "%s\n", replacement->new_files.items[i]->path);
    for (size_t i = 0; i < replacement->old_count; i++)
        draft_add_rewrite_key(&key, replacement->plan, replacement->old_rows[i].file);
    return sha256_of(buffer_slice(&key));
}

int replaced_rows_pass_on_ids(struct replaced_rows *state, struct draft *draft,
                              const struct input_keys *keys, struct replacement replacement,
                              struct error *err)
{
    if (!metadata_has_lineage(draft_view(draft)) || !replacement.new_files.count ||
        !may_have_ids(&replacement))
        return 0;
    replacement.key_ids = keys->schema->identifier_ids;
    replacement.key_count = keys->schema->identifier_count;
    replacement.parts = keys->parts;
    replacement.plan = draft_reading_plan(draft, err);
    if (!replacement.plan)
        return -1;
    struct sha256_text sources = digest_sources(&replacement);
    if (!state->output || !text_equal(state->sources.text, sources.text) ||
        !draft_can_reuse_exactly(draft, state->output)) {
        if (draft_may_work(draft, err) < 0)
            return -1;
        struct output *output = draft_new_output(draft);
        if (inherited_ids_write(&replacement, output, draft->intent->progress, err) < 0)
            return -1;
        *state = (struct replaced_rows){sources, output};
    }
    for (size_t i = 0; i < replacement.new_files.count; i++)
        draft_remove_file(draft, replacement.new_files.items[i]);
    return draft_add_output(draft, state->output, err);
}
