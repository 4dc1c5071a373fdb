"""The fields of `constants.Constants`, which Cython copies from a dict by name."""

cdef struct Knobs:
    double uses_clock, finds_period, least_repeat, cycle_step, common_swing, wide_bin, own_block
    double joint_block, own_share, joint_share, own_horizon, joint_horizon, own_often, joint_often
    double other_side, grain_share, level_rows, own_pace, young_tail, incident_pace, pooling
    double value_weight, jump_weight, short_weight, medium_weight, long_weight, rough_weight
    double worst_weight, state_weight, sonar_weight, lasting_weight, lasting_rows, most_ratio
    double levelling, average_bar, own_bar, jump_bar, lasting_bar, spike_bar, shuffled_bar
    double tail_doubt, lasting_doubt, lasting_release, unreturned, wariness, wary_rows
    double budget_power, overspend, strong, critical, young_rows, smooth_rows, echo, echo_rows
    double release, quiet_rows, quiet_seconds, wrong, smooth_wrong, still_wrong, joining_rows
    double second_fault, pardon, held_strength, scores_sonar, full_order, plain_share, score_rows
    double score_memory
