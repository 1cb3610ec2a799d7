/* What the library asks of the operating system. */
#pragma once

#include <pawl.h>
#include <pthread.h>
#include <uv.h>

/* The thread blocks the signals that come from outside, which are for the program's own threads. */
bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data, pawl_error **error);

/* A loop, and the handle by which other threads wake it. */
bool loop_open(uv_loop_t *loop, uv_async_t *bell, uv_async_cb on_ring, void *data, pawl_error **error);
/* Closes the handles that are left, and then the loop. */
void loop_close(uv_loop_t *loop);

#define TOKEN_SIZE 17
/* Random letters and digits. */
void make_token(char token[TOKEN_SIZE]);
