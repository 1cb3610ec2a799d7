/* How the methods of values are defined, found and run. Each methods_*.c has the table for one kind of value. */
#pragma once

#include "bpmn/formula/operators.h"

#define METHOD_PARAMETERS_MAX 4

typedef struct {
    Value *self;
    const char *name;
    int variant;
    size_t count;
    Value *const *arguments;
    Text *texts[METHOD_PARAMETERS_MAX];     /* Set for each parameter 's'. */
    int64_t numbers[METHOD_PARAMETERS_MAX]; /* Set for each 'n' and 'd'. */
    size_t *work; /* For adding what it does beyond one pass over its values, counted in bytes. */
    GError **error;
} Call;

typedef enum {
    METHOD_READS,
    METHOD_GLANCES, /* It takes no longer for a large value. */
    METHOD_CHANGES, /* It gives a changed copy, where Java would change the value. */
} MethodEffect;

/* A table of these ends with one that has no name. */
typedef struct {
    const char *name;
    const char *parameters; /* A letter for each: s is a string, n a whole number, d a date and v any value. */
    Value *(*run)(const Call *call);
    int variant; /* Tells apart the methods that share `run`. */
    MethodEffect effect;
} Method;

extern const Method STRING_METHODS[];
extern const Method PATTERN_METHODS[];
extern const Method LIST_METHODS[];
extern const Method MAP_METHODS[];
extern const Method DATE_METHODS[];
extern const Method DATE_TIME_METHODS[];
extern const Method JSON_METHODS[];
extern const Method XML_METHODS[];

/* NULL if the value, which is not null, has none. */
const Method *method_find(const Value *self, const char *name, size_t count);
Value *method_run(const Method *method, Value *self, const char *name, Value *const *arguments, size_t *work,
                  GError **error);
/* Sets the error for a method that was not found, and gives NULL. */
Value *method_refuse(const Value *self, const char *name, size_t count, GError **error);
/* Whether any value could have it. */
bool method_exists(const char *name, size_t count);
bool function_check(const char *name, size_t count, GError **error);

/* Sets the call's error, and gives NULL. */
Value *call_fail(const Call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool check_result_size(size_t size, GError **error);
Value *string_of(const char *bytes, size_t size);
Value *integer_of(int64_t number);
/* The method that gives the value that it is called on. */
Value *itself(const Call *call);

/* An Xml value, if the text is well formed. */
Value *xml_value_parse(Text *text, GError **error);
