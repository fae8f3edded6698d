#include "cli/help.h"
#include "cli/topics.h"

// An option that several components include is described under the first.
typedef struct {
    const Option *option;
    const Topic *topic;
} Described;

static void write_cell(const char *text, Buffer *out) {
    buffer_append(out, TEXT("| "));
    for (; text && *text; text++) {
        if (*text == '|')
            buffer_append_char(out, '\\');
        buffer_append_char(out, *text);
    }
    buffer_append_char(out, ' ');
}

static void write_flags(const Flag *flags, Buffer *out) {
    if (!flags || !flags->name)
        return;
    buffer_format(out, "\n| Flag | Meaning |\n|---|---|\n");
    for (; flags->name; flags++) {
        buffer_format(out, "| `--%s%s%s` ", flags->name, flags->value ? " " : "", flags->value ? flags->value : "");
        write_cell(flags->help, out);
        buffer_append(out, TEXT("|\n"));
    }
}

static void write_commands(Buffer *out) {
    buffer_format(out, "\n## Commands\n\nEvery command takes these flags.\n");
    write_flags(command_common_flags, out);
    buffer_format(out, "\nThose that read a job file or the repository also take these.\n");
    write_flags(command_database_flags, out);
    for (const Command *const *command = commands; *command; command++) {
        buffer_format(out, "\n### stint %s\n\n`stint %s %s`\n\n%s\n", (*command)->name, (*command)->name,
                      (*command)->usage, (*command)->summary);
        write_flags((*command)->flags, out);
    }
}

static void write_values(Buffer *out) {
    buffer_format(out,
                  "\n## Values\n\nBesides parameters, `slot`, `run.id` and what `into:` sets, `${...}` and expressions "
                  "know these values.\n");
    for (const ValueGroup *group = help_value_groups; group->prefix; group++) {
        buffer_format(out, "\n%s:\n\n| Name | Type | Meaning |\n|---|---|---|\n", group->where);
        for (const RunValue *value = group->values; value->name; value++)
            buffer_format(out, "| `%s.%s` | %s | %s |\n", group->prefix, value->name, type_kind_name(value->type),
                          value->help);
    }
}

static void write_row(const TopicRow *row, Buffer *out) {
    const Option *option = row->option;
    buffer_format(out, "| `%s` ", row->key);
    write_cell(row->takes, out);
    if (option->fallback)
        buffer_format(out, "| `%s` ", option->fallback);
    else
        write_cell(option->required ? "required" : "", out);
    write_cell(option->help, out);
    buffer_append(out, TEXT("|\n"));
}

static const Topic *described_under(const Buffer *described, const Option *option) {
    for (size_t i = 0; i < BUFFER_COUNT(described, Described); i++)
        if (BUFFER_ITEMS(described, Described)[i].option == option)
            return BUFFER_ITEMS(described, Described)[i].topic;
    return NULL;
}

static void write_link(const Topic *topic, Buffer *out) {
    buffer_format(out, ", as for the [%s](#", topic->title);
    for (const char *at = topic->title; *at; at++)
        buffer_append_char(out, (char)(*at == ' ' ? '-' : *at));
    buffer_append(out, TEXT(").\n"));
}

static void write_topic(const Topic *topic, Buffer *described, Arena *arena, Buffer *out) {
    buffer_format(out, "\n### %s\n\n%s\n", topic->title, topic->summary);
    if (topic->example)
        buffer_format(out, "\n```yaml\n%.*s\n```\n", TEXT_ARGUMENTS(text_trim(text_of(topic->example))));
    buffer_format(out, "\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n");
    TopicRows rows = topic_rows(topic, arena);
    Buffer shared = {0};
    const Topic *source = NULL;
    for (size_t i = 0; i < rows.count; i++) {
        const Topic *earlier = described_under(described, rows.items[i].option);
        if (!earlier)
            BUFFER_PUSH(described, ((Described){rows.items[i].option, topic}));
        if (!earlier || earlier == topic) {
            write_row(&rows.items[i], out);
            continue;
        }
        if (source && source != earlier)
            write_link(source, &shared);
        buffer_format(&shared, "%s`%s`", source == earlier ? ", " : "\nAlso ", rows.items[i].key);
        source = earlier;
    }
    if (source)
        write_link(source, &shared);
    buffer_append(out, buffer_text(&shared));
    buffer_free(&shared);
}

void help_write_reference(Registry registry, Arena *arena, Buffer *out) {
    buffer_format(
        out, "# Reference\n\nEvery command, key and component. `stint help --markdown` writes this page from the "
             "tables that check\na job file. A mapping with members may be written as its first member's value alone, "
             "and a list of one\nitem needs no brackets.\n");
    write_commands(out);
    Topics topics = topics_list(registry, arena);
    Buffer described = {0};
    for (size_t i = 0; i < topics.count; i++) {
        if (!i || strcmp(topics.items[i].section, topics.items[i - 1].section) != 0)
            buffer_format(out, "\n## %s\n", topics.items[i].section);
        write_topic(&topics.items[i], &described, arena, out);
    }
    buffer_free(&described);
    write_values(out);
}
