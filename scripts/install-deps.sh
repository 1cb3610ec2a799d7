#!/bin/sh
# usage: install-deps.sh [build] [test] [bench] [cluster] [fuzz]      (default: build test)
# Installs the system packages that those jobs need and that are missing. With nothing missing it does nothing.
set -eu

missing=
die() {
  echo "install-deps: $*" >&2
  exit 1
}
has_command() { command -v "$1" >/dev/null; }
has_module() { pkg-config --exists "$1" 2>/dev/null; }
has_header() { echo "#include <$1>" | ${CC:-cc} -E - >/dev/null 2>&1; }
has_msgpack() { has_module msgpack-c || has_module msgpack; }
has_venv() { python3 -c 'import ensurepip' 2>/dev/null; }
has_duktape_source() { test -f "$(pkg-config --variable=prefix duktape 2>/dev/null)/share/duktape/duktape.c"; }
has_libfuzzer() { ls "$(clang --print-runtime-dir 2>/dev/null)"/libclang_rt.fuzzer* >/dev/null 2>&1; }
has_postgres() { has_command initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; }
has_chromium() { has_command chromium || has_command chromium-browser || has_command google-chrome; }

# need PACKAGE CHECK...
need() {
  package=$1
  shift
  "$@" || missing="$missing $package"
}

[ $# -gt 0 ] || set -- build test
for job in "$@"; do
  case $job in
    build)
      need build-essential has_header stdio.h
      need pkg-config has_command pkg-config
      need libglib2.0-dev has_module glib-2.0
      need libpcre2-dev has_module libpcre2-8
      need libuv1-dev has_module libuv
      need libmicrohttpd-dev has_module libmicrohttpd
      need libwslay-dev has_header wslay/wslay.h
      need libmsgpack-dev has_msgpack
      need libjansson-dev has_module jansson
      need libsqlite3-dev has_module sqlite3
      need libpq-dev has_module libpq
      need libcurl4-gnutls-dev has_header curl/curl.h
      need libexpat1-dev has_module expat
      need libgnutls28-dev has_module gnutls
      need libyaml-dev has_module yaml-0.1
      need libdeflate-dev has_module libdeflate
      need libmimalloc-dev has_header mimalloc.h
      need duktape-dev has_duktape_source
      need tzdata test -f "${TZDIR:-/usr/share/zoneinfo}/tzdata.zi"
      need python3-venv has_venv
      ;;
    test)
      need libcmocka-dev has_module cmocka
      need clang-format has_command clang-format
      need clang-tidy has_command clang-tidy
      need shellcheck has_command shellcheck
      need git has_command git
      need dpkg-dev has_command dpkg-shlibdeps
      need groff-base has_command groff
      need default-jdk-headless has_command javac
      need maven has_command mvn
      need postgresql has_postgres
      need openssl has_command openssl
      need curl has_command curl
      need jq has_command jq
      need valgrind has_command valgrind
      need chromium has_chromium
      ;;
    cluster)
      need postgresql has_postgres
      ;;
    fuzz)
      need clang has_command clang
      need libclang-rt-dev has_libfuzzer
      need llvm has_command llvm-symbolizer
      ;;
    bench)
      need util-linux has_command unshare
      need iproute2 has_command ip
      need linux-perf has_command perf
      need default-jdk-headless has_command javac
      need maven has_command mvn
      need chromium has_chromium
      ;;
    *) die "unknown job '$job': choose from build, test, bench, cluster and fuzz" ;;
  esac
done

if [ -n "$missing" ]; then
  has_command apt-get || die "there is no apt-get here. Install your system's equivalents of:$missing"
  as_root=
  if [ "$(id -u)" != 0 ]; then
    has_command sudo || die "as root, run: apt-get install$missing"
    as_root=sudo
  fi
  echo "Installing$missing" >&2
  # One unreachable source fails the update, though the others may have all that is needed.
  $as_root apt-get update -qq >&2 || true
  # shellcheck disable=SC2086 # $missing is a list of words.
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 $missing >&2
fi

# Distributions' own Node is often older than the dashboard's build allows, so it is not installed here.
is_recent='const [major, minor] = process.versions.node.split("."); process.exit(major * 100 + +minor >= 2019 ? 0 : 1)'
if ! has_command npm || ! node -e "$is_recent"; then
  die "Node.js 20.19 or later is needed, with npm: https://nodejs.org/en/download"
fi
