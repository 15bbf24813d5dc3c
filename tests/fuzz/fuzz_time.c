/* Times as people type them. One that parses must format and parse back to itself. */
#include "tests/fuzz/fuzz.h"

#include "base/moment.h"

#define YEAR_1_MS INT64_C(-62135596800000)
#define YEAR_10000_MS INT64_C(253402300800000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    int64_t time_ms, again_ms;
    if (time_parse((struct slice){(const char *)data, size}, 1800000000000, &time_ms, &err) < 0)
        return 0;
    SCOPED(buffer_free) struct buffer text = {0};
    time_format(&text, time_ms);
    if (time_ms >= YEAR_1_MS && time_ms < YEAR_10000_MS &&
        (time_parse(buffer_slice(&text), 0, &again_ms, &err) < 0 || again_ms != time_ms))
        abort();
    return 0;
}
