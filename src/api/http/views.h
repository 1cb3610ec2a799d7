/* How instances and their histories look over HTTP. */
#pragma once

#include "api/http/writer.h"
#include "core/record.h"

/* The instance as lists show it. */
void put_instance_summary(GString *out, const Record *record);
/* With what it waits for, and its incidents. */
void put_instance(GString *out, const Record *record);
/* The entry must be of a type that has a name. */
void put_entry(GString *out, const Entry *entry);
/* Ordinal 0 is null. */
void put_id(GString *out, const char *name, const InstanceId *id);
