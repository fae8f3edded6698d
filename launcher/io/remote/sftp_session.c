// Logging in to an SFTP server, and single tasks on it.
#include "base/clock.h"
#include "base/secret.h"
#include "io/descriptor.h"
#include "io/remote/binding.h"
#include "io/remote/sftp.h"
#include "io/url.h"

#include <stdlib.h>
#include <unistd.h>

// What every server must take.
#define LONGEST_REQUEST (32 * KIB)

static bool complete_login(const Url *url, const PlaceAccess *access, Arena *arena, SftpAccess *login, Error *error) {
    const Service *service = NULL;
    *login = access->sftp;
    if (login->service && !binding_find(access, login->service, &service, error))
        return false;
    login->user =
        binding_value(url->user.length ? url_decode(url->user, arena) : login->user, service, "username user");
    login->password =
        binding_value(url->password.length ? url_decode(url->password, arena) : login->password, service, "password");
    login->key = binding_value(login->key, service, "private-key private_key privateKey");
    login->passphrase = binding_value(login->passphrase, service, "passphrase");
    login->known_hosts = binding_value(login->known_hosts, service, "known-hosts known_hosts knownHosts");
    secret_register(login->password);
    secret_register(login->passphrase);
    if (!login->known_hosts && getenv("HOME"))
        login->known_hosts = arena_format(arena, "%s/.ssh/known_hosts", getenv("HOME"));
    if (!login->user || !(login->password || login->key))
        return error_set(error, ERROR_USAGE, "give a user, and a key or a password, under sftp:");
    return login->known_hosts || error_set(error, ERROR_USAGE, "give the server's key as known_hosts under sftp:");
}

// libcurl takes keys only from files, so text is put in one that lives in memory.
static bool as_file(const char **value, bool is_text, const char *what, const PlaceAccess *access, Arena *arena,
                    Error *error) {
    if (!is_text) {
        *value = place_resolve(access->folder, *value, arena);
        if (eaccess(*value, R_OK) == 0)
            return true;
        // A value that is no file may be a key that was pasted wrongly.
        error_format_errno(error, "cannot read the %s %s", what, strlen(*value) < 256 ? *value : "that is given");
        error->kind = ERROR_USAGE;
        return error_suffix(error, "name it under sftp:");
    }
    Text lines = text_of(arena_format(arena, "%.*s\n", TEXT_ARGUMENTS(text_trim(text_of(*value)))));
    return descriptor_memory_file(lines, what, arena, value, error);
}

static bool configure(Transfer *transfer, const Url *url, SftpAccess login, const PlaceAccess *access, Error *error) {
    Arena *arena = &transfer->arena;
    if (!as_file(&login.known_hosts, strstr(login.known_hosts, " AAAA"), "known_hosts", access, arena, error) ||
        (login.key && !as_file(&login.key, strstr(login.key, "-----BEGIN"), "key", access, arena, error)))
        return false;
    Buffer address = {0};
    buffer_format(&address, "sftp://%.*s", TEXT_ARGUMENTS(url->host));
    url_encode(text_of(url_decode(url->path, arena)), "/", &address);
    TRANSFER_SET(transfer, URL, arena_adopt(arena, &address));
    TRANSFER_SET(transfer, USERNAME, login.user);
    TRANSFER_SET(transfer, PASSWORD, login.password ? login.password : "");
    TRANSFER_SET(transfer, SSH_PRIVATE_KEYFILE, login.key);
    TRANSFER_SET(transfer, KEYPASSWD, login.passphrase);
    TRANSFER_SET(transfer, SSH_KNOWNHOSTS, login.known_hosts);
    long methods =
        (login.key ? CURLSSH_AUTH_PUBLICKEY : 0) | (login.password ? CURLSSH_AUTH_PASSWORD | CURLSSH_AUTH_KEYBOARD : 0);
    TRANSFER_SET(transfer, SSH_AUTH_TYPES, methods);
    TRANSFER_SET(transfer, FILETIME, 1L);
    return true;
}

