#include "data/schema.h"
#include "tests/unit/data/samples.h"

Test(type, postgresqls_names_are_understood) {
    static const char *const cases[][2] = {{"NUMERIC( 10 , 2 )", "decimal(10,2)"},
                                           {"timestamp(3) with  time zone", "timestamptz(3)"},
                                           {"character varying(20)", "varchar(20)"},
                                           {" int8 ", "bigint"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer name = {0};
        type_print(sample_type(cases[i][0]), &name);
        cr_assert_str_eq(arena_adopt(test_arena(), &name), cases[i][1]);
    }
    Type type;
    Error error;
    ASSERT_FAILS(type_parse(TEXT("decimel"), &type, &error), ERROR_USAGE, "did you mean \"decimal\"");
    ASSERT_FAILS(type_parse(TEXT("decimal(39,2)"), &type, &error), ERROR_USAGE, "1 to 38");
    ASSERT_FAILS(type_parse(TEXT("decimal(10"), &type, &error), ERROR_USAGE, "decimal(10,2)");
    ASSERT_FAILS(type_parse(TEXT("int(4)"), &type, &error), ERROR_USAGE, "takes no size");
}

Test(schema, names_match_loosely_where_that_is_unambiguous) {
    Field fields[] = {{.name = "Order ID"}, {.name = "größe"}, {.name = "ab"}, {.name = "a_b"}};
    Schema schema = {.fields = fields, .count = COUNT_OF(fields)};
    cr_assert_eq(schema_find(&schema, "order_id"), 0);
    cr_assert_eq(schema_find(&schema, "GRÖßE"), 1);
    cr_assert_eq(schema_find(&schema, "a_b"), 3);
    size_t index;
    Error error;
    ASSERT_FAILS(schema_require(&schema, "AB", &index, &error), ERROR_USAGE, "\"ab\", \"a_b\"");
    ASSERT_FAILS(schema_require(&schema, "Ordre ID", &index, &error), ERROR_USAGE, "did you mean \"Order ID\"");
    ASSERT_FAILS(schema_require(&schema, "quantity", &index, &error), ERROR_USAGE, "the fields are \"Order ID\"");
}
