#include "component/option_value.h"

#include "base/clock.h"
#include "io/place.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    const char *name;
    int64_t factor;
} Unit;

// Sums numbers with units, as in `1h30m`.
static bool parse_amount(const char *text, const Unit *units, int64_t *amount) {
    double total = 0;
    do {
        char *end;
        size_t digits = strspn(text, "0123456789.");
        double number = strtod(text, &end);
        if (!digits || end != text + digits)
            return false;
        text = end + strspn(end, " ");
        size_t length = 0;
        while (isalpha((unsigned char)text[length]))
            length++;
        const Unit *unit = units;
        while (unit->name && (strlen(unit->name) != length || strncasecmp(unit->name, text, length) != 0))
            unit++;
        if (!unit->name && (length || number != 0))
            return false;
        total += number * (double)unit->factor;
        text += length + strspn(text + length, " ");
    } while (*text);
    if (total > 1e18)
        return false;
    *amount = (int64_t)(total + 0.5);
    return true;
}

bool option_parse_duration(const char *text, int64_t *duration, Error *error) {
    static const Unit units[] = {{"ms", MILLISECOND}, {"s", SECOND}, {"m", MINUTE},  {"min", MINUTE},
                                 {"h", HOUR},         {"d", DAY},    {"w", 7 * DAY}, {NULL, 0}};
    return parse_amount(text, units, duration) ||
           error_set(error, ERROR_USAGE, "\"%s\" is not a duration; write it as 500ms, 30s, 5m, 2h or 7d", text);
}

static bool parse_size(const char *text, int64_t *size, Error *error) {
    static const Unit units[] = {{"", 1},          {"b", 1},        {"k", 1 << 10},   {"kb", 1 << 10},
                                 {"kib", 1 << 10}, {"m", 1 << 20},  {"mb", 1 << 20},  {"mib", 1 << 20},
                                 {"g", 1 << 30},   {"gb", 1 << 30}, {"gib", 1 << 30}, {NULL, 0}};
    return parse_amount(text, units, size) ||
           error_set(error, ERROR_USAGE, "\"%s\" is not a size; write it as 512KB, 64MB or 2GB", text);
}

static bool parse_boolean(const char *text, bool *value, Error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return error_set(error, ERROR_USAGE, "\"%s\" is neither true nor false", text);
}

static bool parse_integer(const char *text, int64_t least, int64_t *value, Error *error) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end)
        return error_set(error, ERROR_USAGE, "\"%s\" is not a whole number", text);
    if (errno)
        return error_set(error, ERROR_USAGE, "%s is too large", text);
    return *value >= least || error_set(error, ERROR_USAGE, "%s is too small; the least is %" PRId64, text, least);
}

static bool parse_choice(const char *text, const char *const *choices, int *index, Error *error) {
    Nearest nearest = {.wanted = text};
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
        nearest_offer(&nearest, choices[i]);
    }
    Buffer list = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_format(&list, "%s%s", i ? ", " : "", choices[i]);
    error_format(error, ERROR_USAGE, "\"%s\" is not one of %s", text, buffer_string(&list));
    buffer_free(&list);
    return nearest.best && error_suffix(error, "did you mean \"%s\"?", nearest.best);
}

bool option_store(const Option *option, const char *text, const Host *host, void *member, Error *error) {
    switch (option->kind) {
    case OPTION_BOOLEAN:
        return parse_boolean(text, member, error);
    case OPTION_INTEGER:
        return parse_integer(text, option->least, member, error);
    case OPTION_DURATION:
        return option_parse_duration(text, member, error);
    case OPTION_SIZE:
        return parse_size(text, member, error);
    case OPTION_CHOICE:
        return parse_choice(text, option->choices, member, error);
    case OPTION_TYPE:
        return type_parse(text_of(text), member, error);
    case OPTION_PLACE:
        if (!*text)
            return error_set(error, ERROR_USAGE, "the path is empty");
        *(const char **)member = place_resolve(host->folder, text, host->arena);
        return true;
    default:
        *(const char **)member = text;
        return true;
    }
}

size_t option_member_size(const Option *option) {
    switch (option->kind) {
    case OPTION_TEMPLATE:
    case OPTION_EXPRESSION:
    case OPTION_SQL:
        return sizeof(Snippet);
    case OPTION_BOOLEAN:
        return sizeof(bool);
    case OPTION_INTEGER:
    case OPTION_DURATION:
    case OPTION_SIZE:
        return sizeof(int64_t);
    case OPTION_CHOICE:
        return sizeof(int);
    case OPTION_TYPE:
        return sizeof(Type);
    case OPTION_GROUP:
    case OPTION_INCLUDE:
        return option->size;
    case OPTION_LIST:
    case OPTION_MAP:
        return sizeof(OptionList);
    default:
        return sizeof(void *);
    }
}
