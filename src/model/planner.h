/* FFTW makes and destroys plans on one thread at a time, and contexts may live on several. Local.
 */
#ifndef TES_MODEL_PLANNER_H
#define TES_MODEL_PLANNER_H

void tes_lock_planner(void);
void tes_unlock_planner(void);

#endif
