/* Where a process instance begins. With a business key that is the key's own address, so that /v1 finds it by its key.
 * But such keys are not unique: while that address is in use, it is another one in the same partition. */
#pragma once

#include "bpmn/flow/action.h"
#include "engine/engine.h"

/* Aims a request whose command has its space and an ACTION_START with its key, at a start of `definition`. With no key,
 * the address derives from `seed`, or is a new one if that is NULL. */
void start_aim(Engine *engine, Request *request, const Definition *definition, const Text *seed);
/* In place of engine_submit. It may change the command's target. */
void start_submit(Engine *engine, Request *request);
