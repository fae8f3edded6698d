// Turns syntax into a checked tree.
//
// A function that returns an Expr returns NULL after a failure, and so does one that is given NULL.
#pragma once

#include "expr/syntax.h"
#include "expr/tree.h"

// A part of the syntax whose value is known from elsewhere: an aggregate.
typedef struct {
    const Syntax *syntax;
    Datum datum;
} Substitute;

typedef struct {
    const ExprContext *context;
    const char *source;
    Arena *arena;
    Error *error;
    const Substitute *substitutes;
    size_t substitute_count;
    bool lenient; // A dotted name that the scope lacks is null, since it will be set later.

    const Syntax *syntax; // What is being compiled.
    Buffer mentions;
    bool failed;
} Compiler;

// Compiles a part or all of `compiler->source`. `wanted`, if given, is the kind that the result must have.
MUST_CHECK bool compiler_run(Compiler *compiler, const Syntax *syntax, const TypeKind *wanted, const Expr **expr);

// Fails at the present syntax, unless there is an earlier failure. `blame` does so with the error already filled.
const Expr *compiler_fail(Compiler *compiler, const char *format, ...) FORMATS(2);
const Expr *compiler_blame(Compiler *compiler);

const Expr *compiler_node(Compiler *compiler, const Syntax *syntax);
const Expr *compiler_name(Compiler *compiler, const Syntax *syntax);

// NULL, without a failure, if the syntax has no substitute.
const Expr *compiler_substitute(Compiler *compiler, const Syntax *syntax);

Expr *compiler_constant(Compiler *compiler, Type type, Value value);
Expr *compiler_copy(Compiler *compiler, const Expr *expr);

// Completes a call from its type, function and arguments, and folds it into a constant if it can.
const Expr *compiler_call(Compiler *compiler, Expr call);

#define ARGUMENTS(...) .arguments = (const Expr *[]){__VA_ARGS__}, .count = COUNT_OF(((const Expr *[]){__VA_ARGS__}))

// The value of a constant that is not null, else NULL.
INLINE const Value *expr_known(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && !expr->constant.null ? &expr->constant : NULL;
}

// Whether PostgreSQL converts one kind to the other without being asked.
bool cast_is_implicit(TypeKind from, TypeKind to);

// As `expr::type`.
const Expr *cast_explicit(Compiler *compiler, const Expr *expr, Type type);

// As a value of this kind; fails unless that is implicit.
const Expr *cast_implicit(Compiler *compiler, const Expr *expr, TypeKind kind);

// Converts expressions, in place, to the one type that they can share. `what` begins the message if there
// is none: "cannot compare".
MUST_CHECK bool cast_to_common(Compiler *compiler, const Expr **items, size_t count, const char *what, Type *type);

// Adds advice to a type error that text among these may have caused, and fails.
const Expr *cast_advise(Compiler *compiler, const Expr *const *items, size_t count);
