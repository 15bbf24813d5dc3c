#include "store/base64.h"

#include <openssl/evp.h>

char *base64_encode(struct slice bytes)
{
    char *text = mem_alloc(bytes.size / 3 * 4 + 5);
    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes.data, (int)bytes.size);
    return text;
}

char *base64_encode_for_url(struct slice bytes)
{
    char *text = base64_encode(bytes);
    text[strcspn(text, "=")] = '\0';
    for (char *at = text; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    return text;
}

bool base64_decode(const char *text, struct buffer *out)
{
    size_t length = strlen(text), padding = length - strcspn(text, "=");
    int size = EVP_DecodeBlock((unsigned char *)buffer_reserve(out, length),
                               (const unsigned char *)text, (int)length);
    if (size < 3 || padding > 2)
        return false;
    out->size += (size_t)size - padding;
    return true;
}
