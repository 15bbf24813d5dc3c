/* What a store's errors mean, and what to do about each. */
#ifndef BERGFS_STORE_REMOTE_REFUSAL_H
#define BERGFS_STORE_REMOTE_REFUSAL_H

#include "store/remote/remote.h"

struct known_error {
    const char *code;
    int errno_code;
    enum remedy remedy;
    bool about_credentials;
    const char *sentence;
};

/* How one kind of store speaks. */
struct error_dialect {
    const struct known_error *known; /* ends at a NULL code */
    const char *stranger;            /* for a reply that is not in this dialect */
    const char *advice;              /* for one who has no credentials, as "set ..." */
};

/* As `explain` in struct remote_ops. `code` and `message` are the server's words, or NULL. */
enum remedy refusal_explain(const struct error_dialect *dialect, struct remote_call *call,
                            const char *code, const char *message,
                            const struct credentials *credentials, struct error *err);

#endif
