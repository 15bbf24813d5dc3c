/* An ORC file: its footer, statistics, indexes and rows. */
#include "format/orc/reader.h"
#include "tests/fuzz/file_rows.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_file(&orc_file_reader, (struct slice){(const char *)data, size});
    return 0;
}
