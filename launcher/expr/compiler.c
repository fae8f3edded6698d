#include "expr/compiler.h"

#include "data/decimal.h"
#include "expr/function.h"
#include "expr/lexer.h"

enum {
    MOST_WEIGHT = 100000
};

const Expr *compiler_blame(Compiler *compiler) {
    if (!compiler->failed)
        lexer_blame(compiler->source, compiler->syntax->source.bytes, compiler->error);
    compiler->failed = true;
    return NULL;
}

const Expr *compiler_fail(Compiler *compiler, const char *format, ...) {
    if (compiler->failed)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    lexer_complain(compiler->error, format, arguments);
    va_end(arguments);
    return compiler_blame(compiler);
}

Expr *compiler_copy(Compiler *compiler, const Expr *expr) {
    Expr *copy = arena_take(compiler->arena, sizeof *copy);
    *copy = *expr;
    copy->zone = compiler->context->zone;
    if (!copy->source.bytes)
        copy->source = compiler->syntax->source;
    return copy;
}

Expr *compiler_constant(Compiler *compiler, Type type, Value value) {
    return compiler_copy(compiler, &(Expr){.type = type, .constant = value_copy(type, value, compiler->arena)});
}

const Expr *compiler_call(Compiler *compiler, Expr call) {
    Expr *expr = compiler_copy(compiler, &call);
    expr->kind = EXPR_CALL;
    expr->weight = 1;
    expr->arguments = ARENA_ARRAY(compiler->arena, const Expr *, call.count);
    for (size_t i = 0; i < call.count; i++) {
        const Expr *argument = call.arguments[i];
        if (!argument)
            return NULL;
        expr->arguments[i] = argument;
        expr->varies |= argument->varies;
        expr->scoped |= argument->scoped;
        expr->weight += argument->weight;
    }
    if (expr->weight > MOST_WEIGHT)
        return compiler_fail(compiler,
                             "the expression takes more than %d operations a record; compute a part of it "
                             "in a field of its own",
                             MOST_WEIGHT);
    if (expr->varies)
        return expr;
    // What fails stays a call, and so fails only the rows that reach it.
    expr->failure = tree_compute(expr, compiler->arena, &expr->constant);
    if (!expr->failure) {
        expr->kind = EXPR_CONSTANT;
        expr->count = expr->weight = 0;
    }
    return expr;
}

// A whole number is the narrowest of int, bigint and decimal that holds it.
static const Expr *compile_number(Compiler *compiler, const char *text) {
    Value value;
    if (!value_parse(TYPE(DECIMAL), text_of(text), NULL, compiler->arena, &value, compiler->error))
        return compiler_blame(compiler);
    if (strpbrk(text, ".eE") || !decimal_is_short(&value))
        return compiler_constant(compiler, TYPE(DECIMAL), value);
    int64_t integer = (int64_t)value.units;
    return compiler_constant(compiler, integer == (int32_t)integer ? TYPE(INT) : TYPE(BIGINT),
                             (Value){.integer = integer});
}

static const Expr *compile_untyped(Compiler *compiler, const char *text) {
    Expr *literal = compiler_constant(compiler, TYPE(TEXT), datum_string(text).value);
    literal->untyped = true;
    return literal;
}

static const Expr *compile_call(Compiler *compiler, const Syntax *syntax) {
    const Expr **arguments = ARENA_ARRAY(compiler->arena, const Expr *, syntax->count);
    if (!function_require(syntax->text, compiler->error))
        return compiler_blame(compiler);
    for (size_t i = 0; i < syntax->count; i++) {
        arguments[i] = compiler_node(compiler, syntax->arguments[i]);
        if (!arguments[i])
            return NULL;
    }
    return function_call(compiler, syntax->text, arguments, syntax->count);
}

static const Expr *compile_kind(Compiler *compiler, const Syntax *syntax) {
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
        return compile_number(compiler, syntax->text);
    case SYNTAX_STRING:
    case SYNTAX_NULL:
        return compile_untyped(compiler, syntax->text);
    case SYNTAX_BOOLEAN:
        return compiler_constant(compiler, TYPE(BOOLEAN), (Value){.integer = *syntax->text == 't'});
    case SYNTAX_NAME:
    case SYNTAX_PARAMETER:
        return compiler_name(compiler, syntax);
    case SYNTAX_CAST:
        return cast_explicit(compiler, compiler_node(compiler, syntax->arguments[0]), syntax->type);
    default:
        return compile_call(compiler, syntax);
    }
}

const Expr *compiler_node(Compiler *compiler, const Syntax *syntax) {
    const Syntax *outer = compiler->syntax;
    compiler->syntax = syntax;
    const Expr *expr = compiler_substitute(compiler, syntax);
    if (!expr)
        expr = compile_kind(compiler, syntax);
    compiler->syntax = outer;
    return expr;
}

// Why every record would fail on the literals alone, or NULL.
static const char *certain_failure(const Expr *expr) {
    if (expr->failure && !expr->scoped)
        return expr->failure;
    const char *failure = NULL;
    for (size_t i = 0; !failure && i < (expr->chooses ? 1 : expr->count); i++)
        failure = certain_failure(expr->arguments[i]);
    return failure;
}

bool compiler_run(Compiler *compiler, const Syntax *syntax, const TypeKind *wanted, const Expr **expr) {
    compiler->syntax = syntax;
    const Expr *tree = compiler_node(compiler, syntax);
    if (wanted)
        tree = cast_implicit(compiler, tree, *wanted);
    size_t mention_count = BUFFER_COUNT(&compiler->mentions, Mention);
    const Mention *mentions = arena_adopt(compiler->arena, &compiler->mentions);
    if (!tree)
        return false;
    const char *failure = certain_failure(tree);
    if (failure)
        return error_set(compiler->error, ERROR_USAGE, "%s", failure);
    Expr *root = compiler_copy(compiler, tree);
    root->source = syntax->source;
    root->mentions = mentions;
    root->mention_count = mention_count;
    *expr = root;
    return true;
}
