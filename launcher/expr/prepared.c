#include "expr/prepared.h"

const Expr *prepared_call(Compiler *compiler, Expr call, Prepare *prepare, int first, int second) {
    Prepared *state = ARENA_NEW(compiler->arena, Prepared);
    *state = (Prepared){prepare, {first, second}, NULL};
    Text texts[2] = {TEXT(""), TEXT("")};
    bool constant = true;
    for (size_t i = 0; i < 2 && state->arguments[i] != NO_ARGUMENT; i++) {
        const Value *known = expr_known(call.arguments[state->arguments[i]]);
        constant &= known != NULL;
        texts[i] = known ? known->text : texts[i];
    }
    if (constant && !prepare(&call, texts, compiler->arena, &state->made, compiler->error))
        return compiler_blame(compiler);
    call.state = state;
    return compiler_call(compiler, call);
}

const void *prepared_for_row(const Expr *expr, Frame *frame, const Value *const *in) {
    const Prepared *state = expr->state;
    Memo *memo = &frame->memo;
    bool same = memo->expr == expr;
    for (size_t i = 0; i < 2; i++) {
        Text text = state->arguments[i] == NO_ARGUMENT ? TEXT("") : in[state->arguments[i]]->text;
        same = same && text_equal(memo->texts[i], text);
        memo->texts[i] = text;
    }
    if (same)
        return memo->made;
    arena_reset(&memo->arena);
    memo->expr = state->prepare(expr, memo->texts, &memo->arena, &memo->made, &frame->error) ? expr : NULL;
    return memo->expr ? memo->made : NULL;
}
