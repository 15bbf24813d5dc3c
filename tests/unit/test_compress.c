#include "base/compress.h"
#include "tests/unit/support/check.h"

static struct buffer sample(size_t size)
{
    struct buffer bytes = {0};
    for (uint64_t state = size; bytes.size < size;)
        buffer_add_char(&bytes, (char)('a' + next_random(&state) % 3));
    return bytes;
}

static void check_round_trip(enum codec codec, size_t size)
{
    struct error err;
    SCOPED(buffer_free) struct buffer plain = sample(size);
    SCOPED(buffer_free) struct buffer packed = {0};
    AUTO(free) char *out = mem_alloc(size + 1);
    assert_ok(codec_compress(codec, CODEC_DEFAULT_LEVEL, buffer_slice(&plain), &packed, &err) == 0,
              err);
    assert_ok(codec_decompress_exact(codec, buffer_slice(&packed), out, size, &err) == 0, err);
    assert_true(slice_equal((struct slice){out, size}, buffer_slice(&plain)));
    assert_error(codec_decompress_exact(codec, buffer_slice(&packed), out, size + 1, &err), err,
                 EIO, "data");
    if (!size)
        return;
    assert_error(codec_decompress_exact(codec, buffer_slice(&packed), out, size - 1, &err), err,
                 EIO, "data");
    packed.size /= 2;
    assert_error(codec_decompress_exact(codec, buffer_slice(&packed), out, size, &err), err, EIO,
                 "data");
}

static void every_codec_gives_back_exactly_what_it_got(void **state)
{
    (void)state;
    for (enum codec codec = CODEC_NONE; codec <= CODEC_BROTLI; codec++)
        for (size_t size = 0; size < 100000; size = size * 30 + 1)
            check_round_trip(codec, size);
}

static void output_of_unknown_size_stops_at_the_limit(void **state)
{
    (void)state;
    struct error err;
    enum { SIZE = 1 << 20 };
    AUTO(free) char *zeros = mem_zalloc(SIZE, 1);
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        SCOPED(buffer_free) struct buffer packed = {0};
        SCOPED(buffer_free) struct buffer out = {0};
        assert_ok(codec_compress(codec, 1, (struct slice){zeros, SIZE}, &packed, &err) == 0, err);
        buffer_add_text(&out, "kept");
        assert_error(codec_decompress(codec, buffer_slice(&packed), SIZE - 1, &out, &err), err,
                     EFBIG, "more than 1048575 bytes");
        assert_ok(codec_decompress(codec, buffer_slice(&packed), SIZE, &out, &err) == 0, err);
        assert_int_equal(out.size, SIZE + 4);
        assert_string_equal(out.data, "kept");
    }
}

static void gzip_members_are_joined(void **state)
{
    (void)state;
    struct error err;
    SCOPED(buffer_free) struct buffer packed = {0};
    SCOPED(buffer_free) struct buffer out = {0};
    assert_ok(codec_compress(CODEC_GZIP, 1, SLICE("one "), &packed, &err) == 0, err);
    assert_ok(codec_compress(CODEC_GZIP, 99, SLICE("two"), &packed, &err) == 0, err);
    assert_true(codec_is_gzip(buffer_slice(&packed)));
    assert_ok(codec_decompress(CODEC_GZIP, buffer_slice(&packed), 100, &out, &err) == 0, err);
    assert_string_equal(buffer_text(&out), "one two");
    buffer_add_text(&packed, "and rubbish");
    assert_error(codec_decompress(CODEC_GZIP, buffer_slice(&packed), 100, &out, &err), err, EIO,
                 "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_codec_gives_back_exactly_what_it_got),
        cmocka_unit_test(output_of_unknown_size_stops_at_the_limit),
        cmocka_unit_test(gzip_members_are_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
