#include "txn/actions/document_probe.h"

#include "base/limits.h"

#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")
#define PIECE_BYTES (64 * KIB)
/* A check starts from the first byte. Past this much work they thin out, to stay linear. */
#define FREE_CHECK_BYTES (32 * MIB)

void document_probe_free(struct document_probe *probe)
{
    buffer_free(&probe->text);
}

static struct slice without_mark(struct slice text)
{
    size_t mark = slice_starts_with(text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.size : 0;
    return mark ? (struct slice){text.data + mark, text.size - mark} : text;
}

enum start { START_BLANK, START_OBJECT, START_OTHER };

static enum start start_of(struct slice text)
{
    if (slice_starts_with(BYTE_ORDER_MARK, text))
        return START_BLANK;
    text = without_mark(text);
    for (const char *at = text.data; at < text.data + text.size; at++)
        if (*at != ' ' && *at != '\t' && *at != '\r' && *at != '\n')
            return *at == '{' ? START_OBJECT : START_OTHER;
    return START_BLANK;
}

/* Counts brackets in the new text. True where a check must follow: the object closed, or a line
 * ended inside a string. */
static bool follow_brackets(struct document_probe *probe)
{
    while (probe->followed < probe->text.size) {
        char byte = probe->text.data[probe->followed++];
        if (probe->in_string) {
            if (byte == '\n')
                return true;
            probe->in_string = byte != '"' || probe->after_backslash;
            probe->after_backslash = byte == '\\' && !probe->after_backslash;
        } else if (byte == '"') {
            probe->in_string = true;
        } else if (byte == '{' || byte == '[') {
            probe->depth++;
        } else if ((byte == '}' || byte == ']') && probe->depth-- <= 1) {
            return true;
        }
    }
    return false;
}

static int scan_object(struct json_scan *scan, bool *has_actions, struct error *err)
{
    if (json_scan_enter(scan, JSON_OBJECT, err) < 0)
        return -1;
    struct slice key;
    int more;
    while ((more = json_scan_member(scan, &key, err)) > 0) {
        enum json_kind kind;
        if (json_scan_peek(scan, &kind, err) < 0)
            return -1;
        *has_actions |= kind == JSON_ARRAY && slice_is(key, "actions");
        if (json_scan_skip(scan, NULL, err) < 0)
            return -1;
    }
    return more;
}

static int check(struct document_probe *probe, bool complete, struct error *err)
{
    struct slice text = buffer_slice(&probe->text);
    probe->checked_bytes += text.size;
    enum start start = start_of(text);
    if (start != START_OBJECT) {
        probe->verdict = complete || start == START_OTHER ? PROBE_ROWS : PROBE_UNDECIDED;
        return 0;
    }
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(without_mark(text));
    bool has_actions = false;
    if (scan_object(&scan, &has_actions, err) < 0)
        return scan.hit_end && !complete ? 0 : json_scan_locate(&scan, err);
    probe->verdict = has_actions ? PROBE_DOCUMENT : PROBE_ROWS;
    return 0;
}

int document_probe_feed(struct document_probe *probe, struct slice bytes, struct error *err)
{
    if (!probe->text.size && start_of(bytes) == START_OTHER) {
        probe->verdict = PROBE_ROWS;
        return 0;
    }
    size_t room = LIMIT_DOCUMENT_BYTES - probe->text.size;
    buffer_add(&probe->text, bytes.data, MIN(bytes.size, room));
    if (probe->verdict == PROBE_UNDECIDED) {
        bool affordable = probe->checked_bytes <= FREE_CHECK_BYTES + 2 * probe->text.size;
        if ((follow_brackets(probe) || affordable) && check(probe, false, err) < 0)
            return -1;
    }
    if (bytes.size > room && probe->verdict != PROBE_ROWS)
        return error_set(err, EFBIG, "the document is larger than the limit of %lld MiB",
                         (long long)(LIMIT_DOCUMENT_BYTES / MIB));
    return 0;
}

int document_probe_finish(struct document_probe *probe, struct json **document, struct error *err)
{
    *document = NULL;
    if (probe->verdict == PROBE_UNDECIDED && check(probe, true, err) < 0)
        return -1;
    if (probe->verdict == PROBE_ROWS)
        return 0;
    *document = json_parse(without_mark(buffer_slice(&probe->text)), err);
    return *document ? 0 : -1;
}

int document_probe_spool(const struct spool *input, struct json **document, struct error *err)
{
    SCOPED(document_probe_free) struct document_probe probe = {0};
    int64_t size = spool_size(input);
    AUTO(free) char *piece = mem_alloc(MIN(size, PIECE_BYTES) + 1);
    for (int64_t at = 0; at < size && probe.verdict != PROBE_ROWS; at += PIECE_BYTES) {
        struct slice bytes = {piece, MIN(size - at, PIECE_BYTES)};
        if (spool_read(input, at, piece, bytes.size, err) < 0 ||
            document_probe_feed(&probe, bytes, err) < 0)
            return -1;
    }
    return document_probe_finish(&probe, document, err);
}
