/* The lock by which a later job sees that ranks of a killed one may still write to a file. All
 * local. A file system without locks goes without. */
#ifndef TES_IO_PARALLEL_WRITERS_LOCK_H
#define TES_IO_PARALLEL_WRITERS_LOCK_H

/** Takes the lock, together with other writers, until the descriptor is closed. */
void tes_lock_as_writer(int descriptor);

/** Waits a while for any writers of a file to end. */
void tes_wait_for_writers(const char *path);

#endif
