#compdef xlact xlactd
# The program says what fits.

local -a line answers choices unfinished expl
local answer word meaning ret=1

# PREFIX is quoted as it would be in the quote that is open, if any.
line=("${(@Q)words[1,CURRENT-1]}" "${(Q):-$QIPREFIX$PREFIX$compstate[quote]}")
answers=(${(f)"$("${line[1]/#\~\//$HOME/}" --complete "${(@)line[2,-1]}" 2>/dev/null)"})

for answer in ${answers:#$'\t'*}; do
    word=${answer%%$'\t'*} meaning=${answer#*$'\t'}
    answer=${${word//\\/\\\\}//:/\\:}${meaning:+:${meaning//\\/\\\\}}
    if [[ $word == *= ]]; then unfinished+=($answer); else choices+=($answer); fi
done
(($#choices + $#unfinished)) && _describe -t values value choices -- unfinished -S '' && ret=0

for answer in ${(M)answers:#$'\t'*}; do
    case $answer in
    $'\tcommand '*)
        shift $((CURRENT - ${answer#* })) words
        CURRENT=${answer#* }
        _normal && ret=0
        ;;
    $'\tfiles '*)
        compset -p ${answer#* }
        _files && ret=0
        ;;
    $'\tgroups '*)
        compset -p ${answer#* }
        _groups && ret=0
        ;;
    esac
done
return ret
