# backlore: mark prompts and commands (OSC 133) and the folder (OSC 7).
if status is-interactive; and not set -q __backlore_marks
    set -g __backlore_marks 1

    function __backlore_before_prompt --on-event fish_prompt
        printf '\e]7;file://%s%s\a\e]133;A\a' $hostname (string escape --style=url -- $PWD)
    end

    function __backlore_before_command --on-event fish_preexec
        printf '\e]133;C;cmdline_url=%s\a' (string escape --style=url -- $argv[1])
    end

    function __backlore_after_command --on-event fish_postexec
        printf '\e]133;D;%s\a' $status
    end

    if functions -q fish_prompt
        functions --copy fish_prompt __backlore_prompt
        function fish_prompt
            __backlore_prompt
            printf '\e]133;B\a'
        end
    end
end
