# libpawl, and the programs in this repository that use it.

.PHONY: libpawl install-libpawl

PREFIX := /usr/local
LIBDIR = $(PREFIX)/lib

LIBPAWL_VERSION := $(shell sed -n 's/.*PAWL_VERSION "\(.*\)"/\1/p' src/base/version.h)
LIBPAWL_SONAME := libpawl.so.0
LIBPAWL_PACKAGES := glib-2.0 libuv $(MSGPACK) libcurl
LIBPAWL_LIBS := $(shell pkg-config --libs jansson $(LIBPAWL_PACKAGES) 2>/dev/null) -lwslay -lm -pthread
LIBPAWL_SOURCES := $(call files,sdk/c/src src/wire,*.c) $(addprefix src/base/,pack.c text.c error.c)
LIBPAWL_RELEASE := -O2 -g -fstack-protector-strong
LIBPAWL_INCLUDES := -Isdk/c/include -iquote sdk/c/src

build/libpawl/%.o: %.c Makefile | libraries
	$(call compile,-c $(LIBPAWL_RELEASE) -fPIC -fvisibility=hidden $(LIBPAWL_INCLUDES))

# Without link-time optimisation, GCC warns of msgpack-c's parser template.
build/libpawl/src/base/pack.o: WARNINGS += -Wno-maybe-uninitialized

build/asan/libpawl/%.o: %.c Makefile | libraries
	$(call compile,-c $(SANITIZE) -fvisibility=hidden $(LIBPAWL_INCLUDES))

# clang-tidy needs these too.
$(foreach folder,sdk/c tests bench examples,build/asan/$(folder)/%.o build/tidy/$(folder)/%.stamp): \
	private LANGUAGE += $(LIBPAWL_INCLUDES)

# An archive has one object, in which all but the public names are local.
build/lib/libpawl.a: $(LIBPAWL_SOURCES:%.c=build/libpawl/%.o)
build/asan/libpawl.a: $(LIBPAWL_SOURCES:%.c=build/asan/libpawl/%.o)
build/lib/libpawl.a build/asan/libpawl.a:
	@echo 'AR $@'
	@mkdir -p $(@D)
	@$(LD) -r -o $(@:.a=.o) $^
	@objcopy --localize-hidden $(@:.a=.o)
	@$(AR) rcs $@ $(@:.a=.o)
	@rm $(@:.a=.o)

build/lib/$(LIBPAWL_SONAME): $(LIBPAWL_SOURCES:%.c=build/libpawl/%.o)
	@echo 'LD $@'
	@mkdir -p $(@D)
	@$(CC) -shared -Wl,-soname,$(@F),--no-undefined,--exclude-libs,ALL $(LDFLAGS) -o $@ $^ $(LIBPAWL_LIBS)
	@ln -sf $(@F) $(@D)/libpawl.so

# $(call describe-libpawl,INCLUDEDIR,LIBDIR) prints pawl.pc. Programs find the library where it is, with no ldconfig.
describe-libpawl = sed 's|@INCLUDEDIR@|$1|; s|@LIBDIR@|$2|; s|@VERSION@|$(LIBPAWL_VERSION)|; \
	s|@PACKAGES@|$(LIBPAWL_PACKAGES)|; $(if $(filter /usr/lib%,$2),s| -Wl[^ ]*||)' sdk/c/pawl.pc.in

build/lib/pkgconfig/pawl.pc: sdk/c/pawl.pc.in src/base/version.h
	@mkdir -p $(@D)
	@$(call describe-libpawl,$(CURDIR)/sdk/c/include,$(CURDIR)/build/lib) >$@

all: libpawl
libpawl: build/lib/libpawl.a build/lib/$(LIBPAWL_SONAME) build/lib/pkgconfig/pawl.pc ## The C SDK, in build/lib

install-libpawl: libpawl ## Install the C SDK under PREFIX=/usr/local, within DESTDIR
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' sdk/c/include/pawl.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' build/lib/libpawl.a build/lib/$(LIBPAWL_SONAME)
	ln -sf $(LIBPAWL_SONAME) '$(DESTDIR)$(LIBDIR)/libpawl.so'
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	@$(call describe-libpawl,$(PREFIX)/include,$(LIBDIR)) >'$(DESTDIR)$(LIBDIR)/pkgconfig/pawl.pc'

# The program in X.c is build/c/X, or build/asan/c/X under the sanitizers.
build/c/%: build/libpawl/%.o build/lib/libpawl.a
	@mkdir -p $(@D)
	@echo 'LD $@'
	@$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBPAWL_LIBS)

build/asan/c/%: build/asan/libpawl/%.o build/asan/libpawl.a
	@mkdir -p $(@D)
	@echo 'LD $@'
	@$(CC) $(SANITIZE_LINK) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBPAWL_LIBS)

server-tools test-node: libpawl $(addprefix build/asan/c/tests/libpawl/,agent client)
build/asan/c/tests/libpawl/client: private LIBPAWL_LIBS += -lcmocka

.PRECIOUS: build/libpawl/%.o build/asan/libpawl/%.o

-include $(call files,build/libpawl build/asan/libpawl build/asan/sdk,*.d)
