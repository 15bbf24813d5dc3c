/* What the S3 store works out with no server: signatures, replies and settings. */
#include "store/http_headers.h"
#include "store/remote/blocks.h"
#include "store/s3/credential_services.h"
#include "store/s3/profile.h"
#include "store/s3/reply.h"
#include "store/s3/s3.h"
#include "store/sigv4.h"
#include "tests/unit/support/sandbox.h"

/* The expected signatures are botocore's. */
static void signatures_match_another_implementation(void **state)
{
    (void)state;
    static const char *const cases[][5] = {
        {"GET", "https://b.example:9000/a%20b/%C3%A9?prefix=x%2F&list-type=2&list=", "",
         "aws:amz:eu-west-1:s3",
         "574b459eef8eccb9a47fa76d8234ea07f56cb498fc71072145cb7579e4ec198c"},
        {"POST", "https://c.example/v1/a%1Fb", "{}", "aws:amz:eu-west-1:s3tables",
         "6ff23a4b4990cd895ab39d00f38817fb4551c8283e51e5eb625676d35961c0df"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct http_request request = {.method = cases[i][0],
                                       .body = slice_of(cases[i][2]),
                                       .sigv4 = cases[i][3],
                                       .access_key = "key",
                                       .secret_key = "secret"};
        struct http_url url;
        SCOPED(strings_free) struct strings headers = {0};
        strings_split(&headers, "X-A-B: 2,X-A:  1 ", ',');
        assert_true(http_url_split(cases[i][1], &url));
        sigv4_sign(&request, &url, 1767323045000, &headers);
        assert_string_equal(strrchr(headers.items[headers.count - 1], '=') + 1, cases[i][4]);
    }
}

static void only_http_is_spoken(void **state)
{
    (void)state;
    struct error err;
    SCOPED(http_response_free) struct http_response response = {0};
    struct http_request request = {.method = "GET", .url = "file:///dev/null"};
    assert_error(http_send(&request, &response, &err) < 0, err, EINVAL, "http://");
}

#define LISTING(items) SLICE("<ListBucketResult>" items "</ListBucketResult>")
#define TIME "<LastModified>1970-01-01T00:00:01.500Z</LastModified>"

static void a_listing_is_decoded(void **state)
{
    (void)state;
    struct error err;
    SCOPED(list_page_free) struct list_page page = {0};
    struct slice text = LISTING(
        "<Contents><Key>a+b%2B%253A&amp;%</Key><Size>7</Size>" TIME "</Contents>"
        "<Contents><Key>nul%00</Key><Size>7</Size>" TIME "</Contents>"
        "<CommonPrefixes><Prefix>d/</Prefix></CommonPrefixes><IsTruncated>true</IsTruncated>"
        "<NextContinuationToken>t+</NextContinuationToken><EncodingType>url</EncodingType>");
    assert_ok(s3_list_page_parse(text, &page, &err) == 0, err);
    assert_int_equal(page.entries.count, 2);
    assert_string_equal(page.entries.items[0].name, "a b+%3A&%");
    assert_int_equal(page.entries.items[0].size, 7);
    assert_int_equal(page.entries.items[0].modified_ms, 1500);
    assert_true(page.entries.items[1].is_directory);
    assert_string_equal(page.next_token, "t+");
}

static void a_doubtful_listing_is_refused(void **state)
{
    (void)state;
    const struct slice texts[] = {
        SLICE("<html>Welcome</html>"),
        SLICE("<ListBucketResult><Contents><Key>cut"),
        SLICE("<!DOCTYPE x [<!ENTITY a \"b\">]><ListBucketResult/>"),
        LISTING("<IsTruncated>true</IsTruncated>"),
        LISTING("<Contents><Key>a</Key><Size>7</Size></Contents>"),
        LISTING("<Contents><Key>a</Key><Size>-1</Size>" TIME "</Contents>"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        SCOPED(list_page_free) struct list_page page = {0};
        assert_error(s3_list_page_parse(texts[i], &page, &err) < 0, err, EIO, "listing");
    }
}

static void ranges_and_blocks_add_up(void **state)
{
    (void)state;
    struct content_range range;
    assert_true(content_range_parse("bytes 2-9/10", &range));
    assert_true(range.first == 2 && range.last == 9 && range.total == 10);
    static const char *const wrong[] = {"bytes 0-10/10",
                                        "bytes 3-2/10",
                                        "bytes */10",
                                        "bytes 0-1/",
                                        "bytes 0-1/99999999999999999999",
                                        NULL};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(content_range_parse(wrong[i], &range));
    for (size_t i = 1; i < 5000; i++) {
        assert_int_equal(block_at(block_start(i)), i);
        assert_int_equal(block_at(block_start(i) - 1), i - 1);
    }
}

static void a_refusal_never_repeats_a_secret(void **state)
{
    (void)state;
    struct error err;
    SCOPED(credentials_free) struct credentials credentials = {0};
    SCOPED(remote_call_free) struct remote_call call = {.method = "GET", .path = "s3://b/k"};
    credentials_set(&credentials, "key", "secret", "sesame", "a test");
    call.response.status = 400;
    buffer_add_text(&call.response.body,
                    "<Error><Code>Odd</Code><Message>sesame?</Message></Error>");
    s3_explain(&call, &(struct remote_attempt){.credentials = credentials}, &(char *){NULL}, &err);
    assert_string_equal(err.message, "the store refused the request (HTTP 400 Odd)");
}

static void a_container_token_stays_near_or_encrypted(void **state)
{
    (void)state;
    assert_true(container_url_is_safe("http://127.0.0.2:80/c"));
    assert_true(container_url_is_safe("http://[::1]/c"));
    assert_true(container_url_is_safe("https://agent.example/c"));
    assert_false(container_url_is_safe("http://agent.example/c"));
    assert_false(container_url_is_safe("http://127.0.0.1.example/c"));
    assert_false(container_url_is_safe("http://localhost@agent.example/c"));
}

static void settings_override_variables_which_override_the_profile(void **state)
{
    (void)state;
    struct error err;
    sandbox_write("config", "[default]\nregion = no\n[p]\nregion = no\n[profile p]\r\n; x = y\n"
                            "region=from-profile\r\nmax_attempts = 3\ns3 =\n  addressing_style = "
                            "virtual\nendpoint_url = http://profile.example\n");
    clearenv();
    setenv("AWS_CONFIG_FILE", sandbox_path("config"), 1);
    setenv("AWS_PROFILE", "p", 1);
    setenv("AWS_ENDPOINT_URL", "http://variable.example", 1);
    AUTO(json_free) struct json *settings = json_new_object();
    json_set_string(settings, "s3.endpoint", "http://setting.example/");
    json_set_string(settings, "s3.request-timeout", "0.5");
    SCOPED(s3_config_free) struct s3_config config = {0};
    assert_ok(s3_config_load(&config, settings, &err) == 0, err);
    assert_string_equal(config.endpoint, "http://setting.example");
    AUTO(free) char *sts = aws_endpoint(&config, "sts", config.region, &err);
    assert_string_equal(sts, "http://variable.example");
    assert_string_equal(config.region, "from-profile");
    assert_true(config.limits.attempts == 3 && config.limits.stall_ms == 500);
    assert_int_equal(config.addressing, ADDRESS_VIRTUAL);

    setenv("AWS_PROFILE", "absent", 1);
    assert_error(!store_open_s3(&(struct store_options){0}, &err), err, EINVAL, "profile absent");
}

/* The expected hosts are botocore's. */
static void endpoints_follow_the_partition_and_the_variant(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"s3", "eu-west-1", "", "https://s3.eu-west-1.amazonaws.com"},
        {"s3", "us-east-2", "fips dual", "https://s3-fips.dualstack.us-east-2.amazonaws.com"},
        {"s3", "cn-north-1", "dual", "https://s3.dualstack.cn-north-1.amazonaws.com.cn"},
        {"s3", "us-isob-east-1", "", "https://s3.us-isob-east-1.sc2s.sgov.gov"},
        {"s3", "eusc-de-east-1", "", "https://s3.eusc-de-east-1.amazonaws.eu"},
        {"sts", "us-gov-west-1", "fips", "https://sts.us-gov-west-1.amazonaws.com"},
        {"glue", "us-gov-west-1", "fips", "https://glue-fips.us-gov-west-1.amazonaws.com"},
        {"glue", "eu-west-1", "dual", "https://glue.eu-west-1.api.aws"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        clearenv();
        setenv("AWS_USE_FIPS_ENDPOINT", strstr(cases[i][2], "fips") ? "true" : "false", 1);
        setenv("AWS_USE_DUALSTACK_ENDPOINT", strstr(cases[i][2], "dual") ? "true" : "false", 1);
        SCOPED(s3_config_free) struct s3_config config = {0};
        assert_ok(s3_config_load(&config, NULL, &err) == 0, err);
        AUTO(free) char *url = aws_endpoint(&config, cases[i][0], cases[i][1], &err);
        assert_string_equal(url, cases[i][3]);
    }
}

static void a_profile_is_read_as_the_aws_tools_do(void **state)
{
    (void)state;
    AUTO(json_free) struct json *keys = json_new_object();
    assert_true(aws_section_read("[profilea b]\nx=1\n[profile  \"a b\"] ; note\n  REGION: r=1\n"
                                 "  s3 =\n    # no\n    A = b:c\n  run = a\n\n    b\n"
                                 "[services a b]\ny=1",
                                 "profile", "a b", keys));
    AUTO(free) char *text = json_to_text(keys);
    assert_string_equal(text, "{\"region\":\"r=1\",\"s3\":\"\",\"s3.a\":\"b:c\",\"run\":\"a b\"}");
}

static void parts_are_equal_until_they_must_grow(void **state)
{
    (void)state;
    int64_t total = 0, first = 8 << 20;
    for (size_t i = 0; i < 10000; i++) {
        assert_true(total >= INT64_C(70) << 30 || remote_part_size(first, i) == first);
        total += remote_part_size(first, i);
    }
    assert_true(total > INT64_C(800) << 30);
}

struct vendor {
    int renewals;
    bool fails;
};

static struct json *vended(const char *key, int64_t expires_ms)
{
    struct json *settings = json_new_object();
    json_set_string(settings, "s3.access-key-id", key);
    json_set_string(settings, "s3.secret-access-key", "secret");
    json_set_int(settings, "s3.session-token-expires-at-ms", expires_ms);
    return settings;
}

static struct json *renew(void *context, struct error *err)
{
    struct vendor *vendor = context;
    vendor->renewals++;
    error_fill(err, ENOENT, "the table is gone");
    return vendor->fails ? NULL : vended("fresh", INT64_MAX);
}

static void vended_credentials_are_renewed_when_expired_or_refused(void **state)
{
    (void)state;
    struct error err;
    struct vendor vendor = {0};
    struct s3_config config = {0};
    AUTO(json_free) struct json *settings = vended("stale", 1);
    struct keyring *keyring = keyring_new(
        &config, &(struct store_options){.settings = settings, .renew = renew, .context = &vendor});
    SCOPED(credentials_free) struct credentials credentials = {0};
    for (int i = 0; i < 3; i++)
        assert_ok(keyring_get(keyring, &credentials, &err) == 0, err);
    assert_string_equal(credentials.access_key, "fresh");
    assert_int_equal(vendor.renewals, 1);

    vendor.fails = true;
    keyring_reject(keyring, &credentials);
    assert_error(keyring_get(keyring, &credentials, &err) < 0, err, EIO, "cannot renew");
    keyring_free(keyring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_match_another_implementation),
        cmocka_unit_test(only_http_is_spoken),
        cmocka_unit_test(a_listing_is_decoded),
        cmocka_unit_test(a_doubtful_listing_is_refused),
        cmocka_unit_test(ranges_and_blocks_add_up),
        cmocka_unit_test(a_refusal_never_repeats_a_secret),
        cmocka_unit_test(a_container_token_stays_near_or_encrypted),
        sandbox_test(settings_override_variables_which_override_the_profile),
        cmocka_unit_test(endpoints_follow_the_partition_and_the_variant),
        cmocka_unit_test(a_profile_is_read_as_the_aws_tools_do),
        cmocka_unit_test(parts_are_equal_until_they_must_grow),
        cmocka_unit_test(vended_credentials_are_renewed_when_expired_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
