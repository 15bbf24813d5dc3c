/* Finds the rows in text as it arrives. How the bytes are split between calls changes no result. */
#ifndef BERGFS_FORMAT_TEXT_SOURCE_H
#define BERGFS_FORMAT_TEXT_SOURCE_H

#include "format/text/handler.h"

/* Borrows what the target points to. `name`, which may be NULL, is a hint at the separator. */
struct text_source *text_source_new(struct row_target target, const char *name);
/* Optional, before those bytes are fed: one line alone is then no title, but for a comment. */
void text_source_see_first_write(struct text_source *source, struct slice bytes);
const struct row_target *text_source_target(const struct text_source *source);
int text_source_feed(struct text_source *source, struct slice bytes, struct error *err);
int text_source_finish(struct text_source *source, struct error *err);
/* A long row is not looked at again with each of its bytes. This has it looked at now. */
int text_source_catch_up(struct text_source *source, struct error *err);
/* Finishes an input that was cut off, without what follows its last line end. */
int text_source_cut(struct text_source *source, struct error *err);
/* Feeds a whole input, and finishes. */
int text_source_read(struct text_source *source, const struct spool *input, struct error *err);
void text_source_free(struct text_source *source);
DEFINE_AUTO(text_source_free)

#endif
