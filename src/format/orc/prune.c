#include "format/orc/prune.h"

#include <math.h>

#include "base/clock.h"
#include "base/varint.h"
#include "format/orc/file.h"
#include "format/orc/protobuf.h"
#include "model/number_parse.h"

/* The versions of Java's writer from which these are right. */
#define RIGHT_BOUNDS 1
#define RIGHT_DECIMAL_BOUNDS 7
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum {
    VALUE_COUNT = 1,
    OF_INTEGERS,
    OF_REALS,
    OF_STRINGS,
    OF_BOOLEANS,
    OF_DECIMALS,
    OF_DATES,
    OF_TIMESTAMPS = 9,
    HAS_NULL
};
enum { MINIMUM = 1, MAXIMUM, SUM, MINIMUM_IN_UTC = 3, MAXIMUM_IN_UTC };
enum { ENTRY_STATISTICS = 2 };

/* One of the filter's columns. */
struct probe {
    size_t number;
    int32_t field_id;
    struct buffer index;
    struct proto entry;
};

struct probes {
    const struct orc_file *file;
    struct probe *items;
    struct column_facts *facts; /* what the filter is shown of each */
    size_t count;
};

static void probes_free(struct probes *probes)
{
    for (size_t i = 0; i < probes->count; i++)
        buffer_free(&probes->items[i].index);
    free(probes->items);
    free(probes->facts);
}

/* `type` is that of the column, with the table's field ids. 0 if there is no such primitive. */
static size_t find_column(const struct orc_file *file, size_t number, const struct type *type,
                          int32_t id)
{
    number++;
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        if (type->fields[i].id == id)
            return type->fields[i].type.kind < TYPE_UNKNOWN ? number : 0;
        size_t found = find_column(file, number, &type->fields[i].type, id);
        if (found)
            return found;
        number = file->columns[number].end;
    }
    return 0;
}

static struct probes probes_of(const struct orc_file *file, const struct zone_filter *filter)
{
    struct probes probes = {.file = file,
                            .items = mem_zalloc(filter->field_count, sizeof *probes.items),
                            .facts = mem_zalloc(filter->field_count, sizeof *probes.facts)};
    for (size_t i = 0; file->writer_version >= RIGHT_BOUNDS && i < filter->field_count; i++) {
        size_t number = find_column(file, 0, filter->file_type, filter->field_ids[i]);
        if (number)
            probes.items[probes.count++] =
                (struct probe){.number = number, .field_id = filter->field_ids[i]};
    }
    return probes;
}

static struct value integer_bound(struct proto bounds, uint64_t id)
{
    return proto_find(&bounds, id) ? (struct value){.integer = zigzag_decode(bounds.number)}
                                   : NULL_VALUE;
}

static double real_under(struct proto bounds, uint64_t id)
{
    double real = NAN;
    if (proto_find(&bounds, id))
        memcpy(&real, &bounds.number, sizeof real);
    return real;
}

/* A NaN hides other values from the bounds, and shows in the sum. Trino then writes none. */
static struct value real_bound(const struct orc_file *file, struct proto bounds, uint64_t id)
{
    double real = real_under(bounds, id);
    if (isnan(real) || (isnan(real_under(bounds, SUM)) && file->writer != ORC_BY_TRINO))
        return NULL_VALUE;
    return (struct value){.real = real != 0 ? real : id == MINIMUM ? -0.0 : 0.0};
}

/* Java replaces the bytes of a bound that are not UTF-8. */
static struct value string_bound(struct proto bounds, uint64_t id)
{
    if (!proto_find(&bounds, id) || !bounds.bytes.data ||
        memmem(bounds.bytes.data, bounds.bytes.size, REPLACEMENT_CHARACTER, 3))
        return NULL_VALUE;
    return (struct value){.bytes = bounds.bytes};
}

static struct value decimal_bound(const struct orc_file *file, const struct type *type,
                                  struct proto bounds, uint64_t id)
{
    struct value value = {0};
    value.is_null = (file->writer == ORC_BY_JAVA && file->writer_version < RIGHT_DECIMAL_BOUNDS) ||
                    !proto_find(&bounds, id) || !bounds.bytes.size ||
                    parse_decimal(bounds.bytes, DECIMAL_MAX_PRECISION, type->scale, &value.decimal);
    return value;
}

/*
 * They are in milliseconds, and up to a second off before 1970. Outside Iceberg, writers also
 * disagree on how to apply their time zone.
 */
static struct value timestamp_bound(const struct orc_file *file, const struct orc_column *column,
                                    struct proto bounds, bool is_upper)
{
    struct value value = integer_bound(bounds, is_upper ? MAXIMUM_IN_UTC : MINIMUM_IN_UTC);
    int64_t slack_ms = column->kind == ORC_TIMESTAMP && !file->has_ids ? 2 * DAY_MS
                       : value.integer < SECOND_MS                     ? 2 * SECOND_MS
                                                                       : 1;
    enum type_kind kind = column->field->type.kind;
    int128 ticks = ((int128)value.integer + (is_upper ? slack_ms : -slack_ms)) *
                   (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ ? 1000 : 1000000);
    value.integer = (int64_t)ticks;
    value.is_null |= value.integer != ticks;
    return value;
}

