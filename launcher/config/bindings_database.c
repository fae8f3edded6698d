// From a binding's credentials, in whichever shape its broker gives them, to connection settings.
#include "config/bindings.h"

#include "base/secret.h"
#include "db/url.h"

#include <strings.h>

// In the order in which they are trusted.
static const char *const url_keys[] = {
    "jdbcUrl",       "jdbc-url",      "jdbc_url", "uri",      "url",        "postgresUri",  "postgresUrl",
    "postgresqlUri", "postgresqlUrl", "mysqlUri", "mysqlUrl", "mariadbUri", "database_url",
};

// The first of these keys that has a value, in any letter case. Both members are NULL if none has.
static Credential find_credential(const Service *service, const char *const *keys) {
    for (; *keys; keys++)
        for (size_t i = 0; i < service->credential_count; i++)
            if (strcasecmp(service->credentials[i].key, *keys) == 0 && *service->credentials[i].value)
                return service->credentials[i];
    return (Credential){0};
}

#define CREDENTIAL(service, ...) find_credential(service, (const char *const[]){__VA_ARGS__, NULL})

static unsigned engines_named(const char *name) {
    if (!name)
        return 0;
    return (strcasestr(name, "postgres") ? 1U << DIALECT_POSTGRES : 0) |
           (strcasestr(name, "mysql") || strcasestr(name, "mariadb") ? 1U << DIALECT_MYSQL : 0);
}

// A bit for each dialect that the best evidence points to: URLs, else tags and label, else a well-known port.
static unsigned engines_of(const Service *service) {
    unsigned engines = 0;
    Dialect dialect;
    for (size_t i = 0; i < COUNT_OF(url_keys); i++)
        if (url_dialect(CREDENTIAL(service, url_keys[i]).value, &dialect) && dialect != DIALECT_SQLITE)
            engines |= 1U << dialect;
    if (engines)
        return engines;
    for (size_t i = 0; i < service->tags.count; i++)
        if (strlen(service->tags.items[i]) <= strlen("postgresql")) // Not "mysql-metrics".
            engines |= engines_named(service->tags.items[i]);
    engines |= engines_named(service->label) | engines_named(CREDENTIAL(service, "engine", "type").value);
    Text port = text_of(CREDENTIAL(service, "port").value);
    if (!engines && text_equal(port, TEXT("5432")))
        return 1U << DIALECT_POSTGRES;
    return !engines && text_equal(port, TEXT("3306")) ? 1U << DIALECT_MYSQL : engines;
}

bool binding_is_database(const Service *service) {
    return engines_of(service) != 0;
}

static void fill(const char **setting, const char *value) {
    if (!*setting)
        *setting = value;
}

static void merge(ConnectionSettings *settings, const ConnectionSettings *other) {
    if (!settings->hosts) {
        settings->hosts = other->hosts;
        settings->ports = other->ports;
    }
    fill(&settings->database, other->database);
    fill(&settings->user, other->user);
    fill(&settings->password, other->password);
    fill(&settings->schema, other->schema);
    fill(&settings->tls_root, other->tls_root);
    fill(&settings->tls_certificate, other->tls_certificate);
    fill(&settings->tls_key, other->tls_key);
    fill(&settings->tls_mode, other->tls_mode);
    if (other->tls_mode)
        settings->tls_mode = tls_mode_stricter(settings->tls_mode, other->tls_mode);
    if (!settings->option_count) {
        settings->options = other->options;
        settings->option_count = other->option_count;
    }
}

static bool read_urls(const Service *service, Arena *arena, ConnectionSettings *settings, Error *error) {
    for (size_t i = 0; i < COUNT_OF(url_keys); i++) {
        Credential url = CREDENTIAL(service, url_keys[i]);
        ConnectionSettings parsed;
        if (!url.value || strncasecmp(url.value, "http", 4) == 0) // A dashboard.
            continue;
        if (!connection_parse_url(url.value, arena, &parsed, error))
            return error_prefix(error, "key \"%s\"", url.key);
        if (parsed.dialect != settings->dialect)
            return error_set(error, ERROR_USAGE, "key \"%s\" names another kind of database than the rest", url.key);
        merge(settings, &parsed);
    }
    return true;
}

static const char *listed_hosts(const Service *service, Arena *arena) {
    const char *hosts = service_credential(service, "hosts.0"), *next;
    for (size_t i = 1; hosts && (next = service_credential(service, arena_format(arena, "hosts.%zu", i))); i++)
        hosts = arena_format(arena, "%s,%s", hosts, next);
    return hosts;
}

static bool read_address(const Service *service, Arena *arena, ConnectionSettings *settings, Error *error) {
    Credential port = CREDENTIAL(service, "port");
    if (port.value && !url_is_port(text_of(port.value)))
        return error_set(error, ERROR_USAGE, "key \"%s\" is not a number from 1 to 65535", port.key);
    fill(&settings->ports, port.value);
    fill(&settings->hosts, listed_hosts(service, arena));
    fill(&settings->hosts, CREDENTIAL(service, "hostname", "host").value);
    fill(&settings->database, CREDENTIAL(service, "database", "dbname", "db_name", "db", "name").value);
    fill(&settings->schema, CREDENTIAL(service, "schema").value);
    if (!settings->hosts)
        return error_set(error, ERROR_USAGE,
                         "it has no key \"uri\", \"jdbcUrl\", \"hostname\" or \"host\" with a host");
    if (!settings->database && settings->dialect == DIALECT_MYSQL)
        return error_set(error, ERROR_USAGE, "it has no key \"database\", and no \"uri\" that names one");
    return true;
}

