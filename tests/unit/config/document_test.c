#include "config/check.h"
#include "config/document.h"
#include "config/job_file.h"
#include "tasks/registry.h"
#include "tests/support/support.h"

static Problems problems;

static const Node *parse(Text text) {
    problems = (Problems){.arena = test_arena()};
    return document_parse("f.yml", text, &problems);
}

Test(document, lets_own_keys_beat_merged_ones_and_earlier_merges_beat_later) {
    const Node *map = node_get(parse(TEXT("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\n")), "c");
    cr_assert(problems.count == 0 && map->count == 3);
    cr_assert_str_eq(node_get(map, "x")->text, "3");
    cr_assert_str_eq(node_get(map, "y")->text, "1");
    cr_assert_str_eq(node_get(map, "z")->text, "2");
}

Test(document, refuses_aliases_that_multiply) {
    Buffer text = {0};
    buffer_format(&text, "a0: &a0 [x, x]\n");
    for (int i = 1; i < 40; i++)
        buffer_format(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    cr_assert_null(parse(buffer_text(&text)));
    cr_assert(strstr(problems.items[0].message, "more than 200000 values"));
    buffer_free(&text);
}

Test(document, refuses_deep_nesting_also_through_aliases) {
    Buffer text = {0};
    buffer_format(&text, "a0: &a0 [x]\n");
    for (int i = 1; i < 100; i++)
        buffer_format(&text, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    cr_assert_null(parse(buffer_text(&text)));
    cr_assert(strstr(problems.items[0].message, "levels deep"));
    text.length = 0;
    for (int i = 0; i < 100000; i++)
        buffer_append_char(&text, '[');
    cr_assert_null(parse(buffer_text(&text)));
    buffer_free(&text);
}

Test(document, refuses_an_alias_to_what_holds_it) {
    cr_assert_null(parse(TEXT("a: &a [*a]")));
    cr_assert(strstr(problems.items[0].message, "unknown anchor"));
}

static const char *const words[] = {"name",   "use",       "read",       "write",     "process", "parallel", "job",
                                    "params", "next",      "listeners",  "skip",      "csv",     "set",      "table",
                                    "print",  "sql",       "into",       "to",        "when",    "stop",     "default",
                                    "expr",   "a",         "type",       "partition", "every",   "expect",   "repeat",
                                    "fields", "each_file", "after_step", "\"${a}\"",  "steps"};

static void write_random(uint64_t *seed, int depth, Buffer *out) {
    uint64_t shape = depth ? test_random(seed, 5) : 0;
    if (shape < 2) {
        buffer_append(out, text_of(test_random(seed, 8) ? words[test_random(seed, COUNT_OF(words))] : "''"));
        return;
    }
    buffer_append_char(out, shape == 2 ? '[' : '{');
    for (uint64_t left = test_random(seed, 4); left; left--) {
        if (shape > 2)
            buffer_format(out, "%s: ", words[test_random(seed, COUNT_OF(words))]);
        write_random(seed, depth - 1, out);
        buffer_append(out, TEXT(", "));
    }
    buffer_append_char(out, shape == 2 ? ']' : '}');
}

static bool find_none(UNUSED Connections *connections, UNUSED const char *name, UNUSED Connection **found,
                      Error *error) {
    return error_set(error, ERROR_USAGE, "none");
}

Test(document, places_every_problem_of_a_job_file_of_any_shape) {
    static const char *const frames[] = {"a: {steps: [{name: a, print: a}], ", "a: {steps: [{name: a, ",
                                         "a: {steps: [{name: a, read: {csv: a}, write: {csv: b}, ",
                                         "a: {steps: [{name: a, write: {csv: b}, read: {csv: a, ",
                                         "a: {steps: [{name: a, job: b, "};
    static const char *const ends[] = {"}", "}]}", "}]}", "}}]}", "}]}"};
    uint64_t seed = 11;
    for (size_t round = 0; round < 6000; round++) {
        Arena arena = {0};
        Buffer text = {0};
        size_t frame = round % COUNT_OF(frames);
        buffer_format(&text, "jobs: {b: {steps: [{name: a, print: a}]}, %s%s: ", frames[frame],
                      words[test_random(&seed, COUNT_OF(words))]);
        write_random(&seed, 3, &text);
        buffer_format(&text, "%s}", ends[frame]);
        problems = (Problems){.arena = &arena};
        Plan plan;
        if (job_file_parse("f.yml", buffer_text(&text), "/jobs", registry, &plan, &problems))
            check_plan(&plan, &(Launch){.connections = &(Connections){find_none}}, false, &problems);
        for (size_t i = 0; i < problems.count; i++)
            cr_assert(problems.items[i].location.line == 1, "%s: %s", buffer_string(&text), problems.items[i].message);
        buffer_free(&text);
        arena_free(&arena);
    }
}
