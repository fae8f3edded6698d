#include "base/random.h"

#include <stdlib.h>
#include <unistd.h>

uint64_t random_number(void) {
    uint64_t number;
    // Fences rest on these values, so a kernel without getrandom must not be papered over.
    if (getentropy(&number, sizeof number) != 0)
        abort();
    return number;
}

Token random_token(void) {
    uint64_t numbers[] = {random_number(), random_number()};
    return token_from_bytes((const uint8_t *)numbers);
}
