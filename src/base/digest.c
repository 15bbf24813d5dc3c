#include "base/digest.h"

/* The EVP interface loads providers, which costs megabytes and a millisecond at every mount. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <libdeflate.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <sys/random.h>
#include <uuid/uuid.h>

#include "base/buffer.h"

/* Pool threads outlive main, so OpenSSL must not take itself apart at exit. */
__attribute__((constructor)) static void keep_openssl(void)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

struct sha256 {
    SHA256_CTX context;
};

struct sha256 *sha256_begin(void)
{
    struct sha256 *state = NEW(struct sha256);
    SHA256_Init(&state->context);
    return state;
}

void sha256_add(struct sha256 *state, struct slice bytes)
{
    SHA256_Update(&state->context, bytes.data, bytes.size);
}

struct sha256_text sha256_end(struct sha256 *state)
{
    unsigned char digest[SHA256_BYTES];
    SHA256_Final(digest, &state->context);
    free(state);

    SCOPED(buffer_free) struct buffer hex = {0};
    buffer_add_hex(&hex, (struct slice){(const char *)digest, sizeof(digest)});
    struct sha256_text result;
    memcpy(result.text, buffer_text(&hex), sizeof(result.text));
    return result;
}

struct sha256_text sha256_of(struct slice bytes)
{
    struct sha256 *state = sha256_begin();
    sha256_add(state, bytes);
    return sha256_end(state);
}

uint32_t crc32_add(uint32_t crc, struct slice bytes)
{
    return bytes.size ? libdeflate_crc32(crc, bytes.data, bytes.size) : crc;
}

/* File names rest on these bytes being unique, so there is no weaker fall-back. */
static void random_fill(void *out, size_t size)
{
    while (getrandom(out, size, 0) != (ssize_t)size)
        if (errno != EINTR)
            abort();
}

uint64_t random_u64(void)
{
    uint64_t number;
    random_fill(&number, sizeof(number));
    return number;
}

struct uuid_text uuid_random(void)
{
    /* uuid_generate_random reseeds libc's generator, under a lock, on every call. */
    uuid_t uuid;
    random_fill(uuid, sizeof(uuid));
    uuid[6] = (uuid[6] & 0x0f) | 0x40; /* version 4 */
    uuid[8] = (uuid[8] & 0x3f) | 0x80; /* the RFC 4122 variant */
    struct uuid_text result;
    uuid_unparse_lower(uuid, result.text);
    return result;
}
