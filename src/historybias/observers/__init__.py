"""Every observer: its parameters, how it answers, and the likelihood of its answers."""
