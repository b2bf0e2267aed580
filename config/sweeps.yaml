# Titles for keys that are often swept. Any other key can be swept too, under its own name.
axes:
  windows.length: { title: Samples a window }
  windows.per_class: { title: Windows a class }
  windows.shots: { title: Shots, names: { "None": All } }
  windows.channels: { title: Channels, names: { separate: Separate, stacked: Stacked } }
  windows.test_share: { title: Share tested }
  windows.standardise: { title: Windows, names: { "True": Standardised, "False": As recorded } }
  test_snr_db: { title: Noise in the test windows }
  split_by: { title: Split by }
  method.training.learning_rate: { title: Learning rate }
