/* Every pass: a function of one item, in src/kernels/pass/, that the CPU back end loops over and
 * the GPU back end runs as a kernel. Pass `name` is
 *
 *     void tes_name_item(const tes_view *view, const tes_name_args *args, int item, double *tally)
 *
 * It may add to `tally`: first `sums` totals, then `maxima` largest values, none below zero. */
#ifndef TES_KERNELS_PASS_LIST_H
#define TES_KERNELS_PASS_LIST_H

/* X(name, sums, maxima) */
#define TES_PASSES(X)                        \
    /* kernels/pass/migrate.h */             \
    X(route, 0, 0)                           \
    X(wrap, 0, 0)                            \
    X(depart, 0, 0)                          \
    X(arrive, 0, 0)                          \
    X(copy_extras, 0, 0)                     \
    /* kernels/pass/order.h */               \
    X(bucket_start, 0, 0)                    \
    X(count_in_bucket, 0, 0)                 \
    X(enter_in_bucket, 0, 0)                 \
    X(rank_in_bucket, 0, 0)                  \
    X(pick, 0, 0)                            \
    X(find_run, 0, 0)                        \
    X(order_key, 0, 0)                       \
    X(reorder, 0, 0)                         \
    X(list_group, 0, 0)                      \
    X(store_bytes, 0, 0)                     \
    /* kernels/pass/cluster.h */             \
    X(cell_key, 0, 0)                        \
    X(search_point, 0, 0)                    \
    X(cut_column, 0, 0)                      \
    X(assign_slot, 0, 0)                     \
    X(assign_ghost_slot, 0, 0)               \
    X(image, 0, 0)                           \
    /* kernels/pass/load_histogram.h */      \
    X(load_histogram, 0, 0)                  \
    /* kernels/pass/halo.h */                \
    X(halo_select, 0, 0)                     \
    X(halo_introduce, 0, 0)                  \
    X(halo_pack, 0, 0)                       \
    X(halo_fold, 0, 0)                       \
    X(halo_field, 0, 0)                      \
    /* kernels/pass/rehearsal.h */           \
    X(shift_migrant, 0, 0)                   \
    X(shift_ghost, 0, 0)                     \
    X(multiply, 0, 0)                        \
    X(sum_images, 0, 0)                      \
    X(sum_centre_images, 0, 0)               \
    /* kernels/pass/claim.h */               \
    X(enrol, 0, 0)                           \
    X(claim, 1, 0)                           \
    /* kernels/pass/terms.h */               \
    X(term, 0, 0)                            \
    X(any_term, 0, 0)                        \
    X(map, 0, 0)                             \
    /* kernels/pass/nb_sets.h */             \
    X(copy_nb_set, 0, 0)                     \
    X(source, 0, 0)                          \
    /* kernels/pass/custom_forces.h */       \
    X(custom_type, 0, 0)                     \
    X(locate, 0, 0)                          \
    X(member_key, 0, 0)                      \
    X(member, 0, 0)                          \
    /* kernels/pass/cvs/ */                  \
    X(mark_cv_copy, 0, 0)                    \
    X(find_cv_atom, 0, 0)                    \
    X(sum_cv_member, 0, 0)                   \
    X(push_cv_member, 0, 0)                  \
    X(cv_shape, 0, 0)                        \
    X(standard_cv_term, 0, 0)                \
    X(fold_pair_cv, 0, 0)                    \
    X(push_pair_cv, 0, 1)                    \
    /* kernels/pass/atm/ */                  \
    X(find_atm_atom, 0, 0)                   \
    X(pack_atm_atom, 0, 0)                   \
    X(place_atm_atom, 0, 0)                  \
    X(enter_atm_partner, 0, 0)               \
    X(return_atm_force, 0, 0)                \
    X(displace_point, 0, 0)                  \
    X(weigh_atm_force, 0, 1)                 \
    X(take_atm_energy, 0, 0)                 \
    X(weigh_atm_virial, 0, 0)                \
    X(atm_pairs, 0, 0)                       \
    X(atm_term, 0, 0)                        \
    X(mix_atm_grids, 0, 0)                   \
    X(atm_mesh_row, 0, 0)                    \
    /* kernels/pass/gb.h */                  \
    X(gb_load_params, 0, 0)                  \
    /* kernels/pass/ellipsoids.h */          \
    X(init_ellipsoid, 0, 0)                  \
    X(orient, 0, 0)                          \
    X(frame, 0, 0)                           \
    /* kernels/pass/rigid.h */               \
    X(kick, 0, 0)                            \
    X(rigid_step, 0, 0)                      \
    X(rotation, 1, 0)                        \
    X(rigid_field, 0, 0)                     \
    /* kernels/pass/parameters.h */          \
    X(schedule, 0, 0)                        \
    X(load_parameters, 0, 0)                 \
    X(apply_offsets, 0, 0)                   \
    X(renew_nb_params, 0, 0)                 \
    /* kernels/pass/plugins/ */              \
    X(plugin_pack, 0, 0)                     \
    X(plugin_unpack, 0, 0)                   \
    X(find_gathered, 0, 0)                   \
    X(send_gathered, 0, 0)                   \
    X(take_answer, 0, 0)                     \
    /* kernels/pass/assign.h */              \
    X(assign, 0, 0)                          \
    /* kernels/pass/summed_table.h */        \
    X(mark_row, 0, 0)                        \
    X(list_row, 0, 0)                        \
    X(rank_row, 0, 0)                        \
    X(pack_row, 0, 0)                        \
    X(add_row, 0, 0)                         \
    /* kernels/pass/global_atoms.h */        \
    X(global_atom_key, 0, 0)                 \
    X(find_global_atoms, 0, 0)               \
    X(pack_global_atoms, 0, 0)               \
    X(far_term, 0, 0)                        \
    X(far_sites, 0, 0)                       \
    X(unpack_global_atoms, 0, 0)             \
    /* kernels/pass/nonperiodic.h */         \
    X(copy_wrapped, 0, 0)                    \
    X(copy_in, 0, 0)                         \
    X(copy_back, 0, 0)                       \
    /* kernels/pass/sites.h */               \
    X(near_sites, 0, 0)                      \
    /* kernels/pass/mesh.h */                \
    X(influence, 0, 0)                       \
    X(grid_energy, 0, 0)                     \
    X(solve, 0, 0)                           \
    X(mode_virial, 0, 0)                     \
    X(potential, 0, 0)                       \
    X(slab_copy, 0, 0)                       \
    X(transpose, 0, 0)                       \
    /* kernels/pass/multilevel/ */           \
    X(stencil_target, 0, 0)                  \
    X(axis_product, 0, 0)                    \
    X(level_influence, 0, 0)                 \
    X(level_virial, 0, 0)                    \
    X(pack_blocks, 0, 0)                     \
    X(sum_blocks, 0, 0)                      \
    X(narrow_reals, 0, 0)                    \
    /* kernels/pass/update.h */              \
    X(begin_step, 0, 0)                      \
    X(initial_constraints, 3, 0)             \
    X(kinetic, 1, 0)                         \
    X(anneal_noise, 0, 0)                    \
    X(change_temperature, 0, 0)              \
    X(thermostat, 0, 0)                      \
    X(collide, 3, 0)                         \
    X(brownian_noise, 0, 0)                  \
    /* kernels/pass/scheme/passes.h */       \
    X(momentum, 3, 0)                        \
    X(remove_com, 0, 0)                      \
    X(renew_point, 0, 0)                     \
    X(take_force, 0, 0)                      \
    X(total, 1, 0)                           \
    X(keep_start, 0, 0)                      \
    X(fill_column, 0, 0)                     \
    X(back_up, 0, 0)                         \
    X(restore_backup, 0, 0)                  \
    X(widen_extras, 0, 0)                    \
    /* kernels/pass/thermostats/ */          \
    X(draw_in_baths, 0, 0)                   \
    X(constrained_kick, 0, 0)                \
    X(bath_kinetic, 2, 0)                    \
    X(bath_chain, 0, 0)                      \
    X(scale_in_baths, 0, 0)                  \
    X(finish_in_baths, 3, 0)                 \
    X(langevin_in_baths, 0, 0)               \
    /* kernels/pass/constraints/coupled.h */ \
    X(patch_key, 0, 0)                       \
    X(enter_in_patch, 0, 0)                  \
    X(coupled_start, 0, 0)                   \
    X(load_patch, 0, 0)                      \
    /* kernels/pass/scaling_groups.h */      \
    X(centre_key, 0, 0)                      \
    X(centre, 0, 0)                          \
    X(stress, 12, 0)                         \
    X(frozen_stress, 9, 0)                   \
    X(lever_arm, 0, 0)                       \
    X(set_box, 0, 0)                         \
    X(unwrap, 0, 0)                          \
    /* kernels/pass/barostat.h */            \
    X(strain, 0, 0)                          \
    X(choose_box, 0, 0)                      \
    X(energy_change, 1, 0)                   \
    X(undo_move, 0, 0)                       \
    /* kernels/pass/minimizer.h */           \
    X(gradient, 0, 1)                        \
    X(axpby, 1, 1)                           \
    X(copy_positions, 0, 0)                  \
    /* kernels/pass/observe.h */             \
    X(watch, 12, 2)                          \
    X(extent, 0, 7)                          \
    X(abs_sum, 0, 1)                         \
    X(worst_atom, 1, 2)                      \
    X(sample, 0, 0)

enum { TES_TALLIES = 14 };

#define TES_PASS_NUMBER(name, sums, maxima) TES_PASS_##name,
typedef enum { TES_PASSES(TES_PASS_NUMBER) TES_PASS_COUNT } tes_pass;

/** The passes whose every item calls tes_await_inputs(), so that their kernels may start early. */
#define TES_EARLY_PASSES(X) X(pack_blocks) X(sum_blocks)

#endif
