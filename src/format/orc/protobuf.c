#include "format/orc/protobuf.h"

enum wire_type { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_FIXED32 = 5 };

struct proto proto_of(struct slice message, bool *is_damaged)
{
    return (struct proto){.in = byte_reader_of(message), .is_damaged = is_damaged};
}

bool proto_next(struct proto *field)
{
    struct byte_reader *in = &field->in;
    if (in->failed || !byte_reader_left(in))
        return false;
    uint64_t key = byte_reader_varint(in);
    field->id = key >> 3;
    field->number = 0;
    field->bytes = (struct slice){0};
    if (key % 8 == WIRE_VARINT) {
        field->number = byte_reader_varint(in);
    } else if (key % 8 == WIRE_FIXED64 || key % 8 == WIRE_FIXED32) {
        field->number = byte_reader_number(in, key % 8 == WIRE_FIXED64 ? 8 : 4);
    } else if (key % 8 == WIRE_BYTES) {
        uint64_t size = byte_reader_varint(in);
        const char *data = (const char *)byte_reader_take(in, size);
        field->bytes = (struct slice){data, data ? size : 0};
    } else {
        in->failed = true;
    }
    *field->is_damaged |= in->failed;
    return !in->failed;
}

struct proto proto_inside(const struct proto *field)
{
    *field->is_damaged |= !field->bytes.data;
    return proto_of(field->bytes, field->is_damaged);
}

bool proto_find(struct proto *field, uint64_t id)
{
    while (proto_next(field))
        if (field->id == id)
            return true;
    return false;
}

void proto_add_numbers(const struct proto *field, struct proto_numbers *numbers, size_t most)
{
    struct byte_reader packed = byte_reader_of(field->bytes);
    if (!field->bytes.data && numbers->count <= most)
        VECTOR_PUSH(numbers, field->number);
    while (byte_reader_left(&packed) && !packed.failed && numbers->count <= most)
        VECTOR_PUSH(numbers, byte_reader_varint(&packed));
    *field->is_damaged |= packed.failed || numbers->count > most;
}
