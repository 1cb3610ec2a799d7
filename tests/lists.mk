# Which Node tests run on which store.

NODE_TESTS := $(call files,tests,*.test.mjs)

# Three Cassandra nodes take all of a small machine. Starved by a test beside them, they take each other for dead.
ALONE := tests/cluster/faults/cassandra.slow.test.mjs tests/stores/cql.slow.test.mjs

# These are about SQLite's file or its disk, or never reach a store.
SQLITE_ONLY := tests/api/serve.test.mjs tests/api/settings.slow.test.mjs tests/api/log.test.mjs \
	$(patsubst %,tests/durability/%.test.mjs,failing-disk flaky-disk.slow formats hints.slow models.slow sync-order) \
	$(patsubst %,tests/sdk/%.test.mjs,build-label demo.slow env-file types.slow) \
	tests/cli/usage.slow.test.mjs tests/dashboard/serving.test.mjs tests/dashboard/damage.slow.test.mjs
END_TO_END := $(filter-out $(SQLITE_ONLY),$(call files,$(addprefix tests/,api camunda cli dashboard distribution durability protocol sdk),*.test.mjs))

# To fit CI's time, each store runs what can depend on it. `make test-postgres EVERY=1` runs all.
quick = $(patsubst %,tests/%.test.mjs,$1)
slow = $(patsubst %,tests/%.slow.test.mjs,$1)

# These are about a client, or about how a request is read and answered. They ask nothing of the engine that others do not.
ABOVE_THE_ENGINE := $(call quick,api/guard $(addprefix cli/,connection deploy search views) \
	$(addprefix camunda/,answers decision-definitions forms modeler routing variables) \
	$(addprefix sdk/,client definitions handlers loose-ends races search tracing))
# These are about the engine's rules. Two nodes can change their outcome, so they run on PostgreSQL. But they use the store as
# others do, so they do not run on Cassandra too.
ABOVE_THE_STORE := $(call quick,$(addprefix api/,agents metrics repairs versions) cli/alerts \
	$(addprefix camunda/,agents events failures flow jobs migration modification operators reports starts suspensions \
		user-task-groups user-tasks) \
	$(addprefix protocol/,decisions frames open) sdk/repairs sdk/tasks)

ON_CASSANDRA := $(filter-out %.slow.test.mjs $(ABOVE_THE_ENGINE) $(ABOVE_THE_STORE),$(END_TO_END)) \
	$(call slow,api/bulk api/incidents api/jobs api/live api/openapi api/retention api/schedules camunda/fetching distribution/gates \
	protocol/leases sdk/values)
ON_POSTGRES := $(ON_CASSANDRA) $(ABOVE_THE_STORE) $(call slow,api/queues camunda/random-models camunda/values distribution/breakers distribution/changes \
	distribution/policies durability/crash durability/stats durability/workflow-pause protocol/mutation protocol/rehearsal protocol/routing \
	sdk/agent sdk/cancellation sdk/continuation sdk/endless sdk/queries sdk/replay-property sdk/restarts sdk/saved-history sdk/updates)

POSTGRES_TESTS := $(if $(EVERY),$(END_TO_END),$(ON_POSTGRES))
CASSANDRA_TESTS := $(if $(EVERY),$(END_TO_END),$(ON_CASSANDRA))

# These simulate whole engines for many seconds.
SLOW_C_TESTS := $(patsubst %,build/asan/tests/c/%_test,engine gates loans schedule sharing stored_search)

# What the tests of the other languages run.
LANGUAGE_PROGRAMS := $(PYTHON_TOOLS) $(addprefix build/asan/c/,tests/conformance/c/agent tests/conformance/c/client examples/three-languages/decode)
build/asan/c/tests/conformance/c/agent: $(patsubst %,build/asan/libpawl/tests/conformance/c/%.o,tasks workflows)
server-tools: $(LANGUAGE_PROGRAMS)
test-node: $(if $(filter %.slow.test.mjs,$(NODE_TESTS)),$(LANGUAGE_PROGRAMS))
test-postgres test-cassandra: $(if $(EVERY),$(LANGUAGE_PROGRAMS))
