method_defaults:
  title: null
  leaderboard: false
  context: true
  augment: null
  decomposition: vmd
  optimizer: null
  fitness: null
  agents: 30
  iterations: 15
  modes: [3, 10]
  alpha: [100, 2500]
  by_class: null
  selection: null
  features: null
  network: null
  head: null
  adapt: null
  training: { epochs: 100, batch_size: 64, learning_rate: 0.005, patience: 20 }

methods:
  default:
    title: Default
    leaderboard: true
    augment: &augment { shifts: 4, noise_db: [6, 0, -6] }
    features: evidence
    head: panel
  default_untold: { like: default, title: "Default, untold", leaderboard: true, context: false }

  wdcnn:
    title: WDCNN
    leaderboard: true
    augment: *augment
    features: { name: waveform, hann: false }
    network: { name: wdcnn, pooled: true }
    training: { epochs: 50, batch_size: 64, learning_rate: 0.03, patience: null }
  minirocket:
    title: MiniRocket
    leaderboard: true
    augment: *augment
    features: { name: waveform, hann: false }
    head: minirocket
  envelope_forest:
    title: Envelope forest
    leaderboard: true
    augment: *augment
    features: envelope_harmonics
    head: forest

  # Time-frequency images into a two-dimensional network; see docs/inputs.md.
  stft_cnn:
    title: STFT, CNN
    augment: *augment
    features: stft
    network: image_cnn
    training: { epochs: 20, batch_size: 32, learning_rate: 0.003, patience: null }
  cwt_cnn: { like: stft_cnn, title: "CWT, CNN", features: cwt }
  stft_resnet18: { like: stft_cnn, title: "STFT, ResNet-18", network: resnet18, training: { learning_rate: 0.001 } }
  cwt_resnet18: { like: stft_resnet18, title: "CWT, ResNet-18", features: cwt }

  # These adapt to an experiment's `target`; see docs/adaptation.md.
  default_adapted: { like: default, title: "Default, self-trained", adapt: self_training }
  wdcnn_adabn: { like: wdcnn, title: "WDCNN, AdaBN", augment: { noise_db: [] }, training: { epochs: 20 }, adapt: adabn }
  wdcnn_coral: { like: wdcnn_adabn, title: "WDCNN, CORAL", adapt: coral }
  wdcnn_mmd: { like: wdcnn_adabn, title: "WDCNN, MMD", adapt: mmd }
  wdcnn_dann: { like: wdcnn_adabn, title: "WDCNN, DANN", adapt: dann }
  wdcnn_infomax: { like: wdcnn_adabn, title: "WDCNN, InfoMax", adapt: infomax }
