#include "io/url.h"

#include "base/memory.h"
#include "base/secret.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

bool url_split(const char *text, Url *url) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '+')
        length++;
    if (!length || strncmp(text + length, "://", 3) != 0)
        return false;
    const char *start = text + length + 3, *end = start + strcspn(start, url_is_http(text) ? "/?#" : "/");
    const char *at = memrchr(start, '@', (size_t)(end - start)), *host = at ? at + 1 : start;
    *url = (Url){{text, length}, TEXT(""), TEXT(""), {host, (size_t)(end - host)}, text_of(end)};
    if (at) {
        const char *colon = memchr(start, ':', (size_t)(at - start));
        url->user = (Text){start, (size_t)((colon ? colon : at) - start)};
        if (colon)
            url->password = (Text){colon + 1, (size_t)(at - colon - 1)};
    }
    return true;
}

bool url_is_http(const char *text) {
    return strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0;
}

static bool equal_ignoring_case(Text a, Text b) {
    return a.length == b.length && strncasecmp(a.bytes, b.bytes, a.length) == 0;
}

static Text without_usual_port(const Url *url) {
    Text port = equal_ignoring_case(url->scheme, TEXT("https"))  ? TEXT(":443")
                : equal_ignoring_case(url->scheme, TEXT("http")) ? TEXT(":80")
                                                                 : TEXT(":22");
    return (Text){url->host.bytes, url->host.length - (text_ends_with(url->host, port) ? port.length : 0)};
}

bool url_same_origin(const char *a, const char *b) {
    Url first, second;
    return url_split(a, &first) && url_split(b, &second) && equal_ignoring_case(first.scheme, second.scheme) &&
           equal_ignoring_case(without_usual_port(&first), without_usual_port(&second));
}

void url_encode(Text text, const char *kept, Buffer *out) {
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (byte && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte) || strchr(kept, byte)))
            buffer_append_char(out, (char)byte);
        else
            buffer_format(out, "%%%02X", byte);
    }
}

char *url_decode(Text text, Arena *arena) {
    char *decoded = arena_string(arena, text), *out = decoded;
    for (const char *in = decoded; *in; out++) {
        bool escape = in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]);
        long byte = escape ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : 0;
        *out = (char)(byte ? byte : *in);
        in += byte ? 3 : 1;
    }
    *out = '\0';
    return decoded;
}

// What a concealed HTTP URL, or the start of any other, stands for. Kept until the process ends.
typedef struct Alias {
    struct Alias *next;
    const char *shown;
    const char *real;
} Alias;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena alias_arena;
static Alias *aliases;

static const char *find_alias(Text shown) {
    for (const Alias *alias = aliases; alias; alias = alias->next)
        if (text_equal(text_of(alias->shown), shown))
            return alias->real;
    return NULL;
}

// Two HTTP URLs that differ only in their secrets may be different files, so the later one gets a number.
static const char *add_alias(const char *shown, const char *real, Arena *arena) {
    pthread_mutex_lock(&lock);
    const char *name = shown, *known = find_alias(text_of(name));
    for (int number = 2; known && strcmp(known, real) != 0 && url_is_http(real); number++) {
        name = arena_format(arena, "%s#%d", shown, number);
        known = find_alias(text_of(name));
    }
    if (!known || strcmp(known, real) != 0) {
        Alias *alias = ARENA_NEW(&alias_arena, Alias);
        *alias = (Alias){aliases, arena_string(&alias_arena, text_of(name)), arena_string(&alias_arena, text_of(real))};
        aliases = alias;
    }
    pthread_mutex_unlock(&lock);
    return name;
}

static void register_secret(Text escaped, Arena *arena) {
    secret_register(arena_string(arena, escaped));
    secret_register(url_decode(escaped, arena));
}

const char *url_conceal(const char *text, Arena *arena) {
    Url url;
    if (!url_split(text, &url))
        return text;
    register_secret(url.password, arena);
    bool http = url_is_http(text);
    Text user = http ? TEXT("") : url.user;
    const char *start = arena_format(arena, "%.*s://%.*s%s%.*s", TEXT_ARGUMENTS(url.scheme), TEXT_ARGUMENTS(user),
                                     user.length ? "@" : "", TEXT_ARGUMENTS(url.host));
    if (!http) {
        if (url.password.length)
            add_alias(start, arena_string(arena, (Text){text, (size_t)(url.path.bytes - text)}), arena);
        return arena_format(arena, "%s%s", start, url.path.bytes);
    }
    Buffer path = {0};
    buffer_append(&path, url.path);
    secret_redact(&path);
    const char *shown = arena_format(arena, "%s%s", start, buffer_string(&path));
    buffer_free(&path);
    return strcmp(shown, text) == 0 ? shown : add_alias(shown, text, arena);
}

const char *url_reveal(const char *text, Arena *arena) {
    Url url;
    if (!url_split(text, &url))
        return text;
    Text shown = url_is_http(text) ? text_of(text) : (Text){text, (size_t)(url.path.bytes - text)};
    pthread_mutex_lock(&lock);
    const char *real = find_alias(shown);
    pthread_mutex_unlock(&lock);
    return real ? arena_format(arena, "%s%s", real, text + shown.length) : text;
}
