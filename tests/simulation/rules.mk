# The simulation. docs/proof.md describes it.

.PHONY: simulate simulate-calls simulate-bugs test-simulation

SIMULATION_SOURCES := $(call files,tests/simulation,*.c) sdk/c/src/workflow/fiber.c
# It has no API and no threads, and its own files in place of the two that have them.
SIMULATED_SOURCES := $(filter-out src/main.c src/api/% src/cli/% src/server/% src/search/% src/cluster/% build/generated/asset_table.c \
	src/engine/store_thread.c src/engine/peers/readers.c,$(SOURCES))
SIMULATION_WRAPS := -Wl,--wrap=g_get_monotonic_time,--wrap=log_event
# Without link-time optimisation, so that a planted bug costs one file and a quick link.
SIMULATION_SPEED := -O2 -g1 -Wno-maybe-uninitialized
SIMULATION_OBJECTS := $(SIMULATION_SOURCES:%.c=build/simulation/%.o)
SIMULATE = build/simulation/simulate --jobs $(shell getconf _NPROCESSORS_ONLN)

build/simulation/%.o: %.c Makefile | libraries
	$(call compile,-c $(SIMULATION_SPEED) $(LIBPAWL_INCLUDES))

# From an archive, the linker takes only what the engine needs.
build/simulation/server.a: $(SIMULATED_SOURCES:%.c=build/simulation/%.o) build/duktape.o
build/asan/simulated.a: $(SIMULATED_SOURCES:%.c=build/asan/%.o) build/duktape.o
build/simulation/server.a build/asan/simulated.a:
	@echo 'AR $@'
	@rm -f $@ && $(AR) rcsT $@ $^

build/simulation/simulate: $(SIMULATION_OBJECTS) build/simulation/server.a
	$(call link,$(SIMULATION_WRAPS))

build/asan/simulate: $(SIMULATION_SOURCES:%.c=build/asan/%.o) build/asan/simulated.a
	$(call link,$(SANITIZE_LINK) $(SIMULATION_WRAPS))

-include $(SIMULATION_SOURCES:%.c=build/asan/%.d) $(patsubst %.c,build/simulation/%.d,$(SIMULATION_SOURCES) $(SIMULATED_SOURCES))

# It is one of the slow C tests.
test-c: $(if $(filter $(SLOW_C_TESTS),$(C_TESTS)),test-simulation)

test-simulation: export G_SLICE := always-malloc
test-simulation: build/asan/simulate
	@$(call noting,tests/simulation/check.sh $<,^ERROR|^FAILED|Sanitizer|runtime error|CRITICAL)

SEEDS := 1..100000
simulate: build/simulation/simulate ## 100,000 seeds of the simulation, or SEEDS=1..500; SEED=N replays one with a trace
	@$(SIMULATE) $(if $(SEED),--trace $(SEED),$(SEEDS))

simulate-calls: build/simulation/simulate ## Fail each store call in turn, and cut the power at each write and sync
	@$(SIMULATE) sqlite cluster tables disk

# A bug is a sed script, whose first line names the file that it changes. The copy is linked ahead of the original.
BUGS := $(patsubst tests/simulation/bugs/%.sed,build/simulation/bugs/%,$(wildcard tests/simulation/bugs/*.sed))

$(BUGS:=.c): build/simulation/bugs/%.c: tests/simulation/bugs/%.sed build/simulation/server.a
	@mkdir -p $(@D)
	@sed -f $< $$(sed -n '1s/^# //p' $<) >$@

$(BUGS:=.o): %.o: %.c
	$(call compile,-c $(SIMULATION_SPEED))

$(BUGS): %: %.o $(SIMULATION_OBJECTS) build/simulation/server.a
	$(call link,$(SIMULATION_WRAPS))

simulate-bugs: $(BUGS) ## Plant each of the simulation's bugs in a copy of the engine, and see it caught
	@for bug in $^; do \
		printf '%s: ' "$${bug##*/}"; $$bug 1..5000 | grep '^ERROR in' || { echo 'it was not caught'; exit 1; }; \
	done
