// The heap. No call here returns NULL: running out of memory ends the launch as a kill would, and the next one resumes.
#pragma once

#include "base/base.h"

// Sets what happens when memory runs out. The handler does not return; the default aborts.
void memory_on_exhaustion(void (*handler)(void));

// Calls that handler. For a library that reports a failed allocation.
_Noreturn void memory_exhausted(void);

// Zeroed memory, released with free().
void *memory_allocate(size_t size) __attribute__((returns_nonnull, malloc));

// As realloc.
void *memory_resize(void *memory, size_t size) __attribute__((returns_nonnull));