static struct value bound_of(const struct orc_file *file, const struct orc_column *column,
                             struct proto statistics, uint64_t id)
{
    static const uint8_t groups[ORC_KIND_COUNT] = {
        [ORC_BYTE] = OF_INTEGERS,  [ORC_SHORT] = OF_INTEGERS,       [ORC_INT] = OF_INTEGERS,
        [ORC_LONG] = OF_INTEGERS,  [ORC_FLOAT] = OF_REALS,          [ORC_DOUBLE] = OF_REALS,
        [ORC_STRING] = OF_STRINGS, [ORC_VARCHAR] = OF_STRINGS,      [ORC_DECIMAL] = OF_DECIMALS,
        [ORC_DATE] = OF_DATES,     [ORC_TIMESTAMP] = OF_TIMESTAMPS, [ORC_INSTANT] = OF_TIMESTAMPS,
    };
    uint8_t group = groups[column->kind];
    if (!group || !proto_find(&statistics, group))
        return NULL_VALUE;
    struct proto bounds = proto_inside(&statistics);
    switch (group) {
    case OF_REALS:
        return real_bound(file, bounds, id);
    case OF_STRINGS:
        return string_bound(bounds, id);
    case OF_DECIMALS:
        return decimal_bound(file, &column->field->type, bounds, id);
    case OF_TIMESTAMPS:
        return timestamp_bound(file, column, bounds, id == MAXIMUM);
    default:
        return integer_bound(bounds, id);
    }
}

/* `message` is the ColumnStatistics of so many rows, or empty. */
static void learn(struct probes *probes, size_t index, struct slice message, int64_t rows)
{
    const struct probe *probe = &probes->items[index];
    const struct orc_column *column = &probes->file->columns[probe->number];
    const struct type *type = &column->field->type;
    struct column_facts facts = probes->facts[index] = column_facts_unknown(probe->field_id, type);
    bool is_damaged = false;
    struct proto statistics = proto_of(message, &is_damaged), count = statistics,
                 nulls = statistics;
    if (!proto_find(&count, VALUE_COUNT) || count.number > (uint64_t)rows)
        return;
    bool has_null = proto_find(&nulls, HAS_NULL) && nulls.number;
    facts.may_have_nulls = has_null || count.number < (uint64_t)rows;
    facts.may_have_values = count.number || !has_null;
    if (count.number) {
        facts.lower = bound_of(probes->file, column, statistics, MINIMUM);
        facts.upper = bound_of(probes->file, column, statistics, MAXIMUM);
        facts.may_have_nans &= facts.upper.is_null;
    }
    if (!is_damaged && (facts.lower.is_null || facts.upper.is_null ||
                        value_compare(type, &facts.lower, &facts.upper) <= 0))
        probes->facts[index] = facts;
}

bool orc_stripe_may_match(const void *opened, size_t index, const struct zone_filter *filter)
{
    const struct orc_file *file = opened;
    const struct orc_stripe *stripe = &file->stripes.items[index];
    SCOPED(probes_free) struct probes probes = probes_of(file, filter);
    for (size_t i = 0; i < probes.count; i++) {
        bool is_damaged = false, is_found = true;
        struct proto column = proto_of(stripe->statistics, &is_damaged);
        for (size_t number = 0; is_found && number <= probes.items[i].number; number++)
            is_found = proto_find(&column, file->statistics_id);
        learn(&probes, i, is_found ? column.bytes : SLICE(""), stripe->rows);
    }
    return filter->may_match(filter->context, probes.facts, probes.count);
}

/* 1 if every column has an entry for each group, else 0. */
static int read_indexes(struct probes *probes, const struct orc_stripe *stripe, bool *is_damaged,
                        struct error *err)
{
    const struct orc_file *file = probes->file;
    SCOPED(orc_stripe_footer_free) struct orc_stripe_footer footer = {0};
    if (orc_stripe_footer_read(&footer, file, stripe, err) < 0)
        return -1;
    for (struct probe *probe = probes->items; probe < probes->items + probes->count; probe++) {
        if (orc_read_whole(&file->source, footer.columns[probe->number].places[ORC_ROW_INDEX],
                           &probe->index, err) < 0)
            return -1;
        probe->entry = proto_of(buffer_slice(&probe->index), is_damaged);
        int64_t count = 0;
        for (struct proto entry = probe->entry; proto_find(&entry, ORC_INDEX_ENTRY);)
            count++;
        if (*is_damaged || count != (stripe->rows - 1) / file->group_rows + 1)
            return 0;
    }
    return 1;
}

int orc_stripe_narrow(const void *opened, size_t index, const struct zone_filter *filter,
                      struct row_ranges *out, struct error *err)
{
    const struct orc_file *file = opened;
    const struct orc_stripe *stripe = &file->stripes.items[index];
    SCOPED(probes_free) struct probes probes = probes_of(file, filter);
    bool is_damaged = false;
    int is_indexed = probes.count && file->group_rows && stripe->rows > file->group_rows
                         ? read_indexes(&probes, stripe, &is_damaged, err)
                         : 0;
    if (is_indexed < 0)
        return error_wrap(err, "%s", object_path(file->source.object));
    int64_t end = stripe->first_row + stripe->rows;
    for (int64_t row = stripe->first_row, rows; row < end; row += rows) {
        rows = is_indexed ? MIN(file->group_rows, end - row) : stripe->rows;
        for (size_t i = 0; is_indexed && i < probes.count; i++) {
            proto_find(&probes.items[i].entry, ORC_INDEX_ENTRY);
            struct proto field = proto_inside(&probes.items[i].entry);
            learn(&probes, i, proto_find(&field, ENTRY_STATISTICS) ? field.bytes : SLICE(""), rows);
        }
        if (!is_indexed || filter->may_match(filter->context, probes.facts, probes.count))
            row_ranges_add(out, (struct row_range){row, row + rows});
    }
    return 0;
}
