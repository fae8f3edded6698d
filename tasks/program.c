#include "tasks/program.h"

#include "component/credentials.h"

const Option program_text = {.kind = OPTION_TEXT};

bool program_check(const ProgramSettings *settings, Error *error) {
    const OptionList *arguments = &settings->arguments, *environment = &settings->environment;
    if (!arguments->count)
        return error_set(error, ERROR_USAGE, "exec names no program");
    const char *written = arguments->nodes[0]->text;
    if (arguments->count == 1 && written && strchr(written, ' ') && !memchr(written, '/', strcspn(written, " "))) {
        error_format(error, ERROR_USAGE,
                     "exec takes a list and uses no shell; write [program, argument, ...], or "
                     "[sh, -c, \"a | b\"] for a shell");
        return node_blame(arguments->nodes[0], error);
    }
    for (size_t i = 0; i < environment->count; i++)
        if (!*environment->names[i] || strchr(environment->names[i], '=')) {
            error_format(error, ERROR_USAGE, "a variable is written NAME: value");
            return node_blame(environment->nodes[i], error);
        }
    return true;
}

static const char *item_of(const OptionList *list, size_t index) {
    const char *item = ((const char **)list->items)[index];
    return item ? item : "";
}

bool program_start(const ProgramSettings *settings, const Host *host, ChildSettings streams, Child **child,
                   Error *error) {
    if (!program_check(settings, error))
        return false;
    Strings *arguments = &streams.arguments, *environment = &streams.environment;
    *arguments =
        (Strings){ARENA_ARRAY(host->arena, const char *, settings->arguments.count), settings->arguments.count};
    for (size_t i = 0; i < arguments->count; i++)
        arguments->items[i] = item_of(&settings->arguments, i);
    *environment = (Strings){ARENA_ARRAY(host->arena, const char *, settings->environment.count + 1), 0};
    for (size_t i = 0; i < settings->environment.count; i++) {
        const char *name = settings->environment.names[i], *value = item_of(&settings->environment, i);
        if (credentials_named(text_of(name)) && strlen(value) >= CREDENTIALS_SHORTEST)
            credentials_hide(text_of(value));
        environment->items[environment->count++] = arena_format(host->arena, "%s=%s", name, value);
    }
    // Python would otherwise hold back its replies, since a pipe is no terminal.
    if (streams.piped_input)
        environment->items[environment->count++] = "PYTHONUNBUFFERED=1";
    streams.folder = host->folder;
    return child_start(&streams, host->arena, child, error);
}
