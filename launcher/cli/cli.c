#include "cli/cli.h"

#include "cli/help.h"
#include "config/environment.h"

static const Command *find(const char *name, Nearest *nearest) {
    for (const Command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        nearest_offer(nearest, (*command)->name);
    }
    return NULL;
}

// Without a command's name, as when a platform appends arguments to the program's, the command is `run`.
static bool choose_command(Strings *arguments, const Command **command, Error *error) {
    const char *first = arguments->count ? arguments->items[0] : "-";
    bool asks_help = strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0;
    bool named = asks_help || (first[0] != '-' && !strpbrk(first, "=/."));
    Nearest nearest = {.wanted = first};
    *command = find(asks_help ? "help" : named ? first : "run", &nearest);
    if (named)
        *arguments = (Strings){arguments->items + 1, arguments->count - 1};
    if (*command)
        return true;
    if (nearest.best)
        return error_set(error, ERROR_USAGE, "unknown command \"%s\"; did you mean \"%s\"?", first, nearest.best);
    return error_set(error, ERROR_USAGE, "unknown command \"%s\"; `stint help` lists the commands", first);
}

static int dispatch(Invocation *invocation, Strings arguments) {
    Buffer out = {0};
    Error error, log_error;
    if (arguments.count &&
        (strcmp(arguments.items[0], "--version") == 0 || strcmp(arguments.items[0], "version") == 0)) {
        buffer_format(&out, "stint %s\n", STINT_VERSION);
        return command_print(&out);
    }
    bool parsed =
        choose_command(&arguments, &invocation->command, &error) && invocation_parse(invocation, arguments, &error);
    if (!environment_configure_log(invocation_flag(invocation, "log-level"), invocation_flag(invocation, "log-format"),
                                   &log_error))
        return command_fail(&log_error);
    if (!parsed)
        return command_fail(&error);
    if (!invocation_flag(invocation, "help"))
        return invocation->command->run(invocation);
    help_describe_command(invocation->command, &out);
    return command_print(&out);
}

int cli_main(Registry registry, int count, char **arguments) {
    Arena arena = {0};
    Invocation invocation = {.registry = registry, .arena = &arena};
    int code = dispatch(&invocation, (Strings){(const char **)arguments + 1, (size_t)GREATER(count - 1, 0)});
    arena_free(&arena);
    return code;
}
