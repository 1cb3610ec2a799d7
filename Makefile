# Builds, checks and measures Pawl. `make help` lists the targets.

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --jobs=$(shell getconf _NPROCESSORS_ONLN)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all help demo cluster test test-quick test-c test-python test-node test-postgres test-cassandra test-servers test-faults \
	server-tools servers-ahead lint lint-c lint-c-aside lint-c-format lint-js lint-python lint-shell lint-types format bench clean libraries cassandra opensearch

files = $(sort $(shell find $(wildcard $1) -name node_modules -prune -o -type f -name '$2' -print))

SDK := sdk/node/dist/index.js
DASHBOARD := dashboard/dist/index.html

all: build/pawl $(SDK) ## build/pawl and the Node SDK

help: ## This list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16

# ---- C ----

# These are read when make starts, so a target that installs the libraries goes on in a second make.
MSGPACK := $(shell pkg-config --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
PACKAGES := glib-2.0 libpcre2-8 libuv libmicrohttpd $(MSGPACK) jansson sqlite3 libpq libcurl expat gnutls yaml-0.1 libdeflate
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
PACKAGE_LIBS := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null)
# Duktape's shared library cannot limit a script, so the source that its package installs is compiled instead.
DUKTAPE := $(shell pkg-config --variable=prefix duktape 2>/dev/null)/share/duktape
DUKTAPE_BUILD := src/bpmn/formula/javascript/duktape_build.c

LANGUAGE := -std=c17 -D_GNU_SOURCE -Isrc $(PACKAGE_CFLAGS) -isystem $(DUKTAPE)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wpointer-arith -Wundef -Wvla -Werror
RELEASE := -O2 -g -flto=auto -fstack-protector-strong
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
# A shared sanitizer runtime insists on being loaded first, which would rule out the fault libraries.
SANITIZE_LINK := $(SANITIZE) -static-libasan -static-libubsan
LIBS := $(PACKAGE_LIBS) -lwslay -lm -pthread

SOURCES := $(filter-out $(DUKTAPE_BUILD),$(call files,src,*.c)) build/generated/asset_table.c build/generated/prelude.c
RELEASE_OBJECTS := $(SOURCES:%.c=build/release/%.o) build/duktape.o
ASAN_OBJECTS := $(SOURCES:%.c=build/asan/%.o) build/duktape.o

