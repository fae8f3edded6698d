#include "base/digest.h"

// The direct calls need no provider set-up, which costs milliseconds at start and megabytes in a static link.
#define OPENSSL_API_COMPAT 10101
#include <openssl/md5.h>
#include <openssl/sha.h>

void digest_md5(Text input, uint8_t digest[DIGEST_MD5_SIZE]) {
    MD5_CTX context;
    MD5_Init(&context);
    MD5_Update(&context, input.bytes, input.length);
    MD5_Final(digest, &context);
}

void digest_sha256(Text input, uint8_t digest[DIGEST_SHA256_SIZE]) {
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, input.bytes, input.length);
    SHA256_Final(digest, &context);
}
