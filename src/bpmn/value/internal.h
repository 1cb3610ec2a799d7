/* What the files of this folder share. */
#pragma once

#include "bpmn/value/forms.h"

/* A list or map that is built deeper than this becomes a document, which bounds the recursion over it. */
#define BUILT_DEPTH_MAX 100
/* Each level of a document is a copy, so comparing and printing treat the levels below this one as text. */
#define OPENED_DEPTH_MAX 16

typedef enum {
    SHAPE_USUAL,
    SHAPE_DATE_TIME,
    SHAPE_LIST, /* These two are built in memory. Their content is worked out from their parts. */
    SHAPE_MAP,
} Shape;

struct Value {
    gatomicrefcount references;
    bool is_static;
    bool is_null;
    bool is_transient;
    uint8_t depth;
    ValueType type;
    Shape shape;
    union {
        int64_t whole;
        double real;
        size_t built_size;
    };
    /* Whichever of these is worked out from the other is set once, atomically. */
    Text *content;
    void *parts;     /* A GPtrArray of items, or a GArray of members. */
    Text *details[]; /* A File's name, MIME type and encoding. An Object's type name and format. */
};

size_t value_detail_count(ValueType type);
/* Well-formed JSON. Its arrays and objects get the type `container`, which is VALUE_JSON or VALUE_OBJECT. */
Value *value_from_json(Fragment json, ValueType container);

/* As Java prints a Date, or Joda a DateTime. */
DateText date_describe(int64_t time, bool is_date_time);
