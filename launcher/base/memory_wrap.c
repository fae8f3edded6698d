// The linker sends the allocations of the libraries that are linked in through these (make/memory.mk). Left to
// themselves, some report a failed one as a fault in the data, and some drop what they were to hold.
#include "base/memory.h"

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");

__attribute__((used)) void *checked_malloc(size_t size) __asm__("__wrap_malloc");
__attribute__((used)) void *checked_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
__attribute__((used)) void *checked_realloc(void *memory, size_t size) __asm__("__wrap_realloc");

static void *checked(void *memory, bool wanted) {
    if (!memory && wanted)
        memory_exhausted();
    return memory;
}

void *checked_malloc(size_t size) {
    return checked(real_malloc(size), size);
}

void *checked_calloc(size_t count, size_t size) {
    return checked(real_calloc(count, size), count && size);
}

void *checked_realloc(void *memory, size_t size) {
    return checked(real_realloc(memory, size), size);
}
