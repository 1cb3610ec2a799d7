/* The built-in functions. A function may have several forms, which follow each other in its table. */
#pragma once

#include "bpmn/feel/datum.h"

typedef struct {
    FeelRun *run;
    const Datum *arguments;
    guint count;
    int variant;
} FeelCall;

typedef struct {
    const char *name;
    const char *parameters;
    /* A letter for what each argument must be: boolean, number, string, list, context, function, range, time, d for a
     * date with or without a time, u for a duration, or any. Those after a "|" are optional, and a "*" repeats the
     * one before it. "L" stands for one list, or for its items as arguments. With other arguments it gives null. */
    const char *kinds;
    Datum (*apply)(const FeelCall *call);
    int variant;
} FeelFunction;

/* Each ends with a row of zeros. */
extern const FeelFunction FEEL_CONTEXT_FUNCTIONS[];
extern const FeelFunction FEEL_LIST_FUNCTIONS[];
extern const FeelFunction FEEL_NUMBER_FUNCTIONS[];
extern const FeelFunction FEEL_PATTERN_FUNCTIONS[];
extern const FeelFunction FEEL_RANGE_FUNCTIONS[];
extern const FeelFunction FEEL_STRING_FUNCTIONS[];
extern const FeelFunction FEEL_TEMPORAL_FUNCTIONS[];

/* Its first form, or NULL. */
const FeelFunction *feel_function_find(const char *name);
const FeelFunction *feel_function_next_form(const FeelFunction *form);
bool feel_function_takes(const FeelFunction *form, guint count);
/* Applies the first form that the arguments fit. */
Datum feel_function_call(FeelRun *run, const FeelFunction *function, const Datum *arguments, guint count);

/* Calls a function that an expression has defined. */
Datum feel_call(FeelRun *run, const FeelClosure *closure, const Datum *arguments, guint count);
/* Turns a position, which counts from 1 or back from -1, into a place from 0. That may be past the end. */
bool feel_place(Datum position, int64_t count, int64_t *place);
bool feel_list_contains(FeelRun *run, Datum list, Datum item);
