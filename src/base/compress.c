#include "base/compress.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <lz4.h>
#include <pthread.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/library.h"

#define SNAPPY_MAX_RATIO 32
#define FIRST_GUESS_BYTES 4096
#define TUNING_WORTHY_BYTES 32768
#define INPUTS_PER_TRIAL 64
#define INPUTS_PER_RETRIAL 512 /* of a setting that still gives its ratio */
#define FIRST_TRIAL 2
#define TUNING_DRIFT 1.1 /* a ratio this much off shows that the inputs have changed */

// clang-format off
#define LIBSNAPPY_FUNCTIONS(EACH) \
    EACH(snappy_compress) EACH(snappy_max_compressed_length) \
    EACH(snappy_uncompress) EACH(snappy_uncompressed_length)
// clang-format on

static struct {
    LIBSNAPPY_FUNCTIONS(LIBRARY_POINTER)
} libsnappy;

/* Snappy brings the whole C++ library with it. */
static int load_codec(enum codec codec, struct error *err)
{
    static const char *const names[] = {LIBSNAPPY_FUNCTIONS(LIBRARY_NAME) NULL};
    static struct library library = {
        .file = "libsnappy.so.1", .names = names, .functions = &libsnappy};
    return codec == CODEC_SNAPPY ? library_load(&library, err) : 0;
}

/* Codec state is dear to set up, so each thread keeps its own until it ends. */
struct contexts {
    struct libdeflate_compressor *deflater;
    int deflater_level;
    struct libdeflate_decompressor *inflater;
    ZSTD_CCtx *zstd_compressor;
    ZSTD_DCtx *zstd_decompressor;
};

static pthread_key_t contexts_key;

static void contexts_free(void *pointer)
{
    struct contexts *contexts = pointer;
    libdeflate_free_compressor(contexts->deflater);
    libdeflate_free_decompressor(contexts->inflater);
    ZSTD_freeCCtx(contexts->zstd_compressor);
    ZSTD_freeDCtx(contexts->zstd_decompressor);
    free(contexts);
}

static void contexts_make_key(void)
{
    if (pthread_key_create(&contexts_key, contexts_free))
        abort();
}

static struct contexts *contexts_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, contexts_make_key);
    struct contexts *contexts = pthread_getspecific(contexts_key);
    if (!contexts) {
        contexts = NEW(struct contexts);
        if (pthread_setspecific(contexts_key, contexts))
            abort();
    }
    return contexts;
}

/* Out of memory is fatal, as in base/memory.h. */
static void *allocated(void *pointer)
{
    if (!pointer)
        abort();
    return pointer;
}

static struct libdeflate_compressor *deflater_get(int level)
{
    struct contexts *contexts = contexts_get();
    if (!contexts->deflater || contexts->deflater_level != level) {
        libdeflate_free_compressor(contexts->deflater);
        contexts->deflater = allocated(libdeflate_alloc_compressor(level));
        contexts->deflater_level = level;
    }
    return contexts->deflater;
}

static struct libdeflate_decompressor *inflater_get(void)
{
    struct contexts *contexts = contexts_get();
    if (!contexts->inflater)
        contexts->inflater = allocated(libdeflate_alloc_decompressor());
    return contexts->inflater;
}

static ZSTD_DCtx *zstd_decompressor_get(void)
{
    struct contexts *contexts = contexts_get();
    if (!contexts->zstd_decompressor)
        contexts->zstd_decompressor = allocated(ZSTD_createDCtx());
    return contexts->zstd_decompressor;
}

/* Each of these appends to `out`, and is false if the codec refuses the input. */

static bool pack_none(int level, struct slice input, struct buffer *out)
{
    (void)level;
    buffer_add_slice(out, input);
    return true;
}

static bool pack_deflate(int level, struct slice input, struct buffer *out)
{
    struct libdeflate_compressor *deflater = deflater_get(level);
    size_t room = libdeflate_deflate_compress_bound(deflater, input.size);
    size_t size = libdeflate_deflate_compress(deflater, input.data, input.size,
                                              buffer_reserve(out, room), room);
    out->size += size;
    return size > 0;
}

static bool pack_gzip(int level, struct slice input, struct buffer *out)
{
    struct libdeflate_compressor *deflater = deflater_get(level);
    size_t room = libdeflate_gzip_compress_bound(deflater, input.size);
    size_t size =
        libdeflate_gzip_compress(deflater, input.data, input.size, buffer_reserve(out, room), room);
    out->size += size;
    return size > 0;
}

static bool pack_snappy(int level, struct slice input, struct buffer *out)
{
    (void)level;
    size_t size = libsnappy.snappy_max_compressed_length(input.size);
    char *start = buffer_reserve(out, size);
    if (libsnappy.snappy_compress(input.data, input.size, start, &size) != SNAPPY_OK)
        return false;
    out->size += size;
    return true;
}

/* 0 is what the level has. */
struct zstd_setting {
    int level, shortest_match, hash_bits;
};

