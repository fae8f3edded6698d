// Roots, powers and logarithms.
#include "data/decimal.h"
#include "expr/function.h"

#include <math.h>

typedef enum {
    SQUARE_ROOT,
    EXPONENTIAL,
    NATURAL_LOGARITHM,
    COMMON_LOGARITHM,
} Operation;

ROW_FUNCTION(operate, 1) {
    double real = in[0]->real;
    if (variant == EXPONENTIAL) {
        out->real = exp(real);
        return !isfinite(real) || (isfinite(out->real) && out->real != 0) || frame_out_of_range(frame, TYPE_DOUBLE);
    }
    if (variant == SQUARE_ROOT)
        return real < 0 ? FAIL(frame, "a negative number has no square root") : give_real(out, sqrt(real));
    if (real <= 0)
        return FAIL(frame, "only a number above zero has a logarithm");
    return give_real(out, variant == NATURAL_LOGARITHM ? log(real) : log10(real));
}

ROW_FUNCTION(power, 2) {
    double base = in[0]->real, exponent = in[1]->real;
    if (base == 0 && exponent < 0)
        return frame_divided_by_zero(frame);
    if (base < 0 && !isnan(exponent) && floor(exponent) != exponent)
        return FAIL(frame, "a negative number has no fractional power");
    out->real = pow(base, exponent);
    bool lost = isinf(out->real) || (out->real == 0 && base != 0);
    return !lost || !isfinite(base) || !isfinite(exponent) || frame_out_of_range(frame, TYPE_DOUBLE);
}

ROW_FUNCTION(approximate_decimal, 1) {
    return (fabs(in[0]->real) < 1e15 && decimal_from_double(in[0]->real, out)) ||
           FAIL(frame, "the result is known to 15 digits only and needs more; cast the arguments to double");
}

// For decimals these functions are computed in doubles, and give 15 significant digits.
static const Expr *build_approximate(Compiler *compiler, Expr call) {
    for (size_t i = 0; i < call.count; i++)
        call.arguments[i] = cast_implicit(compiler, call.arguments[i], TYPE_DOUBLE);
    call.type = TYPE(DOUBLE);
    const Expr *real = compiler_call(compiler, call);
    return compiler_call(compiler, (Expr){.type = TYPE(DECIMAL), .evaluate = approximate_decimal, ARGUMENTS(real)});
}

static const Expr *build_pi(Compiler *compiler, Expr call) {
    return compiler_constant(compiler, call.type, (Value){.real = M_PI});
}

const Function math_functions[] = {
    {"sqrt", "double", TYPE_DOUBLE, operate, .variant = SQUARE_ROOT},
    {"exp", "double", TYPE_DOUBLE, operate, .variant = EXPONENTIAL},
    {"ln", "double", TYPE_DOUBLE, operate, .variant = NATURAL_LOGARITHM},
    {"log, log10", "double", TYPE_DOUBLE, operate, .variant = COMMON_LOGARITHM},
    {"^, power, pow", "double, double", TYPE_DOUBLE, .evaluate = power},
    {"sqrt", "decimal", TYPE_DECIMAL, operate, SQUARE_ROOT, build_approximate},
    {"exp", "decimal", TYPE_DECIMAL, operate, EXPONENTIAL, build_approximate},
    {"ln", "decimal", TYPE_DECIMAL, operate, NATURAL_LOGARITHM, build_approximate},
    {"log, log10", "decimal", TYPE_DECIMAL, operate, COMMON_LOGARITHM, build_approximate},
    {"^, power, pow", "decimal, decimal", TYPE_DECIMAL, power, .build = build_approximate},
    {"pi", "", TYPE_DOUBLE, .build = build_pi},
    {0},
};
