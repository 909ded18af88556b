"""Shows archived pages and exported copies, from origins that can reach nothing else."""
