// The operators on numbers, and rounding.
#include "data/decimal.h"
#include "expr/function.h"

#include <math.h>

// For integers, `variant` is their kind.

ROW_FUNCTION(add_integers, 2) {
    int64_t sum;
    return __builtin_add_overflow(in[0]->integer, in[1]->integer, &sum) ? frame_out_of_range(frame, variant)
                                                                        : give_checked(frame, variant, out, sum);
}

INLINE bool give_difference(Frame *frame, int kind, Value *out, int64_t a, int64_t b) {
    int64_t difference;
    return __builtin_sub_overflow(a, b, &difference) ? frame_out_of_range(frame, kind)
                                                     : give_checked(frame, kind, out, difference);
}

ROW_FUNCTION(subtract_integers, 2) {
    return give_difference(frame, variant, out, in[0]->integer, in[1]->integer);
}

ROW_FUNCTION(multiply_integers, 2) {
    int64_t product;
    return __builtin_mul_overflow(in[0]->integer, in[1]->integer, &product)
               ? frame_out_of_range(frame, variant)
               : give_checked(frame, variant, out, product);
}

ROW_FUNCTION(divide_integers, 2) {
    if (in[1]->integer == -1)
        return give_difference(frame, variant, out, 0, in[0]->integer);
    return in[1]->integer ? give_integer(out, in[0]->integer / in[1]->integer) : frame_divided_by_zero(frame);
}

ROW_FUNCTION(modulo_integers, 2) {
    if (in[1]->integer == -1)
        return give_integer(out, 0);
    return in[1]->integer ? give_integer(out, in[0]->integer % in[1]->integer) : frame_divided_by_zero(frame);
}

ROW_FUNCTION(negate_integer, 1) {
    return give_difference(frame, variant, out, 0, in[0]->integer);
}

ROW_FUNCTION(absolute_integer, 1) {
    return in[0]->integer < 0 ? give_difference(frame, variant, out, 0, in[0]->integer)
                              : give_integer(out, in[0]->integer);
}

static bool too_many_digits(Frame *frame) {
    return FAIL(frame, "the result needs more than %d digits; round a part of the expression", DECIMAL_DIGITS);
}

ROW_FUNCTION(add_decimals, 2) {
    return decimal_add(in[0], in[1], out) || too_many_digits(frame);
}

ROW_FUNCTION(subtract_decimals, 2) {
    return decimal_subtract(in[0], in[1], out) || too_many_digits(frame);
}

ROW_FUNCTION(multiply_decimals, 2) {
    return decimal_multiply(in[0], in[1], out) || too_many_digits(frame);
}

enum {
    QUOTIENT,
    REMAINDER,
    WHOLE_QUOTIENT
};

ROW_FUNCTION(divide_decimals, 2) {
    if (!in[1]->units)
        return frame_divided_by_zero(frame);
    return (variant == QUOTIENT    ? decimal_divide(in[0], in[1], out)
            : variant == REMAINDER ? decimal_modulo(in[0], in[1], out)
                                   : decimal_divide_whole(in[0], in[1], out)) ||
           too_many_digits(frame);
}

ROW_FUNCTION(negate_decimal, 1) {
    decimal_set(out, -in[0]->units, in[0]->scale);
    return true;
}

ROW_FUNCTION(absolute_decimal, 1) {
    decimal_set(out, (Int128)decimal_magnitude(in[0]->units), in[0]->scale);
    return true;
}

ROW_FUNCTION(sign_decimal, 1) {
    decimal_set(out, (in[0]->units > 0) - (in[0]->units < 0), 0);
    return true;
}

// `variant` is the Rounding.
ROW_FUNCTION(round_decimal, 2) {
    return decimal_round(in[0], in[1]->integer, (Rounding)variant, out) || too_many_digits(frame);
}

ROW_FUNCTION(trim_scale, 1) {
    decimal_trim(in[0], out);
    return true;
}

ROW_FUNCTION(scale_of, 1) {
    return give_integer(out, in[0]->scale);
}

// As in PostgreSQL, a result may be infinite or zero only where the operands explain it.
ROW_FUNCTION(operate_on_doubles, 2) {
    double a = in[0]->real, b = in[1]->real;
    if (variant == '/' && b == 0 && !isnan(a))
        return frame_divided_by_zero(frame);
    double result = variant == '+' ? a + b : variant == '-' ? a - b : variant == '*' ? a * b : a / b;
    bool overflow = isinf(result) && !isinf(a) && !isinf(b);
    bool underflow = result == 0 && (variant == '*' || variant == '/') && a != 0 && b != 0 && !isinf(b);
    return overflow || underflow ? frame_out_of_range(frame, TYPE_DOUBLE) : give_real(out, result);
}

ROW_FUNCTION(negate_double, 1) {
    return give_real(out, -in[0]->real);
}

