/* A catalog's settings, under PyIceberg's names: from .pyiceberg.yaml and PYICEBERG_* variables. */
#ifndef BERGFS_CATALOG_SETTINGS_H
#define BERGFS_CATALOG_SETTINGS_H

#include "base/json.h"

struct settings {
    char *name;          /* of the catalog; NULL unless its URI matched or it was asked for */
    struct json *values; /* an object of strings, with dotted keys in lower case */
};

/* A mount's source, once `catalog:NAME` has been looked up. */
struct catalog_source {
    const char *uri;
    const char *entry; /* that name, or NULL */
    const struct path_policy *policy;
};

/*
 * Those of `entry`. Without one, those of the catalog whose `uri` matches the source, else of the
 * default catalog if that has no `uri`, else none. So a secret never goes to a server that it was
 * not meant for. `matches` may be NULL with an entry. A catalog of type glue has the `uri` "glue:".
 */
int settings_load(struct settings *settings, const char *entry,
                  bool (*matches)(const char *uri, const char *source), const char *source,
                  struct error *err);
void settings_free(struct settings *settings);
/* NULL for what is unset or empty. */
const char *settings_get(const struct settings *settings, const char *key);
/* Copies the members of the object `more` (may be NULL) into `values`. */
void settings_merge(struct json *values, const struct json *more);

/*
 * Adds a file's content to `all`: {"default-catalog": NAME, "catalog": {NAME: values}}. Errors give
 * a line number, and nothing of the text.
 */
int settings_parse_yaml(struct json *all, struct slice text, struct error *err);

#endif
