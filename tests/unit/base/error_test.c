#include "base/secret.h"
#include "tests/support/support.h"

Test(error, context_goes_before_and_advice_after) {
    Error error;
    error_set(&error, ERROR_DATA, "bad %d", 7);
    error_prefix(&error, "a.csv:%d", 3);
    error_suffix(&error, "mend it");
    cr_assert_str_eq(error.message, "a.csv:3: bad 7; mend it");
    cr_assert_eq(error.kind, ERROR_DATA);
}

Test(error, secrets_are_hidden_and_short_ones_only_as_words) {
    Error error;
    secret_register("correct-horse");
    secret_register("pw");
    error_set(&error, ERROR_USAGE, "xcorrect-horsey u:pw@host upward");
    cr_assert_str_eq(error.message, "x***y u:***@host upward");
}

Test(error, a_message_is_valid_utf8_however_long_or_broken) {
    Error error;
    error_set(&error, ERROR_DATA, "Z\xFCrich \033[0m \xC2\x9B");
    cr_assert_str_eq(error.message, "Z\\xFCrich \\x1B[0m \\xC2\\x9B");
    error_set(&error, ERROR_DATA, "%2046s\xC3\xA9", "");
    cr_assert_eq(strlen(error.message), 2046);
}
