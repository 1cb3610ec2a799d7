#!/bin/sh
# usage: embed-assets.sh URL_PATH=FILE...
# Prints the C source of the table that src/api/assets.c searches.
set -eu

media_type() {
  case $1 in
    *.json) echo 'application/json' ;;
    *.html) echo 'text/html; charset=utf-8' ;;
    *.js) echo 'text/javascript; charset=utf-8' ;;
    *.css) echo 'text/css; charset=utf-8' ;;
    *.svg) echo 'image/svg+xml' ;;
    *) echo 'application/octet-stream' ;;
  esac
}

echo '#include "api/assets.h"'
echo 'const Asset ASSET_TABLE[] = {'
for asset in "$@"; do
  file=${asset#*=}
  size=$(wc -c <"$file")
  printf '{"%s", "%s", ""\n' "${asset%%=*}" "$(media_type "$file")"
  od -An -v -tx1 "$file" | sed 's/ /\\x/g; s/.*/"&"/'
  printf ', %d},\n' "$size"
done
echo '{0}};'
