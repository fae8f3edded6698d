#include "db/sql_text.h"

#include "tests/support/support.h"

// The statements with | between them, each followed by its names in braces.
static const char *split(Dialect dialect, const char *source) {
    SqlScript script;
    Error error;
    ASSERT_OK(sql_parse_script(dialect, source, test_arena(), &script, &error));
    Buffer out = {0};
    for (size_t i = 0; i < script.count; i++) {
        buffer_format(&out, "%s%s", i ? "|" : "", script.items[i].sql);
        for (size_t name = 0; name < script.items[i].names.count; name++)
            buffer_format(&out, "{%s}", script.items[i].names.items[name]);
    }
    return arena_adopt(test_arena(), &out);
}

static void assert_whole(Dialect dialect, const char *statement) {
    cr_assert_str_eq(split(dialect, arena_format(test_arena(), "%s; select :a", statement)),
                     arena_format(test_arena(), "%s|select $1{a}", statement));
}

Test(sql_text, numbers_each_name_once) {
    cr_assert_str_eq(split(DIALECT_POSTGRES, "select :day::date, :steps.load.read, :day, :\"unit \"\"price\", :größe."),
                     "select $1::date, $2, $1, $3, $4.{day}{steps.load.read}{unit \"price}{größe}");
}

Test(sql_text, a_placeholder_does_not_run_into_its_neighbours) {
    cr_assert_str_eq(split(DIALECT_POSTGRES, "select :\"a\"9, :\"a\"or $:a"), "select $1 9, $1 or $ $1{a}");
}

Test(sql_text, leaves_each_dialects_quotes_and_comments_alone) {
    assert_whole(DIALECT_POSTGRES,
                 "select 'a\\', E'\\';:b', \";:c\", $$;:d$$, $x$ $$;:e $x$ /* /* ; */ :f */ , a[1:n], j ? 'k', a$1");
    assert_whole(DIALECT_SQLITE, "select 'a\\', [;:b], `;:c` /* /* ;:d */ -- ;:e\n, 1");
    assert_whole(DIALECT_MYSQL, "select 'a\\';:b', \"\\\";\", `;:c` # ;:d\n, 1--1, @a := 1 /*! , 2 */");
}

Test(sql_text, keeps_bodies_whole) {
    assert_whole(DIALECT_POSTGRES,
                 "create function f(int) returns int begin atomic select case when true then $1 end; end");
    assert_whole(DIALECT_POSTGRES, "create rule r as on insert to t do (select 1; select 2)");
    assert_whole(
        DIALECT_SQLITE,
        "create temp trigger t after insert on a when new.begin begin select case 1 when 1 then 2 end; select 2; end");
    assert_whole(DIALECT_SQLITE, "create table periods (begin date, end date)");
    assert_whole(DIALECT_MYSQL, "create definer = a@b procedure p() begin declare i int; l:loop if i then leave l; end "
                                "if; begin end; end loop; end");
    assert_whole(DIALECT_MYSQL, "begin not atomic select 1; end");
    cr_assert_str_eq(split(DIALECT_MYSQL, "DELIMITER $$\r\nif 1 then select 1; end if$$\ndelimiter ;\nselect 2;"),
                     "if 1 then select 1; end if|select 2");
}

Test(sql_text, passes_over_what_editors_leave) {
    SqlScript script;
    Error error;
    ASSERT_OK(sql_parse_script(DIALECT_POSTGRES, "\xEF\xBB\xBF-- a\r\n;;\r\nselect\r\n1 -- b\r\n;select 2;\n/* c */",
                               test_arena(), &script, &error));
    cr_assert(script.count == 2 && script.items[0].line == 3 && script.items[1].line == 5);
    cr_assert_str_eq(script.items[0].sql, "select\r\n1");
    cr_assert_str_eq(split(DIALECT_SQLITE, "-- a\rdelete from t -- b\rwhere c = '\r';\rselect 2"),
                     "delete from t -- b\nwhere c = '\r'|select 2");
}

Test(sql_text, knows_what_controls_a_transaction) {
    static const struct {
        const char *sql;
        SqlControl control;
    } cases[] = {
        {"/* a */ BEGIN", SQL_CONTROL_BEGIN},
        {"start transaction", SQL_CONTROL_BEGIN},
        {"End Work", SQL_CONTROL_COMMIT},
        {"/*!40101 commit */", SQL_CONTROL_COMMIT},
        {"abort", SQL_CONTROL_ROLLBACK},
        {"commit and chain", SQL_CONTROL_OTHER},
        {"set @@autocommit = 1", SQL_CONTROL_OTHER},
        {"prepare transaction 'a'", SQL_CONTROL_OTHER},
        {"rollback work to a", SQL_CONTROL_NONE},
        {"select 'commit'", SQL_CONTROL_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SqlScript script;
        Error error;
        ASSERT_OK(sql_parse_script(DIALECT_MYSQL, cases[i].sql, test_arena(), &script, &error));
        cr_assert_eq(script.items[0].control, cases[i].control, "%s", cases[i].sql);
    }
}

Test(sql_text, refuses_what_cannot_run) {
    SqlStatement statement;
    Error error;
    ASSERT_FAILS(sql_parse(DIALECT_POSTGRES, "select\n'a", test_arena(), &statement, &error), ERROR_USAGE, "line 2");
    ASSERT_FAILS(sql_parse(DIALECT_POSTGRES, "select $1", test_arena(), &statement, &error), ERROR_USAGE,
                 "write :name");
    ASSERT_FAILS(sql_parse(DIALECT_SQLITE, "select @a", test_arena(), &statement, &error), ERROR_USAGE, "binds @a");
    ASSERT_FAILS(sql_parse(DIALECT_MYSQL, "select 1; commit", test_arena(), &statement, &error), ERROR_USAGE,
                 "found 2");
    ASSERT_FAILS(sql_parse(DIALECT_MYSQL, "truncate t", test_arena(), &statement, &error), ERROR_USAGE, "transaction");
}

Test(sql_text, splitting_a_statement_again_changes_nothing) {
    static const char *const pieces[] = {"'",   "\"", "`", "[", "]", "\\", "$$", "/*", "*/",
                                         "-- ", "\n", ";", " ", "E", "a",  "(",  ")"};
    uint64_t seed = 1;
    for (int round = 0; round < 6000; round++) {
        const char *source = "";
        for (uint64_t left = test_random(&seed, 10); left; left--)
            source = arena_format(test_arena(), "%s%s", source, pieces[test_random(&seed, COUNT_OF(pieces))]);
        SqlScript script;
        Error error;
        if (sql_parse_script(round % 3, source, test_arena(), &script, &error))
            for (size_t i = 0; i < script.count; i++)
                cr_assert_str_eq(split(round % 3, script.items[i].sql), script.items[i].sql);
    }
}
