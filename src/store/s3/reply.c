#include "store/s3/reply.h"

#include <ctype.h>
#include <expat.h>
#include <limits.h>
#include <time.h>

#include "base/moment.h"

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

static bool xml_is(const struct xml *element, const char *name)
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

/* NULL for a key with a NUL in it, which no path can name. */
static const char *decode_key(struct arena *arena, const char *text)
{
    char *key = arena_strdup(arena, text);
    for (char *out = key; (*out = *text++); out++) {
        if (*out == '+') {
            *out = ' ';
        } else if (*out == '%' && isxdigit((unsigned char)text[0]) &&
                   isxdigit((unsigned char)text[1])) {
            *out = (char)strtol((char[]){text[0], text[1], '\0'}, NULL, 16);
            text += 2;
            if (!*out)
                return NULL;
        }
    }
    return key;
}

/* Orphans are removed by age, so an entry whose time cannot be read is an error. */
static int read_entry(const struct xml *item, struct store_entry *entry, struct error *err)
{
    entry->is_directory = xml_is(item, "CommonPrefixes");
    entry->name = xml_text(item, entry->is_directory ? "Prefix" : "Key");
    if (entry->name && entry->is_directory)
        return 0;
    const char *size = xml_text(item, "Size"), *modified = xml_text(item, "LastModified");
    if (!entry->name || !size || !modified || !slice_to_int64(slice_of(size), &entry->size) ||
        entry->size < 0 || time_parse(slice_of(modified), 0, &entry->modified_ms, err) < 0)
        return error_set(err, EIO, "the listing has an entry with no valid key, size or time");
    return 0;
}

int list_page_parse(struct slice text, struct list_page *page, struct error *err)
{
    const struct xml *root = xml_parse(&page->arena, text);
    if (!xml_is(root, "ListBucketResult"))
        return error_set(err, EIO, "the reply is not an S3 listing; check the endpoint URL");
    bool encoded = text_equal(xml_text(root, "EncodingType"), "url");
    for (const struct xml *item = root->first; item; item = item->next) {
        struct store_entry entry = {0};
        if (!xml_is(item, "Contents") && !xml_is(item, "CommonPrefixes"))
            continue;
        if (read_entry(item, &entry, err) < 0)
            return -1;
        if (encoded)
            entry.name = decode_key(&page->arena, entry.name);
        if (entry.name)
            VECTOR_PUSH(&page->entries, entry);
    }
    if (!text_equal(xml_text(root, "IsTruncated"), "true"))
        return 0;
    page->next_token = xml_text(root, "NextContinuationToken");
    if (!page->next_token || !*page->next_token)
        return error_set(err, EIO, "the listing is cut off and does not say how to go on");
    return 0;
}

void list_page_free(struct list_page *page)
{
    arena_free(&page->arena);
    free(page->entries.items);
}

static bool take_number(const char **text, char end, int64_t *out)
{
    struct slice digits = {*text, strspn(*text, "0123456789")};
    if (digits.data[digits.size] != end)
        return false;
    *text += digits.size + (end != '\0');
    return slice_to_int64(digits, out);
}

bool content_range_parse(const char *text, struct content_range *out)
{
    if (!text || !text_starts_with(text, "bytes "))
        return false;
    text += strlen("bytes ");
    return take_number(&text, '-', &out->first) && take_number(&text, '/', &out->last) &&
           take_number(&text, '\0', &out->total) && out->first <= out->last &&
           out->last < out->total;
}

bool http_date_parse(const char *text, int64_t *time_ms)
{
    struct tm utc = {0};
    if (!text || !strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &utc))
        return false;
    *time_ms = (int64_t)timegm(&utc) * 1000;
    return true;
}
