#include "txn/commit/commit_token.h"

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

struct commit_token commit_token_of_draft(struct draft *draft)
{
    struct commit_token token = {
        .snapshot = draft->snapshot,
        .branch = mem_strdup(draft->branch),
        .head = table_version_ref(draft->attempt->head),
    };
    if (draft->snapshot != NO_SNAPSHOT) {
        token.text = mem_strdup(draft->attempt->last_list.path);
        return token;
    }
    token.text = mem_printf("%016" PRIx64, random_u64());
    const char *older = words_of(draft_view(draft));
    AUTO(free)
    char *words = mem_printf("%s%s%.*s", token.text, *older ? " " : "",
                             (MOST_WORDS - 1) * WORD_BYTES - 1, older);
    edit_set_property(draft_edit(draft), PROPERTY_MARKS, words);
    return token;
}

void commit_token_free(struct commit_token *token)
{
    if (token->head)
        table_version_unref(token->head);
    free(token->text);
    free(token->branch);
    *token = (struct commit_token){0};
}

static enum commit_token_state look_up_word(const struct commit_token *token,
                                            const struct table_version *version)
{
    const char *words = words_of(version->metadata);
    if (strstr(words, token->text))
        return TOKEN_LANDED;
    if (text_equal(version->metadata_file, token->head->metadata_file))
        return TOKEN_PENDING;
    AUTO(free) char *previous = mem_printf("%.*s", WORD_BYTES - 1, words_of(token->head->metadata));
    bool none_dropped = strlen(words) < MOST_WORDS * WORD_BYTES - 1;
    return none_dropped || (*previous && strstr(words, previous)) ? TOKEN_LOST : TOKEN_HIDDEN;
}

static snapshot_id head_of(const struct metadata *metadata, const char *branch)
{
    const struct ref *ref = metadata ? metadata_find_ref(metadata, branch) : NULL;
    return ref ? ref->snapshot : NO_SNAPSHOT;
}

static enum commit_token_state look_up_snapshot(const struct commit_token *token,
                                                const struct metadata *metadata)
{
    const struct snapshot *snapshot = metadata_snapshot(metadata, token->snapshot);
    if (snapshot)
        return text_equal(snapshot->manifest_list, token->text) ? TOKEN_LANDED : TOKEN_LOST;
    if (properties_int(metadata->properties, PROPERTY_LAST_SNAPSHOT_ID, 0) >= token->snapshot)
        return TOKEN_HIDDEN;
    /* A REST catalog takes a late request for as long as the branch stays where it was. */
    return head_of(metadata, token->branch) == head_of(token->head->metadata, token->branch)
               ? TOKEN_PENDING
               : TOKEN_LOST;
}

enum commit_token_state commit_token_look_up(const struct commit_token *token,
                                             const struct table_version *version)
{
    if (!version->metadata)
        return token->head->metadata ? TOKEN_HIDDEN : TOKEN_PENDING;
    if (token->snapshot == NO_SNAPSHOT)
        return look_up_word(token, version);
    return look_up_snapshot(token, version->metadata);
}
