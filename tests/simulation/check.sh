#!/bin/sh
# The short form of the simulation. usage: check.sh SIMULATE
set -eu
simulate=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

refuse() {
    echo "ERROR: $1"
    exit 1
}

for bug in tests/simulation/bugs/*.sed; do
    source=$(sed -n '1s/^# //p' "$bug")
    [ "$(sed -f "$bug" "$source" | diff "$source" - | grep -c '^>')" = 1 ] || refuse "$bug does not change one line of $source"
done

"$simulate" --digests 1..250 >"$scratch/first" || { grep -v '^digest' "$scratch/first"; exit 1; }
grep -v '^digest' "$scratch/first"

# Another process has run other seeds before these, so its memory lies elsewhere.
"$simulate" --digests 221..250 | grep '^digest' >"$scratch/second"
grep '^digest' "$scratch/first" | tail -n 30 | diff - "$scratch/second" || refuse 'two runs of a seed differ'

"$simulate" sqlite
"$simulate" --every 5 disk
"$simulate" --every 13 cluster tables

! "$simulate" --no-syncs --every 7 disk >"$scratch/unsynced" || refuse 'a disk that ignores syncs goes unnoticed'
grep -q 'the store has lost a write' "$scratch/unsynced" || { cat "$scratch/unsynced"; exit 1; }
