/* Agents, which keep the rules of docs/protocol.md over connections that are late and that break. */
#pragma once

#include <stdbool.h>

#define AGENTS_MAX 3

void agents_begin(int count);
/* Another process takes its place. */
void agents_kill_one(void);
void agents_disconnect_one(void);
/* It sends no sign of life for longer than its lease, and then goes on. */
void agents_stall_one(void);