TEST_SOURCES := $(call files,tests/c,*.c)
TEST_HELPERS := $(patsubst %.c,build/asan/%.o,$(filter-out %_test.c,$(TEST_SOURCES)))
C_TESTS := $(patsubst %.c,build/asan/%,$(wildcard tests/c/*_test.c))
# These need a database server, so the slow Node tests run them.
SERVICE_TESTS := $(patsubst %.c,build/asan/%,$(wildcard tests/c/services/*_test.c))
FAULTS := $(patsubst tests/faults/%.c,build/faults/%.so,$(wildcard tests/faults/*.c))

# URL_PATH=FILE for each file that the server carries inside itself. The shell lists the dashboard's hashed files,
# because their names are known only once it is built.
ASSETS := /v1/openapi.json=src/api/openapi.json /=$(DASHBOARD)
HASHED_ASSETS := $$(printf '%s\n' dashboard/dist/assets/* | sed 's|dashboard/dist\(.*\)|\1=&|')

libraries:
	@test -n '$(PACKAGE_LIBS)' -a -f '$(DUKTAPE)/duktape.c' || \
		{ echo 'Some C libraries are missing. Run scripts/install-deps.sh.' >&2; exit 1; }

SAY := echo

define compile
@mkdir -p $(@D)
@$(SAY) 'CC $@'
@$(CC) $(LANGUAGE) $(WARNINGS) $1 $(CPPFLAGS) $(CFLAGS) -MMD -MP -o $@ $<
endef

define link
@echo 'LD $@'
@$(CC) $1 $(LDFLAGS) -o $@ $^ $2 $(LIBS)
endef

build/release/%.o: %.c Makefile | libraries
	$(call compile,-c $(RELEASE))

build/asan/%.o: %.c Makefile | libraries
	$(call compile,-c $(SANITIZE))

# Both builds share it, without our warnings. The sanitizers could not see into its arena.
build/duktape.o: $(DUKTAPE_BUILD) $(DUKTAPE_BUILD:.c=.h) $(wildcard $(DUKTAPE)/duktape.c) Makefile | libraries
	@mkdir -p $(@D)
	@echo 'CC $@'
	@$(CC) -std=c17 -Isrc -isystem $(DUKTAPE) -O2 -fstack-protector-strong $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

build/faults/%.so: tests/faults/%.c Makefile
	$(call compile,-O2 -g -shared -fPIC)

# The sanitizers bring their own allocator.
build/pawl: $(RELEASE_OBJECTS)
	$(call link,$(RELEASE),-lmimalloc)

build/asan/pawl: $(ASAN_OBJECTS)
	$(call link,$(SANITIZE_LINK))

BARE_WRITES := build/release/bench/pawl/cluster/bare_writes.o
build/bare-writes: $(BARE_WRITES) $(filter build/release/src/base/% build/release/src/store/cql/%,$(RELEASE_OBJECTS))
	$(call link,$(RELEASE))

$(C_TESTS) $(SERVICE_TESTS): %: %.o $(TEST_HELPERS) $(filter-out build/asan/src/main.o,$(ASAN_OBJECTS))
	$(call link,$(SANITIZE_LINK),-lcmocka)

build/generated/asset_table.c: scripts/embed-assets.sh Makefile \
		$(foreach asset,$(ASSETS),$(lastword $(subst =, ,$(asset))))
	@mkdir -p $(@D)
	@scripts/embed-assets.sh $(ASSETS) $(HASHED_ASSETS) >$@

build/generated/prelude.c: $(patsubst %,src/bpmn/formula/javascript/prelude/%.js,scalars collections handles globals)
	@mkdir -p $(@D)
	@{ echo 'const char *const JAVASCRIPT_PRELUDE[] = {'; \
		for part in $^; do od -An -v -tx1 $$part | sed 's/ /\\x/g; s/.*/"&"/'; echo ','; done; echo '0};'; } >$@

-include $(BARE_WRITES:.o=.d)
-include $(RELEASE_OBJECTS:.o=.d) $(ASAN_OBJECTS:.o=.d) $(TEST_SOURCES:%.c=build/asan/%.d) $(FAULTS:.so=.d)

# ---- Node ----

TOOLS := node_modules/.package-lock.json
# The root links the SDK and has its dependencies too, so an `npm install` there prunes the SDK's own as duplicates.
# It leaves their .package-lock.json behind, so this stamp lies inside a package.
SDK_TOOLS := sdk/node/node_modules/typescript/.installed
SDK_SOURCES := $(call files,sdk/node/src,*) sdk/node/bundle.mjs $(wildcard sdk/node/tsconfig*.json)
DASHBOARD_TOOLS := dashboard/node_modules/.package-lock.json
DASHBOARD_SOURCES := $(call files,dashboard/src,*) $(addprefix dashboard/,index.html tsconfig.json vite.config.ts)

define install
cd $(<D) && npm ci --ignore-scripts --no-audit --no-fund
@touch $@
endef

$(TOOLS) $(DASHBOARD_TOOLS): %node_modules/.package-lock.json: %package-lock.json
	$(install)

$(SDK_TOOLS): sdk/node/package-lock.json
	$(install)

# npm reads the linked SDK's packages, so they must not be half installed.
$(TOOLS): | $(SDK_TOOLS)

$(SDK): $(SDK_TOOLS) $(SDK_SOURCES) sdk/node/package.json
	cd sdk/node && npm run --silent build
	@touch $@

$(DASHBOARD): $(DASHBOARD_TOOLS) $(DASHBOARD_SOURCES)
	cd dashboard && npm run --silent build

# ---- The other SDKs ----

include sdk/python/rules.mk sdk/c/rules.mk

# ---- Camunda's clients for Python and Java at the example's versions, Cassandra and OpenSearch ----

CLIENTS := build/clients/python/.installed build/clients/java/.installed
CASSANDRA := build/cassandra/.installed
OPENSEARCH := build/opensearch/start.jar

build/clients/python/.installed: examples/bpmn-order/python/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $^
	@touch $@

build/clients/java/.installed: examples/bpmn-order/java/pom.xml
$(CASSANDRA): tests/support/cassandra/pom.xml
build/opensearch/.installed: tests/support/opensearch/pom.xml
build/clients/java/.installed $(CASSANDRA) build/opensearch/.installed:
	@rm -rf $(@D)
	mvn --batch-mode --quiet --file $^ --global-settings examples/bpmn-order/java/settings.xml \
		dependency:copy-dependencies -DoutputDirectory='$(CURDIR)/$(@D)'
	@touch $@

cassandra: $(CASSANDRA) ## The Cassandra server that the tests start

$(OPENSEARCH): tests/support/opensearch/Start.java build/opensearch/.installed
	@rm -f $@
	javac -proc:none -cp '$(@D)/*' -d $(@D) $<
	jar --create --file $@ -C $(@D) Start.class

opensearch: $(OPENSEARCH) ## The OpenSearch server that the tests start

# ---- Running ----

include tests/lists.mk

SERVER_TARGETS := test-node test-postgres test-cassandra test-servers test-faults
# GLib's own allocator would hide leaks and overruns from the sanitizers.
test-c test-python $(SERVER_TARGETS): export G_SLICE := always-malloc
test-c test-python $(SERVER_TARGETS): export G_DEBUG := fatal-criticals
test-python $(SERVER_TARGETS): export PAWL_BIN := $(CURDIR)/build/asan/pawl

# CI keeps only the lines before make's first error, and the last ones. So a failed run says in both places what failed.
FAILURES := build/failures
recap = { find $(FAILURES) -type f -exec cat {} +; exit 1; }
# $(call noting,COMMAND,PATTERN) takes the first lines that match as what failed.
noting = output=$$($1 2>&1); status=$$?; [ -z "$$output" ] || printf '%s\n' "$$output" | sed '/^make.*: \*\*\*/d'; \
	[ $$status = 0 ] || { mkdir -p $(FAILURES); \
	{ echo 'FAILED $(@F)'; printf '%s\n' "$$output" | grep -E '$2' | head -n 12; } | tee $(FAILURES)/$(@F); exit 1; }

# $(call with,DATABASES) COMMAND, and $(call play,STORE,FILES).
with = mkdir -p $(FAILURES) && node tests/support/databases.mjs $1 --
play = env PAWL_TEST_STORE=$1 $(if $(filter-out sqlite,$1),PAWL_TEST_MIRROR=sqlite) \
	$(node-test) --test-concurrency=3 $2 $(MORE_TESTS)
# The limit is for a file that hangs, which then fails by name.
node-test = node --test --test-timeout=480000 --test-reporter=spec --test-reporter-destination=stdout \
	--test-reporter=./tests/support/digest.mjs --test-reporter-destination=$(FAILURES)/node

demo: ## Install what is missing, build, and run the examples
	@scripts/install-deps.sh build
	@$(MAKE) all $(TOOLS) $(PYTHON_TOOLS) build/c/examples/three-languages/decode
	@scripts/demo.sh

cluster: ## Install what is missing, build, and run a small cluster; ARGS='--nodes 5' sets its options
	@scripts/install-deps.sh build cluster
	@$(MAKE) all
	@build/pawl cluster local $(ARGS)

# clang-tidy takes minutes, so it gets the time in which the tests of servers wait.
test: ## Install what is missing, then lint and run every test
	@scripts/install-deps.sh build test
	@rm -rf $(FAILURES) && mkdir -p $(FAILURES)
	@$(MAKE) --output-sync $(QUICK_LINTERS) test-c test-python server-tools || $(recap)
	@$(MAKE) servers-ahead lint-c-aside || $(recap)

# Neither has a prerequisite, so both start at once. The second has job slots of its own.
servers-ahead:
	@$(MAKE) test-servers

lint-c-aside:
	@$(call noting,MAKEFLAGS= MAKELEVEL=0 nice -n 19 $(MAKE) --silent --keep-going lint-c SAY=:,(error|warning): )

test-quick: ## The tests without lint, *.slow.test.mjs and the long simulations
	@$(MAKE) --output-sync test-c C_TESTS='$(filter-out $(SLOW_C_TESTS),$(C_TESTS))'
	@$(MAKE) test-node NODE_TESTS='$(filter-out %.slow.test.mjs,$(NODE_TESTS))'

test-c: $(C_TESTS:=.run) ## The C tests

$(C_TESTS:=.run): %.run: %
	@$(call noting,$<,^\[ *(ERROR|LINE|FAILED) *\]|Sanitizer|runtime error|ERROR|CRITICAL)

test-node: ## The tests of real servers, or only NODE_TESTS=FILES
	@$(call with,$(if $(word 2,$(filter %.slow.test.mjs,$(NODE_TESTS))),postgres cassandra opensearch)) $(call play,sqlite,$(NODE_TESTS))

test-postgres: ## The end-to-end tests on two nodes and two PostgreSQL shards, or only POSTGRES_TESTS=FILES
	@$(call with,postgres) $(call play,postgres,$(POSTGRES_TESTS))

test-cassandra: ## The end-to-end tests on two nodes and Cassandra, or only CASSANDRA_TESTS=FILES
	@$(call with,cassandra) $(call play,cassandra,$(CASSANDRA_TESTS))

MINUTES := 10
test-faults: ## Clusters under load and faults, for MINUTES=10 on each store; PAWL_TEST_SEED=N changes the dice
	@PAWL_TEST_MINUTES=$(MINUTES) node --test --test-reporter=spec --test-concurrency=1 tests/cluster/faults/*.test.mjs

# test-node, test-postgres and test-cassandra, with one start of each database.
test-servers:
	@$(call with,postgres cassandra opensearch) sh -ec '$(call play,sqlite,$(filter-out $(ALONE),$(NODE_TESTS))); \
		$(call play,postgres,$(POSTGRES_TESTS)); $(call play,cassandra,$(CASSANDRA_TESTS)); \
		$(node-test) --test-concurrency=1 $(ALONE)' || { cat $(FAILURES)/node; exit 1; }

$(SERVER_TARGETS) server-tools: build/asan/pawl $(FAULTS) $(SDK) $(TOOLS)
test-postgres test-cassandra: $(if $(EVERY),$(CLIENTS))
test-servers: server-tools
server-tools: $(PYTHON_TOOLS) $(CLIENTS) $(SERVICE_TESTS) $(OPENSEARCH)
test-cassandra server-tools test-faults: $(CASSANDRA)
test-node: $(if $(filter %/clients.slow.test.mjs,$(NODE_TESTS)),$(CLIENTS))
test-node: $(if $(filter %.slow.test.mjs,$(NODE_TESTS)),$(CASSANDRA) $(OPENSEARCH) $(SERVICE_TESTS))

bench: ## The benchmarks; ARGS='--help' lists their options
	@scripts/install-deps.sh build bench
	@$(MAKE) all $(TOOLS) $(CLIENTS) $(CASSANDRA) $(OPENSEARCH) build/bare-writes \
		$(addprefix build/c/bench/pawl/,c/agent c/client sdks/agent sdks/echo)
	@bench/run $(ARGS)

include $(wildcard tests/*/rules.mk packaging/rules.mk)

