// An expression as it is written, before names and types are known.
#pragma once

#include "base/arena.h"
#include "data/type.h"

enum {
    SYNTAX_MOST_DEPTH = 500
};

typedef enum {
    SYNTAX_NUMBER,
    SYNTAX_STRING,
    SYNTAX_BOOLEAN,
    SYNTAX_NULL,
    SYNTAX_NAME,
    SYNTAX_PARAMETER,
    SYNTAX_CAST,
    // Functions and operators, named in lower case. Keywords become calls too:
    //   "case"     condition, result, ..., otherwise
    //   "case of"  subject, key, result, ..., otherwise
    //   "in"       subject, member, ...
    SYNTAX_CALL,
} SyntaxKind;

typedef struct Syntax {
    SyntaxKind kind;
    Text source;
    const char *text; // A literal's value, or a name.
    Type type;        // Of a cast.
    const struct Syntax **arguments;
    size_t count;
    size_t depth;
} Syntax;

// The tree points into `source`.
MUST_CHECK bool syntax_parse(const char *source, Arena *arena, const Syntax **tree, Error *error);
