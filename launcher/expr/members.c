#include "expr/members.h"

#include "expr/key_index.h"

#include <endian.h>

enum {
    MOST_WORD_BITS = 12,
    TRIES_FOR_A_SIZE = 32
};

typedef struct {
    uint64_t word;
    uint32_t member;
} WordSlot;

// A few members that each fit in a word get a table without collisions, which is read without a branch: which member
// a record matches is what a processor cannot predict. Other members go through a KeyIndex.
struct Members {
    TypeKind kind;
    uint32_t count;
    WordSlot *slots;
    uint64_t multiplier;
    unsigned shift;
    KeyIndex index;
    uint32_t *firsts; // For each key of the index, the first member that equals it.
};

// Text has no NUL and no byte 0xFF, so up to eight bytes make a word of their own, and all longer text another.
INLINE uint64_t text_word(Text text) {
    static const uint64_t masks[] = {
        0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, 0xFFFFFFFFFFFFFF, UINT64_MAX};
    uint64_t word = 0;
    if (text.length)
        memcpy(&word, text.bytes, sizeof word);
    return (le64toh(word) & masks[LESSER(text.length, 8)]) | -(uint64_t)(text.length > 8);
}

INLINE uint64_t word_of(const Value *value, bool is_text) {
    return is_text ? text_word(value->text) : (uint64_t)value->integer;
}

static bool place_words(Members *members, WordSlot *slots) {
    for (size_t i = 0; i <= UINT64_MAX >> members->shift; i++)
        slots[i] = (WordSlot){.member = members->count};
    for (uint32_t key = 0; key < members->index.count; key++) {
        uint64_t word = word_of(&BUFFER_ITEMS(&members->index.keys, Value)[key], members->kind == TYPE_TEXT);
        WordSlot *slot = &slots[word * members->multiplier >> members->shift];
        if (slot->member != members->count)
            return false;
        *slot = (WordSlot){word, members->firsts[key]};
    }
    return true;
}

static void seek_word_table(Members *members, Arena *arena) {
    size_t keys = members->index.count;
    members->multiplier = 1;
    for (unsigned bits = 3; bits <= MOST_WORD_BITS && !members->slots; bits++) {
        if ((size_t)1 << bits < keys * keys / 4)
            continue;
        WordSlot *slots = arena_take(arena, sizeof *slots << bits);
        members->shift = 64 - bits;
        for (int tries = 0; tries < TRIES_FOR_A_SIZE && !members->slots; tries++) {
            members->multiplier *= UINT64_C(0x9E3779B97F4A7C15);
            if (place_words(members, slots))
                members->slots = slots;
        }
    }
}

const Members *members_create(const Expr *const *list, size_t count, Arena *arena) {
    Members *members = ARENA_NEW(arena, Members);
    *members = (Members){.kind = list[0]->type.kind,
                         .count = (uint32_t)count,
                         .index = {.kinds = &members->kind, .width = 1},
                         .firsts = ARENA_ARRAY(arena, uint32_t, count)};
    arena_defer(arena, key_index_free, &members->index);
    bool fit_words = members->kind == TYPE_TEXT || kind_is_counted(members->kind);
    for (uint32_t i = 0; i < count; i++) {
        const Value *value = &list[i]->constant;
        uint32_t next = members->index.count;
        if (value->null || key_index_add(&members->index, value, arena) != next)
            continue;
        members->firsts[next] = i;
        fit_words &= members->kind != TYPE_TEXT || value->text.length <= 8;
    }
    if (fit_words)
        seek_word_table(members, arena);
    return members;
}

INLINE void find_words(Members members, Operand values, Selection selection, uint32_t *found, bool is_text) {
    for (size_t at = 0; at < selection.count; at++) {
        const Value *value = operand_at(values, selection.rows[at]);
        if (value->null) {
            found[at] = members.count;
            continue;
        }
        uint64_t word = word_of(value, is_text);
        WordSlot slot = members.slots[word * members.multiplier >> members.shift];
        found[at] = members.count ^ ((slot.member ^ members.count) & -(uint32_t)(slot.word == word));
    }
}

void members_find(const Members *members, Operand values, Selection selection, uint32_t *found) {
    if (members->slots && members->kind == TYPE_TEXT) {
        find_words(*members, values, selection, found, true);
    } else if (members->slots) {
        find_words(*members, values, selection, found, false);
    } else {
        for (size_t at = 0; at < selection.count; at++) {
            const Value *value = operand_at(values, selection.rows[at]);
            uint32_t key = value->null ? KEY_ABSENT : key_index_find(&members->index, value);
            found[at] = key == KEY_ABSENT ? members->count : members->firsts[key];
        }
    }
}
