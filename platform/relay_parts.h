/* What the files of the relay share. */
#ifndef TES_PLATFORM_RELAY_PARTS_H
#define TES_PLATFORM_RELAY_PARTS_H

#include "relay.h"

/** Zeroed memory, with room for one item more, such as a closing NULL. Like the library, it ends
 * the job if there is none. */
void *tes_relay_allocate(size_t count, size_t size);

/** Repeats rank 0's calls until it returns. Code that the library calls back on rank 0 may use
 * other contexts, so the other ranks do this meanwhile. */
void tes_relay_await_return(void);

/** Ends the other ranks' tes_relay_await_return(). */
void tes_relay_return(void);

/** A host force as a plug-in. */
typedef struct {
    tes_plugin plugin;
    tes_host_force force; /**< Only `group` counts on ranks other than 0. */
    tes_host host;
} tes_host_plugin;

/** Fills in `plugin`, which then points to its own place. */
void tes_host_plugin_init(tes_host_plugin *own, const tes_host_force *force);

#endif
