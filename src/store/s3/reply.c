#include "store/s3/reply.h"

#include <ctype.h>

#include "base/moment.h"
#include "store/remote/xml.h"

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

int s3_list_page_parse(struct slice text, struct list_page *page, struct error *err)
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
