/* Replicas that exchange. They keep step, and meet at each exchange and at least every so many
 * steps. Only at a meeting do they save or stop. Collective over the job. */
#ifndef TES_RUN_REPLICAS_MEETINGS_H
#define TES_RUN_REPLICAS_MEETINGS_H

#include "run/replicas/job.h"

/** Does all the work that the job has begun. Replicas that blow up are no failure here, and have
 *  their `loss` set. */
TES_NODISCARD tes_status tes_run_with_exchanges(tes_replica_job *job, tes_error *err);

#endif
