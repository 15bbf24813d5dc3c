#include "catalog/hive/thrift.h"
#include "tests/fuzz/fuzz.h"

static int take(void *context, void *out, size_t size, struct error *err)
{
    struct slice *rest = context;
    if (size > rest->size)
        return error_set(err, EIO, "cut short");
    memcpy(out, rest->data, size);
    *rest = slice_after(*rest, size);
    return 0;
}

/* What was read must go back out byte for byte, as a table does in a commit. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    SCOPED(arena_free) struct arena arena = {0};
    const struct wire_value *reply = wire_read_reply(take, &rest, "m", &arena, &(struct error){0});
    if (!reply || wire_field(reply, WIRE_UNDECLARED))
        return 0;
    wire_map_get(wire_field(wire_field(reply, 0), 9), "table_type");
    SCOPED(buffer_free) struct buffer again = {0};
    wire_write_call(&again, "m", reply);
    const size_t head = 13;
    if (again.size != size - rest.size ||
        memcmp(again.data + head, data + head, again.size - head) != 0)
        abort();
    return 0;
}
