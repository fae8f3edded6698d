// YAML text to nodes.
#pragma once

#include "component/problems.h"

enum {
    DOCUMENT_MOST_BYTES = 2 << 20,
    DOCUMENT_MOST_DEPTH = 64,
    DOCUMENT_MOST_NODES = 200000, // With each alias counted as what it stands for.
    DOCUMENT_MOST_ANCHORS = 1000
};

// Resolves aliases and merge keys. `file` must outlive the nodes, which lie in the problems' arena. NULL, with a
// problem, if the text cannot be read; lesser problems, such as a repeated key, still give a node.
const Node *document_parse(const char *file, Text text, Problems *problems);

// The file's bytes, in the arena. One that cannot be read, or is too large, is ERROR_USAGE.
MUST_CHECK bool document_read(const char *file, Arena *arena, Text *text, Error *error);

// A line of the text, counted from 1, without its line end or the file's byte order mark.
Text document_line(Text text, uint32_t number);

// A mapping with the entries of all the given ones. The first of a key stands; with `repeats`, a later one is a
// problem.
const Node *document_merge(Location location, const Node *const *maps, size_t count, Problems *repeats, Arena *arena);
