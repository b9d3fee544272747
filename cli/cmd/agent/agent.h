/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The orders that the agent takes. Each adds its results to @reply. */
#ifndef TBV_CMD_AGENT_AGENT_H
#define TBV_CMD_AGENT_AGENT_H

#include "util/remote.h"

/* Answers the present order with an "error", and ends the agent. */
void refuse(const char *pattern, ...) PRINTF_LIKE(1) NO_RETURN;

/* inquiry.c, in the job's container. */
void examine_host(json_object *plan, json_object *reply);
void prepare_host(json_object *plan, json_object *reply);
void find_on_host(json_object *order, json_object *reply);
void try_on_host(json_object *order, json_object *reply);

/* look.c. The first two are in the job's container, and the others on the host itself. */
void look_at_model(json_object *order, json_object *reply);
void tell_release(json_object *order, json_object *reply);
void tell_memory(json_object *order, json_object *reply);
void listen_for_hosts(json_object *order, json_object *reply);
void reach_hosts(json_object *order, json_object *reply);

/* container.c, on the host itself. */
void make_container(json_object *plan, json_object *reply);
/* It then outlasts this agent. */
void hand_container_over(void);
void remove_container(const char *job);

/* control.c, on the host itself. */
void admit_job(json_object *plan, json_object *reply);
void reserve_port(json_object *order, json_object *reply);
void start_job(json_object *order, json_object *reply);
void confirm_job(json_object *order, json_object *reply);
void check_saved_plan(json_object *order, json_object *reply);
void pause_job(json_object *order, json_object *reply);
void stop_job(json_object *order, json_object *reply);
void show_log(json_object *order, json_object *reply);
/* Stops a job that was started and never confirmed, and shows the rest of its log. */
void drop_unconfirmed_job(void);

/* keeper.c, on the host itself. */
/* Gives why the container does not start, or NULL. @container may be NULL. */
const char *start_container(const char *container);
/* An agent in the plan's container, or else on the host. */
struct session enter_container(json_object *plan, int errors);
/* Runs the job while the launcher stays. A message with "ready" may come first. */
void keep_job(json_object *plan, json_object *reply);
/* The same for a saved plan, with no launcher. Gives the exit status. */
int keep_saved_job(const char *name);

#endif
