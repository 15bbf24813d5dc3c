/* Keeps credentials between requests. One thread at a time replaces them. */
#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "store/s3/credentials.h"

#define EARLIEST_REFRESH_MS (5 * 60 * 1000) /* before they expire */

struct keyring {
    const struct s3_config *config;
    struct store_options options;
    struct json *settings; /* the refreshing thread's */
    pthread_mutex_t lock;  /* for all below */
    pthread_cond_t refreshed;
    struct credentials current;
    bool loaded, rejected, refreshing;
    int64_t refresh_ms; /* when to replace credentials that expire */
};

void credentials_set(struct credentials *out, const char *access_key, const char *secret_key,
                     const char *token, const char *source)
{
    credentials_free(out);
    if (access_key && secret_key)
        *out = (struct credentials){mem_strdup(access_key), mem_strdup(secret_key),
                                    token && *token ? mem_strdup(token) : NULL, source, 0};
}

void credentials_free(struct credentials *credentials)
{
    free(credentials->access_key);
    free(credentials->secret_key);
    free(credentials->token);
    *credentials = (struct credentials){0};
}

bool credentials_appear_in(const struct credentials *credentials, const char *text)
{
    const char *secrets[] = {credentials->access_key, credentials->secret_key, credentials->token};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (secrets[i] && strstr(text, secrets[i]))
            return true;
    return false;
}

void credentials_apply(const struct credentials *credentials, const char *sigv4,
                       struct http_request *request, struct strings *headers)
{
    request->sigv4 = credentials->access_key ? sigv4 : NULL;
    request->access_key = credentials->access_key;
    request->secret_key = credentials->secret_key;
    if (credentials->token)
        strings_add_owned(headers, mem_printf("x-amz-security-token: %s", credentials->token));
}

struct keyring *keyring_new(const struct s3_config *config, const struct store_options *options)
{
    struct keyring *keyring = NEW(struct keyring);
    keyring->config = config;
    keyring->options = *options;
    keyring->settings = options->settings ? json_copy(options->settings) : NULL;
    pthread_mutex_init(&keyring->lock, NULL);
    pthread_cond_init(&keyring->refreshed, NULL);
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    if (keyring->options.release)
        keyring->options.release(keyring->options.context);
    pthread_cond_destroy(&keyring->refreshed);
    pthread_mutex_destroy(&keyring->lock);
    credentials_free(&keyring->current);
    json_free(keyring->settings);
    free(keyring);
}

static int fetch(struct keyring *keyring, bool again, struct credentials *out, struct error *err)
{
    if (again && keyring->options.renew) {
        struct json *settings = keyring->options.renew(keyring->options.context, err);
        if (!settings) {
            err->code = err->code == EINTR ? EINTR : EIO;
            return error_wrap(err, "cannot renew the S3 credentials");
        }
        json_free(keyring->settings);
        keyring->settings = settings;
    }
    return credentials_find(keyring->config, keyring->settings, out, err);
}

static bool usable(const struct keyring *keyring)
{
    int64_t expires_ms = keyring->current.expires_ms;
    return keyring->loaded && !keyring->rejected && (!expires_ms || clock_now_ms() < expires_ms);
}

/* The lock is held before and after, but not meanwhile. */
static int refresh(struct keyring *keyring, struct error *err)
{
    struct credentials fresh = {0};
    bool again = keyring->loaded;
    keyring->refreshing = true;
    pthread_mutex_unlock(&keyring->lock);
    int result = fetch(keyring, again, &fresh, err);
    pthread_mutex_lock(&keyring->lock);
    keyring->refreshing = false;
    pthread_cond_broadcast(&keyring->refreshed);

    credentials_free(result < 0 ? &fresh : &keyring->current);
    if (result == 0) {
        keyring->current = fresh;
        keyring->loaded = true;
        keyring->rejected = false;
    }
    /* Half of what is left: a source that fails or has nothing newer is asked again in time. */
    int64_t left_ms = keyring->current.expires_ms - clock_now_ms();
    keyring->refresh_ms = keyring->current.expires_ms - MIN(left_ms / 2, EARLIEST_REFRESH_MS);
    if (result == 0 || err->code == EINTR || !usable(keyring))
        return result;
    log_warning("the S3 credentials expire soon: %s", err->message);
    return 0;
}

int keyring_get(struct keyring *keyring, struct credentials *out, struct error *err)
{
    HOLD(&keyring->lock);
    while (keyring->refreshing && !usable(keyring)) {
        if (cancel_check(err) < 0)
            return -1;
        lock_wait_ms(&keyring->refreshed, &keyring->lock, CANCEL_POLL_MS);
    }
    const struct credentials *current = &keyring->current;
    bool due = !usable(keyring) || (current->expires_ms && clock_now_ms() >= keyring->refresh_ms);
    if (due && !keyring->refreshing && refresh(keyring, err) < 0)
        return -1;
    credentials_set(out, current->access_key, current->secret_key, current->token, current->source);
    return 0;
}

void keyring_reject(struct keyring *keyring, const struct credentials *refused)
{
    HOLD(&keyring->lock);
    if (text_equal(keyring->current.access_key, refused->access_key) &&
        text_equal(keyring->current.token, refused->token))
        keyring->rejected = true;
}
