// A parsed job file: scalars, lists and mappings that know where they were written. Immutable.
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *file;
    uint32_t line; // Line and column count from 1.
    uint32_t column;
} Location;

typedef enum {
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

typedef struct Node {
    NodeKind kind;
    Location location;
    const char *text;           // Of a scalar, which has no type until an option gives it one.
    char quote;                 // The quote mark that a scalar was written in, or 0.
    size_t count;               // Of a list's items or a mapping's entries.
    const struct Node **keys;   // Of a mapping.
    const struct Node **values; // Of either.
} Node;

// The value of a key; NULL if it is missing or `map` is not a mapping.
const Node *node_get(const Node *map, const char *key);

// The key itself, likewise.
const Node *node_key(const Node *map, const char *key);

// Whether nothing was written where the value belongs, as after `key:`.
bool node_is_blank(const Node *node);

// A list's items, nothing for NULL or a blank, and otherwise the node itself as the only item.
typedef struct {
    const Node *const *items;
    size_t count;
} Nodes;
Nodes node_items(const Node *node, Arena *arena);

// Calls `visit` for each scalar value under the node, until one returns true. Returns whether one did.
bool node_any_scalar(const Node *node, bool (*visit)(const Node *scalar, void *context), void *context);

// Puts "file:line:column: " before the error's message, unless it starts with a place in that file. Always false.
bool node_blame(const Node *node, Error *error);
