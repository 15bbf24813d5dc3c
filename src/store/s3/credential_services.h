/* The programs and servers that hand out temporary AWS credentials. */
#ifndef BERGFS_STORE_S3_CREDENTIAL_SERVICES_H
#define BERGFS_STORE_S3_CREDENTIAL_SERVICES_H

#include "store/s3/credentials.h"

struct role {
    const char *arn;
    const char *session_name, *external_id; /* each may be NULL */
};

/* The JSON that a credential_process prints, and that the two endpoints below answer with. */
int credentials_parse(struct slice text, const char *source, struct credentials *out,
                      struct error *err);

int credentials_from_process(const char *command, struct credentials *out, struct error *err);
int credentials_from_container(struct credentials *out, struct error *err);
int credentials_from_instance(struct credentials *out, struct error *err);
int credentials_from_web_identity(const struct s3_config *config, const struct role *role,
                                  const char *token_file, struct credentials *out,
                                  struct error *err);
/* Replaces `credentials` with those of the role. */
int credentials_assume_role(const struct s3_config *config, const struct role *role,
                            struct credentials *credentials, struct error *err);

/* Whether the container's token may be sent there: over TLS, or to this machine or its agent. */
bool container_url_is_safe(const char *url);

#endif
