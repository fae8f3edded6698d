#include "cli/help.h"

#include "cli/topics.h"

enum {
    PAGE_WIDTH = 100,
    HELP_COLUMN = 26
};

const ValueGroup help_value_groups[] = {
    {"job", "Everywhere", run_values_of_job},
    {"step", "Within a step, and as `steps.STEP.NAME` in the steps after it", run_values_of_step},
    {"partition", "With `partition:` or `each_file:`", run_values_of_partition},
    {"skip", "In `on_skip`", run_values_of_skip},
    {0},
};

// Appends words, starting new lines at `indent`.
static void wrap(const char *text, size_t indent, Buffer *out) {
    const char *line_end = memrchr(buffer_text(out).bytes, '\n', out->length);
    size_t column = line_end ? (size_t)(out->bytes + out->length - line_end - 1) : out->length;
    bool first = true;
    for (Text rest = text_of(text), word; text_split(&rest, ' ', &word); first = false) {
        if (first ? column + 2 > indent && column : column + 1 + word.length > PAGE_WIDTH) {
            buffer_append_char(out, '\n');
            column = 0;
        }
        size_t spaces = column < indent ? indent - column : column > 0;
        buffer_format(out, "%*s%.*s", (int)spaces, "", TEXT_ARGUMENTS(word));
        column += spaces + word.length;
    }
    buffer_append_char(out, '\n');
}

static void describe_flags(const Flag *flags, Buffer *out) {
    for (; flags && flags->name; flags++) {
        buffer_format(out, "  --%s %s", flags->name, flags->value ? flags->value : "");
        wrap(flags->help, HELP_COLUMN, out);
    }
}

void help_describe_command(const Command *command, Buffer *out) {
    buffer_format(out, "usage: stint %s %s\n\n", command->name, command->usage);
    wrap(command->summary, 0, out);
    buffer_append_char(out, '\n');
    describe_flags(command->flags, out);
    describe_flags(command->uses_database ? command_database_flags : NULL, out);
    describe_flags(command_common_flags, out);
}

static void describe_topic(const Topic *topic, Arena *arena, Buffer *out) {
    wrap(arena_format(arena, "%s: %s", topic->title, topic->summary), 0, out);
    buffer_append(out, text_of(topic->example ? "\n" : ""));
    for (Text rest = text_of(topic->example), line; text_split(&rest, '\n', &line);)
        buffer_format(out, "    %.*s\n", TEXT_ARGUMENTS(line));
    buffer_append_char(out, '\n');
    TopicRows rows = topic_rows(topic, arena);
    for (size_t i = 0; i < rows.count; i++) {
        const Option *option = rows.items[i].option;
        buffer_format(out, "  %s", rows.items[i].key);
        wrap(arena_format(arena, "%s (%s%s%s)", option->help ? option->help : "", rows.items[i].takes,
                          option->required   ? "; required"
                          : option->fallback ? "; default "
                                             : "",
                          option->fallback && !option->required ? option->fallback : ""),
             HELP_COLUMN, out);
    }
}

static void describe_values(Arena *arena, Buffer *out) {
    wrap("Besides parameters, `slot`, `run.id` and what `into:` sets, ${...} and expressions know these values.", 0,
         out);
    for (const ValueGroup *group = help_value_groups; group->prefix; group++) {
        buffer_format(out, "\n%s:\n", group->where);
        for (const RunValue *value = group->values; value->name; value++) {
            buffer_format(out, "  %s.%s", group->prefix, value->name);
            wrap(arena_format(arena, "%s (%s)", value->help, type_kind_name(value->type)), HELP_COLUMN, out);
        }
    }
}

static void describe_all(Topics topics, Buffer *out) {
    buffer_format(out,
                  "usage: stint [COMMAND] [ARGUMENT]...\n\nRuns batch jobs. Without a command, it is `stint run`.\n\n");
    for (const Command *const *command = commands; *command; command++) {
        buffer_format(out, "  %s", (*command)->name);
        wrap((*command)->summary, 12, out);
    }
    buffer_format(out, "\n`stint help TOPIC` describes a command, `values`, or one of these:\n");
    for (size_t i = 0, first = 0; i < topics.count; i++) {
        if (!i || strcmp(topics.items[i].section, topics.items[first].section) != 0)
            buffer_format(out, "\n  %-11s", topics.items[first = i].section);
        size_t earlier = first;
        while (strcmp(topics.items[earlier].name, topics.items[i].name) != 0)
            earlier++;
        if (earlier == i)
            buffer_format(out, " %s", topics.items[i].name);
    }
    buffer_append_char(out, '\n');
}

static void separate(Buffer *out) {
    buffer_append(out, text_of(out->length ? "\n" : ""));
}

// Everything of that name: `exec` is a command, a processor and a tasklet. Failing that, the parts of a job file that
// have such a key.
static void describe_named(Topics topics, Nearest *nearest, Arena *arena, Buffer *out) {
    for (const Command *const *command = commands; *command; command++) {
        nearest_offer(nearest, (*command)->name);
        if (strcmp((*command)->name, nearest->wanted) == 0)
            help_describe_command(*command, out);
    }
    nearest_offer(nearest, "values");
    if (strcmp(nearest->wanted, "values") == 0)
        describe_values(arena, out);
    for (size_t i = 0; i < topics.count; i++) {
        nearest_offer(nearest, topics.items[i].name);
        if (strcmp(topics.items[i].name, nearest->wanted) == 0) {
            separate(out);
            describe_topic(&topics.items[i], arena, out);
        }
    }
    for (size_t i = 0; i < topics.count && !out->length && topics.items[i].section == topics.items[0].section; i++)
        for (const Option *const *table = topics.items[i].tables; *table && !out->length; table++)
            if (options_find(*table, nearest->wanted))
                describe_topic(&topics.items[i], arena, out);
}

static int run(const Invocation *invocation) {
    Topics topics = topics_list(invocation->registry, invocation->arena);
    Nearest nearest = {.wanted = invocation->words.count ? invocation->words.items[0] : NULL};
    Buffer out = {0};
    if (invocation_flag(invocation, "markdown"))
        help_write_reference(invocation->registry, invocation->arena, &out);
    else if (nearest.wanted)
        describe_named(topics, &nearest, invocation->arena, &out);
    else
        describe_all(topics, &out);
    return out.length ? command_print(&out) : command_unknown("topic", &nearest, "`stint help` lists the topics");
}

const Command help_command = {
    .name = "help",
    .usage = "[TOPIC]",
    .summary = "Describes a command, a component or a part of the job file.",
    .flags = (const Flag[]){{"markdown", NULL, "Prints the whole reference page."}, {0}},
    .most_words = 1,
    .run = run,
};