static bool read_certificate(Credential credential, const char **setting, Error *error) {
    if (!credential.value)
        return true;
    if (!strstr(credential.value, "-----BEGIN") && credential.value[0] != '/')
        return error_set(error, ERROR_USAGE, "key \"%s\" is neither PEM text nor an absolute path", credential.key);
    *setting = credential.value;
    return true;
}

static bool read_certificates(const Service *service, ConnectionSettings *settings, Error *error) {
    Credential root = CREDENTIAL(service, "sslrootcert", "tls.cert.ca", "ca.crt", "ca_certificate", "ssl_ca", "ca");
    Credential certificate = CREDENTIAL(service, "sslcert", "tls.crt", "certificates");
    Credential key = CREDENTIAL(service, "sslkey", "tls.key", "private-key");
    secret_register(key.value);
    if (key.value && !certificate.value)
        return error_set(error, ERROR_USAGE, "key \"%s\" comes without a certificate in \"sslcert\"", key.key);
    if (!key.value) // Then the certificate is the server's.
        return read_certificate(root.value ? root : certificate, &settings->tls_root, error);
    return read_certificate(root, &settings->tls_root, error) &&
           read_certificate(certificate, &settings->tls_certificate, error) &&
           read_certificate(key, &settings->tls_key, error);
}

static bool read_tls(const Service *service, ConnectionSettings *settings, Error *error) {
    static const char *const switches[] = {"require_ssl", "use_tls", "ssl", "tls"};
    if (!read_certificates(service, settings, error))
        return false;
    Credential named = CREDENTIAL(service, "sslmode", "ssl-mode", "ssl_mode");
    const char *mode = named.value ? tls_mode_find(named.value) : NULL;
    if (named.value && !mode)
        return error_set(error, ERROR_USAGE, "key \"%s\" is not a TLS mode such as require or verify-full", named.key);
    merge(settings, &(ConnectionSettings){.tls_mode = mode});
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        Credential given = CREDENTIAL(service, switches[i]);
        bool on = false;
        if (given.value && !strchr("{[", given.value[0]) && !url_parse_switch(given.value, &on))
            return error_set(error, ERROR_USAGE, "key \"%s\" is neither true nor false", given.key);
        if (on)
            settings->tls_mode = tls_mode_stricter(settings->tls_mode, "require");
    }
    if (settings->tls_root && (!settings->tls_mode || strcmp(settings->tls_mode, "require") == 0))
        settings->tls_mode = "verify-ca";
    fill(&settings->tls_mode, settings->tls_certificate ? "require" : NULL);
    return true;
}

// Of a highly available set of hosts, only the primary takes writes.
static void prefer_primary(ConnectionSettings *settings, Arena *arena) {
    if (settings->dialect != DIALECT_POSTGRES || !strchr(settings->hosts, ','))
        return;
    ConnectionOption *options = ARENA_ARRAY(arena, ConnectionOption, settings->option_count + 1);
    options[0] = (ConnectionOption){"target_session_attrs", "read-write"}; // A later one replaces it.
    for (size_t i = 0; i < settings->option_count; i++)
        options[i + 1] = settings->options[i];
    settings->options = options;
    settings->option_count++;
}

static bool read_database(const Service *service, Arena *arena, ConnectionSettings *settings, Error *error) {
    unsigned engines = engines_of(service);
    if (service_credential(service, "credhub-ref"))
        return error_set(error, ERROR_USAGE, "key \"credhub-ref\" was not resolved by the platform");
    if (!engines)
        return error_set(error, ERROR_USAGE,
                         "it is not known to be PostgreSQL or MySQL; give it a key \"uri\", or a tag that says which");
    if (engines & (engines - 1))
        return error_set(error, ERROR_USAGE,
                         "its keys \"uri\" and \"jdbcUrl\", or its tags and label, name both PostgreSQL and MySQL");
    // A broker's URL may escape the password badly; the separate keys are exact.
    *settings = (ConnectionSettings){.dialect = (Dialect)__builtin_ctz(engines),
                                     .user = CREDENTIAL(service, "username", "user").value,
                                     .password = CREDENTIAL(service, "password").value};
    secret_register(settings->password);
    if (!read_urls(service, arena, settings, error) || !read_address(service, arena, settings, error) ||
        !read_tls(service, settings, error))
        return false;
    prefer_primary(settings, arena);
    return true;
}

bool binding_database(const Service *service, Arena *arena, ConnectionSettings *settings, Error *error) {
    return read_database(service, arena, settings, error) || error_prefix(error, "service \"%s\"", service->name);
}
