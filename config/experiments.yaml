experiment_defaults:
  title: null
  lead: null
  data: cwru_four_class
  where: {}
  protocols: [strict]
  split_by: strictest
  folds: null
  conditions: pooled
  condition_column: condition
  source: null
  target: null
  windows: { length: 2048, hop: 1000, per_class: 120, test_share: 0.25, revolutions: null, standardise: true }
  snr_db: [null]
  test_snr_db: same
  noise: own
  noise_type: white
  noise_only: false
  fresh_noise: false
  runs: 5
  methods: [default]
  method: {}
  sweep: {}
  stated: []
  case: null
  budgets: {}
  printed_for: []
  printed_parameters: null
  exhibits: null

default_lead: >-
  Each method is trained to classify bearing conditions from short windows of vibration, and is then scored on windows
  that it has not seen. The scores come first; the figures follow a window through each method.

# The report items of an experiment without `exhibits`. <name> is replaced by the experiment's name.
default_exhibits:
  <name>: { show: scores }
  <name>_ranks: { show: ranks } # only with a `reference_method`
  <name>_data: { show: window_counts, title: The windows }
  <name>_confusion: { show: confusion, each: protocol }
  <name>_waveforms: { show: waveforms }
  <name>_methods: { show: method_figures }

# Short names, with titles, for the keys that a `sweep` varies.
axes:
  snr_db: { title: Noise }
  noise_type: { title: Noise type }
  protocol: { title: Protocol }
  task: { title: "Trained on, and tested at" }
  case: { sets: case }
  noise_only: { sets: noise_only, title: Signal, names: { "False": With the recordings, "True": Noise alone } }
  load_hp: { sets: where.load_hp, title: Load, unit: hp, nearest: true }
  fault_windows: { sets: windows.long_tail.fault, title: Training windows a fault }
  batch_size: { sets: method.training.batch_size, title: Batch size }
  epochs: { sets: method.training.epochs, title: Epochs }

datasets:
  samples: { sheet: samples }

experiments:
  train:
    title: A model of your recordings
    data: samples
    folds: 4
    runs: 1
    methods: [{ from: method }]
    windows:
      length: { from: window_samples }
      revolutions: { from: window_revolutions }
      channels: { from: window_channels }
      per_class: 400
  demo:
    title: bearingflow on a simulated rig
    lead:
      - >-
        Four methods classify a healthy bearing and three faults, and are scored on windows of vibration that they
        have not seen. Default is bearingflow's own method, the one that the target train uses: it describes a window by
        its spectrum and the periodicity of its impacts. The other three are reproduced from papers. The scores come first; the
        figures follow a window through each method.
      - The page demo_plant.html, beside this one, shows the other use, which is to say which machine needs attention.
    data: simulated_rig
    protocols: [published, strict]
    snr_db: [null, -2]
    runs: 1
    methods: [default, isabo, ibka, ctfat]
    exhibits:
      demo: { show: scores }
      demo_data: { show: window_counts, title: The windows }
      demo_confusion: { show: confusion, each: protocol }
      demo_waveforms: { show: waveforms }
      demo_methods: { show: method_figures, only: { protocol: [strict] } }

survey:
  alpha_step: 10
  runs: 20
  optimizers: [ibka, bka, isabo, sabo]
