// The forms that evaluate an argument only for the rows that need it: and, or, coalesce, nullif and case.
#include "expr/function.h"
#include "expr/members.h"

// `variant` is the truth that settles the result: false for `and`, true for `or`.
static void settle(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    int64_t settling = expr->variant;
    uint32_t *unsettled = frame_rows(frame);
    for (size_t at = 0; at < selection.count; at++)
        out[selection.rows[at]].null = false;
    struct Scratch **spare = frame->spare;
    for (size_t i = 0; i < expr->count && selection.count; i++, frame->spare = spare) {
        Operand truths = frame_operand(frame, expr->arguments[i], selection);
        size_t left = 0;
        for (size_t at = 0; at < selection.count; at++) {
            uint32_t row = selection.rows[at];
            const Value *truth = operand_at(truths, row);
            bool settled = !truth->null & (truth->integer == settling);
            out[row].integer = settled == settling;
            out[row].null = (!settled) & (out[row].null | truth->null);
            unsettled[left] = row;
            left += !settled;
        }
        selection = (Selection){unsettled, left};
    }
}

const Expr *function_build_logical(Compiler *compiler, Expr call) {
    for (size_t i = 0; i < call.count; i++) {
        call.arguments[i] = cast_implicit(compiler, call.arguments[i], TYPE_BOOLEAN);
        if (!call.arguments[i])
            return NULL;
    }
    call.chooses = true;
    return compiler_call(compiler, call);
}

static void coalesce(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    uint32_t *nulls = frame_rows(frame);
    for (size_t i = 0; i < expr->count; i++) {
        frame_fill(frame, expr->arguments[i], selection, out);
        size_t left = 0;
        for (size_t at = 0; at < selection.count; at++) {
            uint32_t row = selection.rows[at];
            nulls[left] = row;
            left += out[row].null;
        }
        selection = (Selection){nulls, left};
    }
}

static const Expr *build_coalesce(Compiler *compiler, Expr call) {
    call.chooses = true;
    if (!cast_to_common(compiler, call.arguments, call.count, "coalesce cannot mix", &call.type))
        return NULL;
    return compiler_call(compiler, call);
}

// The arguments are each condition with its result, then the result of `else`.
static void searched_case(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    uint32_t *taken = frame_rows(frame), *passed = frame_rows(frame);
    struct Scratch **spare = frame->spare;
    for (size_t i = 0; i + 1 < expr->count && selection.count; i += 2) {
        Operand truths = frame_operand(frame, expr->arguments[i], selection);
        size_t taken_count = 0, passed_count = 0;
        for (size_t at = 0; at < selection.count; at++) {
            uint32_t row = selection.rows[at];
            const Value *truth = operand_at(truths, row);
            bool holds = !truth->null & (truth->integer != 0);
            taken[taken_count] = passed[passed_count] = row;
            taken_count += holds;
            passed_count += !holds;
        }
        frame->spare = spare;
        frame_fill(frame, expr->arguments[i + 1], (Selection){taken, taken_count}, out);
        selection = (Selection){passed, passed_count};
    }
    frame_fill(frame, expr->arguments[expr->count - 1], selection, out);
}

// The results of a case's arms and of its `else`, in their common type. `pairs` has a test and a result for each arm.
static const Expr **unify_results(Compiler *compiler, const Expr **pairs, size_t arms, Type *type) {
    const Expr **results = ARENA_ARRAY(compiler->arena, const Expr *, arms + 1);
    for (size_t arm = 0; arm <= arms; arm++)
        results[arm] = pairs[2 * arm + (arm < arms)];
    return cast_to_common(compiler, results, arms + 1, "the results of case cannot mix", type) ? results : NULL;
}

static const Expr *build_searched_case(Compiler *compiler, Expr call) {
    size_t arms = call.count / 2;
    const Expr **results = unify_results(compiler, call.arguments, arms, &call.type);
    if (!results)
        return NULL;
    for (size_t arm = 0; arm < arms; arm++) {
        call.arguments[2 * arm] = cast_implicit(compiler, call.arguments[2 * arm], TYPE_BOOLEAN);
        call.arguments[2 * arm + 1] = results[arm];
        if (!call.arguments[2 * arm])
            return NULL;
    }
    call.arguments[2 * arms] = results[arms];
    call.chooses = true;
    return compiler_call(compiler, call);
}

// A case whose keys are constants. Its arguments are the subject, then the results.
typedef struct {
    const Members *keys;
    const Value *results; // If they are all constants too.
} Switch;

