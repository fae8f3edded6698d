#include "tests/unit/io/files.h"

static Error error;
static const PlaceAccess windows = {.encoding = "windows-1252"};

Test(encoding, text_survives_any_cut_into_pieces) {
    static const char *const names[] = {"windows-1252", "UTF-16", "UTF-32BE", "GB18030", "UTF-7"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        PlaceAccess access = {.encoding = names[i]};
        Text text = sample_contents(i, 600000);
        ASSERT_OK(write_place(path_of("a"), &access, text, &error));
        assert_holds(path_of("a"), &access, text);
    }
}

Test(encoding, the_stored_bytes_are_in_the_encoding) {
    ASSERT_OK(write_place(path_of("a"), &windows, TEXT("Zürich €"), &error));
    assert_holds(path_of("a"), &plain_access, TEXT("Z\xFCrich \x80"));
}

Test(encoding, a_bad_byte_is_located_after_the_text_before_it) {
    Text text;
    ASSERT_FAILS(read_place(test_file("a", TEXT("x\n\xFC\x81z")), &windows, &text, &error), ERROR_DATA,
                 "a: line 2: the byte 0x81 at offset 3");
    cr_assert(text_equal(text, TEXT("x\nü")));
    ASSERT_FAILS(read_place(test_file("b", TEXT("a\0b")), &(PlaceAccess){.encoding = "UTF-16LE"}, &text, &error),
                 ERROR_DATA, "middle of a character");
}

Test(encoding, a_character_that_it_lacks_is_never_dropped) {
    ASSERT_FAILS(write_place(path_of("a"), &windows, TEXT("a\nb\nŁ"), &error), ERROR_DATA,
                 "line 3: windows-1252 has no \"Ł\"");
    ASSERT_FAILS(write_place(path_of("a"), &(PlaceAccess){.encoding = "ASCII//IGNORE"}, TEXT("Ł"), &error), ERROR_USAGE,
                 "unknown encoding");
    cr_assert_str_eq(listed("*"), "");
}
