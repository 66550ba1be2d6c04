"""An analytic estimate of a kernel's time, for one shape or for arrays of shapes and tiles."""

from catdesign.sim.latency.constants import ranking_noise
from catdesign.sim.latency.model import Estimate, estimate
from catdesign.sim.latency.points import Points
from catdesign.sim.latency.timings import roofline, timing, vector_launch_us

__all__ = ["Estimate", "Points", "estimate", "ranking_noise", "roofline", "timing", "vector_launch_us"]
