/* Keeps credentials between requests. One thread at a time replaces them. */
#include "store/remote/keyring.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

#define EARLIEST_REFRESH_MS (5 * 60 * 1000) /* before they expire */

struct keyring {
    const char *service;
    credential_finder *find;
    const void *config;
    struct store_options options;
    struct json *settings; /* the refreshing thread's */
    pthread_mutex_t lock;  /* for all below */
    pthread_cond_t refreshed;
    struct credentials current;
    bool loaded, rejected, refreshing;
    int64_t refresh_ms; /* when to replace credentials that expire */
};

void credentials_free(struct credentials *credentials)
{
    free(credentials->access_key);
    free(credentials->secret_key);
    free(credentials->token);
    free(credentials->signature);
    *credentials = (struct credentials){0};
}

void credentials_expire_at(struct credentials *credentials, const char *text)
{
    int64_t expires_ms;
    if (text && slice_to_int64(slice_of(text), &expires_ms))
        credentials->expires_ms = MAX(expires_ms, 1);
}

void credentials_add_bearer(const struct credentials *credentials, struct strings *headers)
{
    if (credentials->token)
        strings_add_owned(headers, mem_printf("Authorization: Bearer %s", credentials->token));
}

bool credentials_appear_in(const struct credentials *credentials, const char *text)
{
    const char *secrets[] = {credentials->access_key, credentials->secret_key, credentials->token};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (secrets[i] && strstr(text, secrets[i]))
            return true;
    return credentials->signature && strstr(text, "sig=");
}

static void credentials_copy(struct credentials *out, const struct credentials *from)
{
    mem_replace_text(&out->access_key, from->access_key);
    mem_replace_text(&out->secret_key, from->secret_key);
    mem_replace_text(&out->token, from->token);
    mem_replace_text(&out->signature, from->signature);
    out->source = from->source;
    out->expires_ms = from->expires_ms;
}

struct keyring *keyring_open(const char *service, credential_finder *find, const void *config,
                             const struct store_options *options)
{
    struct keyring *keyring = NEW(struct keyring);
    keyring->service = service;
    keyring->find = find;
    keyring->config = config;
    keyring->options = *options;
    keyring->settings = options->settings ? json_copy(options->settings) : NULL;
    pthread_mutex_init(&keyring->lock, NULL);
    pthread_cond_init(&keyring->refreshed, NULL);
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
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
            return error_wrap(err, "cannot renew the %s credentials", keyring->service);
        }
        json_free(keyring->settings);
        keyring->settings = settings;
    }
    if (keyring->find(keyring->config, keyring->settings, out, err) == 0)
        return 0;
    /* A missing token file must not pass for a missing object. */
    if (err->code != EINTR && err->code != EIO)
        err->code = EACCES;
    return -1;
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
    log_warning("the %s credentials expire soon: %s", keyring->service, err->message);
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
    credentials_copy(out, current);
    return 0;
}

void keyring_reject(struct keyring *keyring, const struct credentials *refused)
{
    HOLD(&keyring->lock);
    if (text_equal(keyring->current.access_key, refused->access_key) &&
        text_equal(keyring->current.token, refused->token) &&
        text_equal(keyring->current.signature, refused->signature))
        keyring->rejected = true;
}
