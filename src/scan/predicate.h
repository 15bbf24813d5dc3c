/* Row filters such as `region = 'eu' and id in (3, 4)`, with SQL's nulls. Immutable. */
#ifndef BERGFS_SCAN_PREDICATE_H
#define BERGFS_SCAN_PREDICATE_H

#include "model/metadata.h"
#include "scan/request.h"

/* Binds names and literals to the schema. EINVAL gives the position and the cause. */
struct predicate *predicate_parse(struct slice text, const struct schema *schema,
                                  struct error *err);
/* The same, where a name that is no column's may be that of one of the table's partition fields. */
struct predicate *predicate_parse_for(struct slice text, const struct schema *schema,
                                      const struct metadata *metadata, struct error *err);
/* One that is true wherever any of several is. `*failed` is set to the index of a bad text. */
struct predicate *predicate_parse_any(const struct slice *texts, size_t count,
                                      const struct schema *schema, const struct metadata *metadata,
                                      size_t *failed, struct error *err);
void predicate_free(struct predicate *predicate);
DEFINE_AUTO(predicate_free)

/* The fields that it reads. */
const int32_t *predicate_field_ids(const struct predicate *predicate, size_t *count);
/* Sets a flag a row: true only where the predicate is true. The batch has those fields. */
void predicate_test(const struct predicate *predicate, const struct column *batch, bool *matches);

/* What the partition and the bounds prove, without opening the file. */
enum file_match predicate_test_file(const struct predicate *predicate, const struct data_file *file,
                                    const struct spec *spec);
bool predicate_may_match(const struct predicate *predicate, const struct zone *zone);

/* Values of one column, sorted and not null. All of it is borrowed. */
struct value_list {
    const struct field *field;
    const struct value *values;
    size_t count;
    bool ends_only; /* it stands for all values from the first to the last */
};

/* As for the predicate `field in (values)`. */
bool value_list_may_be_in_file(const struct value_list *list, const struct data_file *file,
                               const struct spec *spec);
bool value_list_may_be_in_zone(const struct value_list *list, const struct zone *zone);

/* Borrows the predicate. */
struct row_filter predicate_filter(const struct predicate *predicate);

#endif
