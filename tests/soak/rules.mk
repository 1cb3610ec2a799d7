.PHONY: soak

soak: MINUTES := 30
soak: all $(TOOLS) ## A steady mixed load on the release build for MINUTES=30, which fails if memory grows
	@PAWL_BIN=build/pawl PAWL_TEST_MINUTES=$(MINUTES) node --test-reporter=spec tests/soak/soak.slow.test.mjs
