/* Checksums, random numbers and UUIDs. */
#ifndef BERGFS_BASE_DIGEST_H
#define BERGFS_BASE_DIGEST_H

#include "base/slice.h"

#define SHA256_BYTES 32

struct sha256_text {
    char text[2 * SHA256_BYTES + 1];
};

struct sha256 *sha256_begin(void);
void sha256_add(struct sha256 *state, struct slice bytes);
/* Frees the state. */
struct sha256_text sha256_end(struct sha256 *state);
struct sha256_text sha256_of(struct slice bytes);

/* The CRC-32 of zlib; `crc` starts at 0. */
uint32_t crc32_add(uint32_t crc, struct slice bytes);

uint64_t random_u64(void);

struct uuid_text {
    char text[37];
};

struct uuid_text uuid_random(void);

#endif
