/* Makes the store for a location. */
#ifndef BERGFS_STORE_OPEN_H
#define BERGFS_STORE_OPEN_H

#include "base/json.h"
#include "store/store.h"

/* Sets up the process-wide disk cache of remote objects. Without it, nothing is cached. */
void store_cache_configure(const char *directory, int64_t size);

/*
 * With `roots` (else NULL), every call refuses with EACCES a path that lies outside them once
 * symbolic links are followed. The roots themselves may be reached through links.
 */
struct store *store_open_local(const struct strings *roots);

struct s3_options {
    /* PyIceberg's `s3.*` and `client.*` settings, or NULL. They override the AWS_* environment. */
    const struct json *settings;
    /* Unless NULL, gives fresh settings when the credentials in them expire. */
    struct json *(*renew)(void *context, struct error *err);
    void (*release)(void *context); /* called when the store goes; may be NULL */
    void *context;
};

/* Sends no request. Connections are shared between stores. On failure too, `release` is called. */
struct store *store_open_s3(const struct s3_options *options, struct error *err);

#endif
