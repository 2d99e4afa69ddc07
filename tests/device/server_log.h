/* SPDX-License-Identifier: MIT */
/* What an npud writes to standard error. */
#ifndef DEVICE_SERVER_LOG_H
#define DEVICE_SERVER_LOG_H

#include "player.h"

/* Processes that are started between these two write to a new, empty log. */
void server_log_begin(void);
void server_log_end(void);

bool server_log_has(const char *text);
#define assert_logged(text) assert_eventually(server_log_has(text))

#endif
