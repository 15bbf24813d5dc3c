/* An Avro data file: its schema, blocks and rows. */
#include "format/avro/reader.h"
#include "tests/fuzz/file_rows.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_file(&avro_file_reader, (struct slice){(const char *)data, size});
    return 0;
}
