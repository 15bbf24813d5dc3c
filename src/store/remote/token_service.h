/* Asks the servers, files and programs that hand out temporary credentials, on any cloud. */
#ifndef BERGFS_STORE_REMOTE_TOKEN_SERVICE_H
#define BERGFS_STORE_REMOTE_TOKEN_SERVICE_H

#include "store/http.h"
#include "store/remote/keyring.h"

/*
 * Any status is a success. Failures that may pass are tried again, and throttling is waited out.
 * `service` is for messages.
 */
int token_service_ask(struct http_request request, const char *service,
                      struct http_response *response, struct error *err);
/* For an agent on this machine, which must answer 200. `header` may be NULL. */
int token_agent_ask(const char *method, const char *url, const char *header, const char *service,
                    struct http_response *response, struct error *err);

/* Adds "name=value" to a form or a query, unless `value` is NULL. */
void form_add(struct buffer *form, const char *name, const char *value);
/* Reads an OAuth2 token reply into a bearer token. `service`, a literal, becomes the source. */
int oauth_reply_parse(const struct http_response *response, const char *service,
                      struct credentials *out, struct error *err);
/* Posts the form to an OAuth2 token endpoint. `ca_file` may be NULL. */
int oauth_token_fetch(const char *url, const struct buffer *form, const char *ca_file,
                      const char *service, struct credentials *out, struct error *err);

/* The content without the space around it. */
char *token_file_read(const char *path, struct error *err);
/* Runs a shell command for its output. Either may hold secrets, so messages name only `source`. */
int token_command_run(const char *command, const char *source, struct buffer *output,
                      struct error *err);

#endif
