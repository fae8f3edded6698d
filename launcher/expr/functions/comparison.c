// Comparisons, and the tests for null and truth.
#include "data/compare.h"
#include "data/decimal.h"
#include "expr/function.h"
#include "expr/members.h"

// The `variant` of a comparison is the set of outcomes that make it true.
enum {
    LESS = 1,
    EQUAL = 2,
    MORE = 4
};

INLINE int sign_of(int order) {
    return (order > 0) - (order < 0);
}

INLINE bool give_outcome(Value *out, int outcomes, int sign) {
    return give_integer(out, (outcomes >> (sign + 1)) & 1);
}

ROW_FUNCTION(compare_counted, 2) {
    return give_outcome(out, variant, (in[0]->integer > in[1]->integer) - (in[0]->integer < in[1]->integer));
}

ROW_FUNCTION(compare_decimals, 2) {
    return give_outcome(out, variant, sign_of(decimal_compare(in[0], in[1])));
}

ROW_FUNCTION(compare_equal_texts, 2) {
    return give_outcome(out, variant, !text_equal(in[0]->text, in[1]->text));
}

ROW_FUNCTION(compare_others, 2) {
    return give_outcome(out, variant, sign_of(value_compare(expr->arguments[0]->type.kind, in[0], in[1])));
}

static bool make_comparable(Compiler *compiler, Expr *call, Type *type) {
    return cast_to_common(compiler, call->arguments, call->count, "cannot compare", type) &&
           (type->kind != TYPE_JSON ||
            compiler_fail(compiler, "json cannot be compared; take its text with ->> or ::text and compare that"));
}

static const Expr *build_comparison(Compiler *compiler, Expr call) {
    Type type;
    if (!make_comparable(compiler, &call, &type))
        return NULL;
    bool equality = call.variant == EQUAL || call.variant == (LESS | MORE);
    call.evaluate = kind_is_counted(type.kind)           ? compare_counted
                    : type.kind == TYPE_DECIMAL          ? compare_decimals
                    : type.kind == TYPE_TEXT && equality ? compare_equal_texts
                                                         : compare_others;
    return compiler_call(compiler, call);
}

// For the functions whose result is of the arguments' common type, unless it is boolean.
static const Expr *build_ordered(Compiler *compiler, Expr call) {
    Type type;
    if (!make_comparable(compiler, &call, &type))
        return NULL;
    if (call.type.kind != TYPE_BOOLEAN)
        call.type = type;
    return compiler_call(compiler, call);
}

static void is_distinct(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    const Operand *operands = frame_arguments(frame, expr, selection);
    for (size_t at = 0; at < selection.count; at++) {
        size_t row = selection.rows[at];
        const Value *a = operand_at(operands[0], row), *b = operand_at(operands[1], row);
        bool distinct =
            a->null || b->null ? a->null != b->null : value_compare(expr->arguments[0]->type.kind, a, b) != 0;
        out[row] = (Value){.integer = distinct};
    }
}

// greatest and least, which pass over nulls; `variant` is the sign of the order that wins.
static void extreme(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    frame_fill(frame, expr->arguments[0], selection, out);
    struct Scratch **spare = frame->spare;
    for (size_t i = 1; i < expr->count; i++, frame->spare = spare) {
        Operand rivals = frame_operand(frame, expr->arguments[i], selection);
        for (size_t at = 0; at < selection.count; at++) {
            Value *best = &out[selection.rows[at]];
            const Value *rival = operand_at(rivals, selection.rows[at]);
            if (!rival->null &&
                (best->null || sign_of(value_compare(expr->arguments[0]->type.kind, rival, best)) == expr->variant))
                *best = *rival;
        }
    }
}

// The `variant` of a test is the set of states that make it true.
enum {
    IS_FALSE = 1,
    IS_TRUE = 2,
    IS_NULL = 4
};

static void test_state(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    Operand values = frame_operand(frame, expr->arguments[0], selection);
    int64_t truth_bit = expr->arguments[0]->type.kind == TYPE_BOOLEAN, states = expr->variant;
    for (size_t at = 0; at < selection.count; at++) {
        size_t row = selection.rows[at];
        const Value *value = operand_at(values, row);
        out[row].integer = (states >> (value->null ? 2 : value->integer & truth_bit)) & 1;
        out[row].null = false;
    }
}

