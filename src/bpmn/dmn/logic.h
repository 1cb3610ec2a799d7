/* What a decision is made of, once it is read. All of it belongs to its DmnFile. */
#pragma once

#include "bpmn/dmn/dmn.h"
#include "bpmn/feel/feel.h"

/* How a `date` is written in a string. */
#define WALL_TIME_BYTES (sizeof "2000-01-01T00:00:00" - 1)

/* The typeRefs that convert a value. Any other leaves it as it is, and is VALUE_NULL here. */
ValueType dmn_type_of(const char *type_ref);
/* Null stays null. */
Value *dmn_convert(Value *value, ValueType type, GError **error);

/* An expression, or unary tests. Cells with the same text share one, and an empty cell is NULL. */
typedef struct {
    char *source;
    char *language;
    Feel *feel; /* One of these two is set. */
    Formula *formula;
} DmnCell;

typedef struct {
    Text *id;
    const DmnCell *expression;
    ValueType type;
    Text *variable;
    GPtrArray *entries; /* A DmnCell for each rule. */
} DmnInput;

typedef struct {
    Text *id;
    Text *name;
    ValueType type;
    const DmnCell *priorities;
    const DmnCell *fallback;
    GPtrArray *entries; /* A DmnCell for each rule. */
} DmnOutput;

typedef enum {
    HIT_UNIQUE,
    HIT_FIRST,
    HIT_ANY,
    HIT_PRIORITY,
    HIT_RULE_ORDER,
    HIT_OUTPUT_ORDER,
    HIT_COLLECT,
    /* COLLECT with an aggregation. */
    HIT_SUM,
    HIT_MIN,
    HIT_MAX,
    HIT_COUNT,
} HitPolicy;

/* A literal expression is a table of one rule and one output, which have no ids. */
struct DmnLogic {
    Text *key;
    bool is_literal;
    HitPolicy policy;
    GArray *inputs;           /* Of DmnInput. */
    GArray *outputs;          /* Of DmnOutput. */
    GHashTable *output_types; /* Name -> ValueType. */
    GPtrArray *rules;         /* Of Text: their ids. */
    GPtrArray *required;      /* Of DmnLogic. */
};

ValueType dmn_type_of_output(const DmnLogic *logic, const Text *name);
/* Adds `logic` and all that it requires to `order`, each after what it requires. It passes over those that `seen`, a
 * plain table, has from earlier calls. Gives one that requires itself, if it meets any, or else NULL. */
const DmnLogic *dmn_order(const DmnLogic *logic, GHashTable *seen, GPtrArray *order);
