#include "tasks/readers/xml/branch.h"

#include "data/print.h"

#include <stdlib.h>

XmlBranch *xml_branch_add(XmlBranch *parent, const char *name, bool attribute, Arena *arena) {
    XmlBranch *branch = ARENA_NEW(arena, XmlBranch);
    branch->name = arena_format(arena, "%s%s", attribute ? "@" : "", name);
    branch->parent = parent;
    if (parent) {
        branch->index = parent->count++;
        branch->earlier = parent->latest;
        parent->latest = branch;
    }
    return branch;
}

static int by_name(const void *a, const void *b) {
    const XmlBranch *left = *(const XmlBranch *const *)a, *right = *(const XmlBranch *const *)b;
    int order = strcmp(left->name, right->name);
    return order ? order : (left->index > right->index) - (left->index < right->index);
}

static void print_member(const XmlBranch *const *namesakes, size_t count, Arena *arena, Buffer *out) {
    json_print_string(text_of(namesakes[0]->name), out);
    buffer_append(out, text_of(count > 1 ? ":[" : ":"));
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, text_of(i ? "," : ""));
        xml_branch_print(namesakes[i], arena, out);
    }
    buffer_append(out, text_of(count > 1 ? "]" : ""));
}

void xml_branch_print(const XmlBranch *branch, Arena *arena, Buffer *out) {
    if (!branch->count) {
        if (branch->text.bytes)
            json_print_string(branch->text, out);
        else
            buffer_append(out, TEXT("null"));
        return;
    }
    const XmlBranch **children = ARENA_ARRAY(arena, const XmlBranch *, branch->count);
    for (const XmlBranch *child = branch->latest; child; child = child->earlier)
        children[child->index] = child;
    qsort(children, branch->count, sizeof *children, by_name);
    for (size_t first = 0, end; first < branch->count; first = end) {
        for (end = first + 1; end < branch->count && strcmp(children[end]->name, children[first]->name) == 0;)
            end++;
        buffer_append_char(out, first ? ',' : '{');
        print_member(children + first, end - first, arena, out);
    }
    if (branch->text.bytes && text_trim(branch->text).length) {
        buffer_append(out, TEXT(",\"#text\":"));
        json_print_string(branch->text, out);
    }
    buffer_append_char(out, '}');
}
