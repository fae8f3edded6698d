#include "config/variables.h"

#include "component/template.h"

#include <stdlib.h>

typedef struct {
    Scope *scope;
    Problems *problems;
} Search;

static bool visit(const Node *node, void *context) {
    const Search *search = context;
    Buffer whole = {0};
    for (Text rest = text_of(node->text), name, fallback; template_next_name(&rest, &name, &fallback);) {
        whole.length = 0;
        buffer_append(&whole, name);
        if (!text_starts_with(name, TEXT("env.")) || fallback.bytes || getenv(buffer_string(&whole) + 4))
            continue;
        scope_set(search->scope, whole.bytes, datum_null(TYPE(TEXT)));
        if (search->problems)
            problems_format(search->problems, node,
                            "the environment variable %s is not set; set it, or write ${%s:-FALLBACK}", whole.bytes + 4,
                            whole.bytes);
    }
    buffer_free(&whole);
    return false;
}

void variables_declare_missing(const Node *node, Scope *scope, Problems *problems) {
    if (node)
        node_any_scalar(node, visit, &(Search){scope, problems});
}
