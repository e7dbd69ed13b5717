"""Times beekeep and its peers on the same inputs, and holds the ratios against the targets."""
