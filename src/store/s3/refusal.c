/* What S3's errors mean, and what to do about each. */
#include "store/remote/refusal.h"
#include "store/location.h"
#include "store/remote/xml.h"
#include "store/s3/s3.h"

static const struct known_error known_errors[] = {
    {"NoSuchKey", ENOENT, REMEDY_NONE, false, "there is no such object"},
    {"NoSuchBucket", EIO, REMEDY_NONE, false, "the bucket does not exist"},
    {"InvalidBucketName", EIO, REMEDY_NONE, false, "the bucket name is not valid"},
    {"KeyTooLongError", ENAMETOOLONG, REMEDY_NONE, false, "the name is too long"},
    {"InvalidAccessKeyId", EACCES, REMEDY_RENEW, true, "the store does not know the access key"},
    {"SignatureDoesNotMatch", EACCES, REMEDY_RENEW, true, "the store says the secret key is wrong"},
    {"ExpiredToken", EACCES, REMEDY_RENEW, true, "the store says the credentials have expired"},
    {"TokenRefreshRequired", EACCES, REMEDY_RENEW, true,
     "the store says the credentials have expired"},
    {"InvalidToken", EACCES, REMEDY_RENEW, true, "the store does not accept the session token"},
    {"InvalidTokenId", EACCES, REMEDY_RENEW, true, "the store does not accept the session token"},
    {"AccessDenied", EACCES, REMEDY_NONE, true, "access is denied"},
    {"RequestTimeTooSkewed", EACCES, REMEDY_NONE, false,
     "this machine's clock is far from the store's"},
    {"InvalidObjectState", EIO, REMEDY_NONE, false, "the object is archived"},
    {"XMinioStorageFull", ENOSPC, REMEDY_NONE, false, "the store is full"},
    {"XMinioAdminBucketQuotaExceeded", ENOSPC, REMEDY_NONE, false, "the bucket's quota is used up"},
    {"QuotaExceeded", ENOSPC, REMEDY_NONE, false, "the quota is used up"},
    {"RequestTimeout", EIO, REMEDY_TRY_AGAIN, false, "the store timed out"},
    {"IncompleteBody", EIO, REMEDY_TRY_AGAIN, false, "the request did not arrive whole"},
    {"XAmzContentSHA256Mismatch", EIO, REMEDY_TRY_AGAIN, false, "the request arrived damaged"},
    {"InternalError", EIO, REMEDY_TRY_AGAIN, false, "the store failed"},
    {"BadDigest", EIO, REMEDY_TRY_AGAIN, false, "the request arrived damaged"},
    {"SlowDown", EIO, REMEDY_WAIT, false, "the store is overloaded"},
    {"RequestLimitExceeded", EIO, REMEDY_WAIT, false, "the store is overloaded"},
    {"ThrottlingException", EIO, REMEDY_WAIT, false, "the store is overloaded"},
    {"KMS.ThrottlingException", EIO, REMEDY_WAIT, false, "the key service is overloaded"},
    {0},
};

static const struct error_dialect dialect = {
    known_errors,
    "the server does not answer as S3 does; check the endpoint URL",
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
};

/* A reply to HEAD has only its status to say so. */
static bool blames_region(const struct remote_call *call)
{
    long status = call->response.status;
    return text_equal(call->code, "AuthorizationHeaderMalformed") ||
           text_equal(call->code, "IllegalLocationConstraintException") ||
           text_equal(call->code, "InvalidRegion") || status == 301 || status == 307 ||
           (status == 400 && !*call->code);
}

enum remedy s3_explain(struct remote_call *call, const struct remote_attempt *attempt,
                       char **right_region, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct xml *root = xml_parse(&arena, buffer_slice(&call->response.body));
    enum remedy remedy = refusal_explain(&dialect, call, xml_text(root, "Code"),
                                         xml_text(root, "Message"), &attempt->credentials, err);
    const char *right = xml_text(root, "Region");
    if (!right)
        right = http_response_header(&call->response, "x-amz-bucket-region");
    if (!blames_region(call) || !right || !aws_region_is_valid(right) ||
        text_equal(right, attempt->region))
        return remedy;
    *right_region = mem_strdup(right);
    error_fill(err, EIO, "the region %s is wrong: the bucket %.*s is in %s", attempt->region,
               SLICE_ARGS(location_bucket(call->path)), right);
    return REMEDY_REDIRECT;
}
