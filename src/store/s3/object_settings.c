/* What a new object is to have: encryption, an ACL, a storage class and tags. */
#include <strings.h>

#include "store/remote/token_service.h"
#include "store/s3/s3.h"

#define TAG_PREFIX "s3.write.tags."

/* Each has Java's name and PyIceberg's. */
static const struct setting ENCRYPTION = {{"s3.sse.type", "s3.server-side-encryption"},
                                          {"AWS_SERVER_SIDE_ENCRYPTION"},
                                          NULL},
                            KMS_KEY = {{"s3.sse.key", "s3.sse-kms-key-id"},
                                       {"AWS_SSE_KMS_KEY_ID"},
                                       NULL},
                            ACL = {{"s3.acl"}, {"BERGFS_S3_ACL"}, NULL};

static const char *const unsupported[] = {"s3.sse.md5",
                                          "s3.sse-c",
                                          "s3.cse",
                                          "s3.encryption",
                                          "s3.client-side",
                                          "s3.access-grants.enabled",
                                          "s3.access-points.",
                                          "client.credentials-provider",
                                          "client.assume-role.tags.",
                                          NULL};

/* As the header has it; "" for none, and NULL for what is not supported. */
static const char *algorithm_of(const char *name)
{
    static const char *const spellings[][2] = {
        {"none", ""}, {"s3", "AES256"}, {"kms", "aws:kms"}, {"dsse-kms", "aws:kms:dsse"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (!strcasecmp(name, spellings[i][0]) || !strcasecmp(name, spellings[i][1]))
            return spellings[i][1];
    return NULL;
}

static void add_header(struct strings *headers, const char *name, const char *value)
{
    if (value && *value)
        strings_add_owned(headers, mem_printf("%s: %s", name, value));
}

static int add_encryption(const struct json *settings, struct strings *headers, struct error *err)
{
    struct setting_value kind = setting_find(&ENCRYPTION, settings, NULL);
    struct setting_value key = setting_find(&KMS_KEY, settings, NULL);
    const char *algorithm = kind.text ? algorithm_of(kind.text) : "";
    if (!algorithm)
        return error_set(err, ENOTSUP, "%s=%.40s is not supported: use s3, kms, dsse-kms or none",
                         kind.name, kind.text);
    const char *other_kind = setting_text(settings, ENCRYPTION.keys[1]);
    const char *other_key = setting_text(settings, KMS_KEY.keys[1]);
    if (other_kind && !text_equal(algorithm_of(other_kind), algorithm))
        return error_set(err, EINVAL, "%s and %s disagree", kind.name, ENCRYPTION.keys[1]);
    if (other_key && !text_equal(other_key, key.text))
        return error_set(err, EINVAL, "%s and %s disagree", key.name, KMS_KEY.keys[1]);
    if (key.text && !text_starts_with(algorithm, "aws:kms"))
        return error_set(err, EINVAL, "%s names a key, but %s is not kms", key.name,
                         kind.text ? kind.name : ENCRYPTION.keys[0]);
    add_header(headers, "x-amz-server-side-encryption", algorithm);
    add_header(headers, "x-amz-server-side-encryption-aws-kms-key-id", key.text);
    return 0;
}

static int add_acl(const struct json *settings, struct strings *headers, struct error *err)
{
    static const char *const canned[] = {
        "private",       "public-read",       "public-read-write",        "authenticated-read",
        "aws-exec-read", "bucket-owner-read", "bucket-owner-full-control"};
    struct setting_value acl = setting_find(&ACL, settings, NULL);
    for (size_t i = 0; acl.text && i < COUNT_OF(canned); i++)
        if (text_equal(acl.text, canned[i])) {
            add_header(headers, "x-amz-acl", acl.text);
            return 0;
        }
    if (acl.text)
        return error_set(err, EINVAL, "%s=%.40s is not a canned ACL, such as private", acl.name,
                         acl.text);
    return 0;
}

int s3_object_headers(const struct json *settings, struct strings *headers, struct error *err)
{
    if (add_encryption(settings, headers, err) < 0 || add_acl(settings, headers, err) < 0 ||
        settings_refuse(settings, unsupported, err) < 0)
        return -1;
    add_header(headers, "x-amz-storage-class", setting_text(settings, "s3.write.storage-class"));
    SCOPED(buffer_free) struct buffer tags = {0};
    JSON_EACH (member, settings) {
        if (!text_starts_with(json_key(member), TAG_PREFIX))
            continue;
        SCOPED(buffer_free) struct buffer name = {0};
        http_escape(&name, json_key(member) + strlen(TAG_PREFIX), false);
        form_add(&tags, buffer_text(&name), setting_text(settings, json_key(member)));
    }
    add_header(headers, "x-amz-tagging", buffer_text(&tags));
    return 0;
}

bool s3_wants_remote_signing(const struct json *settings)
{
    const char *enabled = setting_text(settings, "s3.remote-signing-enabled");
    return enabled ? setting_is_true(enabled) : setting_text(settings, "s3.signer") != NULL;
}
