# backlore: mark prompts and commands (OSC 133) and the folder (OSC 7).
if [[ -o interactive && -z ${__backlore_marks-} ]]; then
    __backlore_marks=1

    __backlore_print_encoded() {
        emulate -L zsh
        local text=${1//\%/%25}
        text=${text//;/%3B}; text=${text//$'\n'/%0A}; text=${text//$'\t'/%09}
        printf '%s' "${text//[[:cntrl:]]/%20}"
    }

    __backlore_after_command() {
        printf '\e]133;D;%s\a' "$?"
    }

    # Runs last, as other hooks may set the prompt anew.
    __backlore_before_prompt() {
        printf '\e]7;file://%s' "$HOST"; __backlore_print_encoded "$PWD"; printf '\a\e]133;A\a'
        [[ $PS1 == *'133;B'* ]] || PS1+=$'%{\e]133;B\a%}'
    }

    __backlore_before_command() {
        printf '\e]133;C;cmdline_url='; __backlore_print_encoded "${1:-$3}"; printf '\a'
    }

    typeset -ga precmd_functions preexec_functions
    precmd_functions=(__backlore_after_command "${precmd_functions[@]}" __backlore_before_prompt)
    preexec_functions+=(__backlore_before_command)
fi
