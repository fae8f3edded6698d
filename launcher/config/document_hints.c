#include "config/document_hints.h"

#include "config/document.h"

static bool holds(Text text, const char *part) {
    return memmem(text.bytes, text.length, part, strlen(part)) != NULL;
}

static const char *hint_from_complaint(const char *complaint, Text line) {
    if (strstr(complaint, "UTF-8"))
        return "save the file as UTF-8";
    if (strstr(complaint, "escape") || strstr(complaint, "hexdecimal"))
        return "a backslash is special within \"...\"; double it, or use '...'";
    if (strstr(complaint, "alphabetic or numeric") && holds(line, "*"))
        return "put a value that starts with * in quotes";
    if (strstr(complaint, "block sequence entries"))
        return "put a value that is - in quotes, and start a list on a line of its own";
    if (strstr(complaint, "mapping values"))
        return "put a value that holds \": \" in quotes, or check this line's indentation";
    if (strstr(complaint, "cannot start any token"))
        return "put a value that starts with %, @ or ` in quotes";
    if (strstr(complaint, "expected ':'"))
        return "a key needs a colon and a space after it";
    return NULL;
}

const char *document_hint(const char *complaint, Text text, Location location) {
    Text line = document_line(text, location.line);
    Text indent = {line.bytes, (size_t)(text_trim(line).bytes - line.bytes)};
    bool in_brackets =
        strstr(complaint, "','") || strstr(complaint, "node content") || strstr(complaint, "unexpected ':'");
    if (holds(indent, "\t"))
        return "indent with spaces, not tabs";
    if (holds(line, "\xC2\xA0"))
        return "this line has a no-break space; replace it with an ordinary one";
    if (in_brackets && holds(line, "${"))
        return "inside {...} or [...], put a value that holds ${...} in quotes";
    if (in_brackets && (holds(line, " :") || holds(line, "[:") || holds(line, "(:")))
        return "inside {...} or [...], put a value that holds :name in quotes";
    if (text_starts_with(line, TEXT("```")))
        return "this line is Markdown's mark around code; remove it";
    if (location.line > 1 && holds(document_line(text, location.line - 1), ":\xC2\xA0"))
        return "the line above has a no-break space; replace it with an ordinary one";
    const char *hint = hint_from_complaint(complaint, line);
    if (hint)
        return hint;
    if (holds(line, ": '") || holds(line, ": \"") || holds(line, "- '") || holds(line, "- \""))
        return "a value that starts with a quote must end with it; put the whole value in the other kind of quotes";
    return strstr(complaint, "expected key") || strstr(complaint, "'-' indicator") ? "check this line's indentation"
                                                                                   : NULL;
}

bool document_is_cut_call(const char *scalar) {
    int open = 0;
    bool quoted = false;
    for (; *scalar; scalar++) {
        quoted ^= *scalar == '\'';
        open += quoted ? 0 : (*scalar == '(') - (*scalar == ')');
    }
    return open > 0;
}
