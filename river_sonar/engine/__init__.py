"""The compiled loop: views of a row, scale, feature map, update rule, change test and policy."""
