/* Everything that GCS, Azure, their token services and a catalog's signer may answer. */
#include "catalog/rest/signer.h"
#include "store/azure/account.h"
#include "store/azure/azure.h"
#include "store/base64.h"
#include "store/gcs/credentials.h"
#include "store/gcs/gcs.h"
#include "store/location.h"
#include "store/remote/token_service.h"
#include "store/retry.h"
#include "tests/fuzz/fuzz.h"

static void read_as_reply(struct remote_call *call)
{
    struct slice reply = buffer_slice(&call->response.body);
    struct error err;
    SCOPED(list_page_free) struct list_page google_page = {0};
    SCOPED(list_page_free) struct list_page azure_page = {0};
    gcs_list_page_parse(reply, &google_page, &err);
    azure_list_page_parse(reply, &azure_page, &err);
    gcs_object_parse(reply, &(struct object_status){0}, &err);

    SCOPED(credentials_free) struct credentials credentials = {0};
    oauth_reply_parse(&call->response, "the fuzzer", &credentials, &err);
    google_impersonation_parse(&call->response, &credentials, &err);
    struct remote_attempt attempt = {.credentials = credentials};
    gcs_explain(NULL, call, &attempt, &err);
    azure_explain(NULL, call, &attempt, &err);
}

static void read_as_settings(const char *text)
{
    struct error err;
    AUTO(json_free) struct json *json = json_parse(slice_of(text), &err);
    AUTO(free) char *url = mem_strdup("http://store.test/b/k");
    SCOPED(strings_free) struct strings headers = {0};
    strings_add(&headers, "If-None-Match: *");
    rest_signature_apply(json, &url, &headers, &err);
    if (!http_header(&headers, "If-None-Match"))
        abort();

    SCOPED(azure_account_free) struct azure_account account = {0};
    azure_account_load(&account, "", json_kind(json) == JSON_OBJECT ? json : NULL, &err);
    connection_parse((struct setting_value){text, "the fuzzer"}, &account.arena,
                     &(struct connection){0}, &err);
    SCOPED(buffer_free) struct buffer key = {0};
    base64_decode(text, &key);
    free(location_normalise(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const long statuses[] = {200, 200, 401, 403, 404, 409, 503};
    SCOPED(remote_call_free) struct remote_call call = {.method = "GET", .path = "gs://bucket/key"};
    call.response.status = statuses[size % COUNT_OF(statuses)];
    buffer_add(&call.response.body, data, size);
    const char *text = buffer_text(&call.response.body);
    strings_add_owned(&call.response.headers, mem_printf("Retry-After: %s", text));
    retry_after_ms(&call.response);
    read_as_settings(text);
    read_as_reply(&call);
    return 0;
}
