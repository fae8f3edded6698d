#include "tasks/http/rate.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "component/option.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct Rate {
    Rate *next;
    const void *owner;
    int64_t spacing;
    int64_t turn;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Rate *rates;

static bool parse_period(const char *text, int64_t *period, Error *error) {
    static const char *const words[] = {"sec", "second", "min", "minute", "hour", "day"};
    char duration[32];
    int length = (int)strlen(text);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        length = strcmp(text, words[i]) == 0 ? 1 : length;
    snprintf(duration, sizeof duration, "%s%.*s", isdigit((unsigned char)*text) ? "" : "1", length, text);
    return option_parse_duration(duration, period, error);
}

bool rate_find(const void *owner, const char *text, Rate **rate, Error *error) {
    char *end;
    double count = strtod(text, &end);
    int64_t period = SECOND;
    if (!(count >= 0.001) || (*end && (*end != '/' || !parse_period(end + 1, &period, error))))
        return error_set(error, ERROR_USAGE, "rate: \"%s\" is no rate; write one like 10/s or 600/m", text);
    pthread_mutex_lock(&lock);
    for (*rate = rates; *rate && (*rate)->owner != owner;)
        *rate = (*rate)->next;
    if (!*rate) {
        *rate = memory_allocate(sizeof **rate);
        **rate = (Rate){rates, .owner = owner};
        rates = *rate;
    }
    (*rate)->spacing = (int64_t)LESSER((double)period / count, (double)DAY);
    pthread_mutex_unlock(&lock);
    return true;
}

bool rate_wait(Rate *rate, Error *error) {
    if (!rate)
        return true;
    pthread_mutex_lock(&lock);
    int64_t now = clock_steady(), turn = GREATER(now, rate->turn);
    rate->turn = turn + rate->spacing;
    pthread_mutex_unlock(&lock);
    return stop_sleep(turn - now, error);
}
