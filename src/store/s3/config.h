/* S3 settings: from a catalog, else the AWS_* variables, else the AWS profile. */
#ifndef BERGFS_STORE_S3_CONFIG_H
#define BERGFS_STORE_S3_CONFIG_H

#include "base/arena.h"
#include "base/json.h"

/* Does not change once loaded. */
struct s3_config {
    struct arena arena;
    const char *endpoint;     /* with no trailing slash; NULL for AWS */
    const char *sts_endpoint; /* the same */
    const char *region;       /* NULL if none was given */
    const char *ca_file;      /* NULL for the system's */
    enum { ADDRESS_AUTO, ADDRESS_PATH, ADDRESS_VIRTUAL } addressing;
    int64_t connect_ms, stall_ms, attempts;
    const char *profile;
    bool profile_chosen; /* it is not merely the default */
    const char *config_file, *credentials_file;
};

int s3_config_load(struct s3_config *config, const struct json *settings, struct error *err);
void s3_config_free(struct s3_config *config);
/* The region to use while the store has not named another. */
const char *s3_config_region(const struct s3_config *config);
/* "amazonaws.com", or what stands for it in the region's partition. */
const char *aws_domain(const char *region);
bool aws_region_is_valid(const char *region);

/* These give NULL for what is unset or empty. Numbers and booleans come as text. */
const char *setting_text(const struct json *settings, const char *key);
const char *environment_text(const char *name);
bool setting_is_true(const char *text);

/*
 * A profile's keys as an object, from both files; an indented key is "parent.key". ENOENT if
 * neither file has the profile.
 */
struct json *aws_profile_load(const struct s3_config *config, const char *name, struct error *err);

#endif
