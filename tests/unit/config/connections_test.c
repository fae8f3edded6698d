#include "config/connections.h"

#include "config/bindings.h"
#include "tests/support/support.h"

#include <sys/stat.h>

#define BOUND(name) "{\"name\": \"" name "\", \"credentials\": {\"uri\": \"postgres://" name "/d\"}}"
#define ONE_BOUND                                                                                                      \
    "VCAP_SERVICES={\"user-provided\": [" BOUND(                                                                       \
        "one") ", {\"name\": \"mail\", \"credentials\": {\"uri\": \"smtp://m\"}}]}"
#define TWO_BOUND "VCAP_SERVICES={\"user-provided\": [" BOUND("one") ", " BOUND("two") "]}"
#define ENVIRONMENT(...)                                                                                               \
    .environment = (const char *const[]) {                                                                             \
        __VA_ARGS__, NULL                                                                                              \
    }

// The connection's label, or the error.
static const char *find(const char *name, ConnectionSources sources) {
    Surroundings surroundings;
    Connection *connection;
    Error error;
    if (connections_configure(&sources, test_arena(), &surroundings, &error) &&
        surroundings.connections->find(surroundings.connections, name, &connection, &error))
        return connection_label(connection);
    cr_assert_eq(error.kind, ERROR_USAGE);
    return arena_string(test_arena(), text_of(error.message));
}

#define ASSERT_FINDS(name, part, ...)                                                                                  \
    do {                                                                                                               \
        const char *found = find(name, (ConnectionSources){__VA_ARGS__});                                              \
        cr_assert(strstr(found, part) && !strstr(found, "hush"), "%s", found);                                         \
    } while (0)

Test(connections, default_is_the_first_source_that_is_given) {
    ASSERT_FINDS(NULL, "//flag/", ENVIRONMENT("STINT_DATABASE_URL=mysql://own/d"), .database_url = "mysql://flag/d");
    ASSERT_FINDS(NULL, "//own/", ENVIRONMENT("STINT_DATABASE_URL=mysql://own/d", TWO_BOUND),
                 .spring_url = "mysql://s/d");
    ASSERT_FINDS(NULL, "//spring/", ENVIRONMENT(ONE_BOUND), .spring_url = "jdbc:mysql://spring/d");
    ASSERT_FINDS(NULL, "//one/", ENVIRONMENT("STINT_DATABASE_URL=", ONE_BOUND, "DATABASE_URL=mysql://plain/d"));
    ASSERT_FINDS(NULL, "//plain/", ENVIRONMENT("VCAP_SERVICES={}", "DATABASE_URL=mysql://plain/d"));
    ASSERT_FINDS("default", "/stint.db", ENVIRONMENT("SERVICE_BINDING_ROOT=/nonexistent"));
}

Test(connections, several_databases_need_a_choice_only_if_default_is_used) {
    ASSERT_FINDS(NULL, "\"one\", \"two\"; set STINT_SERVICE", ENVIRONMENT(TWO_BOUND));
    ASSERT_FINDS(NULL, "//two/", ENVIRONMENT(TWO_BOUND, "STINT_SERVICE=two"));
    ASSERT_FINDS(NULL, "no service \"three\"", ENVIRONMENT(TWO_BOUND, "STINT_SERVICE=three"));
    ASSERT_FINDS("two", "//two/", ENVIRONMENT(TWO_BOUND, "STINT_REPOSITORY_URL=mysql://meta/d"));
}

Test(connections, a_name_is_a_variable_an_entry_or_a_service) {
    const DeclaredConnection declared[] = {{"my-db", .url = "sqlite:a.db", .folder = "/jobs"},
                                           {"alias", .service = "one"}};
    ASSERT_FINDS("my-db", "//own/", ENVIRONMENT("STINT_CONNECTION_MY_DB=mysql://own/d"), .declared = declared, 2);
    ASSERT_FINDS("my-db", "sqlite:/jobs/a.db", ENVIRONMENT(ONE_BOUND), .declared = declared, 2);
    ASSERT_FINDS("alias", "//one/", ENVIRONMENT(ONE_BOUND), .declared = declared, 2);
    ASSERT_FINDS("alais", "did you mean \"alias\"", ENVIRONMENT(ONE_BOUND), .declared = declared, 2);
    ASSERT_FINDS("mysql://u:hush@h/d", "takes a name", ENVIRONMENT(ONE_BOUND));
}

