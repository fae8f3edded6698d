#include "cli/command.h"

#include "base/log.h"
#include "component/option_value.h"
#include "engine/engine.h"

#include <ctype.h>
#include <stdio.h>

const Flag command_common_flags[] = {
    {"log-level", "LEVEL", "debug, info, warn or error (STINT_LOG_LEVEL)."},
    {"log-format", "FORMAT", "text or json (STINT_LOG_FORMAT)."},
    {"help", NULL, "Describes the command."},
    {0},
};

const Flag command_database_flags[] = {
    {"file", "PATH", "The job file or folder (STINT_FILE)."},
    {"database", "URL", "The connection `default` (STINT_DATABASE_URL)."},
    {"repository", "URL", "Where metadata goes, if not to `default` (STINT_REPOSITORY_URL)."},
    {"service", "NAME", "The bound database to use, of several (STINT_SERVICE)."},
    {0},
};

typedef struct {
    Buffer words, parameters, flags, properties;
} Sorted;

static bool find_flag(const Command *command, const char *name, const Flag **found, Error *error) {
    const Flag *tables[] = {command->flags, command->uses_database ? command_database_flags : NULL,
                            command_common_flags};
    Nearest nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (*found = tables[i]; *found && (*found)->name; ++*found) {
            if (strcmp((*found)->name, name) == 0)
                return true;
            nearest_offer(&nearest, (*found)->name);
        }
    }
    if (nearest.best)
        return error_set(error, ERROR_USAGE, "unknown flag --%s; did you mean --%s?", name, nearest.best);
    return error_set(error, ERROR_USAGE, "unknown flag --%s; %ssee `stint help %s`", name,
                     command->takes_parameters ? "a parameter is written name=value; " : "", command->name);
}

// Advances `*at` past a value that is an argument of its own.
static bool sort_flag(const Invocation *invocation, Strings arguments, size_t *at, Sorted *sorted, Error *error) {
    const char *argument = strcmp(arguments.items[*at], "-h") == 0 ? "--help" : arguments.items[*at];
    const char *start = argument + strspn(argument, "-"), *equals = strchr(start, '=');
    const char *name = arena_string(invocation->arena, (Text){start, strcspn(start, "=")});
    // Data Flow passes properties for applications of every kind.
    if (invocation->command->uses_database && start == argument + 2 && strchr(name, '.')) {
        BUFFER_PUSH(&sorted->properties, argument);
        return true;
    }
    const Flag *flag;
    if (!find_flag(invocation->command, name, &flag, error))
        return false;
    const char *value = equals ? equals + 1 : NULL;
    if (!flag->value && value)
        return error_set(error, ERROR_USAGE, "--%s takes no value", name);
    if (flag->value && !value && *at + 1 < arguments.count &&
        !text_starts_with(text_of(arguments.items[*at + 1]), TEXT("--")))
        value = arguments.items[++*at];
    if (flag->value && (!value || !*value))
        return error_set(error, ERROR_USAGE, "--%s needs a value: --%s %s", name, name, flag->value);
    const char *plain = arena_format(invocation->arena, "--%s%s%s", name, value ? "=" : "", value ? value : "");
    BUFFER_PUSH(&sorted->flags, plain);
    return true;
}

// A path such as dt=2024/stint.yml needs ./ before it.
static bool is_parameter(const char *word) {
    size_t length = strcspn(word, "=/");
    return length && word[length] == '=';
}

bool invocation_parse(Invocation *invocation, Strings arguments, Error *error) {
    const Command *command = invocation->command;
    Sorted sorted = {0};
    bool good = true, flags_ended = false;
    for (size_t i = 0; good && i < arguments.count; i++) {
        const char *argument = arguments.items[i];
        if (!flags_ended && strcmp(argument, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && argument[0] == '-' && argument[1] && !isdigit((unsigned char)argument[1])) {
            good = sort_flag(invocation, arguments, &i, &sorted, error);
        } else {
            BUFFER_PUSH(command->takes_parameters && is_parameter(argument) ? &sorted.parameters : &sorted.words,
                        argument);
            flags_ended |= command->takes_program;
        }
    }
    invocation->words = arena_adopt_strings(invocation->arena, &sorted.words);
    invocation->parameters = arena_adopt_strings(invocation->arena, &sorted.parameters);
    invocation->flags = arena_adopt_strings(invocation->arena, &sorted.flags);
    invocation->properties = arena_adopt_strings(invocation->arena, &sorted.properties);
    if (!good || invocation_flag(invocation, "help"))
        return good;
    // The words are not quoted back: one may be the second half of a secret with a space in it.
    size_t count = invocation->words.count;
    return (count >= command->least_words && count <= command->most_words) ||
           error_set(error, ERROR_USAGE, "too %s arguments; usage: stint %s %s",
                     count < command->least_words ? "few" : "many", command->name, command->usage);
}

static const char *flag_value(const char *flag, const char *name) {
    size_t length = strlen(name);
    if (strncmp(flag + 2, name, length) != 0)
        return NULL;
    const char *rest = flag + 2 + length;
    return *rest == '=' ? rest + 1 : *rest ? NULL : "";
}

const char *invocation_flag(const Invocation *invocation, const char *name) {
    const char *value = NULL;
    for (size_t i = invocation->flags.count; i-- && !value;)
        value = flag_value(invocation->flags.items[i], name);
    return value;
}

void command_split_list(const char *text, Arena *arena, Buffer *items) {
    for (Text rest = text_of(text), part; text_split(&rest, ',', &part);) {
        const char *item = arena_string(arena, text_trim(part));
        if (*item)
            BUFFER_PUSH(items, item);
    }
}

Strings invocation_list(const Invocation *invocation, const char *name) {
    Buffer items = {0};
    for (size_t i = 0; i < invocation->flags.count; i++)
        command_split_list(flag_value(invocation->flags.items[i], name), invocation->arena, &items);
    return arena_adopt_strings(invocation->arena, &items);
}

bool invocation_number(const Invocation *invocation, const char *name, OptionKind kind, int64_t *value, Error *error) {
    const char *text = invocation_flag(invocation, name);
    return !text || option_store(&(Option){.kind = kind, .least = 1}, text, NULL, value, error) ||
           error_prefix(error, "--%s", name);
}

int command_fail(const Error *error) {
    log_error("%s", error->message);
    return engine_exit_code(error);
}

int command_unknown(const char *what, const Nearest *nearest, const char *advice) {
    if (nearest->best)
        log_error("unknown %s \"%s\"; did you mean \"%s\"?", what, nearest->wanted, nearest->best);
    else
        log_error("unknown %s \"%s\"; %s", what, nearest->wanted, advice);
    return EXIT_USAGE;
}

bool command_write(Buffer *out, Error *error) {
    Text text = buffer_text(out);
    out->length = 0;
    return (fwrite(text.bytes, 1, text.length, stdout) == text.length && fflush(stdout) == 0) ||
           error_set_errno(error, "cannot write to stdout");
}

int command_print(Buffer *out) {
    Error error;
    bool written = command_write(out, &error);
    buffer_free(out);
    return written ? 0 : command_fail(&error);
}
