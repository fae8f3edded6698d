// Digests, encodings and random UUIDs.
#include "base/digest.h"
#include "base/random.h"
#include "data/ascii.h"
#include "data/utf8.h"
#include "expr/function.h"

#include <openssl/evp.h>

enum {
    BASE64_LINE_BYTES = 57
};

ROW_FUNCTION(md5, 1) {
    uint8_t digest[DIGEST_MD5_SIZE];
    digest_md5(in[0]->text, digest);
    buffer_append_hex(&frame->text, (Text){(char *)digest, sizeof digest});
    return frame_take_text(frame, out);
}

ROW_FUNCTION(sha256, 1) {
    uint8_t *digest = arena_take(frame->batch->arena, DIGEST_SHA256_SIZE);
    digest_sha256(in[0]->text, digest);
    return give_text(out, (Text){(char *)digest, DIGEST_SHA256_SIZE});
}

static bool unknown_format(Frame *frame) {
    return FAIL(frame, "the format must be 'hex' or 'base64'");
}

// Base64 has a line end after each 76 characters, as in PostgreSQL.
ROW_FUNCTION(encode, 2) {
    Text rest = in[0]->text;
    if (ascii_is_word(in[1]->text, "hex")) {
        buffer_append_hex(&frame->text, rest);
        return frame_take_text(frame, out);
    }
    if (!ascii_is_word(in[1]->text, "base64"))
        return unknown_format(frame);
    while (rest.length) {
        Text line = ascii_take(&rest, LESSER(rest.length, BASE64_LINE_BYTES));
        uint8_t *end = (uint8_t *)buffer_reserve(&frame->text, 2 * (size_t)BASE64_LINE_BYTES);
        frame->text.length += (size_t)EVP_EncodeBlock(end, (const uint8_t *)line.bytes, (int)line.length);
        if (line.length == BASE64_LINE_BYTES)
            buffer_append_char(&frame->text, '\n');
    }
    return frame_take_text(frame, out);
}

static bool decode_hex(Text digits, char *bytes, size_t *length) {
    for (*length = 0; 2 * *length + 1 < digits.length; ++*length) {
        int high = ascii_hex_value(digits.bytes[2 * *length]), low = ascii_hex_value(digits.bytes[2 * *length + 1]);
        if (high < 0 || low < 0)
            return false;
        bytes[*length] = (char)(high * 16 + low);
    }
    return digits.length % 2 == 0;
}

static bool decode_base64(Text digits, char *bytes, size_t *length) {
    int decoded = EVP_DecodeBlock((uint8_t *)bytes, (const uint8_t *)digits.bytes, (int)digits.length);
    size_t padding = text_ends_with(digits, TEXT("==")) ? 2 : text_ends_with(digits, TEXT("="));
    *length = (size_t)decoded - padding;
    return decoded >= (int)padding && !memchr(digits.bytes, '=', digits.length - padding);
}

ROW_FUNCTION(decode, 2) {
    bool hex = ascii_is_word(in[1]->text, "hex");
    if (!hex && !ascii_is_word(in[1]->text, "base64"))
        return unknown_format(frame);
    for (size_t i = 0; i < in[0]->text.length; i++)
        if (!strchr(" \t\r\n", in[0]->text.bytes[i]))
            buffer_append_char(&frame->text, in[0]->text.bytes[i]);
    Text digits = buffer_text(&frame->text);
    frame->text.length = 0;
    char *bytes = arena_take(frame->batch->arena, digits.length);
    out->text.bytes = bytes;
    return (hex ? decode_hex : decode_base64)(digits, bytes, &out->text.length) ||
           FAIL(frame, "the text is not %s", hex ? "hexadecimal" : "base64");
}

ROW_FUNCTION(convert, 2) {
    if (!ascii_is_word(in[1]->text, "utf8") && !ascii_is_word(in[1]->text, "utf-8"))
        return FAIL(frame, "the encoding must be 'UTF8'");
    return utf8_is_valid(in[0]->text) ? give_text(out, in[0]->text) : FAIL(frame, "the bytes are not UTF-8 text");
}

static void random_uuid(UNUSED const Expr *expr, UNUSED Frame *frame, Selection selection, Value *out) {
    for (size_t at = 0; at < selection.count; at++) {
        Value *value = &out[selection.rows[at]];
        memcpy(value->uuid, (uint64_t[]){random_number(), random_number()}, sizeof value->uuid);
        value->uuid[6] = (value->uuid[6] & 0x0F) | 0x40;
        value->uuid[8] = (value->uuid[8] & 0x3F) | 0x80;
        value->null = false;
    }
}

static const Expr *build_varying(Compiler *compiler, Expr call) {
    call.varies = true;
    return compiler_call(compiler, call);
}

const Function bytes_functions[] = {
    {"md5", "text", TYPE_TEXT, .evaluate = md5},
    {"md5", "bytes", TYPE_TEXT, .evaluate = md5},
    {"sha256", "text", TYPE_BYTES, .evaluate = sha256},
    {"sha256", "bytes", TYPE_BYTES, .evaluate = sha256},
    {"encode", "bytes, text", TYPE_TEXT, .evaluate = encode},
    {"decode", "text, text", TYPE_BYTES, .evaluate = decode},
    {"convert_to", "text, text", TYPE_BYTES, .evaluate = convert},
    {"convert_from", "bytes, text", TYPE_TEXT, .evaluate = convert},
    {"gen_random_uuid", "", TYPE_UUID, random_uuid, .build = build_varying},
    {0},
};
