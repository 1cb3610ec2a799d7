# The program says what can come next. Where it knows of nothing, fish offers files.
function __pawl_offers
    set --local words (commandline --current-process --tokenize --cut-at-cursor)
    set --local typed (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match '*'
end
complete --command pawl --condition '__pawl_offers >/dev/null' --no-files --arguments '(__pawl_offers)'
