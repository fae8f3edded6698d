// The functions and operators, in one table for each file under functions/.
#pragma once

#include "expr/compiler.h"

// Makes a call from compiled arguments, which it may change.
typedef const Expr *Build(Compiler *compiler, Expr call);

// A table ends with an entry that has no names. Where several entries fit a call equally well, the first is taken.
typedef struct {
    const char *names; // Separated by commas.
    // Types, as in "text, int, text=' '", where the last may have defaults. `any` takes a value as it is, and a closing
    // "..." repeats the type before it.
    const char *parameters;
    TypeKind result;
    Evaluate *evaluate;
    int variant;
    Build *build; // Optional: completes the call in place of compiler_call.
} Function;

extern const Function arithmetic_functions[], math_functions[], comparison_functions[], choice_functions[],
    text_functions[], letter_functions[], join_functions[], like_functions[], regex_functions[], time_functions[],
    time_part_functions[], format_functions[], json_functions[], bytes_functions[];

// ERROR_USAGE, with the nearest name, if no function has this one.
MUST_CHECK bool function_require(const char *name, Error *error);

// Picks among the functions of this name as PostgreSQL does, and converts the arguments.
const Expr *function_call(Compiler *compiler, const char *name, const Expr *const *arguments, size_t count);

#define FUNCTION_CALL(compiler, name, ...)                                                                             \
    function_call(compiler, name, (const Expr *[]){__VA_ARGS__}, COUNT_OF(((const Expr *[]){__VA_ARGS__})))

// A Build for calls whose arguments are all conditions.
Build function_build_logical;

// A Build that only casts the first argument to the result's type.
Build function_build_cast;
