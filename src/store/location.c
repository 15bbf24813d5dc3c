#include "store/location.h"

#include <strings.h>

#include "base/buffer.h"

#define AZURE "abfss://"

static const struct {
    const char *written, *normal;
} spellings[] = {{"s3://", "s3://"},  {"s3a://", "s3://"}, {"s3n://", "s3://"},
                 {"gs://", "gs://"},  {"abfss://", AZURE}, {"abfs://", AZURE},
                 {"wasbs://", AZURE}, {"wasb://", AZURE},  {"az://", AZURE}};

/* The length of the "scheme://" that `path` starts with, or 0. */
static size_t scheme_length(const char *path)
{
    size_t length =
        strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    return length && text_starts_with(path + length, "://") ? length + 3 : 0;
}

static bool has_prefix(const char *path, const char *prefix)
{
    return strncasecmp(path, prefix, strlen(prefix)) == 0;
}

static struct slice normal_scheme(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (has_prefix(path, spellings[i].written))
            return slice_of(spellings[i].normal);
    return (struct slice){path, scheme_length(path)};
}

/* A relative path stays relative, and keeps the `..` that it starts with. */
static char *normalise_local(const char *path)
{
    struct buffer out = {0};
    bool absolute = *path == '/';
    if (absolute)
        buffer_add_char(&out, '/');
    size_t start = out.size;
    size_t fixed = start; /* `..` removes nothing before this */
    while (*path) {
        struct slice step = {path, strcspn(path, "/")};
        path += step.size + (path[step.size] == '/');
        bool up = slice_is(step, "..");
        if (up && out.size > fixed) {
            const char *slash = memrchr(out.data + fixed, '/', out.size - fixed);
            out.size = slash ? (size_t)(slash - out.data) : fixed;
        } else if (step.size && !slice_is(step, ".") && !(up && absolute)) {
            if (out.size > start)
                buffer_add_char(&out, '/');
            buffer_add_slice(&out, step);
            if (up)
                fixed = out.size;
        }
    }
    return buffer_take(&out);
}

char *location_normalise(const char *path)
{
    if (has_prefix(path, "file://localhost/"))
        return normalise_local(path + strlen("file://localhost"));
    if (has_prefix(path, "file://"))
        return normalise_local(path + strlen("file://"));
    if (has_prefix(path, "file:"))
        return normalise_local(path + strlen("file:"));
    size_t scheme = scheme_length(path);
    if (!scheme)
        return normalise_local(path);

    struct slice rest = slice_of(path + scheme);
    while (rest.size && rest.data[rest.size - 1] == '/')
        rest.size--;
    struct slice start = normal_scheme(path);
    const char *blob = memmem(rest.data, strcspn(rest.data, "/"), ".blob.", strlen(".blob."));
    if (!blob || !slice_is(start, AZURE))
        return mem_printf("%.*s%.*s", SLICE_ARGS(start), SLICE_ARGS(rest));
    size_t before = (size_t)(blob - rest.data);
    return mem_printf(AZURE "%.*s.dfs.%.*s", (int)before, rest.data,
                      SLICE_ARGS(slice_after(rest, before + strlen(".blob."))));
}

bool location_is_local(const char *path)
{
    return *path == '/';
}

bool location_same_scheme(const char *a, const char *b)
{
    size_t length = scheme_length(a);
    return length == scheme_length(b) && strncmp(a, b, length) == 0;
}

struct slice location_bucket(const char *path)
{
    const char *bucket = path + scheme_length(path);
    return (struct slice){bucket, strcspn(bucket, "/")};
}

static bool climbs(const char *path)
{
    return text_equal(path, "..") || text_starts_with(path, "../") || strstr(path, "/../") ||
           text_ends_with(path, "/..");
}

const char *location_below(const char *path, const char *directory)
{
    if (!*directory || !text_starts_with(path, directory))
        return NULL;
    const char *rest = path + strlen(directory);
    if (*rest && rest[-1] != '/' && *rest++ != '/')
        return NULL;
    return climbs(rest) ? NULL : rest;
}

struct slice path_without_scheme(struct slice path)
{
    if (slice_starts_with(path, SLICE("file:/")))
        return slice_after(
            path, strlen(slice_starts_with(path, SLICE("file:///")) ? "file://" : "file:"));
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (text_equal(spellings[i].normal, "s3://") &&
            slice_starts_with(path, slice_of(spellings[i].written)))
            return slice_after(path, strlen(spellings[i].written) - strlen("://"));
    return path;
}
