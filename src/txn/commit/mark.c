#include "txn/commit/mark.h"

#include <inttypes.h>

#include "txn/commit/builder.h"

#define PROPERTY_MARKS "bergfs.marks"
#define WORD_BYTES 17 /* 16 hexadecimal digits and a space */
#define MOST_WORDS 32

/* Newest first. */
static const char *words_of(const struct metadata *metadata)
{
    const char *words = metadata ? metadata_property(metadata, PROPERTY_MARKS) : NULL;
    return words ? words : "";
}

struct mark mark_draft(struct draft *draft)
{
    struct mark mark = {
        .snapshot = draft->snapshot,
        .branch = mem_strdup(draft->branch),
        .head = table_version_ref(draft->attempt->head),
    };
    if (draft->snapshot != NO_SNAPSHOT) {
        mark.text = mem_strdup(draft->attempt->last_list.path);
        return mark;
    }
    mark.text = mem_printf("%016" PRIx64, random_u64());
    const char *older = words_of(draft_view(draft));
    AUTO(free)
    char *words = mem_printf("%s%s%.*s", mark.text, *older ? " " : "",
                             (MOST_WORDS - 1) * WORD_BYTES - 1, older);
    edit_set_property(draft_edit(draft), PROPERTY_MARKS, words);
    return mark;
}

void mark_free(struct mark *mark)
{
    if (mark->head)
        table_version_unref(mark->head);
    free(mark->text);
    free(mark->branch);
    *mark = (struct mark){0};
}

static enum mark_state look_up_word(const struct mark *mark, const struct table_version *version)
{
    const char *words = words_of(version->metadata);
    if (strstr(words, mark->text))
        return MARK_LANDED;
    if (text_equal(version->metadata_file, mark->head->metadata_file))
        return MARK_PENDING;
    AUTO(free) char *previous = mem_printf("%.*s", WORD_BYTES - 1, words_of(mark->head->metadata));
    bool none_dropped = strlen(words) < MOST_WORDS * WORD_BYTES - 1;
    return none_dropped || (*previous && strstr(words, previous)) ? MARK_LOST : MARK_HIDDEN;
}

static snapshot_id head_of(const struct metadata *metadata, const char *branch)
{
    const struct ref *ref = metadata ? metadata_find_ref(metadata, branch) : NULL;
    return ref ? ref->snapshot : NO_SNAPSHOT;
}

static enum mark_state look_up_snapshot(const struct mark *mark, const struct metadata *metadata)
{
    const struct snapshot *snapshot = metadata_snapshot(metadata, mark->snapshot);
    if (snapshot)
        return text_equal(snapshot->manifest_list, mark->text) ? MARK_LANDED : MARK_LOST;
    if (properties_int(metadata->properties, PROPERTY_LAST_SNAPSHOT_ID, 0) >= mark->snapshot)
        return MARK_HIDDEN;
    /* A REST catalog takes a late request for as long as the branch stays where it was. */
    return head_of(metadata, mark->branch) == head_of(mark->head->metadata, mark->branch)
               ? MARK_PENDING
               : MARK_LOST;
}

enum mark_state mark_look_up(const struct mark *mark, const struct table_version *version)
{
    if (!version->metadata)
        return mark->head->metadata ? MARK_HIDDEN : MARK_PENDING;
    if (mark->snapshot == NO_SNAPSHOT)
        return look_up_word(mark, version);
    return look_up_snapshot(mark, version->metadata);
}
