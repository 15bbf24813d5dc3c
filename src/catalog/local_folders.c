#include "catalog/local_folders.h"

/* Whether `levels` starts with the first `count` levels of `name`. */
static bool starts_alike(const struct strings *levels, const struct strings *name, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!text_equal(levels->items[i], name->items[i]))
            return false;
    return true;
}

const char *name_child_of(const struct strings *levels, const struct strings *parent)
{
    bool is_child =
        levels->count == parent->count + 1 && starts_alike(levels, parent, parent->count);
    return is_child ? levels->items[parent->count] : NULL;
}

void local_folders_free(struct local_folders *folders)
{
    for (size_t i = 0; i < folders->names.count; i++)
        strings_free(&folders->names.items[i]);
    free(folders->names.items);
    pthread_mutex_destroy(&folders->lock);
}

/* With the lock held. */
static struct strings *find(struct local_folders *folders, const struct strings *name)
{
    for (size_t i = 0; i < folders->names.count; i++) {
        struct strings *folder = &folders->names.items[i];
        if (folder->count == name->count && starts_alike(folder, name, name->count))
            return folder;
    }
    return NULL;
}

bool local_folders_have(struct local_folders *folders, const struct strings *name)
{
    HOLD(&folders->lock);
    return find(folders, name) != NULL;
}

void local_folders_add(struct local_folders *folders, const struct strings *name)
{
    HOLD(&folders->lock);
    if (find(folders, name))
        return;
    struct strings copy = {0};
    strings_add_all(&copy, name);
    VECTOR_PUSH(&folders->names, copy);
}

bool local_folders_remove(struct local_folders *folders, const struct strings *name)
{
    HOLD(&folders->lock);
    struct strings *folder = find(folders, name);
    if (!folder)
        return false;
    strings_free(folder);
    *folder = folders->names.items[--folders->names.count];
    return true;
}

void local_folders_list(struct local_folders *folders, const struct strings *parent,
                        struct strings *children)
{
    HOLD(&folders->lock);
    for (size_t i = 0; i < folders->names.count; i++) {
        const char *child = name_child_of(&folders->names.items[i], parent);
        if (child)
            strings_add(children, child);
    }
}
