#include "scan/like.h"

#define MOST_PATTERN_BYTES 4096 /* matching may cost its length times the text's */

/* In `steps`, bytes that UTF-8 never has stand for the wildcards. */
#define ANY_TEXT '\xff'
#define ANY_CHARACTER '\xfe'

int like_compile(struct like_pattern *out, struct slice text, struct slice escape,
                 struct arena *arena, struct error *err)
{
    if (text.size > MOST_PATTERN_BYTES)
        return error_set(err, EFBIG, "the pattern is longer than %d bytes", MOST_PATTERN_BYTES);
    char *steps = arena_alloc(arena, text.size + 1, 1);
    size_t size = 0, prefix_size = SIZE_MAX;
    while (text.size) {
        bool is_escaped = escape.size && slice_starts_with(text, escape);
        if (is_escaped && !(text = slice_after(text, escape.size)).size)
            return error_set(err, EINVAL, "the pattern ends with its escape character");
        char byte = text.data[0];
        text = slice_after(text, 1);
        if (!is_escaped && (byte == '%' || byte == '_')) {
            byte = byte == '%' ? ANY_TEXT : ANY_CHARACTER;
            prefix_size = MIN(prefix_size, size);
        }
        if (byte != ANY_TEXT || !size || steps[size - 1] != ANY_TEXT)
            steps[size++] = byte;
    }
    *out = (struct like_pattern){.steps = {steps, size},
                                 .prefix = {steps, MIN(prefix_size, size)},
                                 .is_exact = prefix_size == SIZE_MAX,
                                 .is_prefix = size && prefix_size == size - 1 &&
                                              steps[prefix_size] == ANY_TEXT};
    return 0;
}

static size_t after_character(struct slice text, size_t at)
{
    do
        at++;
    while (at < text.size && (text.data[at] & 0xc0) == 0x80);
    return at;
}

/* Only the last % is ever tried again: whatever an earlier one could take, it can too. */
bool like_matches(const struct like_pattern *pattern, struct slice text)
{
    const char *steps = pattern->steps.data;
    size_t count = pattern->steps.size, step = 0, at = 0, retry_step = 0, retry_at = 0;
    while (step < count || at < text.size) {
        bool has_both = step < count && at < text.size;
        if (step < count && steps[step] == ANY_TEXT) {
            if (++step == count)
                return true;
            retry_step = step;
            retry_at = at;
        } else if (has_both && (steps[step] == ANY_CHARACTER || steps[step] == text.data[at])) {
            at = steps[step++] == ANY_CHARACTER ? after_character(text, at) : at + 1;
        } else if (!retry_step || at == text.size) {
            return false;
        } else {
            step = retry_step;
            at = after_character(text, retry_at);
            if (steps[step] != ANY_CHARACTER) {
                const char *next = memchr(text.data + at, steps[step], text.size - at);
                if (!next)
                    return false;
                at = (size_t)(next - text.data);
            }
            retry_at = at;
        }
    }
    return true;
}
