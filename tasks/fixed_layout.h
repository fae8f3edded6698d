// Where a field stands in a fixed-width record and how it fills its room. The `fixed` reader and writer share this, so
// that one `fields:` mapping serves both.
#pragma once

#include "component/option.h"

enum {
    FIXED_MOST_WIDTH = 1 << 20
};

typedef enum {
    FIXED_CHARACTERS, // Unicode code points.
    FIXED_BYTES,
} FixedUnit;

typedef enum {
    FIXED_ALIGN_BY_TYPE, // Numbers to the right, all else to the left.
    FIXED_ALIGN_LEFT,
    FIXED_ALIGN_RIGHT,
} FixedAlign;

typedef enum {
    FIXED_SIGN_LEADING,   // -12
    FIXED_SIGN_TRAILING,  // 12- and 12+
    FIXED_SIGN_OVERPUNCH, // The last digit carries the sign, as in COBOL: 1K is -12.
} FixedSign;

// The last digit, 0 to 9, of an overpunched number.
#define FIXED_OVERPUNCH_POSITIVE "{ABCDEFGHI"
#define FIXED_OVERPUNCH_NEGATIVE "}JKLMNOPQR"

// What fixed_field_options fills.
typedef struct {
    const char *at;
    int64_t width;
    int align;
    const char *fill;
    int sign;
} FixedField;

// For an OPTION_INCLUDE among a field's options: `at`, `width`, `align`, `fill` and `sign`.
extern const Option fixed_field_options[];

// The choices of `unit:`, in FixedUnit's order.
extern const char *const fixed_units[];

// In the record's unit, counted from 0.
typedef struct {
    uint32_t start;
    uint32_t width;
} FixedSpan;

// The room of a field. One with `width:` and no `at:` starts at `after`, the end of the field before it. Also checks
// that `fill` is one ASCII character. The error is ERROR_USAGE and does not name the field.
MUST_CHECK bool fixed_span(const FixedField *field, uint32_t after, FixedSpan *span, Error *error);

bool fixed_aligns_right(const FixedField *field, TypeKind kind);

INLINE char fixed_fill(const FixedField *field) {
    return *(field->fill ? field->fill : " ");
}
