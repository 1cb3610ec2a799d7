# docs/proof.md describes these.

FUZZ_TARGETS := frames records bpmn juel feel cron filters cql
TARGETS := $(FUZZ_TARGETS)
.PHONY: fuzz test-fuzz-inputs $(FUZZ_TARGETS:%=fuzz-%)

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
# No target has a socket to Cassandra: see cql.c.
FUZZ_WRAPS := $(addprefix -Xlinker --wrap=,poll $(addprefix cql_socket_,open close output flush interest receive))

# ---- The kept inputs, on the objects of the other tests ----

build/asan/tests/fuzz/replay: $(patsubst %.c,build/asan/%.o,$(filter-out %/libfuzzer.c,$(FUZZ_SOURCES))) \
		$(filter-out build/asan/src/main.o,$(ASAN_OBJECTS))
	$(call link,$(SANITIZE_LINK) $(FUZZ_WRAPS))

test-c: test-fuzz-inputs
test-fuzz-inputs: build/asan/tests/fuzz/replay
	@$(call noting,G_SLICE=always-malloc G_DEBUG=fatal-criticals $<,inputs$$|Sanitizer|runtime error|ERROR|CRITICAL)

# ---- libFuzzer ----

FUZZ := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow \
	-fno-sanitize-recover=all -fsanitize=fuzzer-no-link
FUZZ_OBJECTS := $(patsubst %.c,build/fuzz/%.o,$(filter-out src/main.c src/cli/% tests/fuzz/replay.c,$(SOURCES) $(FUZZ_SOURCES)))

fuzz: ## Fuzz each parser for MINUTES=10, or only TARGETS='feel cron'
	@scripts/install-deps.sh build fuzz
	@$(MAKE) --keep-going $(TARGETS:%=fuzz-%)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: build/fuzz/%
	@tests/fuzz/run.sh $* $(MINUTES)

build/fuzz/%: private CC := clang
# The warnings are gcc's business.
build/fuzz/%.o: private WARNINGS := -w
build/fuzz/%.o: %.c | libraries
	$(call compile,-c $(FUZZ))

# From an archive a target takes only what it uses, so libFuzzer has fewer counters to go through after each input.
build/fuzz/all.a: $(FUZZ_OBJECTS) build/duktape.o
	@rm -f $@
	@$(AR) rcs --thin $@ $^

$(FUZZ_TARGETS:%=build/fuzz/%): build/fuzz/%: build/fuzz/all.a
	$(call link,$(FUZZ) -fsanitize=fuzzer $(FUZZ_WRAPS) -u $*_target -Xlinker --defsym=chosen_target=$*_target)

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_SOURCES:%.c=build/asan/%.d)
