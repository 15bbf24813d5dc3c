/* The state of an edit, for the files that change it and that turn it into a request. */
#ifndef BERGFS_MODEL_EDIT_INTERNAL_H
#define BERGFS_MODEL_EDIT_INTERNAL_H

#include "model/edit.h"
#include "model/metadata_internal.h"

/*
 * The view owns its vectors, its properties and its arena. It borrows the items from `base` and
 * from the `held_*` lists, so that beginning or copying an edit touches no snapshot. What changed
 * is found by comparing the view with the base.
 */
struct edit {
    const struct metadata *base;
    struct metadata view;
    struct json *own_other; /* `view.other` once it differs from the base's */
    VECTOR(const struct schema *) held_schemas;
    VECTOR(const struct spec *) held_specs;
    VECTOR(const struct snapshot *) held_snapshots; /* added, in order; some may be removed again */
    bool removed_snapshots;
    struct strings required_refs;
};

/* The ref of `other` that has the name of `metadata`'s ref number `index`, or NULL. */
const struct ref *ref_counterpart(const struct metadata *metadata, size_t index,
                                  const struct metadata *other);
/* Whether there is one, and it is equal. */
bool ref_is_unchanged(const struct metadata *metadata, size_t index, const struct metadata *other);

#endif
