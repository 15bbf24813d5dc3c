/* SQL's `like`: % is any text, and _ any one character. Case counts. */
#ifndef BERGFS_SCAN_LIKE_H
#define BERGFS_SCAN_LIKE_H

#include "base/arena.h"

struct like_pattern {
    struct slice steps;  /* private */
    struct slice prefix; /* that all matching text starts with */
    bool is_exact;       /* only the prefix itself matches */
    bool is_prefix;      /* all text with the prefix matches */
};

/* Both are valid UTF-8; `escape` is one character, or empty. */
int like_compile(struct like_pattern *out, struct slice text, struct slice escape,
                 struct arena *arena, struct error *err);
bool like_matches(const struct like_pattern *pattern, struct slice text);

#endif
