#include "scan/file_zone.h"

struct column_facts *partition_facts(const struct data_file *file, const struct spec *spec)
{
    struct column_facts *facts = mem_zalloc(spec->field_count, sizeof *facts);
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        const struct value *value = &file->partition[i];
        facts[i] = column_facts_unknown(field->field_id, &field->result_type);
        facts[i].may_have_nulls = value->is_null;
        facts[i].may_have_values = !value->is_null;
        facts[i].may_have_nans = false;
        facts[i].lower = facts[i].upper = *value;
    }
    return facts;
}

static struct column_facts summary_facts(const struct partition_field *field,
                                         const struct partition_summary *summary)
{
    const struct type *type = &field->result_type;
    struct column_facts facts = column_facts_unknown(field->field_id, type);
    struct value lower, upper;
    /* Some writers leave a summary blank, so one without bounds says nothing of nulls either. */
    if (type->kind >= TYPE_UNKNOWN || !summary->lower.data || !summary->upper.data ||
        !value_decode(&lower, type, summary->lower) || !value_decode(&upper, type, summary->upper))
        return facts;
    facts.may_have_nulls = summary->contains_null;
    /* Writers disagree on the order of UUIDs, and on whether they report NaN. */
    if (type->kind != TYPE_UUID && !value_is_nan(type, &upper) &&
        value_compare(type, &lower, &upper) <= 0) {
        facts.lower = lower;
        facts.upper = upper;
    }
    return facts;
}

bool manifest_may_match(const struct manifest_file *listed, const struct spec *spec,
                        const struct row_filter *filter)
{
    if (!row_filter_prunes(filter) || !spec || !listed->partitions ||
        listed->partition_count != spec->field_count)
        return true;
    AUTO(free) struct column_facts *facts = mem_zalloc(spec->field_count, sizeof *facts);
    for (size_t i = 0; i < spec->field_count; i++)
        facts[i] = summary_facts(&spec->fields[i], &listed->partitions[i]);
    return filter->may_match(filter->context, &(struct zone){.spec = spec, .partition = facts});
}