static bool pack_zstd_with(struct zstd_setting setting, struct slice input, struct buffer *out)
{
    struct contexts *contexts = contexts_get();
    if (!contexts->zstd_compressor)
        contexts->zstd_compressor = allocated(ZSTD_createCCtx());
    ZSTD_CCtx *context = contexts->zstd_compressor;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, setting.level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, setting.shortest_match);
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, setting.hash_bits);
    size_t room = ZSTD_compressBound(input.size);
    size_t size = ZSTD_compress2(context, buffer_reserve(out, room), room, input.data, input.size);
    if (ZSTD_isError(size))
        return false;
    out->size += size;
    return true;
}

static bool pack_zstd(int level, struct slice input, struct buffer *out)
{
    return pack_zstd_with((struct zstd_setting){.level = level}, input, out);
}

static bool pack_lz4(int level, struct slice input, struct buffer *out)
{
    (void)level;
    if (input.size > LZ4_MAX_INPUT_SIZE)
        return false;
    int room = LZ4_compressBound((int)input.size);
    int size = LZ4_compress_default(input.data, buffer_reserve(out, room), (int)input.size, room);
    out->size += size;
    return size > 0;
}

static bool pack_brotli(int level, struct slice input, struct buffer *out)
{
    size_t size = BrotliEncoderMaxCompressedSize(input.size);
    uint8_t *start = (uint8_t *)buffer_reserve(out, size);
    if (!BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, input.size,
                               (const uint8_t *)input.data, &size, start))
        return false;
    out->size += size;
    return true;
}

/* Each of these fills at most `*size` bytes and sets it to how many it filled. */
enum unpacked { UNPACKED, NEEDS_ROOM, DAMAGED };

static enum unpacked unpack_none(struct slice input, char *out, size_t *size)
{
    if (input.size > *size)
        return NEEDS_ROOM;
    memcpy(out, input.data, input.size);
    *size = input.size;
    return UNPACKED;
}

static enum unpacked from_libdeflate(enum libdeflate_result result)
{
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return NEEDS_ROOM;
    return result == LIBDEFLATE_SUCCESS ? UNPACKED : DAMAGED;
}

/* Bytes after the stream pass: Python's Avro writers leave part of a zlib trailer there. */
static enum unpacked unpack_deflate(struct slice input, char *out, size_t *size)
{
    return from_libdeflate(
        libdeflate_deflate_decompress(inflater_get(), input.data, input.size, out, *size, size));
}

static enum unpacked unpack_gzip(struct slice input, char *out, size_t *size)
{
    size_t filled = 0;
    do {
        size_t used = 0, made = 0;
        enum unpacked result = from_libdeflate(libdeflate_gzip_decompress_ex(
            inflater_get(), input.data, input.size, out + filled, *size - filled, &used, &made));
        if (result != UNPACKED)
            return result;
        input = slice_after(input, used);
        filled += made;
    } while (input.size);
    *size = filled;
    return UNPACKED;
}

static enum unpacked unpack_snappy(struct slice input, char *out, size_t *size)
{
    size_t claimed;
    if (libsnappy.snappy_uncompressed_length(input.data, input.size, &claimed) != SNAPPY_OK ||
        claimed / SNAPPY_MAX_RATIO > input.size)
        return DAMAGED;
    if (claimed > *size)
        return NEEDS_ROOM;
    return libsnappy.snappy_uncompress(input.data, input.size, out, size) == SNAPPY_OK ? UNPACKED
                                                                                       : DAMAGED;
}

static enum unpacked unpack_zstd(struct slice input, char *out, size_t *size)
{
    size_t made = ZSTD_decompressDCtx(zstd_decompressor_get(), out, *size, input.data, input.size);
    if (ZSTD_isError(made))
        return ZSTD_getErrorCode(made) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
    *size = made;
    return UNPACKED;
}

static enum unpacked unpack_lz4(struct slice input, char *out, size_t *size)
{
    if (input.size > INT32_MAX || *size > INT32_MAX)
        return DAMAGED;
    int made = LZ4_decompress_safe(input.data, out, (int)input.size, (int)*size);
    if (made < 0)
        return DAMAGED;
    *size = (size_t)made;
    return UNPACKED;
}

static enum unpacked unpack_brotli(struct slice input, char *out, size_t *size)
{
    BrotliDecoderResult result =
        BrotliDecoderDecompress(input.size, (const uint8_t *)input.data, size, (uint8_t *)out);
    return result == BROTLI_DECODER_RESULT_SUCCESS ? UNPACKED : DAMAGED;
}

static const struct {
    const char *name;
    bool (*pack)(int level, struct slice input, struct buffer *out);
    enum unpacked (*unpack)(struct slice input, char *out, size_t *size);
    int lowest_level, default_level, highest_level;
} codecs[] = {
    [CODEC_NONE] = {"uncompressed", pack_none, unpack_none, 0, 0, 0},
    [CODEC_DEFLATE] = {"deflate", pack_deflate, unpack_deflate, 1, 6, 12},
    [CODEC_GZIP] = {"gzip", pack_gzip, unpack_gzip, 1, 6, 12},
    [CODEC_SNAPPY] = {"Snappy", pack_snappy, unpack_snappy, 0, 0, 0},
    [CODEC_ZSTD] = {"zstd", pack_zstd, unpack_zstd, -100, 3, 22},
    [CODEC_LZ4] = {"LZ4", pack_lz4, unpack_lz4, 0, 0, 0},
    [CODEC_BROTLI] = {"Brotli", pack_brotli, unpack_brotli, 0, 4, 11},
};

