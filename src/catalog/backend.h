/* What a kind of catalog implements. Each function is documented with its caller in catalog.h. */
#ifndef BERGFS_CATALOG_BACKEND_H
#define BERGFS_CATALOG_BACKEND_H

#include "catalog/catalog.h"
#include "catalog/listings.h"
#include "catalog/local_folders.h"
#include "catalog/settings.h"

struct commit_request {
    const struct strings *name;
    const struct table_version *base; /* takes commits */
    const struct edit *edit;
    const struct strings *written;
};

/* No level of a name is empty. */
struct catalog_ops {
    int (*probe)(struct catalog *, const struct strings *name, enum catalog_entry *,
                 struct error *);
    /* In any order, and maybe with repeats. */
    int (*list)(struct catalog *, const struct strings *name, struct strings *children,
                struct error *);
    /* The name does not exist, and its parent is a folder. */
    int (*make_folder)(struct catalog *, const struct strings *name, struct error *);
    /* The name is a folder with no children. */
    int (*remove_folder)(struct catalog *, const struct strings *name, struct error *);
    const struct table_version *(*load)(struct catalog *, const struct strings *name,
                                        const struct table_version *known, struct error *);
    /* The name is an empty folder. */
    const struct table_version *(*stage)(struct catalog *, const struct strings *name,
                                         struct error *);
    enum publish_outcome (*commit)(struct catalog *, const struct commit_request *,
                                   const struct table_version **committed, struct error *);
    /* Each may be NULL. The name is a table; the new name is free, and its parent is a folder. */
    int (*rename_table)(struct catalog *, const struct strings *name,
                        const struct strings *new_name, struct error *);
    int (*drop_table)(struct catalog *, const struct strings *name, const struct table_version *,
                      struct error *);
    void (*free)(struct catalog *); /* also after a failed open */
    bool any_names;                 /* else no level is `.` or `..`, or holds a slash */
};

/* The first member of an implementation's own structure. */
struct catalog {
    const struct catalog_ops *ops;
    char *identity;
    struct path_policy policy;
    const char *read_only_reason; /* for every table and folder, or NULL */
    struct listings listings;
    struct local_folders local_folders;
};

/* Allocates `size` zeroed bytes that start with a catalog, for catalog_close to free. */
void *catalog_new(size_t size, const struct catalog_ops *ops, const struct path_policy *policy);

/* All but the last level, sharing the strings of `name`, which is not empty. */
static inline struct strings name_parent(const struct strings *name)
{
    return (struct strings){.items = name->items, .count = name->count - 1};
}

static inline const char *name_last(const struct strings *name)
{
    return name->items[name->count - 1];
}

/* Whether each level can be a step of a path. */
bool name_is_path(const struct strings *name);
/* Fails with ENOENT. `what` is "table", say. */
int name_not_found(const struct strings *name, const char *what, struct error *err);

#endif
