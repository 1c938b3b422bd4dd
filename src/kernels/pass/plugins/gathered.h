/* The atoms of a plug-in with TES_CALL_ONCE, which go to the host early in an evaluation. Its
 * answer comes back while the other forces run. Both lie in mapped memory, each behind a counter,
 * so a step graph needs neither a copy nor a wait of the host's for a stream. */
#ifndef TES_KERNELS_PASS_PLUGINS_GATHERED_H
#define TES_KERNELS_PASS_PLUGINS_GATHERED_H

#include "kernels/direct.h"
#include "kernels/pass/plugins/fields.h"

/** The items of the passes below, among which the atoms are dealt out. */
enum { TES_GATHER_ITEMS = 256 };

/** In mapped memory. */
typedef struct {
    uint64_t sent; /**< The evaluations whose atoms and box are there. */
    tes_box box;
    uint64_t answered; /**< Those whose forces, energy and virial are. */
    double energy, virial[TES_TENSOR];
} tes_mailbox;

/** In the back end's memory. */
typedef struct {
    uint64_t sent;
    int32_t atoms, finished_items;
} tes_gather_state;

/** The arrays go by place among the chosen atoms. */
typedef struct {
    tes_gather_state *state;
    int32_t *holder; /**< One more than this rank's number for the atom, or 0. */
    tes_plugin_units units;

    /* In mapped memory. Fields that the plug-in does not ask for are NULL. */
    tes_mailbox *mailbox;
    tes_dvec *position, *velocity, *force;
    double *charge, *mass;
} tes_gathered;

typedef struct {
    int64_t id;
    int32_t place;
} tes_chosen_atom;

typedef struct {
    const tes_chosen_atom *chosen; /**< Sorted by id. */
    int count;
    int32_t *holder;
} tes_find_gathered_args;

/** For each owned atom: enters it in `holder`, which starts as zeros, if it is chosen. */
TES_PASS(find_gathered)
{
    const int64_t id = view->atom[item].id;
    int low = 0, high = args->count;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        *(args->chosen[middle].id <= id ? &low : &high) = middle;
    }
    if (args->chosen[low].id == id) args->holder[args->chosen[low].place] = item + 1;
}

/** Makes this thread's stores so far visible to the host before its later ones. */
TES_INLINE void tes_fence_to_host(void)
{
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
}

typedef tes_gathered tes_send_gathered_args;

/** Stores the chosen atoms' fields, with zeros for other ranks' atoms. The last item to finish
 * raises the counter. */
TES_PASS(send_gathered)
{
    tes_gather_state *state = args->state;
    const tes_plugin_units *units = &args->units;
    const tes_dvec none = {0, 0, 0};
    const int atoms = state->atoms;
    for (int place = item; place < atoms; place += TES_GATHER_ITEMS) {
        const int atom = args->holder[place] - 1;
        args->position[place] = atom < 0 ? none : tes_plugin_position(view, units, atom);
        if (args->velocity)
            args->velocity[place] =
                atom < 0 ? none : tes_scale(units->length, view->velocity[atom]);
        if (args->charge) args->charge[place] = atom < 0 ? 0 : tes_plugin_charge(view, units, atom);
        if (args->mass) args->mass[place] = atom < 0 ? 0 : tes_plugin_mass(view, units, atom);
    }
    if (item == 0) args->mailbox->box = *view->box;
    if (item == 0 || item < atoms) tes_fence_to_host();
    if (tes_atomic_count(&state->finished_items, 1) != TES_GATHER_ITEMS - 1) return;
    state->finished_items = 0;
    tes_fence_to_host();
    *(volatile uint64_t *)&args->mailbox->sent = ++state->sent;
}

typedef struct {
    tes_gathered gathered;
    unsigned outputs; /**< 0 on all ranks but one. */
    int sum_index;
} tes_take_answer_args;

/** Waits for the host's answer, and adds it. */
TES_PASS(take_answer)
{
    const tes_gathered *gathered = &args->gathered;
    const tes_mailbox *mailbox = gathered->mailbox;
    const tes_gather_state state = *gathered->state;
    if (item > 0 && item >= state.atoms) return;
    while (tes_load_acquire(&mailbox->answered) < state.sent) continue;
    for (int place = item; place < state.atoms; place += TES_GATHER_ITEMS) {
        const int atom = gathered->holder[place] - 1;
        if (atom < 0) continue;
        const tes_dvec force = tes_scale(gathered->units.length, gathered->force[place]);
        tes_push_slot(view, view->slot[atom], TES_AS_REAL(tes_narrow)(force));
    }
    if (item > 0) return;
    if (args->outputs & TES_ENERGIES) tes_add_to_sum(view, args->sum_index, 0, mailbox->energy);
    if (args->outputs & TES_VIRIALS) tes_add_tensor_to_sums(view, TES_VIRIAL, 0, mailbox->virial);
}

#endif
