#include "cpu/ops.h"
#include "kernels/pass/all.h"

typedef void pass_loop(const tes_view *view, const void *args, int count, double *totals);

#define DEFINE_LOOP(name, sums, maxima)                                                        \
    static void loop_##name(const tes_view *view, const void *args, int count, double *totals) \
    {                                                                                          \
        for (int item = 0; item < count; item++) tes_##name##_item(view, args, item, totals);  \
    }
TES_PASSES(DEFINE_LOOP)

#define NAME_LOOP(name, sums, maxima) loop_##name,
static pass_loop *const LOOPS[] = {TES_PASSES(NAME_LOOP)};

void tes_each_cpu(TES_UNUSED tes_backend *backend, tes_pass pass, const tes_view *view,
                  const void *args, int count, double *totals)
{
    LOOPS[pass](view, args, count, totals);
}

void tes_each_counted_cpu(tes_backend *backend, tes_pass pass, const tes_view *view,
                          const void *args, tes_item_count count, double *totals)
{
    tes_each_cpu(backend, pass, view, args, tes_items_in(count), totals);
}
