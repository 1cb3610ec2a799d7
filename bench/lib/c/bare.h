/* What the bare programs of ../floor.js share. Each does one thing again and again, and prints how often a second. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ROW_BYTES 600

static inline void require(bool holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    exit(EXIT_FAILURE);
}

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void print_rate(const char *seconds, void (*act)(void *context), void *context)
{
    double length = strtod(seconds, NULL);
    double began = now();
    long count = 0;
    do {
        act(context);
        count++;
    } while (now() - began < length);
    printf("%f\n", (double)count / (now() - began));
}
