/* Turns input, as it arrives, into plain 8-bit text: unpacks it and converts its encoding. */
#ifndef BERGFS_FORMAT_TEXT_DECODER_H
#define BERGFS_FORMAT_TEXT_DECODER_H

#include "base/buffer.h"

/*
 * `encoding` is a name for iconv, and is borrowed; if it is empty, the text is UTF-8 or UTF-16. A
 * leading byte-order mark is dropped. UTF-8 is not checked, so that whoever counts the lines can
 * say where a fault is.
 */
struct text_decoder *text_decoder_new(const char *encoding, struct sink sink);
int text_decoder_feed(struct text_decoder *decoder, struct slice bytes, struct error *err);
int text_decoder_finish(struct text_decoder *decoder, struct error *err);
void text_decoder_free(struct text_decoder *decoder);

bool text_encoding_is_known(const char *encoding);

#endif
