"""Speed and memory, as ratios measured in one run. docs/performance.md has the results."""