Test(connections, one_file_is_one_connection) {
    Surroundings found;
    Connection *other;
    Error error;
    ConnectionSources sources = {ENVIRONMENT("STINT_CONNECTION_OTHER=sqlite:./stint.db", "VCAP_APPLICATION={}")};
    ASSERT_OK(connections_configure(&sources, test_arena(), &found, &error));
    ASSERT_OK(found.connections->find(found.connections, "other", &other, &error));
    cr_assert(other == found.repository);
}

Test(connections, platforms_refuse_the_implicit_file_to_components) {
    ASSERT_FINDS(NULL, "cf bind-service", ENVIRONMENT("VCAP_APPLICATION={}"));
    ASSERT_FINDS(NULL, "Kubernetes", ENVIRONMENT("KUBERNETES_SERVICE_HOST=a"));
    ASSERT_FINDS(NULL, "sqlite:/", ENVIRONMENT("KUBERNETES_SERVICE_HOST=a", "STINT_DATABASE_URL=sqlite:stint.db"));
}

Test(connections, a_malformed_binding_names_the_service_and_the_key) {
    static const char *const cases[][2] = {
        {"{\"uri\": \"postgres://u:hush@h:x/d\"}", "service \"db\": key \"uri\""},
        {"{\"host\": \"h\", \"port\": \"hush\"}", "service \"db\": key \"port\""},
        {"{\"password\": \"hush\"}", "service \"db\": it has no key \"uri\""},
        {"{\"uri\": \"postgres://h/d\", \"jdbcUrl\": \"jdbc:mysql://h/d\"}", "both PostgreSQL and MySQL"},
        {"{\"host\": \"h\", \"require_ssl\": \"hush\"}", "key \"require_ssl\""},
        {"{\"host\": \"h\", \"sslrootcert\": \"hush\"}", "key \"sslrootcert\""},
        {"{\"credhub-ref\": \"hush\"}", "key \"credhub-ref\""},
        {"\"hush\"", "key \"credentials\""},
        {"{\"password\": hush}", "VCAP_SERVICES: not valid JSON at line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_FINDS(NULL, cases[i][1],
                     ENVIRONMENT(arena_format(test_arena(),
                                              "VCAP_SERVICES={\"postgres\": [{\"name\": \"db\", \"credentials\": %s}]}",
                                              cases[i][0])));
}

Test(connections, a_binding_folder_nests_json_and_drops_line_ends) {
    static const char *const files[][2] = {
        {"db/type", "postgres\n"},      {"db/label", "postgres"},       {"db/name", "db"},
        {"db/hosts", "[\"a\", \"b\"]"}, {"db/db", "shop\r\n"},          {"db/password", "[1] \n"},
        {"db/require_ssl", "true\n"},   {"untyped/uri", "mysql://h/d"},
    };
    mkdir(arena_format(test_arena(), "%s/db", test_folder()), 0700);
    mkdir(arena_format(test_arena(), "%s/untyped", test_folder()), 0700);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        test_file(files[i][0], text_of(files[i][1]));
    Services services;
    ConnectionSettings settings;
    Error error;
    ASSERT_OK(bindings_read((BindingSources){.folder = test_folder()}, test_arena(), &services, &error));
    cr_assert(services.count == 1 && !service_credential(services.items, "name"));
    ASSERT_OK(binding_database(services.items, test_arena(), &settings, &error));
    cr_assert_str_eq(settings.hosts, "a,b");
    cr_assert_str_eq(settings.database, "shop");
    cr_assert_str_eq(settings.password, "[1] ");
    cr_assert_str_eq(settings.tls_mode, "require");
    cr_assert_str_eq(settings.options[0].value, "read-write");
}
