#include "plan/launch.h"

#include "base/path.h"
#include "base/secret.h"
#include "component/credentials.h"
#include "component/template.h"
#include "data/print.h"
#include "io/place.h"

#include <ctype.h>

const GivenParameter *launch_given(const Launch *launch, const char *name) {
    for (size_t i = 0; i < launch->given_count; i++)
        if (strcmp(launch->given[i].name, name) == 0)
            return &launch->given[i];
    return NULL;
}

// NULL for a null.
static const char *printed(Datum datum, const Host *host) {
    if (datum.value.null)
        return NULL;
    Buffer out = {0};
    value_print(datum.type, &datum.value, PRINT_ISO, host->zone, &out);
    return arena_adopt(host->arena, &out);
}

// NULL if, in a dry run, a value is not known yet.
static bool fill_text(const Node *node, const Host *host, const char **text, Error *error) {
    const Template *template;
    if (!template_compile(node->text, ESCAPE_NONE, host->scope, NULL, host->zone, host->arena, &template, error))
        return node_blame(node, error);
    Buffer out = {0};
    bool rendered = template_render(template, NULL, 0, &out, error);
    *text = arena_adopt(host->arena, &out);
    if (host->dry_run && template_uses_null(template))
        *text = NULL;
    return rendered || node_blame(node, error);
}

static bool default_text(const ParameterPlan *declared, const Host *host, const char **text, Error *error) {
    if (declared->fallback)
        return fill_text(declared->fallback, host, text, error);
    if (!declared->fallback_expr.text) {
        char *variable = arena_format(host->arena, "STINT_PARAM_%s", declared->name);
        for (char *at = variable; *at; at++)
            *at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
        error_format(error, ERROR_USAGE, "parameter \"%s\" is missing; give it as %s=VALUE or set %s", declared->name,
                     declared->name, variable);
        return node_blame(declared->node, error);
    }
    ExprContext context = host_expr_context(host, NULL);
    Datum result;
    if (!expr_compute(declared->fallback_expr.text, &context, host->arena, &result, error)) {
        error->kind = ERROR_USAGE;
        return node_blame(declared->fallback_expr.node, error);
    }
    *text = printed(result, host);
    return true;
}

// `folder` is NULL for the working directory. "./a.csv" and "a.csv" are to name one instance.
static bool resolve_path(const char *folder, const char **path, Arena *arena, Error *error) {
    if (!folder && !path_working(&folder, error))
        return false;
    const char *relative = *path;
    while (relative[0] == '.' && relative[1] == '/' && relative[2] && relative[2] != '/' &&
           strcmp(relative, "./-") != 0)
        relative += 2;
    // Resolving a URL would strip its credentials.
    if (!strstr(relative, "://"))
        *path = place_resolve(folder, relative, arena);
    return true;
}

static bool parse(const ParameterPlan *declared, const char *text, bool given, const Host *host, Value *value,
                  Error *error) {
    if (declared->secret)
        secret_register(text);
    credentials_hide_in_url(text_of(text));
    if (declared->is_path && *text && !resolve_path(given ? NULL : host->folder, &text, host->arena, error))
        return false;
    if (!value_parse(declared->type, arena_text(host->arena, text_of(text)), host->zone, host->arena, value, error))
        return false;
    return !given || !value->null ||
           error_set(error, ERROR_USAGE, "it is empty, but its type is %s", type_kind_name(declared->type.kind));
}

bool launch_bind_parameter(const Launch *launch, const ParameterPlan *declared, const Host *host, Parameter *parameter,
                           Error *error) {
    const GivenParameter *given = launch_given(launch, declared->name);
    *parameter = (Parameter){declared->name, datum_null(declared->type), declared->identifying, declared->secret};
    if (given && given->sets_identifying)
        parameter->identifying = given->identifying && !declared->secret;
    const char *text = given ? given->text : NULL;
    if (!given && !default_text(declared, host, &text, error))
        return false;
    if (text && !parse(declared, text, given, host, &parameter->datum.value, error)) {
        error->kind = ERROR_USAGE;
        error_format_prefix(error, "parameter \"%s\" (%s)", declared->name, given ? given->source : "its default");
        return !given && node_blame(declared->fallback ? declared->fallback : declared->fallback_expr.node, error);
    }
    if (declared->secret)
        secret_register(printed(parameter->datum, host));
    scope_set(host->scope, declared->name, parameter->datum);
    return true;
}

bool launch_bind_parameters(const Launch *launch, const JobPlan *job, const Host *host, Parameters *parameters,
                            Error *error) {
    *parameters = (Parameters){ARENA_ARRAY(host->arena, Parameter, job->parameter_count), job->parameter_count};
    for (size_t i = 0; i < job->parameter_count; i++)
        if (!launch_bind_parameter(launch, &job->parameters[i], host, &parameters->items[i], error))
            return false;
    return true;
}

bool launch_for_job_step(const Launch *launch, const JobPlan *parent, const StepPlan *step, const Host *host,
                         Launch *child, Error *error) {
    const Node *passed = node_get(step->node, "params");
    size_t passed_count = passed ? passed->count : 0, count = 0;
    GivenParameter *given =
        ARENA_ARRAY(host->arena, GivenParameter, passed_count + parent->parameter_count + launch->given_count);
    for (size_t i = 0; i < passed_count; i++) {
        GivenParameter *entry = &given[count++];
        *entry =
            (GivenParameter){.name = passed->keys[i]->text, .source = arena_format(host->arena, "step %s", step->name)};
        if (!fill_text(passed->values[i], host, &entry->text, error))
            return false;
        for (size_t j = 0; j < step->job->parameter_count; j++) {
            const ParameterPlan *declared = &step->job->parameters[j];
            if (declared->is_path && strcmp(declared->name, entry->name) == 0 && entry->text && *entry->text &&
                !resolve_path(host->folder, &entry->text, host->arena, error))
                return false;
        }
    }
    for (size_t i = 0; i < parent->parameter_count; i++) {
        Datum datum;
        if (scope_find(host->scope, parent->parameters[i].name, &datum))
            given[count++] = (GivenParameter){.name = parent->parameters[i].name,
                                              .text = printed(datum, host),
                                              .source = arena_format(host->arena, "job %s", parent->name)};
    }
    for (size_t i = 0; i < launch->given_count; i++)
        given[count++] = launch->given[i];
    *child = *launch;
    child->given = given;
    child->given_count = count;
    return true;
}
