# Defaults. Override any key with `--config key=value` or `--configfile yours.yaml`; README.md in this directory lists them.
samples: null
recordings: null
model: null
method: default
window_revolutions: 8
window_samples: 2048
window_channels: separate
geometries: {}

seed: 0
device: auto
prune: list
figure_formats: [png]
budget: laptop
budgets:
  smoke:
    runs: 1
    per_class: 40
    agents: 6
    iterations: 3
    epochs: 10
    grid_points: 10
    test_functions: 1
    trial_iterations: 20
    trial_runs: 10
  laptop: {}
  paper: {}
