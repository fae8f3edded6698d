// Names of places, and the kind that each belongs to.
#include "io/kind.h"
#include "io/url.h"

#include <strings.h>

bool place_kind(const char *place, const PlaceKind **kind, Error *error) {
    Url url;
    *kind = &local_kind;
    if (!url_split(place, &url))
        return true;
    *kind = url_is_http(place)                    ? &http_kind
            : strncasecmp(place, "s3:", 3) == 0   ? &s3_kind
            : strncasecmp(place, "sftp:", 5) == 0 ? &sftp_kind
                                                  : NULL;
    return *kind ||
           error_set(error, ERROR_USAGE, "%.*s:// is no kind of place; use a path, http(s)://, s3:// or sftp://",
                     TEXT_ARGUMENTS(url.scheme));
}

const char *place_resolve(const char *folder, const char *place, Arena *arena) {
    Url url;
    if (strncasecmp(place, "file:///", 8) == 0)
        return url_decode(text_of(place + 7), arena);
    if (url_split(place, &url))
        return url_conceal(place, arena);
    if (place[0] == '/' || strcmp(place, "-") == 0 || !folder || !folder[0])
        return arena_string(arena, text_of(place));
    return arena_format(arena, "%s%s%s", folder, text_ends_with(text_of(folder), TEXT("/")) ? "" : "/", place);
}

Text place_folder(const char *place) {
    const char *slash = memrchr(place, '/', url_is_http(place) ? strcspn(place, "?#") : strlen(place));
    return (Text){place, slash ? (size_t)(slash + 1 - place) : 0};
}

const char *place_file_name(const char *place, Arena *arena) {
    Url url;
    Text name = text_of(place + place_folder(place).length);
    if (!url_split(place, &url))
        return arena_string(arena, name);
    if (url_is_http(place))
        name.length = strcspn(name.bytes, "?#");
    // An escaped slash must not lead out of the folder that the name is joined to.
    char *decoded = url_decode(name, arena);
    for (char *slash = decoded; (slash = strchr(slash, '/'));)
        *slash = '_';
    return decoded;
}

const char *place_join(const PlaceKind *kind, Text folder, const char *name, Arena *arena) {
    Buffer place = {0};
    buffer_append(&place, folder);
    if (kind->escaped)
        url_encode(text_of(name), "=+,@:()", &place);
    else
        buffer_append(&place, text_of(name));
    return arena_adopt(arena, &place);
}

bool place_inspect(const char *place, const PlaceAccess *access, Arena *arena, PlaceEntry *entry, bool *found,
                   Error *error) {
    const PlaceKind *kind;
    *entry = (PlaceEntry){.name = arena_string(arena, text_of(place)), .size = -1};
    *found = false;
    return place_kind(place, &kind, error) && kind->inspect(place, access, arena, entry, found, error);
}

bool place_delete(const char *place, const PlaceAccess *access, Error *error) {
    const PlaceKind *kind;
    return place_kind(place, &kind, error) && kind->remove(place, access, error);
}
