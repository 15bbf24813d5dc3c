#include "format/parquet/arrow_hint.h"

#include <openssl/evp.h>

#include "base/limits.h"
#include "base/memory.h"

/* Places of members in the FlatBuffers tables of Arrow's Message.fbs and Schema.fbs. */
enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1, TIMESTAMP_ZONE = 1, DECIMAL_BITS = 2, INT_BITS = 0 };
enum { FIELD_TYPE_TAG = 2, FIELD_TYPE, FIELD_DICTIONARY, FIELD_CHILDREN, FIELD_METADATA };
enum { PAIR_KEY, PAIR_VALUE };

enum arrow_type {
    ARROW_NULL = 1,
    ARROW_INT = 2,
    ARROW_DECIMAL = 7,
    ARROW_TIMESTAMP = 10,
    ARROW_LIST = 12,
    ARROW_STRUCT = 13,
    ARROW_FIXED_BINARY = 15,
    ARROW_MAP = 17,
    ARROW_LARGE_BINARY = 19,
    ARROW_LARGE_STRING = 20,
    ARROW_LARGE_LIST = 21,
};

#define MESSAGE_START 8 /* after a marker and a length */
#define MOST_PAIRS 64   /* of one field's metadata that are looked through */

/* A place is an offset in `bytes`, and 0 stands for an absent member. */
struct message {
    struct slice bytes;
    size_t fields_left; /* tables can be shared, so the size is no bound on the work */
    bool damaged;
};

static uint32_t number_at(struct message *message, size_t place, size_t size)
{
    uint32_t number = 0;
    if (place < message->bytes.size && size <= message->bytes.size - place)
        memcpy(&number, message->bytes.data + place, size);
    else
        message->damaged = true;
    return number;
}

static size_t follow(struct message *message, size_t place)
{
    return place ? place + number_at(message, place, 4) : 0;
}

static size_t member(struct message *message, size_t table, size_t index)
{
    if (!table)
        return 0;
    size_t directory = table - (size_t)(int32_t)number_at(message, table, 4);
    size_t entry = 4 + 2 * index;
    size_t offset =
        entry < number_at(message, directory, 2) ? number_at(message, directory + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static struct slice text_member(struct message *message, size_t table, size_t index)
{
    size_t text = follow(message, member(message, table, index));
    size_t size = text ? number_at(message, text, 4) : 0;
    message->damaged = message->damaged || (size && size > message->bytes.size - text - 4);
    return !size || message->damaged ? SLICE("")
                                     : (struct slice){message->bytes.data + text + 4, size};
}

/* PyIceberg fails on any extension type but UUID, such as the periods and intervals of pandas. */
static bool has_extension(struct message *message, size_t field)
{
    size_t pairs = follow(message, member(message, field, FIELD_METADATA));
    size_t count = pairs ? number_at(message, pairs, 4) : 0;
    if (count > MOST_PAIRS)
        return true;
    for (size_t i = 0; i < count; i++) {
        size_t pair = follow(message, pairs + 4 + 4 * i);
        if (slice_is(text_member(message, pair, PAIR_KEY), "ARROW:extension:name"))
            return !slice_is(text_member(message, pair, PAIR_VALUE), "arrow.uuid");
    }
    return false;
}

static bool type_is_plain(struct message *message, size_t field)
{
    size_t tag_place = member(message, field, FIELD_TYPE_TAG);
    size_t type = follow(message, member(message, field, FIELD_TYPE));
    uint32_t tag = tag_place ? number_at(message, tag_place, 1) : 0;
    switch (tag) {
    case ARROW_TIMESTAMP: {
        struct slice zone = text_member(message, type, TIMESTAMP_ZONE);
        return !zone.size || slice_is(zone, "UTC") || slice_is(zone, "+00:00");
    }
    case ARROW_INT: { /* Polars has 128 bits */
        size_t bits = member(message, type, INT_BITS);
        return bits && number_at(message, bits, 4) <= 64;
    }
    case ARROW_DECIMAL: {
        size_t bits = member(message, type, DECIMAL_BITS);
        return !bits || number_at(message, bits, 4) == 128;
    }
    case ARROW_LIST:
    case ARROW_STRUCT:
    case ARROW_FIXED_BINARY:
    case ARROW_MAP:
    case ARROW_LARGE_BINARY:
    case ARROW_LARGE_STRING:
    case ARROW_LARGE_LIST:
        return true;
    default:
        return tag >= ARROW_NULL && tag < ARROW_TIMESTAMP; /* numbers, text, dates and times */
    }
}

static bool fields_are_plain(struct message *message, size_t vector, int depth)
{
    size_t count = vector ? number_at(message, vector, 4) : 0;
    if (count > message->fields_left || depth > 2 * LIMIT_TYPE_DEPTH)
        return false;
    message->fields_left -= count;
    for (size_t i = 0; i < count; i++) {
        size_t field = follow(message, vector + 4 + 4 * i);
        size_t children = follow(message, member(message, field, FIELD_CHILDREN));
        if (member(message, field, FIELD_DICTIONARY) || has_extension(message, field) ||
            !type_is_plain(message, field) || !fields_are_plain(message, children, depth + 1))
            return false;
    }
    return !message->damaged;
}

bool arrow_hint_is_plain(struct slice hint)
{
    if (!hint.size)
        return true;
    AUTO(free) unsigned char *bytes = mem_alloc(hint.size);
    int size = EVP_DecodeBlock(bytes, (const unsigned char *)hint.data, (int)hint.size);
    struct message message = {.bytes = {(const char *)bytes, (size_t)MAX(size, 0)},
                              .fields_left = 2 * (size_t)LIMIT_COLUMNS};
    size_t root = follow(&message, MESSAGE_START);
    size_t schema = follow(&message, member(&message, root, MESSAGE_HEADER));
    return fields_are_plain(&message, follow(&message, member(&message, schema, SCHEMA_FIELDS)), 0);
}
