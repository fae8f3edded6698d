#include "base/log.h"

#include "base/clock.h"
#include "base/secret.h"

#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static LogLevel least_level = LOG_INFO;
static LogFormat line_format = LOG_TEXT;
static _Thread_local LogContext thread_context;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer status;

void log_configure(LogLevel level, LogFormat format) {
    least_level = level;
    line_format = format;
}

LogContext log_enter(LogContext context) {
    LogContext before = thread_context;
    thread_context = context;
    return before;
}

LogContext log_context(void) {
    return thread_context;
}

static void format_time(char text[32]) {
    int64_t now = clock_now();
    time_t seconds = now / SECOND + EPOCH_UNIX_SECONDS;
    struct tm parts;
    size_t length = strftime(text, 32, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(text + length, 32 - length, ".%03dZ", (int)(now % SECOND / MILLISECOND));
}

static void format_json(Buffer *line, const char *time, LogLevel level, const LogField *fields, const char *message) {
    json_t *object = json_pack("{ss ss ss* ss* ss}", "time", time, "level", level_names[level], "job",
                               thread_context.job, "step", thread_context.step, "message", message);
    for (; fields && fields->name; fields++)
        json_object_set_new(object, fields->name,
                            fields->text ? json_string(fields->text) : json_integer(fields->number));
    char *dump = json_dumps(object, JSON_COMPACT);
    buffer_append(line, text_of(dump));
    free(dump);
    json_decref(object);
}

// Later lines of a message are indented, so that no value can pass for a log line of its own.
static void format_text(Buffer *line, const char *time, LogLevel level, Text message) {
    buffer_format(line, "%s %-5s ", time, level_names[level]);
    if (thread_context.job)
        buffer_format(line, "%s%s%s: ", thread_context.job, thread_context.step ? "/" : "",
                      thread_context.step ? thread_context.step : "");
    Text part;
    for (const char *indent = ""; text_split(&message, '\n', &part); indent = "\n    ")
        buffer_format(line, "%s%.*s", indent, TEXT_ARGUMENTS(part));
}

void log_write(LogLevel level, const LogField *fields, const char *format, ...) {
    if (level < least_level)
        return;
    Buffer raw = {0}, message = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&raw, format, arguments);
    va_end(arguments);
    secret_redact(&raw);
    buffer_append_printable(&message, buffer_text(&raw));
    char time[32];
    format_time(time);
    if (line_format == LOG_JSON)
        format_json(&line, time, level, fields, buffer_string(&message));
    else
        format_text(&line, time, level, buffer_text(&message));
    pthread_mutex_lock(&lock);
    fprintf(stderr, "%s%s\n%.*s", status.length ? ERASE_LINE : "", buffer_string(&line),
            TEXT_ARGUMENTS(buffer_text(&status)));
    pthread_mutex_unlock(&lock);
    buffer_free(&raw);
    buffer_free(&message);
    buffer_free(&line);
}

bool log_is_interactive(void) {
    return line_format == LOG_TEXT && least_level <= LOG_INFO && isatty(STDERR_FILENO);
}

void log_status(const char *line) {
    pthread_mutex_lock(&lock);
    if (line || status.length)
        fprintf(stderr, ERASE_LINE "%s", line ? line : "");
    buffer_free(&status);
    buffer_append(&status, text_of(line));
    pthread_mutex_unlock(&lock);
}
