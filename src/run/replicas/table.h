/* What --replicas asks for: a row for each replica, which is also a state. Local unless marked. */
#ifndef TES_RUN_REPLICAS_TABLE_H
#define TES_RUN_REPLICAS_TABLE_H

#include "io/parameter_sets.h"
#include "setup/options.h"

enum { TES_MOST_REPLICAS = 10000 };

/** Zero for a lone simulation. */
typedef struct {
    int count;              /**< With --replicas N. */
    const char *table;      /**< With --replicas TABLE. */
    int64_t exchange_every; /**< 0 for no exchanges. */
    bool has_exchange_kind, exchanges_among_all;
} tes_replica_options;

static inline bool tes_has_replicas(const tes_replica_options *options)
{
    return options->count > 0 || options->table;
}

/** Refuses options for exchanges where there can be none. */
TES_NODISCARD tes_status tes_check_replica_options(const tes_replica_options *options,
                                                   tes_error *err);

/** The columns that are not global parameters. */
typedef enum {
    TES_TEMPERATURE_COLUMN,
    TES_PRESSURE_COLUMN,
    TES_SEED_COLUMN,
    TES_SPECIAL_COLUMNS
} tes_special_column;

typedef struct {
    const char *path; /**< NULL with --replicas N, which has no columns. */
    int rows;
    tes_named_table cells;
    char **state_file;                /**< By row, or NULL if the replicas share a State. */
    int special[TES_SPECIAL_COLUMNS]; /**< Their places among the cells' names, or -1. */
    tes_parameters parameters; /**< The global parameters that have a column, once it is matched. */
} tes_replica_table;

/** Reads the table on rank 0, and gives it to all. Free it also on failure. Collective. */
TES_NODISCARD tes_status tes_replica_table_read(MPI_Comm comm, const tes_replica_options *options,
                                                tes_replica_table *table, tes_error *err);

/** Finds the columns' parameters, and refuses names and values that cannot be used. `system` counts
 *  on rank 0 only. Collective. */
TES_NODISCARD tes_status tes_replica_table_match(MPI_Comm comm, tes_replica_table *table,
                                                 const tes_system *system,
                                                 const tes_options *options, tes_error *err);

double tes_replica_cell(const tes_replica_table *table, int row, int column);

/** A row's value in a special column, or `otherwise` if the table has no such column. */
double tes_replica_value(const tes_replica_table *table, int row, tes_special_column column,
                         double otherwise);

/** Whether the rows are thermodynamic states: they have a temperature, a pressure or a parameter.
 */
bool tes_table_has_states(const tes_replica_table *table);

void tes_replica_table_free(tes_replica_table *table);

#endif
