#include "component/credentials.h"

#include "base/secret.h"

#include <ctype.h>

void credentials_hide(Text secret) {
    Buffer copy = {0};
    buffer_append(&copy, secret);
    secret_register(buffer_string(&copy));
    buffer_free(&copy);
}

bool credentials_named(Text name) {
    static const char *const words[] = {"password", "passwd",    "passphrase", "secret",    "token",
                                        "apikey",   "accesskey", "privatekey", "signature", "credential"};
    char letters[256];
    size_t length = 0;
    for (size_t i = 0; i < name.length && length + 1 < sizeof letters; i++)
        if (isalpha((unsigned char)name.bytes[i]))
            letters[length++] = (char)tolower((unsigned char)name.bytes[i]);
    letters[length] = '\0';
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(letters, words[i]))
            return true;
    return false;
}

static void hide_in_query(Text query) {
    for (Text value, name; text_split(&query, '&', &value);) {
        if (!text_split(&value, '=', &name))
            continue;
        bool suspect = text_equal(name, TEXT("key")) || text_equal(name, TEXT("sig"));
        if (credentials_named(name) || (suspect && value.length >= CREDENTIALS_SHORTEST))
            credentials_hide(value);
    }
}

void credentials_hide_in_url(Text url) {
    const char *slashes = url.length ? memmem(url.bytes, url.length, "://", 3) : NULL;
    if (!slashes)
        return;
    Text query = {slashes + 3, url.length - (size_t)(slashes + 3 - url.bytes)}, path, authority, user;
    if (!text_split(&query, '?', &path) || !text_split(&path, '/', &authority))
        return;
    hide_in_query(query);
    const char *at = memrchr(authority.bytes, '@', authority.length);
    Text password = {authority.bytes, at ? (size_t)(at - authority.bytes) : 0};
    if (text_split(&password, ':', &user))
        credentials_hide(password);
}
