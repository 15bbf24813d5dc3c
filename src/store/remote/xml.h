/* The small XML documents that stores answer with, as trees. */
#ifndef BERGFS_STORE_REMOTE_XML_H
#define BERGFS_STORE_REMOTE_XML_H

#include "base/arena.h"

/* An element. Attributes are dropped, and so is the text of one that has children. */
struct xml {
    const char *name, *text;
    struct xml *parent, *first, *last, *next;
};

/* NULL unless it is well-formed, shallow and free of a document type. */
const struct xml *xml_parse(struct arena *arena, struct slice text);
/* Both accept NULL, and give it where there is no such element. */
const struct xml *xml_child(const struct xml *parent, const char *name);
const char *xml_text(const struct xml *parent, const char *name);

bool xml_is(const struct xml *element, const char *name);

#endif
