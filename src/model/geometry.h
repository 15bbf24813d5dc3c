/* Geometries and geographies: ISO well-known binary (WKB) in columns, well-known text outside. */
#ifndef BERGFS_MODEL_GEOMETRY_H
#define BERGFS_MODEL_GEOMETRY_H

#include "base/buffer.h"

#define GEOMETRY_NOT_WKB "it is not the ISO well-known binary of a simple feature, without an SRID"

/* Whether it is the WKB of one of the simple features, and no more. */
bool geometry_is_valid(struct slice wkb);
/* Appends the text of a valid geometry, and the hexadecimal digits of any other bytes. */
void geometry_write_text(struct buffer *out, struct slice wkb);
/* Appends little-endian WKB. Returns NULL, or a clause that says what is wrong with the text. */
const char *geometry_parse(struct buffer *out, struct slice text);

#endif
