#include "db/url.h"

#include "tests/support/support.h"

static ConnectionSettings parse(const char *url) {
    ConnectionSettings settings;
    Error error;
    cr_assert(connection_parse_url(url, test_arena(), &settings, &error), "%s: %s", url, error.message);
    return settings;
}

Test(url, gives_every_part) {
    static const char *const cases[][2] = {
        {"postgres://u:p%40%2F+x@h:5/d%20b", "h|5|d b|u|p@/+x"},
        {" postgresql+psycopg2://u:p@s#s@[::1]:5,b/d\n", "::1,b|5,|d|u|p@s#s"},
        {"postgres:///d?host=/run/postgresql&user=me@there", "/run/postgresql||d|me@there|"},
        {"jdbc:postgresql://h/d?user=u&password=a+b%2B&prepareThreshold=0", "h||d|u|a b+"},
        {"jdbc:postgresql:d", "||d||"},
        {"mysql2://u:p@h:3306/d?reconnect=true", "h|3306|d|u|p"},
        {"jdbc:mariadb:sequential://a:1,b:2/d?password=a+b", "a,b|1,2|d||a+b"},
        {"sqlite:a 100%.db", "||a 100%.db||"},
        {"sqlite:///tmp/a%20b.db", "||/tmp/a b.db||"},
        {"jdbc:sqlite:file:a.db?cache=shared", "||a.db||"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ConnectionSettings found = parse(cases[i][0]);
        cr_assert_str_eq(arena_format(test_arena(), "%s|%s|%s|%s|%s", text_of(found.hosts).bytes,
                                      text_of(found.ports).bytes, text_of(found.database).bytes,
                                      text_of(found.user).bytes, text_of(found.password).bytes),
                         cases[i][1]);
    }
}

Test(url, a_password_that_cannot_be_decoded_is_not_left_half_written) {
    ConnectionSettings settings;
    Error error;
    ASSERT_FAILS(connection_parse_url("postgres://u:half%zz@h/d", test_arena(), &settings, &error), ERROR_USAGE, "%25");
    cr_assert_null(settings.password);
}

Test(url, passes_on_only_what_the_driver_knows) {
    ConnectionSettings found = parse("jdbc:postgresql://h/d?currentSchema=s&reconnect=true&ApplicationName=a");
    cr_assert_str_eq(found.schema, "s");
    cr_assert_eq(found.option_count, 1);
    cr_assert_str_eq(found.options[0].name, "application_name");
    cr_assert_str_eq(parse("jdbc:mysql://h/d?connectTimeout=1500").options[0].value, "2");
}

Test(url, keeps_the_tls_that_any_spelling_asks_for) {
    static const char *const cases[][2] = {
        {"postgres://h/d", ""},
        {"postgres://h/d?ssl=true", "require"},
        {"postgres://h/d?sslmode=disable&ssl=true", "require"},
        {"postgres://h/d?sslrootcert=/ca", "verify-ca"},
        {"jdbc:postgresql://h/d?ssl=true", "verify-full"},
        {"jdbc:postgresql://h/d?ssl=true&sslmode=require", "require"},
        {"jdbc:postgresql://h/d?ssl&sslfactory=org.postgresql.ssl.NonValidatingFactory", "require"},
        {"mysql://h/d?ssl-mode=VERIFY_IDENTITY", "verify-full"},
        {"jdbc:mysql://h/d?useSSL=false", "disable"},
        {"jdbc:mysql://h/d?useSSL=false&requireSSL=true", "require"},
        {"jdbc:mysql://h/d?useSSL=true&verifyServerCertificate=true&enabledTLSProtocols=TLSv1.2", "verify-ca"},
        {"jdbc:mariadb://h/d?useSsl=true", "verify-full"},
        {"jdbc:mariadb://h/d?useSsl=true&trustServerCertificate=true", "require"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(text_of(parse(cases[i][0]).tls_mode).bytes, cases[i][1], "%s", cases[i][0]);
}

Test(url, names_the_fault_without_quoting_the_password) {
    static const char *const cases[][2] = {
        {"oracle://u:hush@h/d", "must start with"},  {"\"postgres://u:hush@h/d\"", "quote mark"},
        {"postgres://u:hush%@h/d", "%25"},           {"postgres://u:1/hush@h/d", "%2F"},
        {"postgres://u:hush?x@h/d", "%3F"},          {"postgres://u:1?hush@h/d", "%3F"},
        {"postgres://u:hush@h:99999/d", "port"},     {"postgres:u:hush@h", "lacks //"},
        {"postgres://h/d?sslmod=require", "sslmod"}, {"mysql://h/d?sslMode=hush", "must be"},
        {"sqlite::memory:", "needs a file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ConnectionSettings settings;
        Error error;
        ASSERT_FAILS(connection_parse_url(cases[i][0], test_arena(), &settings, &error), ERROR_USAGE, cases[i][1]);
        cr_assert(!strstr(error.message, "hush") && !strstr(error.message, "***"), "%s", error.message);
    }
}
