/* Turns input, as it arrives, into plain 8-bit text: unpacks gzip and converts UTF-16. */
#ifndef BERGFS_FORMAT_TEXT_DECODER_H
#define BERGFS_FORMAT_TEXT_DECODER_H

#include "base/buffer.h"

/*
 * A leading byte-order mark is dropped. The text is not checked: half of a surrogate pair comes out
 * as bytes that are not UTF-8, so that whoever counts the lines can say where it is.
 */
struct text_decoder *text_decoder_new(struct sink sink);
int text_decoder_feed(struct text_decoder *decoder, struct slice bytes, struct error *err);
int text_decoder_finish(struct text_decoder *decoder, struct error *err);
void text_decoder_free(struct text_decoder *decoder);

#endif
