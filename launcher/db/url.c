// No message here quotes the URL: in a malformed one, any part may be a piece of the password.
#include "db/url.h"

#include "base/secret.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    Dialect dialect;
    UrlStyle style;
    Text rest; // After the scheme's colon.
} Scheme;

static bool find_scheme(Text url, Scheme *scheme) {
    static const struct {
        const char *name;
        Dialect dialect;
    } names[] = {
        {"postgres", DIALECT_POSTGRES}, {"postgresql", DIALECT_POSTGRES}, {"mysql", DIALECT_MYSQL},
        {"mysql2", DIALECT_MYSQL},      {"mariadb", DIALECT_MYSQL},       {"sqlite", DIALECT_SQLITE},
        {"sqlite3", DIALECT_SQLITE},
    };
    bool jdbc = url.length > 5 && strncasecmp(url.bytes, "jdbc:", 5) == 0;
    Text name, written;
    if (jdbc)
        text_split(&url, ':', &name);
    if (!memchr(url.bytes, ':', url.length) || !text_split(&url, ':', &written) || !text_split(&written, '+', &name))
        return false; // What follows a plus names another program's driver: postgresql+psycopg2.
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (name.length == strlen(names[i].name) && strncasecmp(name.bytes, names[i].name, name.length) == 0) {
            UrlStyle style = strcmp(names[i].name, "mariadb") == 0 ? URL_JDBC_MARIADB : URL_JDBC;
            *scheme = (Scheme){names[i].dialect, jdbc ? style : URL_NATIVE, url};
            return true;
        }
    }
    return false;
}

bool url_dialect(const char *url, Dialect *dialect) {
    Scheme scheme;
    if (!find_scheme(text_trim(text_of(url)), &scheme))
        return false;
    *dialect = scheme.dialect;
    return true;
}

bool url_is_port(Text port) {
    unsigned number = 0;
    for (size_t i = 0; i < port.length; i++) {
        if (!isdigit((unsigned char)port.bytes[i]) || i == 5)
            return false;
        number = number * 10 + (unsigned)(port.bytes[i] - '0');
    }
    return number >= 1 && number <= UINT16_MAX;
}

static Text after(Text text, size_t count) {
    return (Text){text.bytes + count, text.length - count};
}

// The empty text gives NULL.
static bool decode(Text text, bool plus_is_space, const char *part, Arena *arena, const char **decoded, Error *error) {
    char *start = arena_take(arena, text.length + 1), *out = start;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        if (byte == '%') {
            char digits[3] = {0};
            memcpy(digits, text.bytes + i + 1, LESSER(2, text.length - i - 1));
            bool whole = isxdigit((unsigned char)digits[0]) && isxdigit((unsigned char)digits[1]);
            byte = (char)(whole ? strtol(digits, NULL, 16) : 0);
            if (!byte)
                return error_set(error, ERROR_USAGE, "the URL's %s has a broken %% escape; write a %% sign as %%25",
                                 part);
            i += 2;
        } else if (byte == '+' && plus_is_space) {
            byte = ' ';
        }
        *out++ = byte;
    }
    *out = '\0';
    *decoded = text.length ? start : NULL;
    return true;
}

static bool parse_sqlite(Scheme scheme, Arena *arena, ConnectionSettings *settings, Error *error) {
    Text path = scheme.rest;
    if (text_starts_with(path, TEXT("file:")))
        path = after(path, 5);
    bool is_url = text_starts_with(path, TEXT("//"));
    if (is_url)
        path = after(path, 2);
    const char *query = memchr(path.bytes, '?', path.length);
    if (query)
        path.length = (size_t)(query - path.bytes);
    if (!path.length || text_ends_with(path, TEXT(":memory:")))
        return error_set(error, ERROR_USAGE, "a SQLite URL needs a file, as in sqlite:data.db");
    settings->database = arena_string(arena, path);
    return !is_url || decode(path, false, "path", arena, &settings->database, error);
}

static bool parse_user(Text user_info, Arena *arena, ConnectionSettings *settings, Error *error) {
    Text user = TEXT("");
    text_split(&user_info, ':', &user);
    secret_register(arena_string(arena, user_info));
    if (memchr(user.bytes, '/', user.length) || memchr(user_info.bytes, '/', user_info.length))
        return error_set(error, ERROR_USAGE,
                         "the URL has a / before an @; write / as %%2F in a password, and @ as %%40 in a name");
    return decode(user, false, "user", arena, &settings->user, error) &&
           decode(user_info, false, "password", arena, &settings->password, error);
}

