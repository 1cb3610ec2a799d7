# shellcheck shell=bash
# The program says what can come next. Where it knows of nothing, bash offers files.
_pawl() {
    local words=() word
    # Bash cuts --name=value into three words.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
        [[ $word == = ]] || words+=("$word")
    done
    [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || words+=("")
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null | cut -f 1)
}
complete -o default -F _pawl pawl
