#include "base/clock.h"
#include "component/option.h"
#include "config/document.h"
#include "tests/support/support.h"

typedef struct {
    int64_t size;
    const char *note;
} Pair;

typedef struct {
    const char *text;
    int64_t count, wait;
    bool flag;
    OptionList files, pairs;
} Settings;

static const Option pair_options[] = {{"size", OPTION_SIZE, .offset = offsetof(Pair, size), .fallback = "1KB"},
                                      {"note", OPTION_TEXT, .offset = offsetof(Pair, note)},
                                      {0}};

static const Option options[] = {
    {"text", OPTION_TEXT, .offset = offsetof(Settings, text)},
    {"count", OPTION_INTEGER, .offset = offsetof(Settings, count), .least = 1, .fallback = "7"},
    {"wait", OPTION_DURATION, .offset = offsetof(Settings, wait)},
    {"flag", OPTION_BOOLEAN, .offset = offsetof(Settings, flag)},
    {"files", OPTION_LIST, .offset = offsetof(Settings, files), .element = &(const Option){.kind = OPTION_PLACE}},
    {"pairs", OPTION_MAP, .offset = offsetof(Settings, pairs),
     .element = &(const Option){.kind = OPTION_GROUP, .members = pair_options, .size = sizeof(Pair)}},
    {0},
};

static Settings settings;
static Error error;

static bool fill(const char *yaml) {
    Problems problems = {.arena = test_arena()};
    Host host = {.arena = test_arena(), .scope = scope_create(NULL, test_arena()), .folder = "/jobs"};
    scope_set(host.scope, "list", (Datum){TYPE(JSON), {.text = TEXT("[\"a\",\"/b\"]")}});
    settings = (Settings){0};
    return options_fill(options, document_parse("f.yml", text_of(yaml), &problems), &host, &settings, &error);
}

Test(option, types_a_scalar_by_the_option_that_takes_it) {
    ASSERT_OK(fill("{text: 01234, flag: yes, wait: 1h30m}"));
    cr_assert_str_eq(settings.text, "01234");
    cr_assert(settings.flag && settings.count == 7 && settings.wait == 90 * MINUTE);
}

Test(option, refuses_a_wrong_value_at_its_place) {
    ASSERT_FAILS(fill("count: 0"), ERROR_USAGE, "f.yml:1:8: count: 0 is too small");
    ASSERT_FAILS(fill("count: 1.5"), ERROR_USAGE, "not a whole number");
    ASSERT_FAILS(fill("count: 99999999999999999999"), ERROR_USAGE, "too large");
    ASSERT_FAILS(fill("wait: 30"), ERROR_USAGE, "not a duration");
    ASSERT_FAILS(fill("flag: maybe"), ERROR_USAGE, "neither true nor false");
    ASSERT_FAILS(fill("text: [a]"), ERROR_USAGE, "not a list");
}

Test(option, splices_an_array_into_a_list) {
    ASSERT_OK(fill("files: [c, \"${list}\"]"));
    const char **files = settings.files.items;
    cr_assert_eq(settings.files.count, 3);
    cr_assert_str_eq(files[1], "/jobs/a");
    cr_assert_str_eq(files[2], "/b");
}

Test(option, takes_bare_names_scalars_and_mappings_as_entries) {
    ASSERT_OK(fill("pairs: [a, {b: 2MB}, {c: {note: n}}]"));
    const Pair *pairs = settings.pairs.items;
    cr_assert_str_eq(settings.pairs.names[2], "c");
    cr_assert(pairs[0].size == 1024 && pairs[1].size == 2 << 20 && pairs[2].size == 1024);
    cr_assert_str_eq(pairs[2].note, "n");
    cr_assert_not(settings.pairs.bare);
    ASSERT_OK(fill("pairs: [a, b]"));
    cr_assert(settings.pairs.bare);
}
