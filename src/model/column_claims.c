#include "model/column_claims.h"

#define UUID_HALF 8

bool partition_field_tells_about(const struct partition_field *field, int32_t field_id,
                                 const struct type *type)
{
    enum transform_kind kind = field->transform.kind;
    return field->source_id == field_id && kind != TRANSFORM_VOID && kind != TRANSFORM_UNKNOWN &&
           field->result_type.kind < TYPE_UNKNOWN && transform_accepts(field->transform, type);
}

static struct value decode_bound(const struct type *type, struct slice bytes)
{
    struct value value;
    return value_decode(&value, type, bytes) ? value : NULL_VALUE;
}

static void read_metrics(struct column_claims *claims, const struct column_metrics *metrics,
                         int64_t record_count, const struct type *type)
{
    claims->may_have_nulls = metrics->null_count != 0;
    claims->may_have_values = metrics->null_count < 0 || metrics->null_count != record_count ||
                              metrics->value_count > metrics->null_count || metrics->lower.data ||
                              metrics->upper.data || metrics->nan_count > 0;
    claims->may_have_nans &= metrics->nan_count != 0;
    struct value lower = decode_bound(type, metrics->lower);
    struct value upper = decode_bound(type, metrics->upper);
    /* Bounds in the wrong order also come from UUIDs that were compared as signed numbers. */
    if (value_is_nan(type, &lower) || value_is_nan(type, &upper) ||
        (!upper.is_null && value_compare(type, &lower, &upper) > 0))
        return;
    claims->lower = lower;
    claims->upper = upper;
}

/* Writers cut long text short, and then raise the last character of an upper bound. */
static bool is_cut_from(struct slice bound, struct slice text, bool is_upper, bool is_utf8)
{
    if (!is_upper)
        return slice_starts_with(text, bound);
    struct slice stem = {bound.data, bound.size - (bound.size > 0)};
    while (is_utf8 && stem.size && (bound.data[stem.size] & 0xc0) == 0x80)
        stem.size--;
    return slice_starts_with(text, stem) && slice_compare(text, bound) < 0;
}

static bool bound_lies_in(const struct partition_field *field, const struct value *partition,
                          const struct type *type, const struct value *bound, bool is_upper)
{
    if (bound->is_null)
        return true;
    if (value_class_of(type) == VALUE_REAL)
        return bound->real == partition->real;
    bool may_be_cut = value_class_of(type) == VALUE_BYTES && type->kind != TYPE_UUID;
    if (may_be_cut && field->transform.kind == TRANSFORM_BUCKET)
        return true;
    if (type->kind == TYPE_STRING && utf8_valid_prefix(bound->bytes) != bound->bytes.size)
        return false;
    struct value image = transform_apply(field->transform, type, bound);
    if (value_compare(&field->result_type, &image, partition) == 0)
        return true;
    return may_be_cut &&
           bound->bytes.size + (field->transform.kind == TRANSFORM_IDENTITY) <=
               partition->bytes.size &&
           is_cut_from(bound->bytes, partition->bytes, is_upper, type->kind == TYPE_STRING);
}

static bool agrees_with(const struct column_claims *claims, const struct column_metrics *metrics,
                        const struct partition_field *field, const struct value *partition,
                        const struct type *type)
{
    /* A partition value that a writer left out reads as null too, so a null needs the counts. */
    if (partition->is_null)
        return !claims->may_have_values;
    return (!metrics || metrics->null_count <= 0) &&
           bound_lies_in(field, partition, type, &claims->lower, false) &&
           bound_lies_in(field, partition, type, &claims->upper, true);
}

/* Some writers cut the bounds of times to a coarser unit, downwards or towards zero. */
static void widen_times(struct column_claims *claims, const struct type *type)
{
    bool in_nanos = type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS;
    int64_t *lower = &claims->lower.integer, *upper = &claims->upper.integer;
    int64_t upper_unit = in_nanos && *upper % 1000000 == 0 ? 1000000 : 1000;
    int64_t lower_unit = in_nanos && *lower % 1000000 == 0 ? 1000000 : 1000;
    if (*upper % upper_unit == 0)
        claims->upper.is_null |= __builtin_add_overflow(*upper, upper_unit - 1, upper);
    if (*lower <= 0 && *lower % lower_unit == 0 && type->kind != TYPE_TIME)
        claims->lower.is_null |= __builtin_sub_overflow(*lower, lower_unit - 1, lower);
}

/*
 * Java orders UUIDs as two signed numbers. Bounds that are in order as bytes hold in both orders
 * for the first of these, but not for the second.
 */
static void widen_uuids(struct column_claims *claims)
{
    struct value *bounds[] = {&claims->lower, &claims->upper};
    if (claims->lower.is_null || claims->upper.is_null) {
        claims->lower = claims->upper = NULL_VALUE;
        return;
    }
    if (slice_equal(claims->lower.bytes, claims->upper.bytes))
        return;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        memcpy(claims->uuids[i], bounds[i]->bytes.data, UUID_HALF);
        memset(claims->uuids[i] + UUID_HALF, i ? 0xff : 0, UUID_HALF);
        bounds[i]->bytes.data = claims->uuids[i];
    }
}

static void widen(struct column_claims *claims, const struct type *type)
{
    if (type->kind == TYPE_UUID)
        widen_uuids(claims);
    else if (type_is_moment(type) && type->kind != TYPE_DATE)
        widen_times(claims, type);
}

void column_claims_of_facts(struct column_claims *out, const struct column_facts *facts,
                            const struct type *type)
{
    const struct column_facts known = facts ? *facts : column_facts_unknown(NO_FIELD_ID, type);
    *out = (struct column_claims){.may_have_nulls = known.may_have_nulls,
                                  .may_have_values = known.may_have_values,
                                  .may_have_nans = known.may_have_nans,
                                  .lower = known.lower,
                                  .upper = known.upper};
    widen(out, type);
}

void column_claims_read(struct column_claims *out, const struct data_file *file,
                        const struct spec *spec, int32_t field_id, const struct type *type,
                        bool is_top_level)
{
    column_claims_of_facts(out, NULL, type);
    if (type_is_nested(type))
        return;
    const struct column_metrics *metrics = data_file_metrics(file, field_id);
    if (metrics)
        read_metrics(out, metrics, file->record_count, type);
    /* Some writers count a nested column's nulls without those of the structs above it. */
    out->may_have_nulls |= !is_top_level;
    for (size_t i = 0; i < spec->field_count; i++) {
        if (!partition_field_tells_about(&spec->fields[i], field_id, type))
            continue;
        if (!agrees_with(out, metrics, &spec->fields[i], &file->partition[i], type)) {
            column_claims_of_facts(out, NULL, type);
            return;
        }
        out->may_have_nulls &= file->partition[i].is_null;
    }
    out->partition_holds = true;
    widen(out, type);
}
