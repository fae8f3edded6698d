// The tokens of SQL, as far as quotes, comments and placeholders go.
#pragma once

#include "db/connection.h"

typedef enum {
    SQL_TOKEN_END,
    SQL_TOKEN_SPACE,    // Or a comment.
    SQL_TOKEN_WORD,     // Or a number.
    SQL_TOKEN_QUOTED,   // A string or a name.
    SQL_TOKEN_UNCLOSED, // A quote or comment that runs to the end.
    SQL_TOKEN_NAMED,    // :name
    SQL_TOKEN_NUMBERED, // $1
    SQL_TOKEN_FOREIGN,  // One of the dialect's own placeholders, such as ?.
    SQL_TOKEN_SYMBOL,
} SqlTokenKind;

typedef struct {
    SqlTokenKind kind;
    Text text;
} SqlToken;

// Start from {.dialect, .at}. The source ends in NUL.
typedef struct {
    Dialect dialect;
    const char *at;
    bool after_word;
} SqlLexer;

SqlToken sql_next_token(SqlLexer *lexer);

// The next token that is not space.
SqlToken sql_next_solid_token(SqlLexer *lexer);

// Whether the token is one of these lower-case words, which spaces separate, in any letter case.
bool sql_token_is(SqlToken token, const char *words);
