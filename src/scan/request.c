#include "scan/request.h"

static atomic_bool pruning_is_off;

void row_filter_set_pruning(bool on)
{
    pruning_is_off = !on;
}

bool row_filter_prunes(const struct row_filter *filter)
{
    return filter && filter->may_match && !pruning_is_off;
}

enum file_match row_filter_test_file(const struct row_filter *filter, const struct data_file *file,
                                     const struct spec *spec)
{
    if (!filter)
        return MATCHES_ALL;
    return spec && !pruning_is_off ? filter->test_file(filter->context, file, spec) : MATCHES_MAYBE;
}

struct conjunction {
    struct row_filter whole; /* first, so that freeing it frees all */
    struct row_filter left, right;
    int32_t field_ids[];
};

static enum file_match both_test_file(void *context, const struct data_file *file,
                                      const struct spec *spec)
{
    const struct conjunction *both = context;
    enum file_match left = both->left.test_file(both->left.context, file, spec);
    if (left == MATCHES_NONE)
        return left;
    enum file_match right = both->right.test_file(both->right.context, file, spec);
    return MIN(left, right);
}

static void both_test_rows(void *context, const struct column *batch, bool *matches)
{
    const struct conjunction *both = context;
    both->left.test_rows(both->left.context, batch, matches);
    if (!memchr(matches, true, batch->length))
        return;
    AUTO(free) bool *more = mem_alloc(batch->length);
    both->right.test_rows(both->right.context, batch, more);
    for (size_t row = 0; row < batch->length; row++)
        matches[row] &= more[row];
}

static bool both_may_match(void *context, const struct zone *zone)
{
    const struct conjunction *both = context;
    return (!both->left.may_match || both->left.may_match(both->left.context, zone)) &&
           (!both->right.may_match || both->right.may_match(both->right.context, zone));
}

static void add_fields(struct conjunction *both, const struct row_filter *filter)
{
    for (size_t i = 0; i < filter->field_count; i++) {
        size_t at = 0;
        while (at < both->whole.field_count && both->field_ids[at] != filter->field_ids[i])
            at++;
        if (at == both->whole.field_count)
            both->field_ids[both->whole.field_count++] = filter->field_ids[i];
    }
}

struct row_filter *row_filter_and(const struct row_filter *left, const struct row_filter *right)
{
    size_t most = left->field_count + right->field_count;
    struct conjunction *both = mem_zalloc(1, sizeof *both + most * sizeof *both->field_ids);
    both->left = *left;
    both->right = *right;
    both->whole = (struct row_filter){.context = both,
                                      .field_ids = both->field_ids,
                                      .test_file = both_test_file,
                                      .test_rows = both_test_rows,
                                      .may_match = both_may_match,
                                      .schema = left->schema};
    add_fields(both, left);
    add_fields(both, right);
    return &both->whole;
}
