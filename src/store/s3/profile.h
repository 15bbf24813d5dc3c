/* The AWS config and credentials files, read as the AWS tools do. */
#ifndef BERGFS_STORE_S3_PROFILE_H
#define BERGFS_STORE_S3_PROFILE_H

#include "store/s3/config.h"

/*
 * Adds the keys of a section, in lower case; an indented key is "parent.key". The config file names
 * a section by `kind` ("profile" or "services") and name; for the credentials file `kind` is NULL.
 * False if there is no such section.
 */
bool aws_section_read(const char *text, const char *kind, const char *name, struct json *keys);

/* A profile's keys, from both files. ENOENT if neither file has the profile. */
struct json *aws_profile_load(const struct s3_config *config, const char *name, struct error *err);
/* The same for a `services` section. */
struct json *aws_services_load(const struct s3_config *config, const char *name, struct error *err);

#endif
