#include "config/bindings.h"

#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    DEEPEST_CREDENTIAL = 16
};

// The platforms allow one megabyte.
#define LARGEST_FILE (4 * MIB)

static void add_credential(Buffer *credentials, const char *key, const char *value) {
    Credential credential = {key, value};
    BUFFER_PUSH(credentials, credential);
}

static void flatten(json_t *value, const char *path, unsigned depth, Arena *arena, Buffer *credentials) {
    const char *key, *dot = *path ? "." : "";
    size_t index;
    json_t *member;
    if (depth > DEEPEST_CREDENTIAL)
        return;
    json_object_foreach(value, key, member)
        flatten(member, arena_format(arena, "%s%s%s", path, dot, key), depth + 1, arena, credentials);
    json_array_foreach(value, index, member)
        flatten(member, arena_format(arena, "%s%s%zu", path, dot, index), depth + 1, arena, credentials);
    if (json_is_string(value))
        add_credential(credentials, path, arena_string(arena, text_of(json_string_value(value))));
    else if (json_is_integer(value))
        add_credential(credentials, path, arena_format(arena, "%lld", json_integer_value(value)));
    else if (json_is_real(value))
        add_credential(credentials, path, arena_format(arena, "%.15g", json_real_value(value)));
    else if (json_is_boolean(value))
        add_credential(credentials, path, json_is_true(value) ? "true" : "false");
}

static Strings read_tags(const json_t *list, Arena *arena) {
    Strings tags = {ARENA_ARRAY(arena, const char *, json_array_size(list)), json_array_size(list)};
    for (size_t i = 0; i < tags.count; i++)
        tags.items[i] = arena_string(arena, text_of(json_string_value(json_array_get(list, i))));
    return tags;
}

static void adopt_credentials(Service *service, Buffer *credentials, Arena *arena) {
    service->credential_count = BUFFER_COUNT(credentials, Credential);
    service->credentials = arena_adopt(arena, credentials);
}

static bool read_json_binding(const json_t *binding, const char *label, Arena *arena, Buffer *services, Error *error) {
    if (!json_is_object(binding))
        return error_set(error, ERROR_USAGE, "a binding of \"%s\" is not an object", label);
    const char *name = json_string_value(json_object_get(binding, "name"));
    if (!name)
        name = json_string_value(json_object_get(binding, "instance_name"));
    Service service = {.name = arena_string(arena, text_of(name ? name : label)),
                       .label = arena_string(arena, text_of(label)),
                       .tags = read_tags(json_object_get(binding, "tags"), arena)};
    json_t *given = json_object_get(binding, "credentials");
    if (given && !json_is_null(given) && !json_is_object(given))
        return error_set(error, ERROR_USAGE, "service \"%s\": key \"credentials\" is not an object", service.name);
    Buffer credentials = {0};
    if (given)
        flatten(given, "", 0, arena, &credentials);
    adopt_credentials(&service, &credentials, arena);
    BUFFER_PUSH(services, service);
    return true;
}

static bool read_offerings(json_t *offerings, Arena *arena, Buffer *services, Error *error) {
    const char *label;
    json_t *bindings;
    if (!json_is_object(offerings))
        return error_set(error, ERROR_USAGE, "expected an object that maps labels to lists of bindings");
    json_object_foreach(offerings, label, bindings) {
        if (!json_is_array(bindings))
            return error_set(error, ERROR_USAGE, "\"%s\" is not a list of bindings", label);
        for (size_t i = 0; i < json_array_size(bindings); i++)
            if (!read_json_binding(json_array_get(bindings, i), label, arena, services, error))
                return false;
    }
    return true;
}

static bool read_json(Text text, Arena *arena, Buffer *services, Error *error) {
    json_error_t fault;
    json_t *offerings = json_loadb(text.bytes, text.length, JSON_REJECT_DUPLICATES, &fault);
    if (!offerings) // The library's message would quote the text near the fault.
        return error_set(error, ERROR_USAGE, "%s at line %d, column %d",
                         json_error_code(&fault) == json_error_duplicate_key ? "a repeated key" : "not valid JSON",
                         fault.line, fault.column);
    bool read = read_offerings(offerings, arena, services, error);
    json_decref(offerings);
    return read;
}

static bool cannot_read(const char *path, Error *error) {
    return error_set(error, ERROR_USAGE, "cannot read %s: %s", path, strerror(errno));
}

