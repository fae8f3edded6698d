#include "base/secret.h"
#include "component/credentials.h"
#include "component/template.h"
#include "tests/support/support.h"

#include <stdlib.h>

static Error error;

static bool fill(const char *source, Escape escape, const char *value, const char **text) {
    Scope *scope = scope_create(NULL, test_arena());
    scope_set(scope, "x", datum_string(value));
    scope_set(scope, "day", (Datum){TYPE(DATE), {.integer = 31}});
    return template_fill(source, escape, scope, NULL, test_arena(), text, &error);
}

static const char *filled(const char *source, Escape escape, const char *value) {
    const char *text;
    ASSERT_OK(fill(source, escape, value, &text));
    return text;
}

// NULL if the value is refused.
static const char *for_record(const char *source, Escape escape, const char *value) {
    Schema schema = {&(Field){.name = "f", .type = TYPE(TEXT)}, 1, false};
    Value cell = datum_string(value).value, *column = &cell;
    const Template *template;
    ASSERT_OK(template_compile(source, escape, NULL, &schema, NULL, test_arena(), &template, &error));
    Buffer out = {0};
    bool rendered = template_render(template, &(Batch){.count = 1, .width = 1, .columns = &column}, 0, &out, &error);
    const char *text = arena_adopt(test_arena(), &out);
    cr_assert(rendered || error.kind == ERROR_DATA);
    return rendered ? text : NULL;
}

Test(template, fills_values_formats_and_literal_braces) {
    cr_assert_str_eq(filled("${x} ${day} ${day:YYYYMMDD} $${x} $5", ESCAPE_NONE, "${day}"),
                     "${day} 2000-02-01 20000201 ${x} $5");
}

Test(template, takes_a_leading_value_as_it_is_and_escapes_the_rest) {
    cr_assert_str_eq(filled("${x}/a.csv", ESCAPE_PLACE, "../in/*"), "../in/*/a.csv");
    cr_assert_str_eq(filled("in/${x}.csv", ESCAPE_PLACE, "../a b*"), "in/..%2Fa b%2A.csv");
    cr_assert_str_eq(filled("in/${x}/a", ESCAPE_PLACE, ".."), "in/%2E%2E/a");
    cr_assert_str_eq(filled("s3://b/${x}", ESCAPE_PLACE, "a b?"), "s3://b/a%20b%3F");
    cr_assert_str_eq(filled("http://h/?q=${x}", ESCAPE_URL, "a&b=é"), "http://h/?q=a%26b%3D%C3%A9");
}

Test(template, refuses_values_that_would_lead_elsewhere) {
    const char *text;
    ASSERT_FAILS(fill("${x}/*", ESCAPE_PLACE, "", &text), ERROR_USAGE, "at the root");
    ASSERT_FAILS(fill("tmp/${x}/*", ESCAPE_PLACE, "", &text), ERROR_USAGE, "the folder above");
    ASSERT_FAILS(fill("http://h/orders/${x}", ESCAPE_URL, "", &text), ERROR_USAGE, "is empty");
    ASSERT_FAILS(fill("${x}/*", ESCAPE_PLACE, NULL, &text), ERROR_USAGE, "has no value");
    ASSERT_FAILS(fill("http://h/a/${x}", ESCAPE_URL, "..", &text), ERROR_USAGE, "lead out");
    ASSERT_FAILS(fill("${x}", ESCAPE_HEADER, "a\r\nb: c", &text), ERROR_USAGE, "line break");
    ASSERT_FAILS(fill("${dya}", ESCAPE_NONE, "", &text), ERROR_USAGE, "did you mean \"day\"");
    ASSERT_FAILS(fill("${x", ESCAPE_NONE, "", &text), ERROR_USAGE, "no closing");
}

Test(template, escapes_a_record_value_even_when_it_is_the_whole_text) {
    cr_assert_str_eq(for_record("${record.f}", ESCAPE_PLACE, "/etc/x"), "%2Fetc%2Fx");
    cr_assert_str_eq(for_record("${record.f}", ESCAPE_PLACE, "-"), "%2D");
    cr_assert_null(for_record("${record.f}/a", ESCAPE_PLACE, ""));
    cr_assert_null(for_record("http://h/orders/${record.f}", ESCAPE_URL, NULL));
    cr_assert_str_eq(for_record("http://h/orders?q=${record.f}", ESCAPE_URL, NULL), "http://h/orders?q=");
}

Test(template, gives_each_record_value_its_own_name_within_the_folder) {
    uint64_t seed = 7;
    for (int round = 0; round < 3000; round++) {
        char value[6] = "", decoded[sizeof value] = "";
        for (size_t i = 0, length = 1 + test_random(&seed, 5); i < length; i++)
            value[i] = "./%2F\\*a\n"[test_random(&seed, 9)];
        const char *name = for_record("out/${record.f}", ESCAPE_PLACE, value) + 4;
        cr_assert(!strpbrk(name, "/\\*\n") && strcmp(name, ".") != 0 && strcmp(name, "..") != 0, "%s", name);
        for (char *to = decoded; *name; name += *name == '%' ? 3 : 1)
            *to++ = (char)(*name == '%' ? strtol((char[]){name[1], name[2], 0}, NULL, 16) : *name);
        cr_assert_str_eq(decoded, value);
    }
}

Test(template, hides_credentials_from_variables_and_escaped_secrets) {
    setenv("TEMPLATE_AUTH", "abcdefgh123", 1);
    setenv("TEMPLATE_HOOK", "https://hooks.example/T0001/B0002/very-private", 1);
    setenv("TEMPLATE_REGION", "eu-central-1", 1);
    secret_register("p@ss word!");
    filled("Bearer ${env.TEMPLATE_AUTH}", ESCAPE_HEADER, "");
    filled("${env.TEMPLATE_HOOK}", ESCAPE_URL, "");
    filled("https://h/${env.TEMPLATE_REGION}?a=${x}", ESCAPE_URL, "p@ss word!");
    cr_assert(secret_shows_in(TEXT("abcdefgh123")));
    cr_assert(secret_shows_in(TEXT("T0001/B0002/very-private")));
    cr_assert(secret_shows_in(TEXT("p%40ss%20word%21")));
    cr_assert_not(secret_shows_in(TEXT("eu-central-1")));
    cr_assert_str_eq(filled("${env.TEMPLATE_UNSET:-a:b}", ESCAPE_NONE, ""), "a:b");
}
