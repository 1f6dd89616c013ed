"""What a method costs per keyframe: parameters, multiply-accumulates, time and memory."""
