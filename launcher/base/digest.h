// Cryptographic digests, from OpenSSL.
#pragma once

#include "base/text.h"

enum {
    DIGEST_MD5_SIZE = 16,
    DIGEST_SHA256_SIZE = 32
};

void digest_md5(Text input, uint8_t digest[DIGEST_MD5_SIZE]);
void digest_sha256(Text input, uint8_t digest[DIGEST_SHA256_SIZE]);
