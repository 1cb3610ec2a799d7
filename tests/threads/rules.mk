# docs/proof.md describes this.

.PHONY: test-threads

THREADS := -O1 -g1 -fsanitize=thread
THREADS_LINK = $(THREADS) -static-libtsan \
	$(shell awk -F ', ' '/^WRAP/ { print "-Wl,--wrap=" $$2 }' tests/threads/glib_sync.c)
THREADS_SYNC := build/tsan/tests/threads/glib_sync.o
THREADS_OBJECTS := $(SOURCES:%.c=build/tsan/%.o) build/duktape.o $(THREADS_SYNC)

build/tsan/%.o: %.c | libraries
	$(call compile,-c $(THREADS) $(LIBPAWL_INCLUDES))

# As in libpawl.
build/tsan/src/base/pack.o: WARNINGS += -Wno-maybe-uninitialized

build/tsan/pawl: $(THREADS_OBJECTS)
	$(call link,$(THREADS_LINK))

THREADS_PROGRAMS := $(addprefix build/tsan/c/tests/,libpawl/agent libpawl/client)
$(THREADS_PROGRAMS): build/tsan/c/%: build/tsan/%.o $(LIBPAWL_SOURCES:%.c=build/tsan/%.o) $(THREADS_SYNC)
	@mkdir -p $(@D)
	$(call link,$(THREADS_LINK),-lcmocka)

# Between them they keep each kind of thread busy. docs/proof.md says which does what.
THREAD_TESTS := $(patsubst %,tests/%.test.mjs,api/search api/deployments api/log api/erasing api/alerts.slow camunda/threads.slow durability/sync-order \
	libpawl/libpawl.slow cluster/lists.slow cluster/moves.slow opensearch/feed.slow)
THREAD_REPORTS := build/tsan/reports

# Each process writes its reports to a file, so those of one that a test kills count too.
test-threads: export TSAN_OPTIONS := log_path=$(CURDIR)/$(THREAD_REPORTS)/race:second_deadlock_stack=1
test-threads: export G_SLICE := always-malloc
test-threads: export PAWL_BIN := build/tsan/pawl
test-threads: export PAWL_TEST_BUILD := build/tsan
test-threads: build/tsan/pawl $(THREADS_PROGRAMS) $(FAULTS) $(SDK) $(TOOLS) ## Tests of every thread under ThreadSanitizer, or only THREAD_TESTS=FILES
	@rm -rf $(THREAD_REPORTS) && mkdir -p $(THREAD_REPORTS)
	@node --test --test-reporter=spec --test-concurrency=2 $(THREAD_TESTS); status=$$?; \
		find $(THREAD_REPORTS) -type f -exec cat {} + | grep '' && exit 1; exit $$status
test-threads: $(if $(filter tests/opensearch/%,$(THREAD_TESTS)),$(OPENSEARCH))
test-threads: $(if $(filter tests/libpawl/%,$(THREAD_TESTS)),libpawl)

-include $(call files,build/tsan,*.d)
