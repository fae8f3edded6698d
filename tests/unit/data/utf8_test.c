#include "data/utf8.h"
#include "tests/support/support.h"

Test(utf8, the_first_fault_is_found_wherever_it_lies) {
    static const char *const good[] = {"a", "é", "€", "😀", "\xE0\xA0\x80", "\xED\x9F\xBF", "\xF4\x8F\xBF\xBF"};
    const Text bad[] = {TEXT(""),
                        TEXT("\0"),
                        TEXT("\x80"),
                        TEXT("\xC3"),
                        TEXT("\xC0\x80"),
                        TEXT("\xE2\x82"),
                        TEXT("\xE0\x9F\xBF"),
                        TEXT("\xED\xA0\x80"),
                        TEXT("\xF0\x8F\xBF\xBF"),
                        TEXT("\xF4\x90\x80\x80"),
                        TEXT("\xF0\x9F\x98"),
                        TEXT("\xFF")};
    uint64_t seed = 11;
    for (size_t i = 0; i < 6000; i++) {
        Buffer text = {0};
        size_t count = test_random(&seed, 150);
        for (size_t j = 0; j < count; j++)
            buffer_append(&text, text_of(good[i % 5 < 2 ? 0 : test_random(&seed, COUNT_OF(good))]));
        size_t valid = text.length;
        Text fault = bad[i % COUNT_OF(bad)];
        buffer_append(&text, fault);
        buffer_format(&text, "%*s", (int)test_random(&seed, 150), "");
        Text whole = buffer_text(&text), start = {whole.bytes, valid};
        if (utf8_valid_length(whole) != (fault.length ? valid : whole.length) || utf8_count(start) != count ||
            utf8_is_ascii(start) != (count == valid) || (!fault.length && utf8_offset(whole, count) != valid))
            cr_assert_fail("case %zu", i);
        buffer_free(&text);
    }
}
