# Completion for stint.
# shellcheck shell=bash

_stint() {
    local -r word=${COMP_WORDS[COMP_CWORD]}
    local words=
    if ((COMP_CWORD == 1)); then
        words=$(stint --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        words=$(stint "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _stint stint
