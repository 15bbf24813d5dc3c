/* JSON rows into nested tables. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/text_rows.h"

#define LIST(element) "{\"type\":\"list\",\"element\":" element "}"
#define MAP(key, value) "{\"type\":\"map\",\"key\":" key ",\"value\":" value "}"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // clang-format off
    static const char *const types[] = {
        COLUMNS(COLUMN("a", "int") "," COLUMN("b", "string") "," COLUMN("c", "time")),
        COLUMNS(NESTED("a", LIST(LIST("\"double\""))) ","
                NESTED("b", COLUMNS(COLUMN("a", "fixed[2]") "," COLUMN("b", "timestamp_ns")))),
        COLUMNS(NESTED("a", MAP("\"float\"", "\"string\"")) ","
                NESTED("b", MAP(LIST("\"string\""), "\"boolean\""))),
    };
    // clang-format on
    check_text_rows(data, size, types, COUNT_OF(types));
    return 0;
}
