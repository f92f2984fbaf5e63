"""Options and set-up for each sampler, and the one driver of chains."""