# ---- Style ----

C_FILES := $(call files,src sdk/c tests bench examples,*.[ch])
SHELL_FILES := $(call files,scripts tests packaging,*.sh) .ci/run bench/run
TIDY_STAMPS := $(patsubst %.c,build/tidy/%.stamp,$(filter-out $(DUKTAPE_BUILD),$(filter %.c,$(C_FILES))))

QUICK_LINTERS := lint-c-format lint-js lint-python lint-shell lint-types

lint: $(QUICK_LINTERS) lint-c ## Formatters' checks, linters and the type checker

lint-c: $(TIDY_STAMPS)

lint-c-format:
	@clang-format --dry-run --Werror $(C_FILES)

# The object stands for the headers that the file includes.
build/tidy/%.stamp: %.c build/asan/%.o .clang-tidy
	@$(SAY) 'TIDY $<'
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@touch $@

lint-js: $(TOOLS) $(SDK)
	npx prettier --check --log-level warn .
	npx eslint --max-warnings 0 .

lint-shell:
	shellcheck $(SHELL_FILES)

lint-types: $(SDK_TOOLS) $(DASHBOARD_TOOLS)
	cd sdk/node && npm run --silent typecheck
	cd dashboard && npm run --silent typecheck

format: $(TOOLS) $(PYTHON_TOOLS) ## Rewrite all code in the house style
	@clang-format -i $(C_FILES)
	npx prettier --write --log-level warn .
	$(PYTHON_BIN)/ruff format --quiet

clean: ## Remove what was built
	rm -rf build sdk/node/dist dashboard/dist
