/* Every action that a document may name, with its keys. */
#include "txn/actions/actions.h"

#define NEEDED(name, kind)                                                                         \
    {                                                                                              \
        name, (kind) | KEY_NEEDED                                                                  \
    }
#define NAME NEEDED("name", KEY_STRING)
#define TYPE (KEY_STRING | KEY_OBJECT)
#define DRY_RUN                                                                                    \
    {                                                                                              \
        "dry-run", KEY_BOOL                                                                        \
    }
#define ON_MAIN (ACTION_ON_BRANCH | ACTION_MAIN_ONLY)

/* clang-format off */
#define DEFAULT {"default", KEY_SCALAR | KEY_BOOL | KEY_NULL}

static const struct action actions[] = {
    {"create", action_create, ON_MAIN | ACTION_CREATES,
     .keys = {NEEDED("columns", KEY_ARRAY), {"primary-key", KEY_STRINGS},
              {"partition-by", KEY_STRINGS}, {"sort-by", KEY_STRINGS}, {"properties", KEY_OBJECT}}},
    {"clone", action_clone, ON_MAIN | ACTION_CREATES,
     .keys = {NEEDED("from", KEY_STRING), {"snapshot", KEY_SCALAR}}},
    {"drop-table", action_drop_table, ACTION_ONLY_FINISHES, .finish = finish_drop_table,
     .keys = {NAME, {"purge", KEY_BOOL}}},

    {"append", action_append, ACTION_ON_BRANCH | ACTION_CREATES,
     .keys = {NEEDED("rows", KEY_ARRAY)}},
    {"upsert", action_upsert, ACTION_ON_BRANCH, .keys = {NEEDED("rows", KEY_ARRAY)}},
    {"truncate", action_truncate, .flags = ACTION_ON_BRANCH},
    {"delete", action_delete, ACTION_ON_BRANCH, .keys = {NEEDED("where", KEY_STRING), DRY_RUN}},
    {"update", action_update, ACTION_ON_BRANCH,
     .keys = {NEEDED("set", KEY_OBJECT), NEEDED("where", KEY_STRING), DRY_RUN}},
    {"cherry-pick", action_cherry_pick, ACTION_ON_BRANCH, .keys = {NEEDED("from", KEY_SCALAR)}},
    {"revert", action_revert, ACTION_ON_BRANCH, .keys = {NEEDED("snapshot", KEY_SCALAR)}},
    {"rollback", action_rollback, ACTION_ON_BRANCH,
     .keys = {{"snapshot", KEY_SCALAR}, {"timestamp", KEY_SCALAR}}},
    {"add-files", action_add_files, ACTION_ON_BRANCH | ACTION_CREATES,
     .keys = {NEEDED("files", KEY_ARRAY)}},
    {"remove-files", action_remove_files, ACTION_ON_BRANCH, .keys = {NEEDED("paths", KEY_STRINGS)}},

    {"add-column", action_change_columns, ON_MAIN,
     .keys = {NAME, NEEDED("type", TYPE), {"doc", KEY_STRING}, {"required", KEY_BOOL},
              DEFAULT}},
    {"drop-column", action_change_columns, ON_MAIN, .keys = {NAME}},
    {"rename-column", action_change_columns, ON_MAIN,
     .keys = {NAME, NEEDED("to", KEY_STRING)}},
    {"alter-column", action_change_columns, ON_MAIN,
     .keys = {NAME, {"type", TYPE}, {"doc", KEY_STRING | KEY_NULL}, {"required", KEY_BOOL},
              DEFAULT, {"rewrite", KEY_BOOL}}},
    {"set-schema", action_set_schema, ON_MAIN | ACTION_CREATES,
     .keys = {NEEDED("columns", KEY_ARRAY), {"primary-key", KEY_STRINGS}}},
    {"primary-key", action_primary_key, ON_MAIN, .keys = {NEEDED("columns", KEY_STRINGS)}},

    {"set-spec", action_set_spec, ON_MAIN, .keys = {NEEDED("partition-by", KEY_STRINGS)}},
    {"set-sort-order", action_set_sort_order, ON_MAIN, .keys = {NEEDED("sort-by", KEY_STRINGS)}},
    {"add-partition", action_add_partition, ACTION_ON_BRANCH,
     .keys = {NEEDED("partition", KEY_OBJECT)}},
    {"drop-partition", action_drop_partition, ACTION_ON_BRANCH,
     .keys = {NEEDED("partition", KEY_OBJECT)}},
    {"add-index", action_add_index, ACTION_ON_BRANCH,
     .keys = {NAME, NEEDED("column", KEY_STRING), {"type", KEY_STRING}, {"params", KEY_OBJECT}}},
    {"drop-index", action_drop_index, ACTION_ON_BRANCH, .keys = {NAME}},

    {"set-properties", action_set_properties, ACTION_UPGRADES,
     .keys = {NEEDED("properties", KEY_OBJECT)}},
    {"remove-properties", action_remove_properties, .keys = {NEEDED("keys", KEY_STRINGS)}},
    {"set-ref", action_set_ref,
     .keys = {NAME, {"type", KEY_STRING}, {"snapshot", KEY_SCALAR}, {"replace", KEY_BOOL}}},
    {"drop-ref", action_drop_ref, .keys = {NAME}},
    {"fast-forward", action_fast_forward, .keys = {{"name", KEY_STRING}, NEEDED("to", KEY_SCALAR)}},

    {"expire-snapshots", action_expire_snapshots, .finish = finish_expire_snapshots,
     .keys = {{"older-than", KEY_SCALAR}, {"retain-last", KEY_NUMBER}, DRY_RUN}},
    {"remove-orphans", action_remove_orphans, .finish = finish_remove_orphans,
     .keys = {{"older-than", KEY_SCALAR}, DRY_RUN}},
    {"compact", action_compact, ACTION_ON_BRANCH | ACTION_KEEPS_ROWS,
     .keys = {{"target-size", KEY_SCALAR}, DRY_RUN}},
};
/* clang-format on */

const struct action *action_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (text_equal(actions[i].name, name))
            return &actions[i];
    return NULL;
}
