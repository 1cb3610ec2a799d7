/* Single rows, for the answers to commands. Each appends the members of an object that the caller opens and closes, so
 * that it can add more. None writes `links`. */
#pragma once

#include "bpmn/flow/places.h"

void put_deployment_members(GString *out, const Deployment *deployment);
/* A process, a decision or a requirements definition, as its kind says. */
void put_definition_members(GString *out, const Catalog *catalog, const Definition *definition);

/* A process instance, which may have ended and so have no token. */
typedef struct {
    InstanceId run;
    int64_t token; /* ROOT_TOKEN, unless it has been called. */
    const Definition *definition;
    const Text *key;
    bool has_ended;
    bool is_suspended;
} Process;

/* The open process instance that a token is in. Its `definition` is NULL if that has been deleted. */
Process token_process(const Catalog *catalog, const Record *record, const Token *token);

void put_process_members(GString *out, const Process *process);
/* It counts as ended if `process` has. */
void put_execution_members(GString *out, const Process *process, Place execution);
/* Any task step, also one of a code workflow or a standalone one. Without variables, errorDetails and
 * extensionProperties. */
void put_external_task_members(GString *out, const Catalog *catalog, const Record *record, const Step *task);
/* The member camundaFormRef, which is null without a `reference`. */
void put_form_reference(GString *out, const Text *reference, const Text *binding, const Text *version);
