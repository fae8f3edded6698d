#include "base/memory.h"

#include "base/fault.h"

#include <stdlib.h>

static void (*exhaustion_handler)(void) = abort;

void memory_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

void memory_exhausted(void) {
    exhaustion_handler();
    abort();
}

static void *checked(void *memory) {
    if (!memory || fault_point("allocate"))
        memory_exhausted();
    return memory;
}

void *memory_allocate(size_t size) {
    return checked(calloc(1, GREATER(size, 1)));
}

void *memory_resize(void *memory, size_t size) {
    return checked(realloc(memory, GREATER(size, 1)));
}
