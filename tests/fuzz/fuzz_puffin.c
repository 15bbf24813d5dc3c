/* Deletion vectors: as they are, and with a right length and checksum put around the input. */
#include "base/buffer.h"
#include "base/digest.h"
#include "format/puffin.h"
#include "tests/fuzz/fuzz.h"

#define ROWS 70001

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct slice body = {(const char *)data, size};
    AUTO(free) uint8_t *bits = mem_zalloc(ROWS / 8 + 1, 1);
    struct error err;
    deletion_vector_mark(body, bits, ROWS, &err);

    SCOPED(buffer_free) struct buffer blob = {0};
    buffer_add(&blob, &(uint32_t){__builtin_bswap32((uint32_t)size)}, sizeof(uint32_t));
    buffer_add_slice(&blob, body);
    buffer_add(&blob, &(uint32_t){__builtin_bswap32(crc32_add(0, body))}, sizeof(uint32_t));
    deletion_vector_mark(buffer_slice(&blob), bits, ROWS, &err);
    return 0;
}
