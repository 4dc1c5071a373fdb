"""The fields of `constants.Constants`, which Cython copies from a dict by name."""

cdef struct Knobs:
    double uses_clock, finds_period, least_repeat, cycle_step, wide_bin, own_block, joint_block
    double own_share, joint_share, own_horizon, joint_horizon, own_often, joint_often, other_side
    double young_tail, incident_pace, pooling, value_weight, jump_weight, short_weight
    double medium_weight, long_weight, rough_weight, worst_weight, state_weight, sonar_weight
    double lasting_weight, lasting_rows, most_ratio, levelling, average_bar, own_bar, jump_bar
    double lasting_bar, budget_power, overspend, strong, critical, young_rows, echo, echo_rows
    double release, quiet_rows, wrong, joining_rows, second_fault, pardon, full_order, score_rows
    double score_memory
