/* CSV, in every encoding, into flat tables. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/text_rows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // clang-format off
    static const char *const types[] = {
        COLUMNS(COLUMN("a", "string")),
        COLUMNS(COLUMN("a", "timestamptz")),
        COLUMNS(COLUMN("a", "string") "," COLUMN("b", "string")),
        COLUMNS(COLUMN("a", "long") "," COLUMN("b", "string") "," COLUMN("c", "double")),
        COLUMNS(COLUMN("a", "decimal(20,3)") "," COLUMN("b", "date") "," COLUMN("c", "binary") ","
                COLUMN("d", "boolean") "," COLUMN("e", "float") "," COLUMN("f", "uuid")),
    };
    // clang-format on
    check_text_rows(data, size, types, COUNT_OF(types));
    return 0;
}
