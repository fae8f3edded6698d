#include "config/spring.h"

#include "base/variable.h"
#include "component/credentials.h"
#include "config/environment.h"

#include <ctype.h>
#include <jansson.h>
#include <unistd.h>

// Each is NAME=value, the strongest first.
struct SpringProperties {
    Strings entries;
};

bool spring_names_match(Text a, Text b) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a.length && !isalnum((unsigned char)a.bytes[i]))
            i++;
        while (j < b.length && !isalnum((unsigned char)b.bytes[j]))
            j++;
        if (i == a.length || j == b.length)
            return i == a.length && j == b.length;
        if (tolower((unsigned char)a.bytes[i]) != tolower((unsigned char)b.bytes[j]))
            return false;
    }
}

static void add(Buffer *entries, const char *entry) {
    Text value = text_of(entry), name;
    if (text_split(&value, '=', &name) && credentials_named(name))
        credentials_hide(value);
    credentials_hide_in_url(value);
    BUFFER_PUSH(entries, entry);
}

static void flatten(json_t *object, const char *prefix, Arena *arena, Buffer *entries) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (json_is_object(value))
            flatten(value, arena_format(arena, "%s%s.", prefix, key), arena, entries);
        else if (json_is_integer(value))
            add(entries, arena_format(arena, "%s%s=%" JSON_INTEGER_FORMAT, prefix, key, json_integer_value(value)));
        else if (json_is_string(value) || json_is_boolean(value))
            add(entries, arena_format(arena, "%s%s=%s", prefix, key,
                                      json_is_string(value) ? json_string_value(value)
                                      : json_is_true(value) ? "true"
                                                            : "false"));
    }
}

bool spring_read(Strings arguments, Arena *arena, const SpringProperties **properties, Error *error) {
    const char *text = variable_get("SPRING_APPLICATION_JSON");
    json_t *object = text ? json_loads(text, 0, NULL) : NULL;
    if (text && !json_is_object(object)) {
        json_decref(object);
        return error_set(error, ERROR_USAGE, "SPRING_APPLICATION_JSON is not a JSON object");
    }
    Buffer entries = {0};
    for (size_t i = arguments.count; i--;)
        add(&entries, arguments.items[i] + 2);
    flatten(object, "", arena, &entries);
    json_decref(object);
    for (char **variable = environ; *variable; variable++)
        if (text_starts_with(text_of(*variable), TEXT("SPRING_")))
            add(&entries, *variable);
    SpringProperties *made = ARENA_NEW(arena, SpringProperties);
    made->entries = arena_adopt_strings(arena, &entries);
    *properties = made;
    return true;
}

const char *spring_property(const SpringProperties *properties, const char *name) {
    for (size_t i = 0; i < properties->entries.count; i++) {
        Text value = text_of(properties->entries.items[i]), key;
        if (text_split(&value, '=', &key) && spring_names_match(key, text_of(name)))
            return value.length ? value.bytes : NULL;
    }
    return NULL;
}

Text spring_parameter_value(Text written, Text *identifying) {
    *identifying = (Text){0};
    const char *type = memmem(written.bytes, written.length, ",java.", 6);
    if (!type)
        return written;
    Text rest = {type + 1, written.length - (size_t)(type + 1 - written.bytes)}, class;
    if (!text_split(&rest, ',', &class) || memchr(rest.bytes, ',', rest.length))
        return written;
    const char *last = memrchr(class.bytes, '.', class.length);
    if (last == class.bytes + 4 || last + 1 == class.bytes + class.length || !isupper((unsigned char)last[1]))
        return written;
    if (rest.length)
        *identifying = rest;
    return (Text){written.bytes, (size_t)(type - written.bytes)};
}
