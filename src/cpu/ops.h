/* The CPU back end's operations that have files of their own (see backend/backend.h). */
#ifndef TES_CPU_OPS_H
#define TES_CPU_OPS_H

#include "backend/direct.h"

typedef struct {
    MPI_Win window;
    int32_t fault;
} tes_shared_inboxes;

tes_shared_inboxes *tes_shared_inboxes_of(tes_backend *backend);
tes_status tes_map_inboxes_cpu(tes_backend *backend, tes_error *err);
void tes_unmap_inboxes_cpu(tes_backend *backend);
void tes_exchange_directly_cpu(tes_backend *backend, const tes_direct_exchange *exchange,
                               const tes_messages *other_sends, const tes_messages *other_receives);

typedef struct {
    const tes_model *model;
    double *work;
    const tes_schemes *schemes;
    double *scheme_work;
} tes_interpreter;

tes_interpreter *tes_interpreter_of(tes_backend *backend);
void tes_prepare_formulae_cpu(tes_backend *backend, const tes_formula_uses *uses);
void tes_formulae_cpu(tes_backend *backend, tes_formula_pass pass, const tes_view *view,
                      const struct tes_formula_args *args, tes_item_count count);

void tes_prepare_schemes_cpu(tes_backend *backend, const tes_schemes *schemes);
void tes_scheme_kernel_cpu(tes_backend *backend, const tes_view *view, const tes_scheme_args *args,
                           tes_item_count groups, tes_item_count atoms);

void tes_each_cpu(tes_backend *backend, tes_pass pass, const tes_view *view, const void *args,
                  int count, double *totals);
void tes_each_counted_cpu(tes_backend *backend, tes_pass pass, const tes_view *view,
                          const void *args, tes_item_count count, double *totals);

void tes_advance_cpu(tes_backend *backend, const tes_view *view, const tes_step_rule *rule,
                     tes_item_count groups, tes_item_count atoms);

void tes_solve_patches_cpu(tes_backend *backend, const tes_view *view,
                           const struct tes_patch_round *round);

void tes_build_list_cpu(tes_backend *backend, const tes_view *view, const tes_search *search,
                        const tes_pair_list *list);
void tes_prune_list_cpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list);
void tes_pairs_cpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                   const tes_pair_options *options);

void tes_gb_cpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                const tes_gb_args *args);
void tes_ellipsoids_cpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                        const tes_ellipsoid_args *args);

void tes_spread_cpu(tes_backend *backend, const tes_view *view, const tes_grid *grid,
                    tes_item_count atoms);
void tes_gather_cpu(tes_backend *backend, const tes_view *view, const tes_grid *grid,
                    tes_item_count atoms);
void tes_resample_cpu(tes_backend *backend, const tes_resampling *resampling);
tes_fft *tes_fft_create_cpu(tes_backend *backend, const tes_fft_shape *shape);
void tes_fft_cpu(tes_backend *backend, tes_fft *fft, tes_fft_stage stage);
void tes_fft_destroy_cpu(tes_backend *backend, tes_fft *fft);

#endif
