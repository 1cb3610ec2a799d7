#!/bin/sh
# usage: run.sh TARGET MINUTES
# Fuzzes one target. What it has learnt stays in build/fuzz/runs/TARGET, with its log and any input that fails.
set -eu

target=$1
run=build/fuzz/runs/$target

# How long an input may be, and the sources whose strings make the dictionary.
case $target in
  frames) size=4096 sources='src/api/connection src/bpmn/value' ;;
  records) size=4096 sources=src/core/record.c ;;
  bpmn) size=12000 sources='src/bpmn/model src/bpmn/dmn' ;;
  juel) size=400 sources=src/bpmn/formula ;;
  feel) size=400 sources=src/bpmn/feel ;;
  cron) size=150 sources='src/core/cron_line.c src/core/calendar.c src/core/recurrence.c' ;;
  filters) size=400 sources='src/search/filter src/store/cql/url.c src/search/opensearch/url.c' ;;
  cql) size=4096 sources=src/store/cql/connection.c ;;
esac

# The engines' threads make libFuzzer suspect a leak after most inputs, and a search takes longer than several of them.
# The sanitizer still searches once, at the end.
searches_leaks=1
[ "$target" != frames ] || searches_leaks=0

mkdir -p "$run/corpus"
# shellcheck disable=SC2086 # $sources is a list of words.
grep -rhoE --include='*.c' '"[A-Za-z$@][A-Za-z0-9 :._-]{1,30}"' $sources | grep -v '\.h"' | sort -u >"$run/dictionary"

export G_SLICE=always-malloc G_DEBUG=fatal-criticals PAWL_FUZZ_CORPUS="$run/corpus"
export UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=handle_sigtrap=2:quarantine_size_mb=32:malloc_context_size=12
echo "Fuzzing $target for $2 minutes"
if ! "build/fuzz/$target" "$run/corpus" -dict="$run/dictionary" -max_len="$size" -max_total_time=$(($2 * 60)) \
  -detect_leaks=$searches_leaks -entropic_scale_per_exec_time=1 -timeout=60 -rss_limit_mb=1500 \
  -artifact_prefix="$run/" >"$run/log" 2>&1; then
  tail -n 80 "$run/log"
  exit 1
fi
echo "$target: $(grep -a DONE "$run/log")"
