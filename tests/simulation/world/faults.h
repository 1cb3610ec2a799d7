/* Which calls fail, and how long things take. */
#pragma once

#include "world.h"

typedef enum {
    LAYER_STORE,
    LAYER_TABLES,
    LAYER_DISK,
    LAYERS
} Layer;

/* Draws this run's rates. Each seed has some kinds of trouble often, and others never. */
void faults_begin(void);

/* What happens to the next call. `possible` has a FAULT_BIT for each way in which it can fail. */
Fault fault_draw(Layer layer, const char *call, unsigned possible);
/* Of unsigned: `possible` for each call that the latest scripted run could have failed. */
const GArray *faults_possible(void);

/* Milliseconds for a frame or a store call. In a storm some take seconds. */
int64_t latency(void);

/* Keeps what is sent in order, and together what is sent at once. */
typedef struct {
    int64_t sent_at;
    int64_t arrives_at;
} Pipe;

int64_t pipe_delay(Pipe *pipe);
