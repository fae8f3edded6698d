// An element with all that it holds, gathered so that it can be printed as JSON.
#pragma once

#include "base/arena.h"

typedef struct XmlBranch {
    const char *name; // That of an attribute starts with @.
    Text text;        // NULL bytes stand for xsi:nil.
    size_t index;     // Among its siblings.
    size_t count;
    struct XmlBranch *parent, *latest, *earlier; // The children are a list from the latest back.
} XmlBranch;

// `parent` may be NULL.
XmlBranch *xml_branch_add(XmlBranch *parent, const char *name, bool attribute, Arena *arena);

// An element that has only text is a string. Any other is an object, with an array for a name that repeats and its own
// text under "#text".
void xml_branch_print(const XmlBranch *branch, Arena *arena, Buffer *out);
