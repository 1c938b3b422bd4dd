/* Notes and warnings. Any part of the program writes them to one stream, as lines that start with
 * "tessera: note: " or "tessera: warning: ". Local unless marked. */
#ifndef TES_SETUP_NOTICES_H
#define TES_SETUP_NOTICES_H

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

#include "base/intern.h"
#include "base/memory.h"

/** Writes a note, unless the stream is NULL. */
void tes_note(FILE *notices, const char *format, ...) TES_PRINTF(2);

/** What a rank's replicas have passed on, so that each text is shown once. Set the first two
 * members, and zero the last. */
typedef struct {
    FILE *terminal;
    pthread_mutex_t mutex;
    tes_interner texts;
} tes_shown_notices;

/** A stream that passes its lines on at once, and holds copies until there is a log for them. */
typedef struct {
    FILE *stream, *terminal, *log;
    TES_ARRAY(char) held;
    tes_shown_notices *shown; /**< For a replica's stream, in place of `terminal`. */
    int replica;
} tes_notices;

/** Opens the stream. The struct must stay in place until it is closed. */
void tes_notices_open(tes_notices *notices, FILE *terminal);

/** Opens a stream that passes on replica 0's notes, and warnings that no other replica has given.
 */
void tes_notices_open_for_replica(tes_notices *notices, tes_shown_notices *shown, int replica);

/** Writes the copies so far to a log, and later ones as they come. NULL ends that. */
void tes_notices_log_to(tes_notices *notices, FILE *log);

/** Brings the other ranks' copies to rank 0. Collective. */
void tes_notices_gather(tes_notices *notices, MPI_Comm comm);

/** Closes the stream. Accepts a zeroed struct. */
void tes_notices_close(tes_notices *notices);

#endif
