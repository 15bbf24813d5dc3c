/* Reads what Azure's Blob API answers. */
#include "store/azure/azure.h"
#include "store/http_headers.h"
#include "store/remote/refusal.h"
#include "store/remote/xml.h"

/* With a hierarchical namespace a folder is listed as a blob; without, a blob stands for one. */
static bool is_folder(const struct xml *blob)
{
    return text_equal(xml_text(xml_child(blob, "Properties"), "ResourceType"), "directory") ||
           setting_is_true(xml_text(xml_child(blob, "Metadata"), "hdi_isfolder"));
}

/* Orphans are removed by age, so an entry whose time cannot be read is an error. */
static int read_entry(const struct xml *item, struct arena *arena, struct store_entry *entry,
                      struct error *err)
{
    const struct xml *properties = xml_child(item, "Properties");
    const char *size = xml_text(properties, "Content-Length");
    entry->name = xml_text(item, "Name");
    entry->is_directory = xml_is(item, "BlobPrefix") || is_folder(item);
    if (entry->name && entry->is_directory) {
        AUTO(free)
        char *name = mem_printf("%s%s", entry->name, text_ends_with(entry->name, "/") ? "" : "/");
        entry->name = arena_strdup(arena, name);
        return 0;
    }
    if (!entry->name || !size || !slice_to_int64(slice_of(size), &entry->size) || entry->size < 0 ||
        !http_date_parse(xml_text(properties, "Last-Modified"), &entry->modified_ms))
        return error_set(err, EIO, "the listing has an entry with no valid name, size or time");
    return 0;
}

int azure_list_page_parse(struct slice text, struct list_page *page, struct error *err)
{
    const struct xml *root = xml_parse(&page->arena, text), *blobs = xml_child(root, "Blobs");
    if (!xml_is(root, "EnumerationResults") || !blobs)
        return error_set(err, EIO, "the reply is not an Azure listing; check the endpoint URL");
    for (const struct xml *item = blobs->first; item; item = item->next) {
        struct store_entry entry = {0};
        if (!xml_is(item, "Blob") && !xml_is(item, "BlobPrefix"))
            continue;
        if (read_entry(item, &page->arena, &entry, err) < 0)
            return -1;
        VECTOR_PUSH(&page->entries, entry);
    }
    const char *marker = xml_text(root, "NextMarker");
    page->next_token = marker && *marker ? marker : NULL;
    return 0;
}

/* A signature that has expired is refused as a wrong one is. */
static const struct known_error known_errors[] = {
    {"BlobNotFound", ENOENT, REMEDY_NONE, false, "there is no such object"},
    {"ContainerNotFound", EIO, REMEDY_NONE, false, "the container does not exist"},
    {"BlobAlreadyExists", EIO, REMEDY_NONE, false, "the object exists"},
    {"DirectoryIsNotEmpty", ENOTEMPTY, REMEDY_NONE, false, "the folder is not empty"},
    {"BlobArchived", EIO, REMEDY_NONE, false, "the object is archived"},
    {"BlobImmutableDueToPolicy", EACCES, REMEDY_NONE, false, "a retention policy holds the object"},
    {"AuthenticationFailed", EACCES, REMEDY_RENEW, true,
     "the store says the credentials are wrong or have expired"},
    {"InvalidAuthenticationInfo", EACCES, REMEDY_RENEW, true,
     "the store says the credentials are wrong or have expired"},
    {"AuthorizationFailure", EACCES, REMEDY_RENEW, true, "access is denied"},
    {"ResourceNotFound", EACCES, REMEDY_NONE, true, "the store hides the container"},
    {"PublicAccessNotPermitted", EACCES, REMEDY_NONE, true, "access is denied"},
    {"Md5Mismatch", EIO, REMEDY_TRY_AGAIN, false, "the request arrived damaged"},
    {"ServerBusy", EIO, REMEDY_WAIT, false, "the store is overloaded"},
    {0},
};

static const struct error_dialect dialect = {
    known_errors,
    "the server does not answer as Azure does; check the endpoint URL",
    "set AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN",
};

enum remedy azure_explain(struct remote_store *remote, struct remote_call *call,
                          const struct remote_attempt *attempt, struct error *err)
{
    (void)remote;
    SCOPED(arena_free) struct arena arena = {0};
    const struct xml *root = xml_parse(&arena, buffer_slice(&call->response.body));
    const char *code = http_response_header(&call->response, "x-ms-error-code");
    const char *message = xml_text(root, "Message");
    /* Further lines have the request's id and the time. */
    AUTO(free) char *line = message ? mem_strndup(message, strcspn(message, "\r\n")) : NULL;
    code = code ? code : xml_text(root, "Code");
    call->unmet |= text_equal(code, "BlobAlreadyExists");
    return refusal_explain(&dialect, call, code, line, &attempt->credentials, err);
}
