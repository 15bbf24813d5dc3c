#include "write/input_kind.h"

#include "base/limits.h"
#include "format/avro/container.h"
#include "format/text/unpacker.h"

#define MAGIC_BYTES 4
#define TELLING_BYTES ((size_t)16)
/* More than the header of any real gzip file, and than a block of zstd. */
#define HEAD_BYTES ((size_t)(132 * KIB))

/* ORC and ORCID are also names for a first column. A real file goes on with small numbers. */
static enum input_kind kind_after_orc(struct slice head, bool complete)
{
    for (size_t i = 0; i < MIN(head.size, TELLING_BYTES); i++)
        if (!head.data[i] ||
            ((uint8_t)head.data[i] < ' ' && !strchr("\1\t\n\r\36\37", head.data[i])))
            return INPUT_ORC;
    bool ends_line = head.size > MAGIC_BYTES + 1 && head.data[head.size - 1] == '\n';
    return complete || ends_line || head.size >= TELLING_BYTES ? INPUT_TEXT : INPUT_UNDECIDED;
}

static enum input_kind kind_of_plain(struct slice head, bool complete)
{
    struct slice magic = {head.data, MIN(head.size, MAGIC_BYTES)};
    if (slice_starts_with(head, SLICE("ORC")))
        return kind_after_orc(head, complete);
    if (slice_equal(magic, AVRO_MAGIC))
        return INPUT_AVRO;
    if (!complete && (slice_starts_with(SLICE("ORC"), head) || slice_starts_with(AVRO_MAGIC, head)))
        return INPUT_UNDECIDED;
    if (!slice_starts_with(SLICE("PAR1"), magic) && !slice_starts_with(SLICE("PARE"), magic))
        return INPUT_TEXT;
    if (head.size <= MAGIC_BYTES)
        return !complete ? INPUT_UNDECIDED : head.size < MAGIC_BYTES ? INPUT_TEXT : INPUT_PARQUET;
    /* PAR1 and PARENT are also names for a first column. */
    char next = head.data[MAGIC_BYTES];
    bool is_name = magic.data[3] == 'E'
                       ? next >= ' ' || next == '\t' || next == '\n' || next == '\r'
                       : next && strchr(",;|\t\r\n _0123456789", next);
    return is_name ? INPUT_TEXT : INPUT_PARQUET;
}

/* Ends the unpacking, by failing, once there is enough to tell. */
static int keep_start(void *context, struct slice bytes, struct error *err)
{
    struct buffer *start = context;
    buffer_add(start, bytes.data, MIN(bytes.size, TELLING_BYTES));
    return start->size >= TELLING_BYTES ? error_set(err, ECANCELED, "that is enough") : 0;
}

enum input_kind input_kind_of(struct slice head, bool complete)
{
    if (head.size > HEAD_BYTES) {
        head.size = HEAD_BYTES;
        complete = true;
    }
    enum packing packing = packing_of(head, complete);
    if (packing == PACKING_UNDECIDED || packing == PACKING_NONE)
        return packing == PACKING_NONE ? kind_of_plain(head, complete) : INPUT_UNDECIDED;
    SCOPED(buffer_free) struct buffer start = {0};
    AUTO(unpacker_free)
    struct unpacker *unpacker = unpacker_new(packing, (struct sink){keep_start, &start});
    struct error ignored; /* the text reader will report damage */
    complete |= unpacker_feed(unpacker, head, &ignored) < 0;
    return kind_of_plain(buffer_slice(&start), complete);
}

int input_kind_of_spool(const struct spool *input, bool complete, enum input_kind *kind,
                        struct error *err)
{
    size_t size = MIN((size_t)spool_size(input), HEAD_BYTES + 1);
    AUTO(free) char *head = mem_alloc(size + 1);
    if (spool_read(input, 0, head, size, err) < 0)
        return -1;
    *kind = input_kind_of((struct slice){head, size}, complete);
    return 0;
}
