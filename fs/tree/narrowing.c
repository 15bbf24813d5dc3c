/* where/, select/ and since/. They list as empty, so nothing that walks the tree goes in. */
#include "fs/tree/snapshot.h"

/* Unlike in other names, `%` needs no escape: it is common in the patterns of `like`. */
static char *unescape_step(const char *name)
{
    struct buffer text = {0};
    for (const char *at = name; *at; at++) {
        bool is_slash = text_starts_with(at, "%2F"), is_percent = text_starts_with(at, "%25");
        buffer_add_char(&text, is_slash ? '/' : *at);
        at += is_slash || is_percent ? 2 : 0;
    }
    return buffer_take(&text);
}

static struct node *lookup_step(struct node *directory, enum selection_step step, const char *name,
                                struct error *err)
{
    /* Prompts and editors look for names such as .git in every directory on the way. */
    if (name[0] == '.' && step == SELECT_ROWS)
        return error_absent(err);
    AUTO(table_state_unref)
    const struct table_state *state = table_state_any(directory->table, err);
    if (!state) {
        error_as_damage(err);
        return NULL;
    }
    const struct snapshot_node *wider = (const struct snapshot_node *)directory->parent;
    AUTO(free) char *text = unescape_step(name);
    AUTO(selection_unref)
    const struct selection *selection =
        selection_narrow(wider->selection, step, text, state->metadata, err);
    if (selection)
        return selection_directory(directory, name, selection);
    return name[0] == '.' ? error_absent(err) : NULL;
}

static struct node *where_lookup(struct node *directory, const struct request *request,
                                 const char *name, struct error *err)
{
    (void)request;
    return lookup_step(directory, SELECT_ROWS, name, err);
}

static struct node *select_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    (void)request;
    return lookup_step(directory, SELECT_COLUMNS, name, err);
}

/* A link to a name beside it also works where the snapshot is bind-mounted alone. */
static struct node *since_lookup(struct node *directory, const struct request *request,
                                 const char *name, struct error *err)
{
    (void)request;
    const struct snapshot *point;
    AUTO(table_state_unref)
    const struct table_state *state = point_find(directory->table, name, &point, err);
    if (!state)
        return NULL;
    if (!point)
        return error_absent(err);
    if (!text_equal(name, snapshot_id_text(point->id).text))
        return snapshot_link(directory, name, "", point, NULL);
    return difference_directory(directory, name, state, point);
}

#define NARROWING_KIND(lookup_function)                                                            \
    {                                                                                              \
        .mode = READ_ONLY_DIRECTORY, .name_cache = CACHE_FOREVER,                                  \
        .attribute_cache = CACHE_FOREVER, .lookup = (lookup_function),                             \
    }

const struct node_kind where_kind = NARROWING_KIND(where_lookup);
const struct node_kind select_kind = NARROWING_KIND(select_lookup);
const struct node_kind since_kind = NARROWING_KIND(since_lookup);