ROW_FUNCTION(negate_truth, 1) {
    return give_integer(out, !in[0]->integer);
}

static const Expr *within(Compiler *compiler, const Expr *subject, const Expr *low, const Expr *high) {
    const Expr *above = FUNCTION_CALL(compiler, ">=", subject, low);
    return above ? FUNCTION_CALL(compiler, "and", above, FUNCTION_CALL(compiler, "<=", subject, high)) : NULL;
}

// `variant` is whether the bounds may be in either order.
static const Expr *build_between(Compiler *compiler, Expr call) {
    const Expr **in = call.arguments;
    const Expr *ascending = within(compiler, in[0], in[1], in[2]);
    if (!call.variant || !ascending)
        return ascending;
    return FUNCTION_CALL(compiler, "or", ascending, within(compiler, in[0], in[2], in[1]));
}

typedef struct {
    const Members *members;
    size_t count;
    bool has_null;
} List;

static void in_list(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    List list = *(const List *)expr->state;
    Operand values = frame_operand(frame, expr->arguments[0], selection);
    uint32_t *found = frame_rows(frame);
    members_find(list.members, values, selection, found);
    for (size_t at = 0; at < selection.count; at++) {
        size_t row = selection.rows[at];
        bool member = found[at] < list.count;
        out[row].integer = member;
        out[row].null = operand_at(values, row)->null | (list.has_null & !member);
    }
}

static const Expr *build_in(Compiler *compiler, Expr call) {
    Type type;
    if (!make_comparable(compiler, &call, &type))
        return NULL;
    const Expr *subject = call.arguments[0], **members = call.arguments + 1;
    List *list = ARENA_NEW(compiler->arena, List);
    list->count = call.count - 1;
    bool constant = true;
    for (size_t i = 0; i < list->count; i++) {
        constant &= members[i]->kind == EXPR_CONSTANT;
        list->has_null |= !expr_known(members[i]);
        call.scoped |= members[i]->scoped;
    }
    if (!constant) {
        for (size_t i = 0; i < list->count; i++)
            members[i] = FUNCTION_CALL(compiler, "=", subject, members[i]);
        return function_call(compiler, "or", members, list->count);
    }
    list->members = members_create(members, list->count, compiler->arena);
    call.state = list;
    call.count = 1;
    return compiler_call(compiler, call);
}

const Function comparison_functions[] = {
    {"=", "any, any", TYPE_BOOLEAN, NULL, EQUAL, build_comparison},
    {"<>", "any, any", TYPE_BOOLEAN, NULL, LESS | MORE, build_comparison},
    {"<", "any, any", TYPE_BOOLEAN, NULL, LESS, build_comparison},
    {"<=", "any, any", TYPE_BOOLEAN, NULL, LESS | EQUAL, build_comparison},
    {">", "any, any", TYPE_BOOLEAN, NULL, MORE, build_comparison},
    {">=", "any, any", TYPE_BOOLEAN, NULL, MORE | EQUAL, build_comparison},
    {"is distinct from", "any, any", TYPE_BOOLEAN, is_distinct, .build = build_ordered},
    {"greatest", "any, ...", .evaluate = extreme, .variant = 1, .build = build_ordered},
    {"least", "any, ...", .evaluate = extreme, .variant = -1, .build = build_ordered},
    {"is null", "any", TYPE_BOOLEAN, test_state, .variant = IS_NULL},
    {"is not null", "any", TYPE_BOOLEAN, test_state, .variant = IS_FALSE | IS_TRUE},
    {"is true", "any", TYPE_BOOLEAN, test_state, IS_TRUE, function_build_logical},
    {"is false", "any", TYPE_BOOLEAN, test_state, IS_FALSE, function_build_logical},
    {"not", "any", TYPE_BOOLEAN, negate_truth, .build = function_build_logical},
    {"between", "any, any, any", .build = build_between},
    {"between symmetric", "any, any, any", .variant = true, .build = build_between},
    {"in", "any, any, ...", TYPE_BOOLEAN, in_list, .build = build_in},
    {0},
};
