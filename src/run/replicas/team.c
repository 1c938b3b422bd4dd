#include "run/replicas/team.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"

typedef struct {
    tes_team *team;
    int number;
    pthread_t thread;
} member;

struct tes_team {
    int members;
    member *member;
    pthread_barrier_t barrier;
    void (*task)(void *context, int member); /* NULL ends the threads. */
    void *context;
};

static void *serve(void *context)
{
    const member *own = context;
    tes_team *team = own->team;
    for (;;) {
        pthread_barrier_wait(&team->barrier);
        if (!team->task) return NULL;
        team->task(team->context, own->number);
        pthread_barrier_wait(&team->barrier);
    }
}

tes_team *tes_team_start(int members)
{
    tes_team *team = tes_allocate(1, sizeof *team);
    team->members = members;
    team->member = tes_allocate((size_t)members, sizeof *team->member);
    pthread_barrier_init(&team->barrier, NULL, (unsigned)members);
    for (int k = 1; k < members; k++) {
        team->member[k].team = team;
        team->member[k].number = k;
        team->member[k].thread = tes_start_thread(serve, &team->member[k]);
    }
    return team;
}

void tes_team_run(tes_team *team, void (*task)(void *context, int member), void *context)
{
    team->task = task;
    team->context = context;
    pthread_barrier_wait(&team->barrier);
    task(context, 0);
    pthread_barrier_wait(&team->barrier);
}

void tes_team_stop(tes_team *team)
{
    if (!team) return;
    team->task = NULL;
    pthread_barrier_wait(&team->barrier);
    for (int k = 1; k < team->members; k++) pthread_join(team->member[k].thread, NULL);
    pthread_barrier_destroy(&team->barrier);
    free(team->member);
    free(team);
}