static bool split_address(Text address, Text *host, Text *port) {
    *host = TEXT("");
    if (text_starts_with(address, TEXT("["))) {
        address = after(address, 1);
        if (!memchr(address.bytes, ']', address.length) || !text_split(&address, ']', host) ||
            (address.length && address.bytes[0] != ':'))
            return false;
        address = after(address, address.length > 0);
    } else {
        text_split(&address, ':', host);
    }
    *port = address;
    return !port->length || url_is_port(*port);
}

static bool parse_addresses(Text addresses, Arena *arena, ConnectionSettings *settings, Error *error) {
    const char *hosts = NULL, *ports = NULL;
    bool any_port = false;
    for (Text address, host, port; text_split(&addresses, ',', &address);) {
        if (!split_address(address, &host, &port))
            return error_set(error, ERROR_USAGE,
                             "the URL's port is not a number from 1 to 65535; write USER:PASSWORD@HOST:PORT/DATABASE, "
                             "with an IPv6 address in [] and a ? in the password as %%3F");
        any_port = any_port || port.length;
        hosts = arena_format(arena, "%s%s%.*s", hosts ? hosts : "", hosts ? "," : "", TEXT_ARGUMENTS(host));
        ports = arena_format(arena, "%s%s%.*s", ports ? ports : "", ports ? "," : "", TEXT_ARGUMENTS(port));
    }
    settings->ports = any_port ? ports : NULL;
    return decode(text_of(hosts), false, "host", arena, &settings->hosts, error);
}

static bool parse_query(Text query, UrlStyle style, Arena *arena, ConnectionSettings *settings, Error *error) {
    ConnectionOption *parameters = ARENA_ARRAY(arena, ConnectionOption, query.length / 2 + 1);
    size_t count = 0;
    for (Text pair, name; text_split(&query, '&', &pair);) {
        if (!text_split(&pair, '=', &name))
            continue;
        if (!name.length || memchr(name.bytes, '@', name.length))
            return error_set(error, ERROR_USAGE,
                             "the URL has a malformed parameter; write NAME=VALUE, and a ? in the password as %%3F");
        ConnectionOption *parameter = &parameters[count++];
        parameter->name = arena_string(arena, name);
        if (strcasestr(parameter->name, "password"))
            secret_register(arena_string(arena, pair));
        if (!decode(pair, style == URL_JDBC, "query", arena, &parameter->value, error))
            return false;
    }
    return url_apply_parameters(parameters, count, style, arena, settings, error);
}

// MySQL's JDBC drivers allow a way of failing over before the slashes: jdbc:mariadb:sequential://.
static Text without_failover_mode(Text rest) {
    size_t length = 0;
    while (length < rest.length && isalpha((unsigned char)rest.bytes[length]))
        length++;
    return text_starts_with(after(rest, length), TEXT("://")) ? after(rest, length + 1) : rest;
}

static bool parse_server(Scheme scheme, Arena *arena, ConnectionSettings *settings, Error *error) {
    Text query = without_failover_mode(scheme.rest), location = TEXT(""), addresses = TEXT("");
    text_split(&query, '?', &location);
    if (text_starts_with(location, TEXT("//"))) {
        location = after(location, 2);
        const char *at = memrchr(location.bytes, '@', location.length);
        if (at) {
            Text user_info = {location.bytes, (size_t)(at - location.bytes)};
            location = after(location, user_info.length + 1);
            if (!parse_user(user_info, arena, settings, error))
                return false;
        }
        text_split(&location, '/', &addresses);
    } else if (scheme.style == URL_NATIVE || memchr(location.bytes, '@', location.length)) {
        return error_set(error, ERROR_USAGE, "the URL lacks // after its scheme");
    }
    return parse_addresses(addresses, arena, settings, error) &&
           decode(location, false, "database", arena, &settings->database, error) &&
           parse_query(query, scheme.style, arena, settings, error);
}

bool connection_parse_url(const char *url, Arena *arena, ConnectionSettings *settings, Error *error) {
    Scheme scheme;
    if (!find_scheme(text_trim(text_of(url)), &scheme))
        return error_set(error, ERROR_USAGE,
                         "not a database URL; it must start with postgres://, mysql://, mariadb://, sqlite: or jdbc: "
                         "and one of those%s",
                         url[0] == '"' || url[0] == '\'' ? ", and not with a quote mark" : "");
    *settings = (ConnectionSettings){.dialect = scheme.dialect};
    if (scheme.dialect == DIALECT_SQLITE)
        return parse_sqlite(scheme, arena, settings, error);
    bool parsed = parse_server(scheme, arena, settings, error);
    secret_register(settings->password);
    return parsed;
}
