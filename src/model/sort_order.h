/* The order that a table asks for within its data files. A plain value; zero is unsorted. */
#ifndef BERGFS_MODEL_SORT_ORDER_H
#define BERGFS_MODEL_SORT_ORDER_H

#include "model/metadata.h"

#define LIMIT_SORT_FIELDS 32
#define KEY_SORT_ORDERS "sort-orders"
#define KEY_DEFAULT_SORT_ORDER "default-sort-order-id"

struct sort_field {
    int32_t source_id;
    struct transform transform;
    bool descending, nulls_first;
};

struct sort_order {
    int32_t id;
    size_t field_count;
    struct sort_field fields[LIMIT_SORT_FIELDS];
};

/* The id of the default order; 0 where the metadata names none. */
int32_t metadata_sort_order_id(const struct metadata *metadata);
/* As the metadata has it, or NULL. */
const struct json *metadata_sort_order_json(const struct metadata *metadata, int32_t id);
/* Unsorted if there is no such order, or one that is not understood. */
struct sort_order metadata_sort_order(const struct metadata *metadata, int32_t id);
struct sort_order metadata_default_sort_order(const struct metadata *metadata);

struct json *sort_order_to_json(const struct sort_order *order);
/* Equal but for the id. */
bool sort_order_same(const struct sort_order *a, const struct sort_order *b);
/* Whether it has fields, and rows of the schema can be sorted by all of them. */
bool sort_order_applies(const struct sort_order *order, const struct schema *schema);

#endif
