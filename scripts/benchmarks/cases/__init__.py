"""One benchmark to a module: its title, `RUNS`, and `run(work, runs)`, which gives its targets."""
