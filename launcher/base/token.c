#include "base/token.h"

#include "base/buffer.h"

Token token_from_bytes(const uint8_t *bytes) {
    Buffer digits = {0};
    Token token;
    buffer_append_hex(&digits, (Text){(const char *)bytes, TOKEN_BYTES});
    memcpy(token.text, buffer_string(&digits), sizeof token.text);
    buffer_free(&digits);
    return token;
}
