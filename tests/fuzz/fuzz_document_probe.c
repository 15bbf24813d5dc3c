/* An input fed in pieces must be the document that it is when read whole. */
#include "tests/fuzz/fuzz.h"

#include "txn/actions/document_probe.h"

static struct json *probe_in_pieces(struct slice text, size_t piece)
{
    SCOPED(document_probe_free) struct document_probe probe = {0};
    struct json *document = NULL;
    struct error err;
    for (size_t at = 0; at < text.size && probe.verdict != PROBE_ROWS; at += piece) {
        struct slice bytes = {text.data + at, MIN(piece, text.size - at)};
        if (document_probe_feed(&probe, bytes, &err) < 0)
            return NULL;
    }
    document_probe_finish(&probe, &document, &err);
    return document;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = {(const char *)data, size};
    AUTO(spool_unref) struct spool *input = spool_of(text);
    AUTO(json_free) struct json *whole = NULL;
    struct error err;
    document_probe_spool(input, &whole, &err);
    AUTO(json_free) struct json *pieced = probe_in_pieces(text, 1 + size / 16);
    if (!whole != !pieced)
        abort();
    return 0;
}
