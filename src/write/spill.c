#include "write/spill.h"

#include "base/limits.h"

#define WRITE_BYTES ((size_t)MIB)

/* A record is a link to the one before, then each column: this header, and its three buffers. */
struct column_header {
    uint32_t length;
    uint32_t sizes[3];
};

void spill_free(struct spill *spill)
{
    if (spill->spool)
        spool_unref(spill->spool);
    buffer_free(&spill->unwritten);
}

static void add_column(struct buffer *out, const struct column *column)
{
    const struct buffer *buffers[] = {&column->nulls, &column->values, &column->offsets};
    struct column_header header = {.length = (uint32_t)column->length};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        header.sizes[i] = (uint32_t)buffers[i]->size;
    buffer_add(out, &header, sizeof header);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_add_slice(out, buffer_slice(buffers[i]));
    for (size_t i = 0; i < column->child_count; i++)
        add_column(out, &column->children[i]);
}

/* Returns where the next column starts. */
static const char *load_column(struct column *column, const char *at)
{
    struct buffer *buffers[] = {&column->nulls, &column->values, &column->offsets};
    struct column_header header;
    memcpy(&header, at, sizeof header);
    at += sizeof header;
    column->length = header.length;
    for (size_t i = 0; i < COUNT_OF(buffers); at += header.sizes[i++]) {
        buffers[i]->size = 0;
        buffer_add(buffers[i], at, header.sizes[i]);
    }
    for (size_t i = 0; i < column->child_count; i++)
        at = load_column(&column->children[i], at);
    return at;
}

int spill_flush(struct spill *spill, struct error *err)
{
    struct slice bytes = buffer_slice(&spill->unwritten);
    if (!bytes.size)
        return 0;
    if (!spill->spool)
        spill->spool = spool_new();
    spill->unwritten.size = 0;
    return spool_write(spill->spool, spill->size - (int64_t)bytes.size, bytes, err);
}

int spill_add(struct spill *spill, struct spill_link *chain, const struct column *batch,
              struct error *err)
{
    size_t start = spill->unwritten.size;
    buffer_add(&spill->unwritten, chain, sizeof *chain);
    add_column(&spill->unwritten, batch);
    *chain = (struct spill_link){spill->size, spill->unwritten.size - start};
    spill->size += (int64_t)chain->size;
    return spill->unwritten.size >= WRITE_BYTES ? spill_flush(spill, err) : 0;
}

int spill_load(const struct spill *spill, struct spill_link link, struct column *out,
               struct error *err)
{
    AUTO(free) char *record = mem_alloc(link.size);
    if (spool_read(spill->spool, link.offset, record, link.size, err))
        return -1;
    load_column(out, record + sizeof link);
    return 0;
}

int spill_send(const struct spill *spill, struct spill_link chain, struct column *scratch,
               struct batch_sink sink, struct error *err)
{
    SCOPED(buffer_free) struct buffer links = {0};
    while (chain.size) {
        buffer_add(&links, &chain, sizeof chain);
        if (spool_read(spill->spool, chain.offset, &chain, sizeof chain, err))
            return -1;
    }
    while (links.size) {
        links.size -= sizeof chain;
        memcpy(&chain, links.data + links.size, sizeof chain);
        if (spill_load(spill, chain, scratch, err) || sink.take(sink.context, scratch, err))
            return -1;
    }
    return 0;
}
