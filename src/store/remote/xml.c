#include "store/remote/xml.h"

#include <expat.h>
#include <limits.h>

#include "base/buffer.h"

#define XML_MOST_DEPTH 16
#define XML_MOST_ELEMENTS 200000 /* a full page of a listing has some 10,000 */

struct xml_builder {
    XML_Parser parser;
    struct arena *arena;
    struct xml *open;
    struct buffer text;
    int depth, elements;
};

static void xml_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    struct xml_builder *builder = context;
    if (++builder->depth > XML_MOST_DEPTH || ++builder->elements > XML_MOST_ELEMENTS)
        XML_StopParser(builder->parser, XML_FALSE);
    struct xml *parent = builder->open;
    struct xml *element = ARENA_NEW(builder->arena, struct xml, 1);
    *element =
        (struct xml){.name = arena_strdup(builder->arena, name), .text = "", .parent = parent};
    *(parent->last ? &parent->last->next : &parent->first) = element;
    parent->last = element;
    builder->open = element;
    builder->text.size = 0;
}

static void xml_end(void *context, const char *name)
{
    (void)name;
    struct xml_builder *builder = context;
    if (!builder->open->first)
        builder->open->text = arena_copy(builder->arena, buffer_slice(&builder->text));
    builder->open = builder->open->parent;
    builder->depth--;
}

static void xml_characters(void *context, const char *text, int size)
{
    buffer_add(&((struct xml_builder *)context)->text, text, (size_t)size);
}

static void xml_refuse_doctype(void *context, const char *name, const char *system,
                               const char *public, int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    XML_StopParser(((struct xml_builder *)context)->parser, XML_FALSE);
}

const struct xml *xml_parse(struct arena *arena, struct slice text)
{
    text = slice_trim(text); /* a slow reply is kept alive with spaces */
    struct xml *document = ARENA_NEW(arena, struct xml, 1);
    struct xml_builder builder = {.arena = arena, .open = document};
    if (!text.size || text.size > INT_MAX)
        return NULL;
    builder.parser = XML_ParserCreate(NULL);
    if (!builder.parser)
        return NULL;
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, xml_start, xml_end);
    XML_SetCharacterDataHandler(builder.parser, xml_characters);
    XML_SetStartDoctypeDeclHandler(builder.parser, xml_refuse_doctype);
    bool whole = XML_Parse(builder.parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(builder.parser);
    buffer_free(&builder.text);
    return whole ? document->first : NULL;
}

bool xml_is(const struct xml *element, const char *name)
{
    return element && text_equal(element->name, name);
}

const struct xml *xml_child(const struct xml *parent, const char *name)
{
    const struct xml *child = parent ? parent->first : NULL;
    while (child && !xml_is(child, name))
        child = child->next;
    return child;
}

const char *xml_text(const struct xml *parent, const char *name)
{
    const struct xml *child = xml_child(parent, name);
    return child ? child->text : NULL;
}
