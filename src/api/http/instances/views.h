/* How instances look over HTTP. */
#pragma once

#include "api/http/work/reasons.h"

/* The members that each view of an instance has. */
void put_run(GString *out, const Record *record);
/* The instance as lists show it. */
void put_instance_summary(GString *out, const Record *record);
/* With what it waits for, and its incidents. Of a wait in line it says only that. */
void put_instance(GString *out, Engine *engine, const Record *record);
void put_instance_with_blanks(GString *out, Engine *engine, const Record *record, GArray *blanks);
/* The members that describe a step's incident. */
void put_incident_details(GString *out, const Step *step);
/* What a step is in its model, unless that is ROLE_NONE. */
void maybe_role(GString *out, int64_t role);
/* Ordinal 0 is null. */
void put_id(GString *out, const char *name, const InstanceId *id);
/* A BusinessError as a value. `code` and `data` may be NULL. */
Text *make_business_error(const Text *message, const Text *code, const Text *data);
