/* What several kinds of row share: readers, columns, and the filling of a row from a run. */
#pragma once

#include "api/camunda/selection/table.h"

Value *read_null(const Row *row);
Value *read_true(const Row *row);
Value *read_row_id(const Row *row);
Value *read_process(const Row *row);
Value *read_root(const Row *row);
Value *read_caller(const Row *row);
Value *read_execution(const Row *row);
Value *read_task(const Row *row);
Value *read_activity(const Row *row);
Value *read_element(const Row *row);
Value *read_key(const Row *row);
Value *read_name(const Row *row);
Value *read_assignee(const Row *row);
Value *read_start(const Row *row);
Value *read_end(const Row *row);
Value *read_time_taken(const Row *row);
Value *read_has_ended(const Row *row);
Value *read_is_open(const Row *row);
Value *read_is_suspended(const Row *row);

/* These give null for a row with no definition. */
Value *read_definition_id(const Row *row);
Value *read_definition_key(const Row *row);
Value *read_definition_name(const Row *row);
Value *read_definition_version(const Row *row);
Value *read_version_tag(const Row *row);
Value *read_deployment_id(const Row *row);
Value *read_tenant_id(const Row *row);

/* Of the row's step. */
Value *read_step_priority(const Row *row);
Value *read_retries(const Row *row);
Value *read_has_no_retries(const Row *row);
Value *read_failure(const Row *row);

extern const Column TENANT_COLUMNS[];
/* processInstanceId, processDefinitionId and executionId, and what else picks a definition. */
extern const Column OWNER_COLUMNS[];
/* processDefinitionKey, rootProcessInstanceId and removalTime. */
extern const Column PAST_COLUMNS[];
/* Those of CMMN cases, which are always null. */
extern const Column CMMN_COLUMNS[];
/* The options that make variable filters ignore letter case. */
extern const Column CASELESS_COLUMNS[];

/* Each begins a row from `source`, and returns false if its definition has been deleted. */
bool row_of_token(Row *row, const Row *source, const Token *token);
/* The step may be the catalog's, or one of a code workflow. */
bool row_of_step(Row *row, const Row *source, const Step *step);
bool row_of_past(Row *row, const Row *source, const HistoricPlace *place);

/* Lists the steps that `wants` takes, as row_of_step gives them. */
void list_steps(const Row *source, Sink *sink, bool (*wants)(const Row *source, const Step *step));
/* The paths with no other inside them. */
void list_leaves(const Row *source, Sink *sink);

void put_no_links(GString *out, const Row *row);
