CQL_SHELL := build/asan/tests/backup/cql

$(CQL_SHELL): %: %.o $(filter build/asan/src/base/% build/asan/src/store/cql/%,$(ASAN_OBJECTS))
	$(call link,$(SANITIZE_LINK))

server-tools: $(CQL_SHELL)
test-node: $(if $(filter %.slow.test.mjs,$(NODE_TESTS)),$(CQL_SHELL))

-include $(CQL_SHELL).d
