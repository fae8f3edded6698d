// What each kind of place implements. Errors name the place; transient ones are retried before they are returned.
#pragma once

#include "io/place.h"
#include "io/stream.h"

// One name in a folder. The strings last for the visit.
typedef struct {
    const char *name; // Without the folder, and not escaped.
    bool folder;
    bool link;               // Whether it leads to a file or a folder is not known yet.
    const PlaceEntry *entry; // Of a file, apart from the name; NULL if `inspect` must tell.
} FolderItem;

typedef struct {
    void (*visit)(void *context, const FolderItem *item);
    void *context;
    const char *prefix; // Names that start otherwise may be left out.
} FolderVisitor;

typedef struct {
    bool escaped;      // Its paths are percent-encoded.
    bool read_ahead;   // Reading keeps a CPU busy.
    size_t write_cost; // The memory that an open Output holds.

    bool (*inspect)(const char *place, const PlaceAccess *access, Arena *arena, PlaceEntry *entry, bool *found,
                    Error *error);

    // Optional; without it there are no wildcards. `folder` ends in `/` or is empty; a missing one has no items. An
    // item may be visited twice.
    bool (*scan)(const char *folder, const PlaceAccess *access, FolderVisitor visitor, Error *error);

    // The strings outlive the Input or Output.
    bool (*open)(const char *place, const PlaceAccess *access, Input **input, Error *error);
    bool (*create)(const char *place, const PlaceAccess *access, const char *token, Output **output, Error *error);

    // Optional. Between places of this kind; clears `*renamed` if the file has to be copied instead.
    bool (*rename)(const char *from, const char *to, const PlaceAccess *access, bool *renamed, Error *error);

    bool (*remove)(const char *place, const PlaceAccess *access, Error *error);
} PlaceKind;

extern const PlaceKind local_kind, http_kind, s3_kind, sftp_kind;

// ERROR_USAGE for a URL of an unknown scheme.
MUST_CHECK bool place_kind(const char *place, const PlaceKind **kind, Error *error);

// The part up to and with the last `/`.
Text place_folder(const char *place);

// The last part of the path, not escaped.
const char *place_file_name(const char *place, Arena *arena);

// The place of this name in a folder that ends in `/` or is empty.
const char *place_join(const PlaceKind *kind, Text folder, const char *name, Arena *arena);
