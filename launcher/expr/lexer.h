// The words and signs of an expression.
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    LEXEME_END,
    LEXEME_WORD,   // A keyword or a name, dots included.
    LEXEME_QUOTED, // A name with double quotes in it.
    LEXEME_PARAMETER,
    LEXEME_NUMBER,
    LEXEME_STRING,
    LEXEME_SIGN,
} LexemeKind;

typedef struct {
    LexemeKind kind;
    Text source;
    const char *text; // Without quotes, escapes or a parameter's colon.
} Lexeme;

// The last lexeme is LEXEME_END.
MUST_CHECK bool lexer_split(const char *source, Arena *arena, const Lexeme **lexemes, Error *error);

// Fills the error as ERROR_USAGE.
void lexer_complain(Error *error, const char *format, va_list arguments);

// Adds to the error's message where in `source` the fault is, and makes it ERROR_USAGE. Always false.
bool lexer_blame(const char *source, const char *position, Error *error);
