#include "data/json.h"
#include "tests/support/support.h"

#include <jansson.h>

static const char document[] =
    "{\"a\": [1, -0.50e+3, true, null, {}], \"b\\u00e9\" : \"x\\n\\ud83d\\ude00 and some more\",\n"
    "\"n\": 1, \"n\": 12345678901234567890.10, \"f\": [false, []]}";

Test(json_scanner, members_and_elements_keep_their_text) {
    JsonValue value, element;
    cr_assert(json_find_member(text_of(document), TEXT("n"), test_arena(), &value));
    cr_assert(text_equal(value.text, TEXT("12345678901234567890.10")));
    cr_assert(json_find_member(text_of(document), TEXT("bé"), test_arena(), &value));
    cr_assert(text_equal(json_unquote(&value, test_arena()), TEXT("x\n😀 and some more")));
    cr_assert(json_find_member(text_of(document), TEXT("a"), test_arena(), &value));
    cr_assert(json_find_element(value.text, -4, &element) && text_equal(element.text, TEXT("-0.50e+3")));
    cr_assert_not(json_find_element(value.text, 5, &element) || json_find_element(value.text, -6, &element));
    cr_assert_not(json_find_member(value.text, TEXT("a"), test_arena(), &element));
}

Test(json_scanner, a_cut_document_faults_at_its_end) {
    for (size_t length = 0; length < strlen(document); length++) {
        JsonCursor cursor = json_cursor((Text){document, length});
        JsonValue value;
        cr_assert(!json_take_value(&cursor, &value) && cursor.at == cursor.end && cursor.fault, "%zu", length);
    }
}

Test(json_scanner, it_accepts_what_jansson_accepts) {
    static const char others[] = "{}[]\",:\\u0d1.-e \n";
    uint64_t seed = 12;
    Error error;
    for (int i = 0; i < 4000; i++) {
        char *text = arena_string(test_arena(), text_of(document));
        text[test_random(&seed, sizeof document - 1)] = others[test_random(&seed, sizeof others - 1)];
        json_error_t fault;
        json_t *parsed = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &fault);
        bool judged = parsed || json_error_code(&fault) != json_error_numeric_overflow;
        if (judged && json_validate(text_of(text), &error) != (parsed != NULL))
            cr_assert_fail("%s", text);
        json_decref(parsed);
    }
}

Test(json_scanner, nesting_has_a_limit) {
    char text[2 * (JSON_MOST_DEPTH + 1)];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    Error error;
    ASSERT_OK(json_validate((Text){text + 1, sizeof text - 2}, &error));
    ASSERT_FAILS(json_validate((Text){text, sizeof text}, &error), ERROR_DATA, "nested");
}
