// Debian 12's expat takes its hash salt from arc4random_buf, which glibc has only had since 2.36. With this one in its
// place the binary also runs on 2.35.
#include "base/random.h"

#include <string.h>

void arc4random_buf(void *bytes, size_t length);

void arc4random_buf(void *bytes, size_t length) {
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t number = random_number();
        memcpy((char *)bytes + at, &number, LESSER(sizeof number, length - at));
    }
}
