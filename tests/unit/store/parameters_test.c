#include "data/parse.h"
#include "store/parameters.h"
#include "tests/support/support.h"

static JobParameter parameter(const char *name, const char *type, const char *text, bool identifying) {
    Error error;
    JobParameter made = {.name = name, .identifying = identifying};
    ASSERT_OK(type_parse(text_of(type), &made.datum.type, &error));
    ASSERT_OK(value_parse(made.datum.type, arena_text(test_arena(), text_of(text)), NULL, test_arena(),
                          &made.datum.value, &error));
    return made;
}

static void assert_keys(JobParameters parameters, const char *batch_5, const char *batch_6) {
    Token five = parameters_key(parameters, 5), six = parameters_key(parameters, 6);
    cr_assert_str_eq(five.text, batch_5);
    cr_assert_str_eq(six.text, batch_6);
}

// The keys that Spring Batch 5.2 and 6.0 give.
Test(parameters, each_type_gives_the_job_key_of_spring) {
    static const char *const vectors[][5] = {
        {"file", "text", "in.csv", "cc8d790ba87b213914b70d05cd7bc4bc", "af2bb46da0e8d84afd75880480ceb181"},
        {"city", "text", "Zürich", "e83e8f6d6fc18bc66bb29f22c2fe384d", "427c10d45b7088e9e417611b10ba0dc0"},
        {"run.id", "int", "1", "947cce338b790a4bb6cf8425e98bcf94", "c10c24e08259063ee40f28b6aa617f12"},
        {"rate", "double", "1.5", "2b6647e8082de8df7ae27a2d559383e3", "50955f90d3f8a29c1041bc25697e9e0c"},
        {"rate", "double", "10000000", "fa32d739e8f0431f0aa5cd852456799b", "86e32c3aba9d458be6d0d22a8f5ccd17"},
        {"ok", "boolean", "true", "a38ebe9a316986bde8f724dbd1e09cd3", "1d653aba5768b161e08f296c93e91729"},
        {"day", "date", "2024-01-31", "9320be150ced3b97df7dbc3ef61b0ebd", "de491e2d005bf6ffffdf51f617aecbf5"},
        {"at", "timestamp", "2024-01-31T10:15:00", "b38800c93a7004c59f4754c15d1d8102",
         "434620c70809bb75f9ae52cae06d15ba"},
        {"at", "timestamptz", "2024-01-31T10:15:00Z", "788cb4039bc19beb175a1cd38a29580e",
         "81dd2b2a1349505f386afc2612e50cd1"},
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        JobParameter one = parameter(vectors[i][0], vectors[i][1], vectors[i][2], true);
        assert_keys((JobParameters){&one, 1}, vectors[i][3], vectors[i][4]);
    }
}

Test(parameters, only_identifying_ones_count_with_capitals_first) {
    JobParameter all[] = {parameter("note", "text", "x", false), parameter("file", "text", "in.csv", true),
                          parameter("run.id", "bigint", "7", true), parameter("Zone", "text", "eu", true)};
    assert_keys((JobParameters){all, 4}, "f2bfa69fed034882c06b7d66f9407de6", "39ca0f8b93e9314a36b7c2a9dece2cea");
    assert_keys((JobParameters){all, 1}, "d41d8cd98f00b204e9800998ecf8427e", "d41d8cd98f00b204e9800998ecf8427e");
}

Test(parameters, values_are_spelt_as_java_spells_them) {
    static const char *const cases[][5] = {
        {"double", "2", "java.lang.Double", "2.0", "2.0"},
        {"double", "0", "java.lang.Double", "0.0", "0.0"},
        {"double", "-1234.5", "java.lang.Double", "-1234.5", "-1234.5"},
        {"double", "0.001", "java.lang.Double", "0.001", "0.001"},
        {"double", "0.00012", "java.lang.Double", "1.2E-4", "1.2E-4"},
        {"double", "9999999", "java.lang.Double", "9999999.0", "9999999.0"},
        {"time", "10:15:00", "java.time.LocalTime", "10:15:00", "10:15"},
        {"time", "10:15:00.25", "java.time.LocalTime", "10:15:00.250", "10:15:00.250"},
        {"timestamptz", "2024-01-31T10:15:00.5Z", "java.lang.String", "2024-01-31T10:15:00.5Z",
         "2024-01-31T10:15:00.5Z"},
        {"decimal(6,2)", "1.5", "java.lang.String", "1.50", "1.50"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        JavaValue java = parameter_to_java(parameter("p", cases[i][0], cases[i][1], true).datum, test_arena());
        cr_assert_str_eq(java.type, cases[i][2]);
        cr_assert_str_eq(java.value, cases[i][3]);
        cr_assert_str_eq(java.key_text, cases[i][4]);
    }
}

Test(parameters, any_double_reads_back_unchanged) {
    uint64_t seed = 7;
    for (int i = 0; i < 2000; i++) {
        double real = (double)test_random(&seed, 1U << (1 + i % 30)) / (double)(1 + test_random(&seed, 10000));
        JavaValue java = parameter_to_java((Datum){TYPE(DOUBLE), {.real = real}}, test_arena());
        cr_assert(strtod(java.value, NULL) == real && strchr(java.value, '.'), "%s", java.value);
    }
}
