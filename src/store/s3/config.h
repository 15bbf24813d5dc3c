/* AWS settings: from a catalog, else the AWS_* variables, else the AWS profile. */
#ifndef BERGFS_STORE_S3_CONFIG_H
#define BERGFS_STORE_S3_CONFIG_H

#include "store/remote/setting.h"

/* Does not change once loaded. */
struct s3_config {
    struct arena arena;
    const char *endpoint; /* S3's, with no trailing slash; NULL for AWS */
    const char *region;   /* NULL if none was given */
    const char *ca_file;  /* NULL for the system's */
    enum { ADDRESS_AUTO, ADDRESS_PATH, ADDRESS_VIRTUAL } addressing;
    bool fips, dual_stack, s3_dual_stack;
    bool ignore_endpoints; /* those of variables and profiles */
    struct request_limits limits;
    const char *profile;
    bool profile_chosen; /* it is not merely the default */
    const char *config_file, *credentials_file;
    struct json *profile_keys, *services; /* each may be NULL */
};

/* Free it also after a failure. */
int s3_config_load(struct s3_config *config, const struct json *settings, struct error *err);
void s3_config_free(struct s3_config *config);
/* The region to use while the store has not named another. */
const char *s3_config_region(const struct s3_config *config);
bool aws_region_is_valid(const char *region);

/*
 * The URL of a service such as "glue", with no trailing slash: from the variables, the profile's
 * `services` section or the profile, else AWS's own for the region's partition, FIPS and
 * dual-stack.
 */
char *aws_endpoint(const struct s3_config *config, const char *service, const char *region,
                   struct error *err);

#endif
