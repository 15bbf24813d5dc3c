#include "catalog/metadata_file.h"

#include <strings.h>

#include "base/compress.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/metrics.h"

#define UUID_LENGTH 36
#define NUMBER_MAX_DIGITS 18

const char *const metadata_suffixes[SPELLING_COUNT] = {
    [SPELLING_PLAIN] = ".metadata.json",
    [SPELLING_GZIP] = ".gz.metadata.json",
    [SPELLING_OLD_GZIP] = ".metadata.json.gz",
    [SPELLING_LONG_GZIP] = ".gzip.metadata.json",
};

bool metadata_name_parse(const char *path, struct metadata_name *out)
{
    const char *name = path_base_name(path);
    int spelling = SPELLING_COUNT - 1;
    while (spelling >= 0 && !text_ends_with(name, metadata_suffixes[spelling]))
        spelling--;
    *out = (struct metadata_name){.number = -1};
    if (spelling < 0 || name[0] == '.')
        return false;

    out->spelling = spelling;
    size_t stem = strlen(name) - strlen(metadata_suffixes[spelling]);
    out->temporary = stem == UUID_LENGTH && strspn(name, "0123456789abcdef-") == stem &&
                     name[8] == '-' && name[13] == '-';
    bool has_v = name[0] == 'v';
    struct slice digits = {name + has_v, strspn(name + has_v, "0123456789")};
    if (out->temporary || digits.size == 0 || digits.size > NUMBER_MAX_DIGITS)
        return true;
    out->by_path = has_v && digits.size + 1 == stem && (digits.data[0] != '0' || digits.size == 1);
    slice_to_int64(digits, &out->number);
    return true;
}

char *metadata_file_table_root(const char *file)
{
    AUTO(free) char *directory = path_parent(file);
    return text_equal(path_base_name(directory), "metadata") ? path_parent(directory)
                                                             : TAKE(directory);
}

int metadata_file_fetch(struct store *store, const char *path, struct buffer *text,
                        struct error *err)
{
    metrics_add("bergfs_metadata_reads_total", 1);
    return store_get(store, path, LIMIT_METADATA_BYTES, text, err);
}

const struct metadata *metadata_file_parse(const char *path, struct shared_text *text,
                                           const struct metadata *earlier, struct error *err)
{
    const struct metadata *metadata = metadata_parse_shared(text, earlier, err);
    if (!metadata)
        error_prepend(err, "%s", path);
    return metadata;
}

enum metadata_spelling metadata_file_spelling(const struct metadata *metadata)
{
    const char *codec = metadata_property(metadata, "write.metadata.compression-codec");
    return codec && strcasecmp(codec, "gzip") == 0 ? SPELLING_GZIP : SPELLING_PLAIN;
}

int metadata_file_encode(const struct metadata *metadata, struct buffer *out, struct error *err)
{
    bool plain = metadata_file_spelling(metadata) == SPELLING_PLAIN;
    SCOPED(buffer_free) struct buffer scratch = {0};
    struct buffer *text = plain ? out : &scratch;
    metadata_write(text, metadata);
    if (text->size > LIMIT_METADATA_BYTES)
        return error_set(err, EFBIG, "the table's metadata would be too large: expire snapshots");
    return plain ? 0
                 : codec_compress(CODEC_GZIP, CODEC_DEFAULT_LEVEL, buffer_slice(text), out, err);
}

bool metadata_deletes_old_files(const struct metadata *metadata)
{
    return properties_bool(metadata->properties, "write.metadata.delete-after-commit.enabled",
                           false);
}
