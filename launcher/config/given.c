#include "config/given.h"

#include "base/secret.h"
#include "base/variable.h"
#include "component/credentials.h"
#include "config/environment.h"
#include "config/spring.h"
#include "engine/job_run.h"

#include <jansson.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "STINT_PARAM_"

typedef struct {
    const Plan *plan;
    bool *runs; // For each job of the plan.
    Problems *problems;
    Arena *arena;
    Buffer given;
} Gatherer;

static void mark_steps(const Gatherer *gatherer, const StepPlan *steps, size_t count);

static void mark_job(const Gatherer *gatherer, const JobPlan *job) {
    if (!job || gatherer->runs[job - gatherer->plan->jobs])
        return;
    gatherer->runs[job - gatherer->plan->jobs] = true;
    mark_steps(gatherer, job->steps, job->step_count);
}

static void mark_steps(const Gatherer *gatherer, const StepPlan *steps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        mark_job(gatherer, steps[i].job);
        mark_steps(gatherer, steps[i].branches, steps[i].branch_count);
    }
}

// A variable's name is matched loosely, since shells allow neither dots nor, by custom, small letters.
static void add(Gatherer *gatherer, GivenParameter given, bool is_argument, bool loosely) {
    Nearest nearest = {.wanted = given.name};
    Buffer declared = {0};
    bool found = strcmp(given.name, PARAMETER_RUN_ID) == 0;
    if (found)
        BUFFER_PUSH(&gatherer->given, given);
    credentials_hide_in_url(text_of(given.text));
    for (size_t i = 0; i < gatherer->plan->job_count; i++) {
        const JobPlan *job = &gatherer->plan->jobs[i];
        for (size_t j = 0; j < job->parameter_count && (gatherer->runs[i] || !is_argument); j++) {
            given.name = job->parameters[j].name;
            if (loosely ? !spring_names_match(text_of(given.name), text_of(nearest.wanted))
                        : strcmp(given.name, nearest.wanted) != 0) {
                nearest_offer(&nearest, given.name);
                buffer_format(&declared, "%s%s", declared.length ? ", " : "the parameters are ", given.name);
                continue;
            }
            found = true;
            if (job->parameters[j].secret)
                secret_register(given.text);
            BUFFER_PUSH(&gatherer->given, given);
        }
    }
    if (!found)
        problems_unknown(gatherer->problems, NULL,
                         is_argument ? "parameter" : arena_format(gatherer->arena, "parameter in %s:", given.source),
                         &nearest,
                         declared.length ? buffer_string(&declared) : "a job declares its parameters under params:");
    buffer_free(&declared);
}

// Data Flow's restart hands back every recorded parameter, with those that stint added. An unfinished slot is resumed
// without being named.
static bool take_added(Launch *launch, GivenParameter given) {
    if (strcmp(given.name, PARAMETER_RUN_KEY) == 0)
        launch->run_key = given.text;
    else if (strcmp(given.name, PARAMETER_AGAIN) == 0)
        launch->again = given.text;
    else
        return strcmp(given.name, PARAMETER_SLOT) == 0;
    return true;
}

static void add_argument(Gatherer *gatherer, const char *argument, Launch *launch) {
    Text value = text_of(argument), name = {0}, identifying;
    text_split(&value, '=', &name);
    value = spring_parameter_value(value, &identifying);
    GivenParameter given = {.name = arena_string(gatherer->arena, name),
                            .text = arena_string(gatherer->arena, value),
                            .source = "argument",
                            .sets_identifying = identifying.bytes != NULL,
                            .identifying = identifying.bytes && strcasecmp(identifying.bytes, "true") == 0};
    bool has_java_type = value.bytes[value.length] == ',';
    if (has_java_type && take_added(launch, given))
        return;
    Launch earlier = {.given = BUFFER_ITEMS(&gatherer->given, GivenParameter),
                      .given_count = BUFFER_COUNT(&gatherer->given, GivenParameter)};
    const GivenParameter *same = launch_given(&earlier, given.name);
    if (same && strcmp(same->text, given.text) != 0)
        problems_format(gatherer->problems, NULL, "parameter \"%s\" is given twice, with different values", given.name);
    add(gatherer, given, true, false);
}

// jansson keeps a fraction as a double, which is faithful to 15 digits.
static const char *json_text(const Gatherer *gatherer, const char *name, const json_t *value) {
    if (json_is_string(value))
        return arena_string(gatherer->arena, text_of(json_string_value(value)));
    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    const char *text = arena_string(gatherer->arena, text_of(dumped));
    free(dumped);
    json_t *again = json_loads(text, JSON_DECODE_ANY, NULL);
    if (!json_equal(value, again))
        problems_format(gatherer->problems, NULL, "STINT_PARAMS: \"%s\" would lose digits; write it as a string", name);
    json_decref(again);
    return text;
}

static void add_json(Gatherer *gatherer, const char *text) {
    json_error_t failure;
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &failure), *value;
    // jansson's own message quotes the text, which may hold a secret.
    if (!json_is_object(object))
        problems_format(gatherer->problems, NULL,
                        "STINT_PARAMS is not a JSON object with distinct names, such as {\"day\": \"2024-03-01\"}; see "
                        "character %d, and write very long numbers as strings",
                        object ? 1 : failure.position);
    const char *name;
    json_object_foreach(object, name, value) {
        if (!json_is_null(value))
            add(gatherer,
                (GivenParameter){.name = arena_string(gatherer->arena, text_of(name)),
                                 .text = json_text(gatherer, name, value),
                                 .source = "STINT_PARAMS"},
                false, false);
    }
    json_decref(object);
}

void given_read(const Plan *plan, Strings arguments, Launch *launch, Problems *problems) {
    Arena *arena = problems->arena;
    Gatherer gatherer = {plan, ARENA_ARRAY(arena, bool, plan->job_count), problems, arena, {0}};
    for (size_t i = 0; i < launch->job_count; i++)
        mark_job(&gatherer, launch->jobs[i]);
    for (size_t i = 0; i < arguments.count; i++)
        add_argument(&gatherer, arguments.items[i], launch);
    for (char **variable = environ; *variable; variable++) {
        Text value = text_of(*variable), name;
        if (!text_starts_with(value, TEXT(PREFIX)) || !text_split(&value, '=', &name))
            continue;
        const char *source = arena_string(arena, name);
        add(&gatherer, (GivenParameter){.name = source + strlen(PREFIX), .text = value.bytes, .source = source}, false,
            true);
    }
    if (variable_get("STINT_PARAMS"))
        add_json(&gatherer, variable_get("STINT_PARAMS"));
    launch->given_count = BUFFER_COUNT(&gatherer.given, GivenParameter);
    launch->given = arena_adopt(arena, &gatherer.given);
}