// Without the byte order mark and the last line end that editors and `echo` add.
static bool read_file(const char *path, Arena *arena, Text *text, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return cannot_read(path, error);
    Buffer contents = {0};
    while (!feof(file) && !ferror(file) && contents.length <= LARGEST_FILE)
        contents.length += fread(buffer_reserve(&contents, 4 * KIB), 1, 4 * KIB, file);
    bool read = !ferror(file) || cannot_read(path, error);
    fclose(file);
    bool fits = contents.length <= LARGEST_FILE;
    contents.length -= text_ends_with(buffer_text(&contents), TEXT("\n"));
    contents.length -= text_ends_with(buffer_text(&contents), TEXT("\r"));
    size_t mark = text_starts_with(buffer_text(&contents), TEXT("\xEF\xBB\xBF")) ? 3 : 0;
    text->length = contents.length - mark;
    text->bytes = (const char *)arena_adopt(arena, &contents) + mark;
    return read && (fits || error_set(error, ERROR_USAGE, "%s is larger than 4 MB", path));
}

// Kubernetes keeps its own entries, such as ..data, beside the keys.
static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool list_folder(const char *path, Arena *arena, Strings *names, Error *error) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0)
        return cannot_read(path, error);
    *names = (Strings){ARENA_ARRAY(arena, const char *, (size_t)count), (size_t)count};
    for (int i = 0; i < count; i++) {
        names->items[i] = arena_string(arena, text_of(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool has_file(const char *folder, const char *name, Arena *arena) {
    struct stat status;
    return stat(arena_format(arena, "%s/%s", folder, name), &status) == 0 && S_ISREG(status.st_mode);
}

static void add_entry(const char *key, Text value, Arena *arena, Service *service, Buffer *credentials) {
    json_t *nested = json_loadb(value.bytes, value.length, 0, NULL); // Only an object or a list parses.
    if (strcmp(key, "type") == 0)
        service->label = value.bytes;
    if (strcmp(key, "tags") == 0)
        service->tags = read_tags(nested, arena);
    add_credential(credentials, key, value.bytes);
    if (nested)
        flatten(nested, key, 0, arena, credentials);
    json_decref(nested);
}

static bool read_binding_folder(const char *folder, Arena *arena, Service *service, Error *error) {
    Strings keys;
    if (!list_folder(folder, arena, &keys, error))
        return false;
    // Cloud Foundry writes the binding's own name over a credential called `name`.
    bool name_is_lost = has_file(folder, "label", arena) || has_file(folder, "binding-guid", arena);
    Buffer credentials = {0};
    bool read = true;
    for (size_t i = 0; read && i < keys.count; i++) {
        const char *key = keys.items[i];
        if (!has_file(folder, key, arena) || (name_is_lost && strcmp(key, "name") == 0))
            continue;
        Text value;
        read = read_file(arena_format(arena, "%s/%s", folder, key), arena, &value, error);
        if (read)
            add_entry(key, value, arena, service, &credentials);
    }
    adopt_credentials(service, &credentials, arena);
    return read;
}

static bool read_root(const char *root, Arena *arena, Buffer *services, Error *error) {
    Strings names;
    struct stat status;
    if (stat(root, &status) != 0 && errno == ENOENT)
        return true; // Images set the variable whether or not anything is bound.
    if (!list_folder(root, arena, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const char *folder = arena_format(arena, "%s/%s", root, names.items[i]);
        Service service = {.name = names.items[i], .label = ""};
        if (stat(arena_format(arena, "%s/type", folder), &status) != 0 && errno != EACCES)
            continue;
        if (!read_binding_folder(folder, arena, &service, error))
            return error_prefix(error, "service \"%s\"", service.name);
        BUFFER_PUSH(services, service);
    }
    return true;
}

static bool read_sources(BindingSources sources, Arena *arena, Buffer *services, Error *error) {
    Text text;
    if (sources.json && !read_json(text_of(sources.json), arena, services, error))
        return error_prefix(error, "VCAP_SERVICES");
    if (sources.file && !services->length &&
        !(read_file(sources.file, arena, &text, error) && read_json(text, arena, services, error)))
        return error_prefix(error, "VCAP_SERVICES_FILE_PATH");
    // Some platforms offer the same bindings in two ways, so only the first way that has any counts.
    if (sources.folder && !services->length && !read_root(sources.folder, arena, services, error))
        return error_prefix(error, "SERVICE_BINDING_ROOT");
    return true;
}

bool bindings_read(BindingSources sources, Arena *arena, Services *services, Error *error) {
    Buffer found = {0};
    bool read = read_sources(sources, arena, &found, error);
    services->count = BUFFER_COUNT(&found, Service);
    services->items = arena_adopt(arena, &found);
    return read;
}
