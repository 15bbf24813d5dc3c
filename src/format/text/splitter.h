/* Cuts text that keeps arriving into pieces of whole rows, each of which can be read by itself. */
#ifndef BERGFS_FORMAT_TEXT_SPLITTER_H
#define BERGFS_FORMAT_TEXT_SPLITTER_H

#include "format/text/read_options.h"
#include "format/text/read_report.h"
#include "model/schema.h"

/* Copies what it needs. `schema` is NULL for a table yet to be made, and `name` may be. */
struct text_splitter *text_splitter_new(const struct schema *schema, const char *name,
                                        const struct read_options *options);
/* Fails only for what no later row could get over, such as a header that cannot be read. */
int text_splitter_feed(struct text_splitter *splitter, struct slice bytes, struct error *err);
/* The last row needs no line end. */
int text_splitter_finish(struct text_splitter *splitter, struct error *err);
/* As text_source_catch_up and text_source_cut. */
int text_splitter_catch_up(struct text_splitter *splitter, struct error *err);
int text_splitter_cut(struct text_splitter *splitter, struct error *err);
/* About the bytes of the next piece; 0 if there is none. */
size_t text_splitter_waiting(const struct text_splitter *splitter);
/* Appends the header and the whole rows since the last piece, bad ones too, in UTF-8. */
int text_splitter_take(struct text_splitter *splitter, struct buffer *piece, struct error *err);
/* How the pieces are written. */
struct text_form text_splitter_form(const struct text_splitter *splitter);
void text_splitter_free(struct text_splitter *splitter);
DEFINE_AUTO(text_splitter_free)

#endif
