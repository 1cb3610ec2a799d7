# docs/proof.md describes this.

.PHONY: test-openapi

SCHEMATHESIS := build/schemathesis/.installed

$(SCHEMATHESIS): tests/openapi/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

server-tools: $(SCHEMATHESIS)
test-node: $(if $(filter tests/openapi/%,$(NODE_TESTS)),$(SCHEMATHESIS))

EXAMPLES := 50
test-openapi: build/asan/pawl $(SDK) $(TOOLS) $(SCHEMATHESIS) ## All of schemathesis, with EXAMPLES=50 for each operation; PAWL_TEST_SEED=N changes the dice
	@PAWL_BIN=build/asan/pawl G_SLICE=always-malloc G_DEBUG=fatal-criticals PAWL_TEST_EXAMPLES=$(EXAMPLES) PAWL_TEST_ARGS='$(ARGS)' \
		node --test --test-reporter=spec tests/openapi/*.test.mjs
