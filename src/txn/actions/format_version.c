/* The property `format-version`, which stands for the field of the metadata. */
#include "txn/actions/actions.h"
#include "txn/draft/evolution.h"

int format_version_set(struct draft *draft, const struct json *properties, struct error *err)
{
    const struct json *given = json_get(properties, PROPERTY_FORMAT_VERSION);
    if (!given)
        return 0;
    const char *text = scalar_text(given);
    int64_t version;
    if (!text || !slice_to_int64(slice_of(text), &version) || version < 1 ||
        version > NEWEST_FORMAT_VERSION)
        return error_set(err, EINVAL, PROPERTY_FORMAT_VERSION " must be 2 or 3");
    if (version == draft_view(draft)->format_version)
        return 0;
    if (version == 1 && !draft_view(draft)->schema)
        return error_set(err, EINVAL, "bergfs does not write format v1; ask for 2 or 3");
    if (version < draft_view(draft)->format_version)
        return error_set(err, EINVAL, "the table has format v%d, and cannot go back to v%d",
                         draft_view(draft)->format_version, (int)version);
    if (draft->new_deletes.count)
        return error_set(err, EINVAL,
                         "raise " PROPERTY_FORMAT_VERSION " before the actions that delete rows");
    /* A REST catalog would hold their snapshots to the rules of the new version. */
    if (draft_must_be_first(draft, err) < 0)
        return -1;
    edit_upgrade(draft_edit(draft), (int)version);
    const struct metadata *view = draft_view(draft);
    return view->schema ? evolution_check_lineage_names(view, view->schema, err) : 0;
}
