// What the two halves of the parser share: syntax.c reads operators and operands.c what stands between them.
//
// A function that returns a Syntax returns NULL after a failure, and so does one that is given NULL.
#pragma once

#include "expr/lexer.h"
#include "expr/syntax.h"

typedef struct {
    const Lexeme *next;
    size_t nesting;
    Arena *arena;
    Error *error;
    const char *fault; // Where the first failure is.
} Grammar;

// How tightly operators bind, as in PostgreSQL.
typedef enum {
    BIND_NONE,
    BIND_OR,
    BIND_AND,
    BIND_NOT,
    BIND_IS,
    BIND_COMPARISON,
    BIND_IN,
    BIND_OTHER,
    BIND_SUM,
    BIND_PRODUCT,
    BIND_POWER,
    BIND_ZONE,
    BIND_SIGN,
    BIND_CAST,
} Binding;

// Whether these keywords or signs, separated by spaces, come next; `take` passes them, and `expect` fails without them.
bool grammar_sees(const Grammar *grammar, const char *words);
bool grammar_take(Grammar *grammar, const char *words);
bool grammar_expect(Grammar *grammar, const char *words);

// Fails at the next lexeme, unless there is an earlier failure.
Syntax *grammar_fail(Grammar *grammar, const char *format, ...) FORMATS(2);

// A node that spans from `start` to the last lexeme taken.
Syntax *grammar_node(Grammar *grammar, SyntaxKind kind, const char *text, const Lexeme *start,
                     const Syntax *const *arguments, size_t count);

#define GRAMMAR_CALL(grammar, name, start, ...)                                                                        \
    grammar_node(grammar, SYNTAX_CALL, name, start, (const Syntax *[]){__VA_ARGS__},                                   \
                 COUNT_OF(((const Syntax *[]){__VA_ARGS__})))

// A call whose arguments are in a Buffer, which it frees.
const Syntax *grammar_call_list(Grammar *grammar, const char *name, const Lexeme *start, Buffer *arguments);

// An expression whose operators all bind more tightly than `above`.
const Syntax *grammar_expression(Grammar *grammar, Binding above);

// Appends the next expression; `push_list` appends those up to a closing parenthesis, which it takes.
bool grammar_push(Grammar *grammar, Buffer *arguments);
void grammar_push_list(Grammar *grammar, Buffer *arguments);

const Syntax *grammar_operand(Grammar *grammar);

// Reads a type's name and casts `operand` to it.
const Syntax *grammar_cast(Grammar *grammar, const Lexeme *start, const Syntax *operand);