// Sorts the rows by arm, then evaluates each arm's result on its own rows.
static void fill_arms(const Expr *expr, Frame *frame, Selection selection, const uint32_t *arms, Value *out) {
    size_t count = expr->count - 1;
    uint32_t *sorted = frame_rows(frame), *ends = ARENA_ARRAY(frame->batch->arena, uint32_t, count + 1);
    for (size_t at = 0; at < selection.count; at++)
        ends[arms[at] + 1]++;
    for (size_t arm = 0; arm < count; arm++)
        ends[arm + 1] += ends[arm];
    for (size_t at = 0; at < selection.count; at++)
        sorted[ends[arms[at]]++] = selection.rows[at];
    for (size_t arm = 0, start = 0; arm < count; start = ends[arm++])
        frame_fill(frame, expr->arguments[arm + 1], (Selection){sorted + start, ends[arm] - start}, out);
}

static void switched_case(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    Switch table = *(const Switch *)expr->state;
    uint32_t *arms = frame_rows(frame);
    members_find(table.keys, frame_operand(frame, expr->arguments[0], selection), selection, arms);
    if (!table.results) {
        fill_arms(expr, frame, selection, arms, out);
        return;
    }
    for (size_t at = 0; at < selection.count; at++)
        out[selection.rows[at]] = table.results[arms[at]];
}

// `tests` is the subject, then the keys.
static const Expr *build_switch(Compiler *compiler, Expr call, const Expr **tests, size_t arms) {
    const Expr **results = unify_results(compiler, call.arguments + 1, arms, &call.type);
    if (!results)
        return NULL;
    Value *constants = ARENA_ARRAY(compiler->arena, Value, arms + 1);
    bool constant = true;
    for (size_t arm = 0; arm <= arms; arm++) {
        constant &= results[arm]->kind == EXPR_CONSTANT;
        constants[arm] = results[arm]->constant;
        call.arguments[arm + 1] = results[arm];
        call.scoped |= tests[arm]->scoped;
    }
    Switch *table = ARENA_NEW(compiler->arena, Switch);
    *table = (Switch){members_create(tests + 1, arms, compiler->arena), constant ? constants : NULL};
    call.arguments[0] = tests[0];
    call.count = arms + 2;
    call.state = table;
    call.chooses = true;
    return compiler_call(compiler, call);
}

static const Expr *build_simple_case(Compiler *compiler, Expr call) {
    size_t arms = call.count / 2 - 1;
    const Expr **tests = ARENA_ARRAY(compiler->arena, const Expr *, arms + 1), **pairs = call.arguments + 1;
    tests[0] = call.arguments[0];
    for (size_t arm = 0; arm < arms; arm++)
        tests[arm + 1] = pairs[2 * arm];
    Type type;
    if (!cast_to_common(compiler, tests, arms + 1, "cannot compare", &type))
        return NULL;
    bool constant = type.kind != TYPE_JSON;
    for (size_t arm = 0; arm < arms; arm++)
        constant &= tests[arm + 1]->kind == EXPR_CONSTANT;
    if (constant)
        return build_switch(compiler, call, tests, arms);
    for (size_t arm = 0; arm < arms; arm++)
        if (!(pairs[2 * arm] = FUNCTION_CALL(compiler, "=", tests[0], tests[arm + 1])))
            return NULL;
    return function_call(compiler, "case", pairs, call.count - 1);
}

// The first argument is the value and the second whether it equals the other.
static void null_if(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    frame_fill(frame, expr->arguments[0], selection, out);
    Operand equal = frame_operand(frame, expr->arguments[1], selection);
    for (size_t at = 0; at < selection.count; at++) {
        size_t row = selection.rows[at];
        out[row].null |= !operand_at(equal, row)->null & (operand_at(equal, row)->integer != 0);
    }
}

static const Expr *build_null_if(Compiler *compiler, Expr call) {
    const Expr *value = call.arguments[0], **both = call.arguments;
    Type common;
    if (!cast_to_common(compiler, both, 2, "cannot compare", &common))
        return NULL;
    // PostgreSQL compares integers with each other, and moments with each other, without converting either.
    if (value->untyped || !kind_is_counted(common.kind))
        value = both[0];
    both[1] = FUNCTION_CALL(compiler, "=", both[0], both[1]);
    both[0] = value;
    call.type = value->type;
    return compiler_call(compiler, call);
}

const Function choice_functions[] = {
    {"and", "any, ...", TYPE_BOOLEAN, settle, false, function_build_logical},
    {"or", "any, ...", TYPE_BOOLEAN, settle, true, function_build_logical},
    {"coalesce", "any, ...", .evaluate = coalesce, .build = build_coalesce},
    {"nullif", "any, any", .evaluate = null_if, .build = build_null_if},
    {"case", "any, ...", .evaluate = searched_case, .build = build_searched_case},
    {"case of", "any, ...", .evaluate = switched_case, .build = build_simple_case},
    {0},
};
