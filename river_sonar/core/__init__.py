"""The numeric core: scaling, feature maps, update rules and the change test, on arrays."""
