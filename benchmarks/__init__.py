"""Speed, memory and search quality, as ratios within one run. See docs/performance.md."""