bool sftp_connect(const char *place, const PlaceAccess *access, Transfer **transfer, Error *error) {
    Arena arena = {0};
    Url url;
    SftpAccess login;
    url_split(url_reveal(place, &arena), &url);
    *transfer = NULL;
    bool ok = complete_login(&url, access, &arena, &login, error) &&
              transfer_acquire(arena_format(&arena, "sftp %s %s", login.known_hosts, login.key ? login.key : ""), place,
                               access, transfer, error) &&
              transfer_guard(*transfer, error) && configure(*transfer, &url, login, access, error);
    arena_free(&arena);
    if (ok)
        return true;
    transfer_release(*transfer);
    *transfer = NULL;
    return error_prefix(error, "%s", place);
}

bool sftp_explain(const Transfer *transfer, Error *error) {
    if (transfer->result == CURLE_PEER_FAILED_VERIFICATION)
        return error_suffix(error, "the server's key is not in known_hosts: check it with the server's owner, then add "
                                   "the line that ssh-keyscan prints");
    if (transfer->result == CURLE_LOGIN_DENIED)
        return error_suffix(
            error, "check the user, key and password; some builds of libcurl need ed25519 or ECDSA keys, not RSA");
    return false;
}

// With libssh, as on Ubuntu and so on Cloud Foundry, libcurl before 8.4 sends its whole buffer as one request, and
// servers hang up on a long one. libssh2 cuts it up, and needs a large one to be fast.
static void limit_requests(Transfer *transfer) {
    if (text_starts_with(text_of(libcurl.curl_version_info(CURLVERSION_NOW)->libssh_version), TEXT("libssh/")))
        TRANSFER_SET(transfer, UPLOAD_BUFFERSIZE, (long)LONGEST_REQUEST);
}

static void prepare(Transfer *transfer, const SftpTask *task) {
    struct curl_slist *commands = NULL;
    for (size_t i = 0; i < task->commands.count; i++)
        transfer_list_add(transfer, &commands, task->commands.items[i]);
    TRANSFER_SET(transfer, QUOTE, commands);
    TRANSFER_SET(transfer, DIRLISTONLY, (long)task->names_only);
    if (task->upload) {
        transfer_send(transfer, TEXT(""), task->upload);
        TRANSFER_SET(transfer, NEW_FILE_PERMS, task->mode);
        limit_requests(transfer);
        TRANSFER_SET(transfer, FTP_CREATE_MISSING_DIRS, (long)CURLFTP_CREATE_DIR);
    } else if (!task->limit) {
        TRANSFER_SET(transfer, NOBODY, 1L);
    }
    transfer->label = task->label ? task->label : task->place;
    transfer->limit = task->limit ? task->limit : MIB;
    transfer->ignore_stop = task->hurried;
    transfer->deadline = task->hurried ? clock_steady() + 700 * MILLISECOND : 0;
}

bool sftp_run(SftpTask task, Transfer **finished, Error *error) {
    Retry retry = {.policy = task.hurried ? (RetryPolicy){0} : task.access->retry};
    if (finished)
        *finished = NULL;
    for (;;) {
        Transfer *transfer;
        if (!sftp_connect(task.place, task.access, &transfer, error))
            return false;
        prepare(transfer, &task);
        bool ok = transfer_run(transfer, error) || sftp_explain(transfer, error);
        bool missing = task.may_be_missing && transfer->result == CURLE_REMOTE_FILE_NOT_FOUND;
        if (ok && finished)
            *finished = transfer;
        else
            transfer_release(transfer);
        if (ok || missing)
            return true;
        if (!retry_again(&retry, error))
            return false;
    }
}

// The server takes a relative path to start at the user's home.
const char *sftp_quote(Text place, Arena *arena) {
    Url url;
    url_split(arena_string(arena, place), &url);
    const char *path = url_decode(url.path, arena);
    Buffer quoted = {0};
    buffer_append(&quoted, strncmp(path, "/~/", 3) == 0 ? (path += 2, TEXT("\".")) : TEXT("\""));
    for (; *path; path++) {
        if (*path == '"' || *path == '\\')
            buffer_append_char(&quoted, '\\');
        buffer_append_char(&quoted, *path);
    }
    buffer_append_char(&quoted, '"');
    return arena_adopt(arena, &quoted);
}
