#include "config/grammar.h"

#define ANY_SUCCESS "COMPLETED*"

typedef struct {
    const Grammar *grammar;
    const StepPlan *steps;
    size_t count;
    size_t from; // The step whose `next:` is being read.
} Flow;

static bool find_step(const Flow *flow, const Node *name, size_t *index) {
    if (!grammar_expect_name(flow->grammar, name))
        return false;
    for (*index = 0; *index < flow->count; ++*index)
        if (strcmp(flow->steps[*index].name, name->text) == 0)
            return true;
    Nearest nearest = {.wanted = name->text};
    for (size_t i = 0; i < flow->count; i++)
        nearest_offer(&nearest, flow->steps[i].name);
    nearest_offer(&nearest, "end");
    nearest_offer(&nearest, "fail");
    nearest_offer(&nearest, "stop");
    return problems_unknown(flow->grammar->problems, name, "step", &nearest,
                            "next: leads to a step of this job outside parallel:, or to end, fail or stop");
}

static bool read_target(const Flow *flow, const Node *node, Transition *transition) {
    static const char *const words[] = {
        [TRANSITION_END] = "end", [TRANSITION_FAIL] = "fail", [TRANSITION_STOP] = "stop"};
    if (node->count == 1 && node_get(node, "stop")) {
        transition->kind = TRANSITION_STOP;
        return find_step(flow, node->values[0], &transition->step);
    }
    if (node->kind != NODE_SCALAR)
        return problems_add(flow->grammar->problems, node, "expected a step, end, fail, stop or {stop: STEP}");
    for (TransitionKind kind = TRANSITION_END; kind <= TRANSITION_STOP; kind++) {
        if (strcmp(node->text, words[kind]) != 0)
            continue;
        for (size_t i = 0; i < flow->count; i++)
            if (strcmp(flow->steps[i].name, node->text) == 0)
                return problems_add(flow->grammar->problems, node, "\"%s\" is also a step; rename that", node->text);
        transition->kind = kind;
        transition->step = flow->from + 1;
        return true;
    }
    return find_step(flow, node, &transition->step);
}

// Statuses are in capitals, so a pattern in small letters could never match.
static bool read_pattern(const Flow *flow, const Node *node, Transition *transition) {
    if (node->kind != NODE_SCALAR || !node->text[0] || strpbrk(node->text, "abcdefghijklmnopqrstuvwxyz"))
        return problems_add(
            flow->grammar->problems, node,
            "expected an exit status in capitals, such as COMPLETED, COMPLETED_WITH_SKIPS, FAILED or \"*\"");
    transition->pattern = node->text;
    return true;
}

static bool read_listed(const Flow *flow, const Node *item, Transition *transition) {
    const Node *on = node_get(item, "on"), *when = node_get(item, "when"), *to = node_get(item, "to");
    bool good = options_check_keys(OPTION_TABLES(grammar_transition_keys), item, flow->grammar->problems);
    if (!to)
        return problems_add(flow->grammar->problems, item, "expected to:, and optionally on: and when:");
    transition->condition = (Snippet){when ? when->text : NULL, when};
    good &= !on || read_pattern(flow, on, transition);
    return read_target(flow, to, transition) && good;
}

static size_t occurrences(const char *text, char wanted) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == wanted;
    return count;
}

// Spring Batch's order: no `*` first, then more `*`, then fewer `?`, then the longer.
static bool is_more_specific(const char *a, const char *b) {
    size_t stars_a = occurrences(a, '*'), stars_b = occurrences(b, '*');
    if (stars_a != stars_b)
        return !stars_a || (stars_b && stars_a > stars_b);
    if (occurrences(a, '?') != occurrences(b, '?'))
        return occurrences(a, '?') < occurrences(b, '?');
    return strlen(a) > strlen(b);
}

// With conditions, the written order stands.
static void sort(Transition *transitions, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (transitions[i].condition.node)
            return;
    for (size_t i = 1; i < count; i++) {
        Transition moved = transitions[i];
        size_t at = i;
        for (; at && is_more_specific(moved.pattern, transitions[at - 1].pattern); at--)
            transitions[at] = transitions[at - 1];
        transitions[at] = moved;
    }
}

static bool read_next(const Flow *flow, const Node *next, StepPlan *step) {
    bool single = next->kind == NODE_SCALAR || (next->count == 1 && node_get(next, "stop")), good = true;
    bool one_item = node_get(next, "to");
    size_t count = single || one_item ? 1 : next->count;
    if (count > GRAMMAR_MOST_STEPS)
        return problems_add(flow->grammar->problems, next, "a step has at most %d transitions", GRAMMAR_MOST_STEPS);
    Transition *transitions = ARENA_ARRAY(flow->grammar->arena, Transition, count);
    for (size_t i = 0; i < count; i++) {
        transitions[i].pattern = ANY_SUCCESS;
        if (single)
            good &= read_target(flow, next, &transitions[i]);
        else if (one_item || next->kind == NODE_LIST)
            good &= read_listed(flow, one_item ? next : next->values[i], &transitions[i]);
        else
            good &= read_pattern(flow, next->keys[i], &transitions[i]) &&
                    read_target(flow, next->values[i], &transitions[i]);
    }
    sort(transitions, count);
    step->transitions = transitions;
    step->transition_count = count;
    return good;
}

static void reach(const Flow *flow, size_t index, bool *reached) {
    if (index >= flow->count || reached[index])
        return;
    reached[index] = true;
    const StepPlan *step = &flow->steps[index];
    if (!step->transition_count)
        reach(flow, index + 1, reached);
    for (size_t i = 0; i < step->transition_count; i++)
        if (step->transitions[i].kind == TRANSITION_STEP || step->transitions[i].kind == TRANSITION_STOP)
            reach(flow, step->transitions[i].step, reached);
}

void grammar_read_flow(const Grammar *grammar, StepPlan *steps, size_t count) {
    Flow flow = {grammar, steps, count, 0};
    bool good = true;
    for (; flow.from < count; flow.from++) {
        const Node *next = node_get(steps[flow.from].node, "next");
        good &= !next || read_next(&flow, next, &steps[flow.from]);
    }
    bool *reached = ARENA_ARRAY(grammar->arena, bool, count);
    reach(&flow, 0, reached);
    for (size_t i = 0; good && i < count; i++)
        if (!reached[i])
            problems_format(grammar->problems, steps[i].node, "step \"%s\" is unreachable: no next: leads to it",
                            steps[i].name);
}
