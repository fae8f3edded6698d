// The single values within arrays, composites and ranges, which go to the server as text.
#pragma once

#include "db/db.h"
#include "db/postgres/types.h"

typedef enum {
    SHAPE_SINGLE,
    SHAPE_ARRAY,
    SHAPE_COMPOSITE,
    SHAPE_RANGE, // Or a multirange.
} ShapeKind;

typedef struct Shape {
    ShapeKind kind;
    Oid oid;
    int32_t modifier; // For money, the digits after the point.
    // The fields of a composite, or else the one type of all that it holds. NULL for those that need no visit.
    const struct Shape **parts;
    size_t part_count;
} Shape;

// A type's shape, from the rows of parts.sql. NULL if the server keeps or refuses all that the type can hold.
const Shape *shape_of(const Rows *parts, Oid oid, int32_t modifier, Arena *arena);

// Judges one single value, and may append another spelling of it to `respelled`.
typedef bool ShapeVisitor(void *context, const Shape *single, Text text, Buffer *respelled, Error *error);

// Zeroed apart from its first three members, it is ready. The caller frees its buffers.
typedef struct {
    ShapeVisitor *visit;
    void *context;
    Arena *arena;
    Buffer out;
    Buffer respelled;
} ShapeWalk;

// Visits each single value in the server's spelling of an array, a composite or a range, and leaves that in `out` with
// their new spellings. Malformed text is left for the server to refuse.
MUST_CHECK bool shape_walk(ShapeWalk *walk, const Shape *shape, Text text, Error *error);
