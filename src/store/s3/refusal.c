/* What S3's errors mean, and what to do about each. */
#include <stdio.h>

#include "store/location.h"
#include "store/s3/reply.h"
#include "store/s3/s3.h"

static const struct known_error {
    const char *code;
    int errno_code;
    enum s3_remedy remedy;
    bool about_credentials;
    const char *sentence;
} known_errors[] = {
    {"NoSuchKey", ENOENT, S3_GIVE_UP, false, "there is no such object"},
    {"NoSuchBucket", EIO, S3_GIVE_UP, false, "the bucket does not exist"},
    {"InvalidBucketName", EIO, S3_GIVE_UP, false, "the bucket name is not valid"},
    {"KeyTooLongError", ENAMETOOLONG, S3_GIVE_UP, false, "the name is too long"},
    {"InvalidAccessKeyId", EACCES, S3_RENEW, true, "the store does not know the access key"},
    {"SignatureDoesNotMatch", EACCES, S3_RENEW, true, "the store says the secret key is wrong"},
    {"ExpiredToken", EACCES, S3_RENEW, true, "the store says the credentials have expired"},
    {"TokenRefreshRequired", EACCES, S3_RENEW, true, "the store says the credentials have expired"},
    {"InvalidToken", EACCES, S3_RENEW, true, "the store does not accept the session token"},
    {"InvalidTokenId", EACCES, S3_RENEW, true, "the store does not accept the session token"},
    {"AccessDenied", EACCES, S3_GIVE_UP, true, "access is denied"},
    {"RequestTimeTooSkewed", EACCES, S3_GIVE_UP, false,
     "this machine's clock is far from the store's"},
    {"InvalidObjectState", EIO, S3_GIVE_UP, false, "the object is archived"},
    {"XMinioStorageFull", ENOSPC, S3_GIVE_UP, false, "the store is full"},
    {"XMinioAdminBucketQuotaExceeded", ENOSPC, S3_GIVE_UP, false, "the bucket's quota is used up"},
    {"QuotaExceeded", ENOSPC, S3_GIVE_UP, false, "the quota is used up"},
    {"RequestTimeout", EIO, S3_TRY_AGAIN, false, "the store timed out"},
    {"IncompleteBody", EIO, S3_TRY_AGAIN, false, "the request did not arrive whole"},
    {"XAmzContentSHA256Mismatch", EIO, S3_TRY_AGAIN, false, "the request arrived damaged"},
    {"InternalError", EIO, S3_TRY_AGAIN, false, "the store failed"},
    {"SlowDown", EIO, S3_TRY_AGAIN, false, "the store is overloaded"},
};

static struct known_error classify(const struct s3_call *call)
{
    for (size_t i = 0; i < COUNT_OF(known_errors); i++)
        if (text_equal(known_errors[i].code, call->code))
            return known_errors[i];
    long status = call->response.status;
    if (status == 507)
        return (struct known_error){.errno_code = ENOSPC, .sentence = "the store is full"};
    if ((status >= 500 && status != 501) || status == 408 || status == 409 || status == 429)
        return (struct known_error){
            .errno_code = EIO, .remedy = S3_TRY_AGAIN, .sentence = "the store is unavailable"};
    if (status == 404 && text_equal(call->method, "HEAD"))
        return known_errors[0];
    if (status == 401 || status == 403)
        return (struct known_error){
            .errno_code = EACCES, .about_credentials = true, .sentence = "access is denied"};
    return (struct known_error){
        .errno_code = EIO,
        .sentence = *call->code || status == 412 || status == 416
                        ? "the store refused the request"
                        : "the server does not answer as S3 does; check the endpoint URL"};
}

static bool blames_region(const struct s3_call *call)
{
    return text_equal(call->code, "AuthorizationHeaderMalformed") ||
           text_equal(call->code, "IllegalLocationConstraintException") ||
           text_equal(call->code, "InvalidRegion") || call->response.status == 301 ||
           call->response.status == 307;
}

/* A server's words, unless they hold a secret or would break a line of the log. */
static const char *quotable(const char *text, const struct credentials *credentials)
{
    if (!text || credentials_appear_in(credentials, text) || strpbrk(text, "\r\n\033"))
        return "";
    return text;
}

struct s3_refusal s3_explain(const struct s3_config *config, struct s3_call *call,
                             const struct credentials *credentials, const char *region,
                             struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct xml *root = xml_parse(&arena, buffer_slice(&call->response.body));
    snprintf(call->code, sizeof call->code, "%s", quotable(xml_text(root, "Code"), credentials));
    struct s3_refusal refusal = {S3_GIVE_UP, ""};

    const char *right = xml_text(root, "Region");
    if (!right)
        right = http_response_header(&call->response, "x-amz-bucket-region");
    if (blames_region(call) && right && aws_region_is_valid(right) && !text_equal(right, region)) {
        refusal.remedy = config->region ? S3_GIVE_UP : S3_USE_REGION;
        snprintf(refusal.region, sizeof refusal.region, "%s", right);
        error_fill(err, EIO, "the region %s is wrong: the bucket %.*s is in %s", region,
                   SLICE_ARGS(location_bucket(call->path)), right);
        return refusal;
    }

    struct known_error known = classify(call);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, known.sentence);
    if (known.about_credentials && credentials->source)
        buffer_printf(&text, " (credentials from %s)", credentials->source);
    else if (known.about_credentials)
        buffer_add_text(&text, " without credentials; set AWS_ACCESS_KEY_ID and "
                               "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE");
    if (!known.code) {
        const char *message = quotable(xml_text(root, "Message"), credentials);
        buffer_printf(&text, " (HTTP %ld%s%s%s%.200s)", call->response.status,
                      *call->code ? " " : "", call->code, *message ? ": " : "", message);
    }
    error_fill(err, known.errno_code, "%s", buffer_text(&text));
    refusal.remedy = known.remedy;
    return refusal;
}
