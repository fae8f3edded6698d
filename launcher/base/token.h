// Identifiers of one size, whether random or derived from a text.
#pragma once

#include "base/base.h"

enum {
    TOKEN_BYTES = 16
};

// 32 hexadecimal digits and a NUL.
typedef struct {
    char text[2 * TOKEN_BYTES + 1];
} Token;

// Spells the first TOKEN_BYTES, such as those of a digest.
Token token_from_bytes(const uint8_t *bytes);
