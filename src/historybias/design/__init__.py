"""What is shown on each trial: sequences of stimuli, presets and schedules."""
