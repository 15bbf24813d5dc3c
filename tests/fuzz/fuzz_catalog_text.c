/* The small texts that catalogs read: settings, a REST server's reply, and file names. */
#include "catalog/metadata_file.h"
#include "catalog/rest/table_reply.h"
#include "catalog/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = {(const char *)data, size};
    struct error err;
    AUTO(json_free) struct json *settings = json_new_object();
    settings_parse_yaml(settings, text, &err);

    SCOPED(table_reply_free) struct table_reply reply = {0};
    if (table_reply_parse(&reply, text, &err) == 0)
        json_free(table_reply_settings(&reply, settings, "s3://b/t"));

    AUTO(free) char *name = mem_strndup(text.data, size);
    metadata_name_parse(name, &(struct metadata_name){0});
    return 0;
}
