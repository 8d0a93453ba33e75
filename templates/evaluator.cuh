/* The evaluator's one kernel. Each walk has a namespace, with the templates that use it. */

extern "C" __global__ void __launch_bounds__(KL_MAX_THREADS, KL_MIN_BLOCKS)
    kernlet_evaluator(const __grid_constant__ kl_walk walk,
                      const __grid_constant__ kl_arrays arrays,
                      const __grid_constant__ kl_script script,
                      const __grid_constant__ kl_mission mission)
{
    kl_spread_constants(script);
    if (threadIdx.x == 0)
        kl_chosen_reducer = mission.tally.reducer;
    __syncthreads();
    if (script.entry == KL_ENTRY_MAP)
        rows::kernlet_map(walk, arrays, script);
    else if (script.entry == KL_ENTRY_FIND)
        rows::kernlet_find(walk, arrays, script, mission.quest);
    else if (script.entry == KL_ENTRY_SELECT)
        rows::kernlet_select(walk, arrays, script, mission.picking);
    else if (script.entry == KL_ENTRY_REDUCE)
        rows::kernlet_reduce(walk, arrays, script, mission.tally);
    else
        along::kernlet_axis(walk, arrays, script, mission.tally);
}
