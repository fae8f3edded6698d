#include "data/schema.h"

#include <utf8proc.h>

// The next character that counts in a name, in lower case; 0 at the end.
static int32_t next_character(const char **name) {
    for (;;) {
        int32_t character = (uint8_t) * *name;
        if (character < 0x80) {
            *name += character != 0;
            if (character != ' ' && character != '_')
                return character >= 'A' && character <= 'Z' ? character | 0x20 : character;
            continue;
        }
        utf8proc_ssize_t width =
            utf8proc_iterate((const uint8_t *)*name, (utf8proc_ssize_t)strnlen(*name, 4), &character);
        if (width < 1)
            return -(uint8_t) * (*name)++;
        *name += width;
        if (utf8proc_category(character) != UTF8PROC_CATEGORY_ZS)
            return utf8proc_tolower(character);
    }
}

bool schema_names_match(const char *a, const char *b) {
    for (;;) {
        int32_t character = next_character(&a);
        if (character != next_character(&b))
            return false;
        if (!character)
            return true;
    }
}

size_t schema_find(const Schema *schema, const char *name) {
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->fields[i].name, name) == 0)
            return i;
    size_t found = SCHEMA_NO_FIELD;
    for (size_t i = 0; i < schema->count; i++)
        if (schema_names_match(schema->fields[i].name, name))
            found = found == SCHEMA_NO_FIELD ? i : SCHEMA_AMBIGUOUS;
    return found;
}

// Adds the names of the fields that match `name`, or of all if it is NULL.
static bool suffix_names(const Schema *schema, const char *name, const char *lead, Error *error) {
    Buffer list = {0};
    for (size_t i = 0; i < schema->count; i++) {
        if (name && !schema_names_match(schema->fields[i].name, name))
            continue;
        if (list.length > 400) {
            buffer_append(&list, TEXT(" and more"));
            break;
        }
        buffer_format(&list, "%s\"%s\"", list.length ? ", " : "", schema->fields[i].name);
    }
    if (list.length)
        error_suffix(error, "%s %s", lead, buffer_string(&list));
    buffer_free(&list);
    return false;
}

bool schema_misfit(Error *error) {
    memcpy(error->code, SCHEMA_CODE_MISFIT, sizeof error->code);
    return false;
}

bool schema_require(const Schema *schema, const char *name, size_t *index, Error *error) {
    *index = schema_find(schema, name);
    if (*index < schema->count)
        return true;
    if (*index == SCHEMA_AMBIGUOUS) {
        error_set(error, ERROR_USAGE, "\"%s\" matches several fields", name);
        schema_misfit(error);
        return suffix_names(schema, name, "write exactly one of", error);
    }
    Nearest nearest = {.wanted = name};
    for (size_t i = 0; i < schema->count; i++)
        nearest_offer(&nearest, schema->fields[i].name);
    error_set(error, ERROR_USAGE, "there is no field \"%s\"", name);
    schema_misfit(error);
    if (nearest.best)
        return error_suffix(error, "did you mean \"%s\"?", nearest.best);
    return suffix_names(schema, NULL, "the fields are", error);
}
