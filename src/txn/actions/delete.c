/* delete: after a lost race it runs again, and reads only the files that are new to it. */
#include "txn/actions/actions.h"
#include "txn/actions/sieve.h"

static enum file_match test_file(void *predicate, const struct data_file *file,
                                 const struct spec *spec)
{
    return predicate_test_file(predicate, file, spec);
}

static void test_rows(void *predicate, const struct column *batch, bool *matches)
{
    predicate_test(predicate, batch, matches);
}

int action_delete(struct draft *draft, struct step *step, struct error *err)
{
    AUTO(predicate_free)
    struct predicate *predicate =
        predicate_parse(slice_of(argument_string(step, "where")), draft_view(draft)->schema, err);
    if (!predicate)
        return error_wrap(err, "\"where\"");
    struct row_filter filter = {
        .context = predicate, .test_file = test_file, .test_rows = test_rows};
    filter.field_ids = predicate_field_ids(predicate, &filter.field_count);
    SCOPED(file_list_free) struct file_list files = {0};
    if (!draft_live_files(draft, WITH_METRICS, &files, err))
        return -1;
    return sieve_apply(step_state(step, sizeof(struct sieve), sieve_free), draft, &files, &filter,
                       err);
}
