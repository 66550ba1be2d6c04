"""The tiling simulator: layouts, schedules, execution and latency."""
