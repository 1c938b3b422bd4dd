/* Threads that do one task side by side, again and again. Local. */
#ifndef TES_RUN_REPLICAS_TEAM_H
#define TES_RUN_REPLICAS_TEAM_H

typedef struct tes_team tes_team;

/** The calling thread is member 0, so a team of one has no thread of its own. */
tes_team *tes_team_start(int members);

/** Has every member call `task`, and returns when all are done. A member keeps its thread, and with
 *  it its current device. */
void tes_team_run(tes_team *team, void (*task)(void *context, int member), void *context);

/** Accepts NULL. */
void tes_team_stop(tes_team *team);

#endif
