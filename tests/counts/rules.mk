# docs/architecture.md describes this.

.PHONY: test-counts update-counts

COUNTS_LIBRARY := build/counts/counting.so

$(COUNTS_LIBRARY): tests/counts/steady_clock.c tests/counts/tally.c
	@mkdir -p $(@D)
	@echo 'LD $@'
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^

test-counts update-counts: build/pawl $(COUNTS_LIBRARY) $(TOOLS)

test-counts: ## Instructions, rows, syncs and bytes for each step, against tests/counts/budgets.json
	@$(call noting,node tests/counts/check.mjs,^FAIL|Error)

update-counts: ## Make today's counts the budgets
	@node tests/counts/check.mjs --update

server-tools: test-counts
