# Completion of xlact and xlactd. The program says what fits.

function __xlact_complete
    set -l before (commandline --tokenize --current-process --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l word (string unescape -- "$typed")
    set -l program (string replace --regex -- '^~/' "$HOME/" $before[1])
    command --query -- $program; or return

    for answer in ($program --complete $before[2..] "$word" 2>/dev/null)
        set -l asked (string match --regex -- '^\t(\w+) (\d+)$' $answer)
        if not set --query asked[1]
            printf '%s\n' $answer
        else if test $asked[2] = command
            set -l others $before[(math (count $before) + 2 - $asked[3])..]
            complete --do-complete (string join -- ' ' (string escape -- $others) "$typed")
        else
            set -l lead (string sub --length $asked[3] -- "$typed")
            set -l rest (string sub --start (math $asked[3] + 1) -- "$typed")
            if test $asked[2] = groups
                printf '%s\n' "$lead"(__fish_complete_groups)
            else
                # For a command that it does not know, fish completes files.
                printf '%s\n' "$lead"(complete --do-complete "__xlact_file $rest")
            end
        end
    end
end

complete --command (status basename | string replace .fish '') --no-files --keep-order \
    --arguments '(__xlact_complete)'
