/* The metadata of a table with many types and transforms. Header-only, for the fuzzers' sake. */
#ifndef BERGFS_TESTS_SAMPLE_TABLE_H
#define BERGFS_TESTS_SAMPLE_TABLE_H

#include "model/metadata.h"

/* Spec 0 is unpartitioned. */
#define SAMPLE_WIDE_SPEC 1
#define SAMPLE_DOUBLE_PARTITION 3
#define SAMPLE_UUID_PARTITION 9

#define SAMPLE_FIELD(id, name, type)                                                               \
    "{\"id\":" #id ",\"name\":\"" name "\",\"required\":false,\"type\":" type "}"
#define SAMPLE_PARTITION(id, source, name, transform)                                              \
    "{\"field-id\":" #id ",\"source-id\":" #source ",\"name\":\"" name                             \
    "\",\"transform\":\"" transform "\"}"

static inline const struct metadata *sample_metadata(void)
{
    /* clang-format off */
    static const char text[] =
        "{\"format-version\":2,\"table-uuid\":\"u\",\"location\":\"/t\","
        "\"last-sequence-number\":0,\"last-updated-ms\":0,\"last-column-id\":15,"
        "\"current-schema-id\":0,\"default-spec-id\":0,\"last-partition-id\":1009,"
        "\"schemas\":[{\"type\":\"struct\",\"schema-id\":0,\"fields\":["
        SAMPLE_FIELD(1, "i", "\"int\"") ","
        SAMPLE_FIELD(2, "l", "\"long\"") ","
        SAMPLE_FIELD(3, "s", "\"string\"") ","
        SAMPLE_FIELD(4, "d", "\"double\"") ","
        SAMPLE_FIELD(5, "b", "\"boolean\"") ","
        SAMPLE_FIELD(6, "price", "\"decimal(9, 2)\"") ","
        SAMPLE_FIELD(7, "day", "\"date\"") ","
        SAMPLE_FIELD(8, "ts", "\"timestamp\"") ","
        SAMPLE_FIELD(9, "f", "\"float\"") ","
        SAMPLE_FIELD(10, "u", "\"uuid\"") ","
        SAMPLE_FIELD(11, "the place", "{\"type\":\"struct\",\"fields\":["
                     SAMPLE_FIELD(12, "zip", "\"int\"") "]}") ","
        SAMPLE_FIELD(13, "tags", "{\"type\":\"list\",\"element-id\":14,\"element\":\"int\","
                     "\"element-required\":false}")
        "]}],\"partition-specs\":[{\"spec-id\":0,\"fields\":[]},{\"spec-id\":1,\"fields\":["
        SAMPLE_PARTITION(1000, 1, "a.b", "bucket[4]") ","
        SAMPLE_PARTITION(1001, 2, "9col", "truncate[10]") ","
        SAMPLE_PARTITION(1002, 3, "s", "identity") ","
        SAMPLE_PARTITION(1003, 4, "d", "identity") ","
        SAMPLE_PARTITION(1004, 5, "b", "identity") ","
        SAMPLE_PARTITION(1005, 6, "price", "identity") ","
        SAMPLE_PARTITION(1006, 7, "month", "month") ","
        SAMPLE_PARTITION(1007, 8, "ts_day", "day") ","
        SAMPLE_PARTITION(1008, 9, "f", "identity") ","
        SAMPLE_PARTITION(1009, 10, "u", "identity") "]}]}";
    /* clang-format on */
    struct buffer copy = {0};
    struct error err;
    buffer_add_text(&copy, text);
    const struct metadata *metadata = metadata_parse(&copy, &err);
    if (!metadata)
        abort();
    return metadata;
}

#endif
