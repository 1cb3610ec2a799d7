/* A value as FEEL sees it. It is passed by value, and what it points to belongs to the run or to the expression. */
#pragma once

#include "bpmn/feel/decimal.h"
#include "bpmn/feel/run.h"

typedef enum {
    DATUM_NULL,
    DATUM_BOOLEAN,
    DATUM_NUMBER,
    DATUM_STRING,
    DATUM_DATE,
    DATUM_TIME,
    DATUM_DATE_TIME,
    DATUM_DAYS,   /* A days and time duration. */
    DATUM_MONTHS, /* A years and months duration. */
    DATUM_LIST,
    DATUM_CONTEXT,
    DATUM_RANGE,
    DATUM_FUNCTION,
    DATUM_OPAQUE, /* Bytes, a File, Xml or an Object that is not JSON. It can only be compared and passed on. */
} DatumKind;

typedef struct {
    int64_t wall; /* What the clock shows, in microseconds since 1970, or since midnight for a time. */
    bool zoned;
    int offset;      /* In seconds. */
    GTimeZone *zone; /* With its name, if it has more than an offset. */
    Text *zone_name;
} Moment;

/* The first `count` of an array of Datum, which may grow on. */
typedef struct {
    GArray *array;
    guint count;
} DatumList;

typedef struct DatumContext DatumContext;
typedef struct DatumRange DatumRange;
typedef struct FeelClosure FeelClosure;

typedef struct {
    DatumKind kind;
    union {
        bool truth;
        Decimal number;
        Text *text;
        Moment moment;
        int64_t span; /* Microseconds, or months. */
        DatumList list;
        DatumContext *context;
        const DatumRange *range;
        const FeelClosure *closure;
        Value *opaque;
    };
} Datum;

struct DatumRange {
    Datum start;
    Datum end;
    bool has_start;
    bool has_end;
};

typedef struct {
    Text *key;
    Datum value;
} DatumEntry;

struct DatumContext {
    Value *source;     /* What it was imported from, or NULL. */
    GArray *entries;   /* Of DatumEntry. NULL until they are needed: use datum_entries. */
    GHashTable *index; /* Key -> place + 1, once there are many. */
};

#define NO_DATUM ((Datum){.kind = DATUM_NULL})

static inline Datum datum_boolean(bool truth)
{
    return (Datum){.kind = DATUM_BOOLEAN, .truth = truth};
}

static inline bool datum_is(Datum datum, bool truth)
{
    return datum.kind == DATUM_BOOLEAN && datum.truth == truth;
}

/* Null for what is not a boolean. */
static inline Datum datum_not(Datum datum)
{
    return datum.kind == DATUM_BOOLEAN ? datum_boolean(!datum.truth) : NO_DATUM;
}

/* Three-valued `or` if `decisive` is true, and `and` if it is false. */
static inline Datum datum_join(Datum a, Datum b, bool decisive)
{
    if (datum_is(a, decisive) || datum_is(b, decisive))
        return datum_boolean(decisive);
    return a.kind == DATUM_BOOLEAN && b.kind == DATUM_BOOLEAN ? a : NO_DATUM;
}

/* Null if it is out of range. */
static inline Datum datum_number(Decimal number)
{
    return decimal_in_range(number) ? (Datum){.kind = DATUM_NUMBER, .number = number} : NO_DATUM;
}

static inline Datum datum_whole(int64_t number)
{
    return datum_number(decimal_whole(number));
}

/* Null if it is not finite. */
Datum datum_real(double real);
/* Drops the fraction. False for what is not a number, or is beyond 32 bits. */
bool datum_to_int(Datum datum, int64_t *number);

/* Borrows the text. */
static inline Datum datum_text(Text *text)
{
    return (Datum){.kind = DATUM_STRING, .text = text};
}

Datum datum_string(FeelRun *run, const char *bytes, size_t size);
/* Frees `built`, which feel_append has filled. */
Datum datum_built(FeelRun *run, GString *built);

Datum datum_list(FeelRun *run);
/* Only for a list that is being built. False once the run has failed. */
bool datum_add(FeelRun *run, Datum *list, Datum item);

static inline Datum datum_at(Datum list, size_t place)
{
    return g_array_index(list.list.array, Datum, place);
}

Datum datum_context(FeelRun *run);
const GArray *datum_entries(FeelRun *run, DatumContext *context);
/* NULL if there is no such entry. */
const Datum *datum_find(FeelRun *run, DatumContext *context, const Text *key);
/* Only for a context that is being built. It borrows the key. */
void datum_put(FeelRun *run, DatumContext *context, Text *key, Datum value);

/* FEEL's `=`: null for two kinds that cannot be compared. */
Datum datum_equal(FeelRun *run, Datum a, Datum b);
/* False if the two have no order. */
bool datum_compare(FeelRun *run, Datum a, Datum b, int *order);
/* The same for all that are equal. */
guint datum_hash(FeelRun *run, Datum datum);
/* As string() gives it. */
Datum datum_to_string(FeelRun *run, Datum datum);
