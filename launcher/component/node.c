#include "component/node.h"

#include <ctype.h>

static size_t find(const Node *map, const char *key) {
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return i;
    return SIZE_MAX;
}

const Node *node_get(const Node *map, const char *key) {
    size_t index = find(map, key);
    return index == SIZE_MAX ? NULL : map->values[index];
}

const Node *node_key(const Node *map, const char *key) {
    size_t index = find(map, key);
    return index == SIZE_MAX ? NULL : map->keys[index];
}

bool node_is_blank(const Node *node) {
    return node->kind == NODE_SCALAR && !node->quote && !node->text[0];
}

Nodes node_items(const Node *node, Arena *arena) {
    if (!node || node_is_blank(node))
        return (Nodes){0};
    if (node->kind == NODE_LIST)
        return (Nodes){node->values, node->count};
    const Node **only = ARENA_NEW(arena, const Node *);
    *only = node;
    return (Nodes){only, 1};
}

bool node_any_scalar(const Node *node, bool (*visit)(const Node *scalar, void *context), void *context) {
    if (node->kind == NODE_SCALAR)
        return visit(node, context);
    for (size_t i = 0; i < node->count; i++)
        if (node_any_scalar(node->values[i], visit, context))
            return true;
    return false;
}

bool node_blame(const Node *node, Error *error) {
    if (!node || !node->location.file)
        return false;
    Text file = text_of(node->location.file);
    if (text_starts_with(text_of(error->message), file) && error->message[file.length] == ':' &&
        isdigit((unsigned char)error->message[file.length + 1]))
        return false;
    return error_prefix(error, "%s:%u:%u", node->location.file, node->location.line, node->location.column);
}