ROW_FUNCTION(absolute_double, 1) {
    return give_real(out, fabs(in[0]->real));
}

ROW_FUNCTION(sign_double, 1) {
    return give_real(out, (in[0]->real > 0) - (in[0]->real < 0));
}

// A double's halves go to the even neighbour, as in PostgreSQL.
ROW_FUNCTION(round_double, 1) {
    double real = in[0]->real;
    return give_real(out, variant == ROUND_HALF_AWAY ? rint(real)
                          : variant == ROUND_TO_ZERO ? trunc(real)
                          : variant == ROUND_DOWN    ? floor(real)
                                                     : ceil(real));
}

static const Expr *build_whole(Compiler *compiler, Expr call) {
    const Expr *digits = compiler_constant(compiler, TYPE(INT), (Value){0});
    return compiler_call(compiler, (Expr){.type = call.type,
                                          .evaluate = round_decimal,
                                          .variant = call.variant,
                                          ARGUMENTS(call.arguments[0], digits)});
}

#define INTEGER_OPERATIONS(name, kind)                                                                                 \
    {"+", name ", " name, kind, add_integers, .variant = (kind)},                                                      \
        {"-", name ", " name, kind, subtract_integers, .variant = (kind)},                                             \
        {"*", name ", " name, kind, multiply_integers, .variant = (kind)},                                             \
        {"/", name ", " name, kind, divide_integers, .variant = (kind)},                                               \
        {"%, mod", name ", " name, kind, modulo_integers, .variant = (kind)},                                          \
        {"-", name, kind, negate_integer, .variant = (kind)}, {"+", name, kind, .build = function_build_cast}, {       \
        "abs", name, kind, absolute_integer, .variant = (kind)                                                         \
    }

const Function arithmetic_functions[] = {
    INTEGER_OPERATIONS("smallint", TYPE_SMALLINT),
    INTEGER_OPERATIONS("int", TYPE_INT),
    INTEGER_OPERATIONS("bigint", TYPE_BIGINT),

    {"+", "decimal, decimal", TYPE_DECIMAL, .evaluate = add_decimals},
    {"-", "decimal, decimal", TYPE_DECIMAL, .evaluate = subtract_decimals},
    {"*", "decimal, decimal", TYPE_DECIMAL, .evaluate = multiply_decimals},
    {"/", "decimal, decimal", TYPE_DECIMAL, divide_decimals, .variant = QUOTIENT},
    {"%, mod", "decimal, decimal", TYPE_DECIMAL, divide_decimals, .variant = REMAINDER},
    {"div", "decimal, decimal", TYPE_DECIMAL, divide_decimals, .variant = WHOLE_QUOTIENT},
    {"-", "decimal", TYPE_DECIMAL, .evaluate = negate_decimal},
    {"+", "decimal", TYPE_DECIMAL, .build = function_build_cast},
    {"abs", "decimal", TYPE_DECIMAL, .evaluate = absolute_decimal},
    {"sign", "decimal", TYPE_DECIMAL, .evaluate = sign_decimal},
    {"round", "decimal, int=0", TYPE_DECIMAL, round_decimal, .variant = ROUND_HALF_AWAY},
    {"trunc", "decimal, int=0", TYPE_DECIMAL, round_decimal, .variant = ROUND_TO_ZERO},
    {"floor", "decimal", TYPE_DECIMAL, NULL, ROUND_DOWN, build_whole},
    {"ceil, ceiling", "decimal", TYPE_DECIMAL, NULL, ROUND_UP, build_whole},
    {"trim_scale", "decimal", TYPE_DECIMAL, .evaluate = trim_scale},
    {"scale", "decimal", TYPE_INT, .evaluate = scale_of},

    {"+", "double, double", TYPE_DOUBLE, operate_on_doubles, .variant = '+'},
    {"-", "double, double", TYPE_DOUBLE, operate_on_doubles, .variant = '-'},
    {"*", "double, double", TYPE_DOUBLE, operate_on_doubles, .variant = '*'},
    {"/", "double, double", TYPE_DOUBLE, operate_on_doubles, .variant = '/'},
    {"-", "double", TYPE_DOUBLE, .evaluate = negate_double},
    {"+", "double", TYPE_DOUBLE, .build = function_build_cast},
    {"abs", "double", TYPE_DOUBLE, .evaluate = absolute_double},
    {"sign", "double", TYPE_DOUBLE, .evaluate = sign_double},
    {"round", "double", TYPE_DOUBLE, round_double, .variant = ROUND_HALF_AWAY},
    {"trunc", "double", TYPE_DOUBLE, round_double, .variant = ROUND_TO_ZERO},
    {"floor", "double", TYPE_DOUBLE, round_double, .variant = ROUND_DOWN},
    {"ceil, ceiling", "double", TYPE_DOUBLE, round_double, .variant = ROUND_UP},
    {0},
};
