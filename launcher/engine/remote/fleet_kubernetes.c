// Workers as a Job, made through the API with the pod's service account.
#include "base/log.h"
#include "base/secret.h"
#include "engine/remote/fleet_platform.h"
#include "io/url.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_TOKEN = 16 * 1024
};

typedef struct {
    Fleet *fleet;
    const char *server;
    const char *namespace;
} Cluster;

typedef struct {
    const char *root;
    const char *group;
    const char *name;
} Resource;

static const Resource pods = {"api/v1", "", "pods"}, jobs = {"apis/batch/v1", "batch", "jobs"};

static const char *account_path(const char *name, Arena *arena) {
    const char *folder = getenv("STINT_SERVICE_ACCOUNT");
    return arena_format(arena, "%s/%s", folder ? folder : "/var/run/secrets/kubernetes.io/serviceaccount", name);
}

static bool read_account(const char *name, Arena *arena, const char **value, Error *error) {
    const char *path = account_path(name, arena);
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, ERROR_USAGE, "cannot read %s: %s; the pod needs automountServiceAccountToken: true",
                         path, strerror(errno));
    char *line = arena_zeroed(arena, LONGEST_TOKEN);
    *value = arena_string(arena, text_trim(text_of(fgets(line, LONGEST_TOKEN, file))));
    fclose(file);
    return true;
}

// The node replaces the token every hour or so, so it is read again for the removal.
static bool connect_to(Fleet *fleet, Cluster *cluster, Error *error) {
    const char *host = text_of(getenv("KUBERNETES_SERVICE_HOST")).bytes, *port = getenv("KUBERNETES_SERVICE_PORT");
    *cluster = (Cluster){.fleet = fleet,
                         .server = arena_format(fleet->arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s",
                                                host, port ? port : "443")};
    fleet->access.ca_file = account_path("ca.crt", fleet->arena);
    if (!read_account("token", fleet->arena, &fleet->access.http.login.token, error))
        return false;
    secret_register(fleet->access.http.login.token);
    return read_account("namespace", fleet->arena, &cluster->namespace, error);
}

// `name` is NULL for the collection.
static bool ask(const Cluster *cluster, const char *verb, Resource resource, const char *name, FleetCall *call,
                Error *error) {
    Buffer url = {0};
    buffer_format(&url, "%s/%s/namespaces/%s/%s%s", cluster->server, resource.root, cluster->namespace, resource.name,
                  name ? "/" : "");
    url_encode(text_of(name), "", &url);
    call->url = arena_adopt(cluster->fleet->arena, &url);
    if (fleet_call(cluster->fleet, call, error))
        return true;
    // A quota or an admission policy answers 403 too, in other words.
    const char *message = fleet_string(call->reply, "message");
    if (call->status == 403 && strstr(message, arena_format(cluster->fleet->arena, " cannot %s resource ", verb)))
        return error_set(error, ERROR_USAGE,
                         "%s; bind the pod's service account to a Role with the rule {apiGroups: [\"%s\"], resources: "
                         "[%s], verbs: [%s]}",
                         message, resource.group, resource.name, verb);
    return false;
}

static bool read_own_pod(const Cluster *cluster, const json_t **pod, Error *error) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *name = getenv("STINT_POD_NAME");
    FleetCall call = {.method = "GET"};
    bool found = ask(cluster, "get", pods, name && *name ? name : host, &call, error);
    *pod = call.reply;
    if (call.status == 404)
        return error_set(
            error, ERROR_USAGE,
            "%s; set STINT_POD_NAME to this pod's name, with valueFrom: {fieldRef: {fieldPath: metadata.name}}",
            fleet_string(call.reply, "message"));
    return found;
}

static bool read_parent(const Cluster *cluster, const json_t *pod, const json_t **parent, Error *error) {
    const json_t *owners = fleet_member(pod, "metadata.ownerReferences");
    FleetCall call = {.method = "GET"};
    for (size_t i = 0; i < json_array_size(owners); i++) {
        const json_t *owner = json_array_get(owners, i);
        if (strcmp(fleet_string(owner, "apiVersion"), "batch/v1") == 0 &&
            !ask(cluster, "get", jobs, fleet_string(owner, "name"), &call, error))
            return false;
    }
    *parent = call.reply;
    return true;
}

// Without the policy, the API would leave the Job's pods running.
static bool delete_job(const Cluster *cluster, Error *error) {
    FleetCall call = {.method = "DELETE",
                      .json = fleet_keep(cluster->fleet, json_pack("{ss}", "propagationPolicy", "Background"))};
    return ask(cluster, "delete", jobs, cluster->fleet->request.name, &call, error) || call.status == 404;
}

// A Job has conditions once it is suspended or ending, and then starts no pod.
static bool still_serves(const json_t *found, const json_t *wanted) {
    return !json_array_size(fleet_member(found, "status.conditions")) &&
           json_equal(fleet_member(found, "spec.parallelism"), fleet_member(wanted, "spec.parallelism")) &&
           json_equal(fleet_member(found, "metadata.ownerReferences"),
                      fleet_member(wanted, "metadata.ownerReferences"));
}

// Sets `*adopted` or clears the way for a new Job.
static bool adopt_job(const Cluster *cluster, const json_t *wanted, bool *adopted, Error *error) {
    FleetCall call = {.method = "GET"};
    *adopted = false;
    if (!ask(cluster, "get", jobs, cluster->fleet->request.name, &call, error))
        return call.status == 404;
    *adopted = still_serves(call.reply, wanted);
    return *adopted || delete_job(cluster, error);
}

static bool start(Fleet *fleet, Error *error) {
    Cluster cluster;
    const json_t *pod, *parent;
    bool adopted;
    if (!connect_to(fleet, &cluster, error) || !read_own_pod(&cluster, &pod, error) ||
        !read_parent(&cluster, pod, &parent, error))
        return false;
    FleetCall create = {.method = "POST", .json = fleet_kubernetes_job(fleet, pod, parent)};
    if (!adopt_job(&cluster, create.json, &adopted, error))
        return false;
    // 409 answers the repetition of a request whose first answer was lost.
    bool running = adopted || ask(&cluster, "create", jobs, NULL, &create, error) || create.status == 409;
    fleet->launched = running || create.status / 100 != 4;
    if (running)
        log_info("%s the Job %s with %" PRId64 " worker%s", adopted ? "took over" : "created", fleet->request.name,
                 COUNTED(fleet->request.count));
    return running;
}

static bool stop(Fleet *fleet, Error *error) {
    Cluster cluster;
    return connect_to(fleet, &cluster, error) && delete_job(&cluster, error);
}

const Platform fleet_kubernetes = {"KUBERNETES_SERVICE_HOST", start, stop};
