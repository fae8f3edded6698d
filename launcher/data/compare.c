#include "data/compare.h"

#include "data/calendar.h"
#include "data/decimal.h"

#include <math.h>
#include <xxhash.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_texts(Text a, Text b) {
    size_t shared = LESSER(a.length, b.length);
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : ORDER(a.length, b.length);
}

int value_compare(TypeKind kind, const Value *a, const Value *b) {
    if (type_holds_text(kind))
        return compare_texts(a->text, b->text);
    switch (kind) {
    case TYPE_DECIMAL:
        return decimal_compare(a, b);
    case TYPE_DOUBLE:
        return isunordered(a->real, b->real) ? !!isnan(a->real) - !!isnan(b->real) : ORDER(a->real, b->real);
    case TYPE_UUID:
        return memcmp(a->uuid, b->uuid, sizeof a->uuid);
    case TYPE_INTERVAL:
        return ORDER(interval_span(a->interval), interval_span(b->interval));
    default:
        return ORDER(a->integer, b->integer);
    }
}

uint64_t value_hash(TypeKind kind, const Value *value, uint64_t seed) {
    if (type_holds_text(kind))
        return XXH3_64bits_withSeed(value->text.bytes, value->text.length, seed);
    Value same = *value;
    switch (kind) {
    case TYPE_DECIMAL:
        decimal_trim(value, &same);
        return XXH3_64bits_withSeed(&same.units, sizeof same.units, seed + same.scale);
    case TYPE_INTERVAL:
        same.units = interval_span(value->interval);
        return XXH3_64bits_withSeed(&same.units, sizeof same.units, seed);
    case TYPE_UUID:
        return XXH3_64bits_withSeed(value->uuid, sizeof value->uuid, seed);
    case TYPE_DOUBLE:
        // Adding zero makes -0 into 0.
        same.real = isnan(value->real) ? NAN : value->real + 0.0;
        break;
    default:
        break;
    }
    return XXH3_64bits_withSeed(&same.integer, sizeof same.integer, seed);
}
