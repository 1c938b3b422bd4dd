/* Every pass: a function of one item, in src/pass/, that the CPU back end loops over and the GPU
 * back end runs as a kernel. Pass `name` is
 *
 *     void tes_name_item(const tes_view *view, const tes_name_args *args, int item, double *tally)
 *
 * It may add to `tally`: first `sums` totals, then `maxima` largest values, none below zero. */
#ifndef TES_MODEL_PASS_LIST_H
#define TES_MODEL_PASS_LIST_H

/* X(name, sums, maxima) */
#define TES_PASSES(X)       \
    /* pass/buckets.h */    \
    X(bucket_start, 0, 0)   \
    /* pass/migrate.h */    \
    X(route, 0, 0)          \
    X(depart, 0, 0)         \
    X(arrive, 0, 0)         \
    X(carry, 0, 0)          \
    /* pass/order.h */      \
    X(order_key, 0, 0)      \
    X(reorder, 0, 0)        \
    X(list_group, 0, 0)     \
    /* pass/cluster.h */    \
    X(cell_key, 0, 0)       \
    X(probe, 0, 0)          \
    X(cut_column, 0, 0)     \
    X(seat, 0, 0)           \
    X(seat_ghost, 0, 0)     \
    X(image, 0, 0)          \
    /* pass/census.h */     \
    X(census, 0, 0)         \
    /* pass/halo.h */       \
    X(halo_select, 0, 0)    \
    X(halo_introduce, 0, 0) \
    X(halo_pack, 0, 0)      \
    X(halo_fold, 0, 0)      \
    X(halo_vector, 0, 0)    \
    X(halo_sheet, 0, 0)     \
    /* pass/claim.h */      \
    X(enrol, 0, 0)          \
    X(claim, 1, 0)          \
    /* pass/terms.h */      \
    X(term, 0, 0)           \
    X(any_term, 0, 0)       \
    X(map, 0, 0)            \
    /* pass/layers.h */     \
    X(dress, 0, 0)          \
    X(source, 0, 0)         \
    /* pass/customs.h */    \
    X(cast, 0, 0)           \
    X(locate, 0, 0)         \
    X(member, 0, 0)         \
    /* pass/solvent.h */    \
    X(steep, 0, 0)          \
    /* pass/figures.h */    \
    X(sketch, 0, 0)         \
    X(pose, 0, 0)           \
    X(frame, 0, 0)          \
    /* pass/rigid.h */      \
    X(kick, 0, 0)           \
    X(tumble, 0, 0)         \
    X(rotation, 1, 0)       \
    X(portray, 0, 0)        \
    /* pass/parameters.h */ \
    X(schedule, 0, 0)       \
    X(renature, 0, 0)       \
    /* pass/plugins.h */    \
    X(lend, 0, 0)           \
    X(repay, 0, 0)          \
    /* pass/assign.h */     \
    X(assign, 0, 0)         \
    /* pass/roll.h */       \
    X(call_roll, 0, 0)      \
    X(post, 0, 0)           \
    X(far_term, 0, 0)       \
    X(far_sites, 0, 0)      \
    X(fetch, 0, 0)          \
    /* pass/sites.h */      \
    X(near_sites, 0, 0)     \
    /* pass/mesh.h */       \
    X(influence, 0, 0)      \
    X(solve, 0, 0)          \
    X(mode_virial, 0, 0)    \
    X(potential, 0, 0)      \
    X(slab_copy, 0, 0)      \
    X(transpose, 0, 0)      \
    /* pass/update.h */     \
    X(tick, 0, 0)           \
    X(launch, 3, 0)         \
    X(kinetic, 1, 0)        \
    X(bath, 0, 0)           \
    X(collide, 3, 0)        \
    X(jostle, 0, 0)         \
    /* pass/network.h */    \
    X(link_load, 0, 0)      \
    X(link_aim, 0, 0)       \
    X(link_relax, 0, 0)     \
    X(link_check, 0, 1)     \
    X(link_store, 0, 0)     \
    /* pass/bodies.h */     \
    X(centre, 0, 0)         \
    X(strain, 0, 0)         \
    X(stress, 12, 0)        \
    X(set_box, 0, 0)        \
    X(unwrap, 0, 0)         \
    /* pass/descent.h */    \
    X(downhill, 0, 1)       \
    X(blend, 1, 1)          \
    X(recall, 0, 0)         \
    /* pass/observe.h */    \
    X(watch, 8, 2)          \
    X(extent, 0, 7)         \
    X(burden, 0, 1)         \
    X(suspect, 1, 2)        \
    X(sample, 0, 0)

enum { TES_TALLIES = 12 };

#define TES_PASS_NUMBER(name, sums, maxima) TES_PASS_##name,
typedef enum { TES_PASSES(TES_PASS_NUMBER) TES_PASS_COUNT } tes_pass;

#endif