/* The libraries take no NULL, even with no bytes. */
static struct slice never_null(struct slice input)
{
    return input.data ? input : SLICE("");
}

static int fail_damaged(enum codec codec, struct error *err)
{
    return error_set(err, EIO, "the %s data is damaged or cut short", codecs[codec].name);
}

int codec_compress(enum codec codec, int level, struct slice input, struct buffer *out,
                   struct error *err)
{
    if (load_codec(codec, err) < 0)
        return -1;
    if (level == CODEC_DEFAULT_LEVEL)
        level = codecs[codec].default_level;
    level = MIN(MAX(level, codecs[codec].lowest_level), codecs[codec].highest_level);
    if (!codecs[codec].pack(level, never_null(input), out))
        return error_set(err, EIO, "%s cannot compress %zu bytes", codecs[codec].name, input.size);
    return 0;
}

/*
 * The default level looks hard for matches. Numbers and codes have few that pay, and come out as
 * small with less. After the default, these are in order of cost.
 */
static const struct zstd_setting zstd_settings[] = {
    {3, 0, 0}, {1, 7, 10}, {-1, 0, 0}, {1, 5, 0}, {2, 0, 0}};

/* `out` has the input at the default level from `start` on, and is left so. */
static void try_settings(struct zstd_tuning *tuning, struct slice input, struct buffer *out,
                         size_t start)
{
    size_t end = out->size;
    tuning->setting = 0;
    for (size_t i = 1; !tuning->setting && i < COUNT_OF(zstd_settings); i++, out->size = end) {
        if (pack_zstd_with(zstd_settings[i], input, out) && out->size - end <= end - start) {
            tuning->setting = i;
            tuning->ratio = (double)(out->size - end) / (double)input.size;
        }
    }
}

int zstd_compress_tuned(struct zstd_tuning *tuning, struct slice input, struct buffer *out,
                        struct error *err)
{
    if (input.size < TUNING_WORTHY_BYTES)
        return codec_compress(CODEC_ZSTD, CODEC_DEFAULT_LEVEL, input, out, err);
    size_t start = out->size;
    bool is_trial =
        ++tuning->inputs % (tuning->setting ? INPUTS_PER_RETRIAL : INPUTS_PER_TRIAL) == FIRST_TRIAL;
    if (tuning->setting && !is_trial &&
        pack_zstd_with(zstd_settings[tuning->setting], input, out)) {
        double ratio = (double)(out->size - start) / (double)input.size;
        if (ratio < tuning->ratio * TUNING_DRIFT && ratio > tuning->ratio / TUNING_DRIFT)
            return 0;
        out->size = start;
        tuning->setting = 0;
    }
    if (codec_compress(CODEC_ZSTD, CODEC_DEFAULT_LEVEL, input, out, err) < 0)
        return -1;
    if (is_trial)
        try_settings(tuning, input, out, start);
    return 0;
}

int codec_decompress_exact(enum codec codec, struct slice input, void *out, size_t size,
                           struct error *err)
{
    if (load_codec(codec, err) < 0)
        return -1;
    char nothing;
    size_t made = size;
    enum unpacked result = codecs[codec].unpack(never_null(input), size ? out : &nothing, &made);
    if (result == DAMAGED)
        return fail_damaged(codec, err);
    if (result == NEEDS_ROOM || made != size)
        return error_set(err, EIO, "the %s data does not hold the %zu bytes that it should",
                         codecs[codec].name, size);
    return 0;
}

/* Room grows only once the data has shown that it needs more, so no claimed size is trusted. */
int codec_decompress(enum codec codec, struct slice input, int64_t limit, struct buffer *out,
                     struct error *err)
{
    if (load_codec(codec, err) < 0)
        return -1;
    size_t most = (size_t)MAX(limit, 0);
    size_t room = MAX(input.size * 16 + FIRST_GUESS_BYTES, out->capacity - out->size) - 1;
    for (;; room *= 4) {
        size_t size = MIN(room, most);
        enum unpacked result =
            codecs[codec].unpack(never_null(input), buffer_reserve(out, size), &size);
        if (result == UNPACKED) {
            out->size += size;
            return 0;
        }
        if (result == DAMAGED)
            return fail_damaged(codec, err);
        if (room >= most)
            return error_set(err, EFBIG, "the %s data holds more than %" PRId64 " bytes",
                             codecs[codec].name, limit);
    }
}

bool codec_is_gzip(struct slice head)
{
    return slice_starts_with(head, SLICE("\x1f\x8b"));
}
