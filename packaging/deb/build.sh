#!/bin/sh
# usage: build.sh VERSION PROGRAM FOLDER
# Makes the Debian package of what `make install` installs, with a service. It needs no root.
set -eu
umask 022
version=$1
program=$2
folder=$3
here=packaging/deb
maintainer="${DEBFULLNAME:-The Pawl project} <${DEBEMAIL:-packages@pawl.invalid}>"
architecture=$(dpkg --print-architecture)
libraries=/usr/lib/$(dpkg-architecture --query DEB_HOST_MULTIARCH)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/pawl
docs=$root/usr/share/doc/pawl

make --silent install DESTDIR="$root" PREFIX=/usr LIBDIR="$libraries" PROGRAM="$program"
strip --remove-section=.comment --strip-unneeded "$root/usr/bin/pawl" "$root$libraries"/libpawl.so.*
strip --remove-section=.comment --strip-debug --enable-deterministic-archives "$root$libraries/libpawl.a"

install -D -m 644 -t "$root/etc/pawl" $here/pawl.yaml
install -D -m 644 -t "$root/lib/systemd/system" $here/pawl.service
install -D -m 644 $here/lintian-overrides "$root/usr/share/lintian/overrides/pawl"
install -D -m 644 -t "$docs" $here/copyright README.md CHANGELOG.md
install -D -m 644 -t "$docs/docs" docs/*.md
install -D -m 644 -t "$docs/docs/images" docs/images/*
printf 'pawl (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
  "$version" "$maintainer" "$(date --rfc-email --date "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" >"$docs/changelog"
# Duktape is compiled in, so its notice goes along.
[ ! -f /usr/share/doc/duktape-dev/copyright ] || install -m 644 /usr/share/doc/duktape-dev/copyright "$docs/copyright.duktape"
gzip -9n "$docs/changelog" "$root/usr/share/man/man1/pawl.1"

install -D -m 755 -t "$root/DEBIAN" $here/postinst $here/prerm $here/postrm
echo /etc/pawl/pawl.yaml >"$root/DEBIAN/conffiles"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
echo "libpawl 0 pawl (>= $version)" >"$root/DEBIAN/shlibs"
(cd "$root" && find lib usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"

# dpkg-shlibdeps works only within what looks like a source package.
echo 'Source: pawl' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "$root/usr/bin/pawl" "$root$libraries"/libpawl.so.*)

cat >"$root/DEBIAN/control" <<CONTROL
Package: pawl
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$root" | cut -f 1)
Depends: ${depends#shlibs:Depends=}, adduser, tzdata
Recommends: ca-certificates
Suggests: nodejs (>= 20), npm, python3-venv
Section: net
Priority: optional
Description: durable workflow engine
 Pawl runs workflows that are written in Node, Python or C, or drawn in BPMN.
 It records each step on disk, so a workflow survives crashes, deploys and
 waits of months.
 .
 This package has the server with its service, the command line and the SDKs.
CONTROL
dpkg-deb --root-owner-group --build "$root" "$folder/pawl_${version}_$architecture.deb"
