// The log, on stderr. Safe to call from any thread. Registered secrets never appear in it.
#pragma once

#include "base/base.h"

typedef enum {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
} LogLevel;

typedef enum {
    LOG_TEXT,
    LOG_JSON,
} LogFormat;

// The job and step that a thread's lines belong to. The strings must outlive their use.
typedef struct {
    const char *job;
    const char *step;
} LogContext;

// A member that a JSON line carries beside its message: `text` if that is set, else `number`.
typedef struct {
    const char *name;
    const char *text;
    int64_t number;
} LogField;

void log_configure(LogLevel level, LogFormat format);

// Sets this thread's context and returns the one it replaces.
LogContext log_enter(LogContext context);
LogContext log_context(void);

// `fields` is NULL, or ends with a field that has no name.
void log_write(LogLevel level, const LogField *fields, const char *format, ...) FORMATS(3);

#define log_debug(...) log_write(LOG_DEBUG, NULL, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, NULL, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, NULL, __VA_ARGS__)
#define log_error(...) log_write(LOG_ERROR, NULL, __VA_ARGS__)

// Whether text lines at the info level go to a terminal, which can show a status line.
bool log_is_interactive(void);

// Keeps one line at the bottom of the terminal, below the log. NULL removes it.
void log_status(const char *line);
