/* Bytes that stay as long as anything points into them. They must not change once shared. */
#ifndef BERGFS_BASE_SHARED_TEXT_H
#define BERGFS_BASE_SHARED_TEXT_H

#include "base/buffer.h"

/* Made with NEW. */
struct shared_text {
    struct refcount refs;
    struct buffer bytes;
};

static inline struct shared_text *shared_text_ref(struct shared_text *text)
{
    refcount_add(&text->refs);
    return text;
}

static inline void shared_text_unref(struct shared_text *text)
{
    if (!text || !refcount_drop(&text->refs))
        return;
    buffer_free(&text->bytes);
    free(text);
}
DEFINE_AUTO(shared_text_unref)

#endif
