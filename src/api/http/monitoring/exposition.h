/* Writes Prometheus's text format. Names are given without their "pawl_". */
#pragma once

#include "engine/meters.h"

/* Names and values in turn. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* In place of a name, in the row that stands for all that have none of their own. */
#define LABEL_OF_OTHERS "(other)"

/* Comes before all of a metric's samples. */
void put_metric_head(GString *out, const char *name, const char *type, const char *help);
/* `labels` may be NULL. */
void put_sample(GString *out, const char *name, const char *const *labels, double value);
void put_histogram(GString *out, const char *name, const char *const *labels, const Histogram *histogram);
/* A metric with one sample. */
void put_metric(GString *out, const char *name, const char *type, const char *help, double value);
