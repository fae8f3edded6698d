// The query parameters of libpq's, MySQL's and JDBC's URLs, which spell the same few things in many ways.
#include "db/url.h"

#include "base/log.h"
#include "base/secret.h"

#include <ctype.h>
#include <stdlib.h>

// Equal apart from letter case, hyphens and underscores.
static bool same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "-_");
        b += strspn(b, "-_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

static const char *find_name(const char *name, const char *const *names) {
    while (*names && !same_name(name, *names))
        names++;
    return *names;
}

#define ONE_OF(name, ...) find_name(name, (const char *const[]){__VA_ARGS__, NULL})

static const char *const tls_modes[] = {"disable", "allow", "prefer", "require", "verify-ca", "verify-full", NULL};

const char *tls_mode_find(const char *spelling) {
    if (ONE_OF(spelling, "disabled"))
        return "disable";
    if (ONE_OF(spelling, "preferred"))
        return "prefer";
    if (ONE_OF(spelling, "required", "trust", "no-verify", "skip-verify"))
        return "require";
    return ONE_OF(spelling, "verify-identity") ? "verify-full" : find_name(spelling, tls_modes);
}

static size_t tls_rank(const char *mode) {
    size_t rank = 0;
    while (tls_modes[rank] && strcmp(tls_modes[rank], mode ? mode : "prefer") != 0)
        rank++;
    return rank;
}

const char *tls_mode_stricter(const char *a, const char *b) {
    return tls_rank(b) > tls_rank(a) ? b : a;
}

bool url_parse_switch(const char *text, bool *on) {
    *on = ONE_OF(text, "true", "1", "yes", "on") != NULL;
    return *on || ONE_OF(text, "false", "0", "no", "off");
}

typedef enum {
    UNSAID,
    DECLINED,
    WANTED,
} Wish;

// What the parameters say so far.
typedef struct {
    ConnectionSettings *settings;
    ConnectionOption *options;
    UrlStyle style;
    Arena *arena;
    Wish encryption, verification;
} Reading;

static bool read_wish(ConnectionOption parameter, bool inverted, Wish *wish, Error *error) {
    bool on = true;
    if (parameter.value && !url_parse_switch(parameter.value, &on))
        return error_set(error, ERROR_USAGE, "the URL's parameter %s must be true or false", parameter.name);
    Wish said = on != inverted ? WANTED : DECLINED;
    *wish = GREATER(*wish, said);
    return true;
}

static bool read_tls_mode(Reading *reading, ConnectionOption parameter, Error *error) {
    const char *mode = parameter.value ? tls_mode_find(parameter.value) : NULL, *before = reading->settings->tls_mode;
    if (!mode)
        return error_set(error, ERROR_USAGE,
                         "the URL's parameter %s must be disable, allow, prefer, require, verify-ca or verify-full",
                         parameter.name);
    reading->settings->tls_mode = before ? tls_mode_stricter(before, mode) : mode;
    return true;
}

static bool read_tls_parameter(Reading *reading, ConnectionOption parameter, Error *error) {
    const char *name = parameter.name, *value = parameter.value ? parameter.value : "";
    Wish required = UNSAID;
    if (ONE_OF(name, "sslmode") || (ONE_OF(name, "ssl", "tls") && tls_mode_find(value)))
        return read_tls_mode(reading, parameter, error);
    if (ONE_OF(name, "ssl", "tls", "useSSL"))
        return read_wish(parameter, false, &reading->encryption, error);
    if (ONE_OF(name, "verifyServerCertificate", "ssl-verify-server-cert", "ssl_verify_cert", "sslverify"))
        return read_wish(parameter, false, &reading->verification, error);
    if (ONE_OF(name, "trustServerCertificate"))
        return read_wish(parameter, true, &reading->verification, error);
    if (ONE_OF(name, "requireSSL")) {
        if (!read_wish(parameter, false, &required, error))
            return false;
        if (required == WANTED)
            reading->encryption = WANTED;
    } else if (ONE_OF(name, "sslfactory")) {
        if (strstr(value, "NonValidatingFactory"))
            reading->verification = GREATER(reading->verification, DECLINED);
    } else if (!ONE_OF(name, "enabledTLSProtocols", "enabledSslProtocolSuites", "enabledSslCipherSuites", "tlsVersions",
                       "tlsCiphersuites", "sslcompression", "sslResponseTimeout", "sslnegotiation",
                       "disableSslHostnameVerification")) {
        return error_set(error, ERROR_USAGE,
                         "the URL's parameter %s is not known; set TLS with sslmode, sslrootcert, sslcert and sslkey",
                         name);
    }
    return true;
}

static void settle_tls_mode(const Reading *reading) {
    ConnectionSettings *settings = reading->settings;
    bool postgres = settings->dialect == DIALECT_POSTGRES;
    const char *mode = settings->tls_mode;
    if (reading->encryption == WANTED) {
        // PostgreSQL's and MariaDB's JDBC drivers verify the server once TLS is on; other clients only encrypt.
        bool verifies = reading->style == URL_JDBC_MARIADB || (reading->style == URL_JDBC && postgres);
        mode =
            !mode && verifies && reading->verification != DECLINED ? "verify-full" : tls_mode_stricter(mode, "require");
    } else if (!mode && reading->encryption == DECLINED && !postgres) {
        settings->tls_mode = "disable";
        return;
    }
    if (reading->verification == WANTED)
        mode = tls_mode_stricter(mode, "verify-ca");
    if (!mode && settings->tls_root)
        mode = "verify-ca";
    if (!mode && settings->tls_certificate)
        mode = "require";
    settings->tls_mode = mode;
}

static const char **setting_for(const char *name, ConnectionSettings *settings) {
    return ONE_OF(name, "user", "username")                               ? &settings->user
           : ONE_OF(name, "password")                                     ? &settings->password
           : ONE_OF(name, "host", "socket", "unix_socket", "localSocket") ? &settings->hosts
           : ONE_OF(name, "port")                                         ? &settings->ports
           : ONE_OF(name, "dbname", "database")                           ? &settings->database
           : ONE_OF(name, "currentSchema", "schema", "search_path")       ? &settings->schema
           : ONE_OF(name, "sslrootcert", "ssl-ca", "serverSslCert")       ? &settings->tls_root
           : ONE_OF(name, "sslcert")                                      ? &settings->tls_certificate
           : ONE_OF(name, "sslkey")                                       ? &settings->tls_key
                                                                          : NULL;
}

// The parameter in the driver's own words; it has no name if the driver has no use for it.
static ConnectionOption driver_option(const Reading *reading, ConnectionOption parameter) {
    const char *name = parameter.name, *value = parameter.value ? parameter.value : "";
    if (reading->settings->dialect == DIALECT_MYSQL) {
        if (strcmp(name, "connectTimeout") == 0) // In milliseconds.
            value = arena_format(reading->arena, "%ld", (strtol(value, NULL, 10) - 1) / 1000 + 1);
        return (ConnectionOption){ONE_OF(name, "connect_timeout"), value};
    }
    if (ONE_OF(name, "targetServerType")) {
        const char *kind = ONE_OF(value, "primary", "master")    ? "read-write"
                           : ONE_OF(value, "secondary", "slave") ? "read-only"
                                                                 : "any";
        return (ConnectionOption){"target_session_attrs", kind};
    }
    return (ConnectionOption){
        ONE_OF(name, "application_name", "channel_binding", "connect_timeout", "gssencmode", "hostaddr", "keepalives",
               "keepalives_count", "keepalives_idle", "keepalives_interval", "krbsrvname", "options", "passfile",
               "require_auth", "requirepeer", "service", "ssl_max_protocol_version", "ssl_min_protocol_version",
               "sslcrl", "sslcrldir", "sslpassword", "sslsni", "target_session_attrs", "tcp_user_timeout"),
        value};
}

static bool read_parameter(Reading *reading, ConnectionOption parameter, Error *error) {
    const char *name = parameter.name, **setting = setting_for(name, reading->settings);
    ConnectionOption option = driver_option(reading, parameter);
    if (strcasestr(name, "password"))
        secret_register(parameter.value);
    if (setting)
        *setting = parameter.value;
    else if (option.name)
        reading->options[reading->settings->option_count++] = option;
    else if (strcasestr(name, "ssl") || strcasestr(name, "tls") || strcasestr(name, "ServerCertificate"))
        return read_tls_parameter(reading, parameter, error);
    else
        log_debug("ignoring the URL parameter %s", name);
    return true;
}

bool url_apply_parameters(const ConnectionOption *parameters, size_t count, UrlStyle style, Arena *arena,
                          ConnectionSettings *settings, Error *error) {
    Reading reading = {
        .settings = settings, .options = ARENA_ARRAY(arena, ConnectionOption, count), .style = style, .arena = arena};
    settings->options = reading.options;
    for (size_t i = 0; i < count; i++)
        if (!read_parameter(&reading, parameters[i], error))
            return false;
    settle_tls_mode(&reading);
    return true;
}
