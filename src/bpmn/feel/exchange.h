/* Between the values of variables and those of FEEL. */
#pragma once

#include "bpmn/feel/datum.h"

/* The run keeps what it needs of `value`. A map's members are read only when they are asked for. */
Datum feel_import(FeelRun *run, Value *value);
/* Never NULL, even if the run fails. */
Value *feel_export(FeelRun *run, Datum datum);
