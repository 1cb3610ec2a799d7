#compdef pawl
# The program says what can come next. Where it knows of nothing, zsh offers files.
local -a offers=(${(f)"$(${(Q)~words[1]} --complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
offers=(${${offers%$'\t'}/$'\t'/:})
if (( $#offers )); then
  _describe pawl offers
else
  _files
fi
