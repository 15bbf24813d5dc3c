/* A store's settings: from a catalog, else from the environment. */
#ifndef BERGFS_STORE_REMOTE_SETTING_H
#define BERGFS_STORE_REMOTE_SETTING_H

#include "base/arena.h"
#include "base/json.h"

/* These give NULL for what is unset or empty. Numbers and booleans come as text. */
const char *setting_text(const struct json *settings, const char *key);
const char *environment_text(const char *name);
bool setting_is_true(const char *text);

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
/* False for "". For what becomes part of a URL. */
bool text_is_made_of(const char *text, const char *letters);

/* The places where one setting may be given, in order of precedence. Any may be NULL. */
struct setting {
    const char *keys[3], *variables[3], *profile_key;
};

struct setting_value {
    const char *text; /* NULL if it is unset */
    const char *name; /* of the place where it was found */
};

/* `settings` and `profile` may be NULL. */
struct setting_value setting_find(const struct setting *setting, const struct json *settings,
                                  const struct json *profile);

/* Leaves `*out` alone if it is unset. The URL loses its trailing slashes. */
int setting_to_url(struct setting_value value, struct arena *arena, const char **out,
                   struct error *err);
/* A positive number, multiplied by `scale`. Leaves `*out` alone if it is unset. */
int setting_to_number(struct setting_value value, double scale, int64_t *out, struct error *err);
/* An absolute path, as the daemon leaves its working directory. Accepts NULL and "~/". */
const char *setting_to_path(struct arena *arena, const char *path);
/*
 * Fails if a key that starts with one of the prefixes, which end at NULL, is set to other than
 * "false". For what would protect data if it were honoured.
 */
int settings_refuse(const struct json *settings, const char *const *prefixes, struct error *err);

struct request_limits {
    int64_t connect_ms, stall_ms, attempts;
    bool attempts_given; /* then they also bound the wait for a store that throttles */
};

/* `places` are those of the three numbers, in their order. */
int request_limits_load(struct request_limits *limits, const struct setting places[3],
                        const struct json *settings, const struct json *profile, struct error *err);

#endif
