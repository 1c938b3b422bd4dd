/* Sending small records to any ranks in a logarithmic number of messages, however many ranks they
 * are for. */
#ifndef TES_DECOMP_MPI_ROUTER_H
#define TES_DECOMP_MPI_ROUTER_H

#include <mpi.h>

#include "base/memory.h"

typedef struct {
    int32_t to; /**< A rank. */
    int32_t key, value;
} tes_routed_record;

typedef TES_ARRAY(tes_routed_record) tes_routed_records;

/** Sorts by key and then value. Local. */
void tes_sort_records(tes_routed_records *records);

/** Replaces the records with those that all ranks have for this one, sorted by key and then value.
 * Collective. */
void tes_route_records(MPI_Comm comm, tes_routed_records *records);

#endif
