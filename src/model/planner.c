#include "model/planner.h"

#include <pthread.h>

static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

void tes_lock_planner(void)
{
    pthread_mutex_lock(&planner);
}

void tes_unlock_planner(void)
{
    pthread_mutex_unlock(&planner);
}
